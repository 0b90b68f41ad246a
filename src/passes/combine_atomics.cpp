// A planned atomic goes to a register, for as long as the thread keeps to one element. At the
// kernel's end, where every thread of the group is present, those registers are combined across the
// subgroup and then the group, wherever their offsets agree:
//
//   atomic_add(sum[0], x[i])    becomes    s += x[i]; ...; s = sum over the group; one atomic_add
//
// A small array that many lanes add to gets a copy in shared memory, which is added at the end.
#include <algorithm>
#include <map>

#include "ir/evaluate.hpp"
#include "passes/atomics.hpp"
#include "passes/passes.hpp"

namespace lanewise::detail::passes {
namespace {

constexpr std::size_t most_group_tallies = 8;

class Combiner : public Rewriter {
 public:
  Combiner(const Program& source, const Target& target)
      : Rewriter(source),
        subgroup_size_(source.hardware_lanes % target.known_subgroup_size() == 0
                           ? target.known_subgroup_size()
                           : 1) {}

 private:
  /// What a thread has yet to add to one element.
  struct Tally {
    Instr update;
    Expr offset, sum;             // Variables.
    bool is_fixed = false;        // Whether the offset is the same for all of the thread's work.
    int offsets = -1, sums = -1;  // Shared arrays, with an element for each subgroup.
  };
  struct Copy {
    int array;
    std::map<int, Instr> updates;  // One for each field that has any.
  };

  void rewrite_body() override {
    lane_ = out.query(Op::hardware_lane, uint32).cast(int32);
    std::vector<Value> names(in.instrs.size());
    std::vector<bool> is_fixed(in.instrs.size());
    std::map<std::vector<Bits>, Value> named;
    std::map<std::vector<Bits>, std::size_t> tallies;
    in.walk(in.body, [&](Value value, const Instr& instr) {
      // Equal offsets get one name, even in different copies of the body.
      std::vector<Bits> key{static_cast<Bits>(instr.op), static_cast<Bits>(instr.array),
                            static_cast<Bits>(instr.field), static_cast<Bits>(instr.axis),
                            instr.bits};
      for (const Value operand : instr.args) key.push_back(names[operand]);
      names[value] = ir::is_pure(instr.op) ? named.try_emplace(key, value).first->second : value;
      is_fixed[value] =
          ir::is_pure(instr.op) &&
          (instr.op == Op::hardware_lane || !ir::has(instr.op, ir::trait::position)) &&
          !ir::has(instr.op, ir::trait::divides) &&
          std::ranges::all_of(instr.args, [&](Value each) { return is_fixed[each]; });
      if (instr.op != Op::update) return;
      if (in.arrays[instr.array].private_elements != 0) prepare_copy(instr);
      key.resize(key.size() - 3);
      if (meeting_of(instr) == Meeting::never ||
          (tallies.size() == most_tallies && !tallies.contains(key)))
        return;
      const auto [entry, is_new] = tallies.try_emplace(key, tallies_.size());
      if (is_new) {
        Tally& tally = tallies_.emplace_back(start_tally(instr, in[instr.args[0]].type));
        tally.is_fixed = is_fixed[instr.args[0]];
        if (tally.is_fixed) out.set(tally.offset, compute_early(instr.args[0]));
      }
      tally_of_[value] = entry->second;
    });
    if (!copies_.empty()) out.apply(Op::barrier, {});
    rewrite_block(in.body);
    std::size_t in_group = 0;
    for (Tally& tally : tallies_)
      finish_in_subgroup(tally, meeting_of(tally.update) == Meeting::in_launch &&
                                    ++in_group <= most_group_tallies);
    if (!copies_.empty() || in_group != 0) out.apply(Op::barrier, {});
    for (const Tally& tally : tallies_) finish_in_group(tally);
    for (const auto& [array, copy] : copies_) finish_copy(array, copy);
  }

  Value rewrite(Value value, const Instr& instr) override {
    if (instr.op != Op::update) return copy(value, instr);
    const auto found = tally_of_.find(value);
    if (found == tally_of_.end()) {
      if (!copies_.contains(instr.array)) return copy(value, instr);
      send(translated(instr));
    } else {
      if (!put_off(tallies_[found->second], instr))
        out.if_(arg(instr, 1), [&] { add(tallies_[found->second], arg(instr, 0), arg(instr, 2)); });
    }
    return out.constant(instr.type, 0);
  }

  /// A gradient's term `c * (c == 0 ? 0 : x)` waits for the block's end, where all that share `c`
  /// get one branch in place of a choice each.
  bool put_off(const Tally& tally, const Instr& update) {
    const Instr& product = in[update.args[2]];
    if (in.is_users || !tally.is_fixed || !in.is_constant(update.args[1], 1) ||
        static_cast<Atomic>(update.bits) != Atomic::add || product.op != Op::mul)
      return false;
    const Instr& choice = in[product.args[1]];
    if (choice.op != Op::select || !in.is_constant(choice.args[1], 0)) return false;
    const Instr& test = in[choice.args[0]];
    if (test.op != Op::eq || test.args[0] != product.args[0] || !in.is_constant(test.args[1], 0))
      return false;
    guarded_[arg(product, 0)].emplace_back(tally.sum, arg(choice, 2));
    return true;
  }

  void add_guarded() {
    for (const auto& [factor, terms] : std::exchange(guarded_, {})) {
      out.if_(out.at(factor) != 0, [&] {
        for (const auto& [sum, other] : terms)
          out.set(sum, out.apply(Op::fma, {factor, other, out.get(sum)}));
      });
    }
  }

  void rewrite_block(const Block& block) override {
    for (const Value value : block) {
      if (out.has_jumped()) return;
      const Op op = in[value].op;
      if (ir::has(op, ir::trait::nests) || ir::has(op, ir::trait::passes)) add_guarded();
      visit(value);
    }
    add_guarded();
  }

  Value compute_early(Value value) {
    if (early_.contains(value)) return early_[value];
    Instr instr = in[value];
    for (Value& operand : instr.args) operand = compute_early(operand);
    return early_[value] = out.emit(std::move(instr));
  }

  Expr neutral(const Instr& update) { return out.constant(update.type, neutral_for(update)); }
  Expr matters(const Instr& update, Expr sum) {
    const Expr pattern = as_unsigned(sum);
    return pattern != as_unsigned(neutral(update));
  }
  Expr combined(const Instr& update, Expr a, Expr b) {
    return out.apply(ir::combining_op(static_cast<Atomic>(update.bits)), {a, b});
  }

  /// A product of the library's own need not be rounded first.
  Expr accumulated(const Instr& update, Expr sum, Expr term) {
    const Instr product = out.program()[term];
    const bool fuses = !in.is_users && product.op == Op::mul && is_float(product.type) &&
                       static_cast<Atomic>(update.bits) == Atomic::add;
    return fuses ? out.apply(Op::fma, {product.args[0], product.args[1], sum})
                 : combined(update, sum, term);
  }

  void send(Instr update) {
    if (const auto found = copies_.find(update.array); found != copies_.end()) {
      update.array = found->second.array;
      update.args[0] = out.at(update.args[0]).cast(int32);
    }
    update.axis = 0;
    out.emit(std::move(update));
  }
  Instr updating(Instr update, Expr offset, Expr enabled, Expr sum) {
    update.args = {offset, enabled & matters(update, sum), sum, sum};
    update.axis = 0;
    return update;
  }

  Tally start_tally(const Instr& update, DType offset_type) {
    const Expr offset = out.variable(out.constant(offset_type, 0));
    return {update, offset, out.variable(neutral(update))};
  }

  void add(const Tally& tally, Expr offset, Expr term) {
    const Expr held = out.get(tally.offset);
    const Expr sum = out.get(tally.sum);
    if (tally.is_fixed) return out.set(tally.sum, accumulated(tally.update, sum, term));
    const Expr moves = offset != held;
    out.if_rarely(moves & matters(tally.update, sum), [&] {
      send(updating(tally.update, held, out.boolean(true), sum));
      out.set(tally.sum, neutral(tally.update));
    });
    out.set(tally.offset, offset);
    out.set(tally.sum, combined(tally.update, out.get(tally.sum), term));
  }

  Expr shuffle(Expr value, Expr source) {
    const Expr everyone = out.constant(int32, subgroup_size_);
    const auto word = [&](Expr part) {
      return out.emit(
          {.op = Op::shuffle, .type = uint32, .args = {part.cast(uint32), source, everyone}});
    };
    const Expr bits = as_unsigned(value);
    Expr moved = word(bits).cast(bits.type());
    if (bits.type() == uint64) moved = word(bits >> 32).cast(uint64) << 32 | moved;
    return moved.bit_cast(value.type());
  }

  void finish_in_subgroup(Tally& tally, bool goes_on) {
    const Instr& update = tally.update;
    Expr offset = out.get(tally.offset);
    Expr sum = out.get(tally.sum);
    Expr leads = out.boolean(true);
    if (meeting_of(update) >= Meeting::in_row && subgroup_size_ > 1) {
      // The first lane that has anything names the element. Lanes that have another go alone.
      const Expr everyone = out.constant(int32, subgroup_size_);
      const Expr busy =
          out.emit({.op = Op::ballot, .type = uint32, .args = {matters(update, sum), everyone}});
      const Expr first = out.apply(Op::countr_zero, {busy}) & (subgroup_size_ - 1);
      const Expr common = shuffle(offset, first.cast(int32));
      const Expr differs = offset != common;
      out.if_rarely(differs & matters(update, sum),
                    [&] { send(updating(update, offset, leads, sum)); });
      sum = out.select(differs, neutral(update), sum);
      const Expr lane = lane_ & (subgroup_size_ - 1);
      for (int distance = 1; distance < subgroup_size_; distance *= 2)
        sum = combined(update, sum, shuffle(sum, lane ^ distance));
      offset = common;
      leads = lane == 0;
    }
    const int subgroups = in.hardware_lanes / subgroup_size_;
    const std::int64_t bytes =
        std::int64_t{subgroups} * (size_of(offset.type()) + size_of(update.type)) + 32;
    if (!goes_on || out.program().bytes_of(Role::shared) + bytes > 16 << 10)
      return send(updating(update, offset, leads, sum));
    tally.offsets = add_shared(scalar_element(offset.type()), subgroups);
    tally.sums = add_shared(scalar_element(update.type), subgroups);
    out.if_(leads, [&] {
      const Expr slot = lane_ / subgroup_size_;
      out.write(tally.offsets, slot, offset);
      out.write(tally.sums, slot, sum);
    });
  }

  void finish_in_group(const Tally& tally) {
    if (tally.sums < 0) return;
    out.if_(lane_ == 0, [&] {
      const Tally all = start_tally(tally.update, tally.offset.type());
      out.for_(lane_.like(0), lane_.like(in.hardware_lanes / subgroup_size_), [&](Expr slot) {
        const Expr sum = out.read(tally.sums, slot);
        out.if_(matters(tally.update, sum), [&] { add(all, out.read(tally.offsets, slot), sum); });
      });
      const Expr offset = out.get(all.offset);
      out.emit(updating(tally.update, offset, out.boolean(true), out.get(all.sum)));
    });
  }

  int add_shared(const ElementType& element, int count) {
    return out.add_array({.name = "partial results",
                          .role = Role::shared,
                          .element = element,
                          .rank = 1,
                          .shape = count,
                          .restricted = true});
  }

  /// Calls `body(offset)` for each element of a private copy, which the group's lanes share out.
  template <class Body>
  void each_element(int array, const Body& body) {
    const int count = in.arrays[array].private_elements;
    const int rounds = (count - 1) / in.hardware_lanes + 1;
    out.for_(lane_.like(0), lane_.like(rounds), [&](Expr round) {
      const Expr offset = round * in.hardware_lanes + lane_;
      out.if_(offset < count, [&] { body(offset); });
    });
  }

  void prepare_copy(const Instr& update) {
    const ir::Array& array = in.arrays[update.array];
    const auto [entry, is_new] = copies_.try_emplace(update.array);
    Copy& copy = entry->second;
    if (is_new) copy.array = add_shared(array.element, array.private_elements);
    if (!copy.updates.try_emplace(update.field, update).second) return;
    each_element(update.array, [&](Expr offset) {
      out.write(copy.array, offset, neutral(update), update.field);
    });
  }

  void finish_copy(int array, const Copy& copy) {
    each_element(array, [&](Expr offset) {
      for (const auto& [field, update] : copy.updates) {
        const Expr sum = out.read(copy.array, offset, field);
        out.emit(updating(update, offset, out.boolean(true), sum));
      }
    });
    out.program().arrays[array].private_elements = 0;
  }

  int subgroup_size_;
  Expr lane_;
  std::vector<Tally> tallies_;
  std::map<Value, std::size_t> tally_of_;
  std::map<int, Copy> copies_;
  std::map<Value, Value> early_;
  std::map<Value, std::vector<std::pair<Value, Value>>> guarded_;  // Sums and factors, by `c`.
};

}  // namespace

Program combine_atomics(const Program& program, const Context& context) {
  const bool has_plans = program.any_of(program.body, [&](const Instr& instr) {
    return meeting_of(instr) != Meeting::never ||
           (instr.op == Op::update && program.arrays[instr.array].private_elements != 0);
  });
  return has_plans && program.hardware_lanes != 0 ? Combiner(program, context.target).run()
                                                  : program;
}

}  // namespace lanewise::detail::passes
