// Moves in front of a loop the arithmetic and the reads that every iteration would repeat. An
// element that every iteration writes becomes a part of the loop's state:
//
//   for k in range(n):                      s = y[i]
//     y[i] += a[i] * x[k]       becomes     t = a[i]; for k in range(n): s += t * x[k]
//                                           y[i] = s
//
// A moved access happens only if the loop runs. Its check stays where it was. If only some
// iterations update the element, as in a loop over neighbours, the first of them reads it, and the
// write is put off until after the loop.
#include <algorithm>
#include <map>

#include "passes/dependence.hpp"
#include "passes/passes.hpp"

namespace lanewise::detail::passes {
namespace {

/// Each read that is moved holds a register. Those that differ between lanes cost the most to
/// repeat.
constexpr int most_reads = 64;
constexpr int most_uniform_reads = 16;
constexpr int most_rounds = 4;

class Hoister : public Rewriter {
 public:
  explicit Hoister(const Program& source)
      : Rewriter(source), dependence_(source), is_moved_(source.instrs.size()) {}

  /// Whether what has been moved may now leave an outer loop too.
  bool has_moved_within_loop = false;

 private:
  /// The part of a loop's body that every iteration runs.
  std::span<const Value> sure_part(const Block& body) const {
    return {body.begin(), std::ranges::find_if(body, [&](Value value) {
              return !ir::is_loop(in[value].op) &&
                     in.any_of(value, [](const Instr& instr) { return ir::is_jump(instr.op); });
            })};
  }

  bool is_ready(Value operand, Value loop) const { return operand < loop || is_moved_[operand]; }

  Value rewrite(Value value, const Instr& instr) override {
    if (is_moved_[value]) return new_value[value];
    if (const auto found = held_.find(value); found != held_.end()) {
      if (instr.op == Op::read)
        return out.select(arg(instr, 1), out.get(found->second), out.constant(instr.type, 0));
      out.set(found->second, arg(instr, 2));
      return ir::no_value;
    }
    if (const auto found = put_off_.find(value); found != put_off_.end())
      return use_put_off(found->second, instr);
    if (!ir::is_loop(instr.op) || instr.is_rare()) return copy(value, instr);
    const Expr runs = instr.op == Op::for_ ? arg(instr, 0) < arg(instr, 1) : out.boolean(true);
    move_out(value, runs);
    const std::vector<Instr> stores = hold_elements(value, runs);
    copy(value, instr);
    replace_results(value, out.results(new_value[value]));
    for (Instr store : stores) {
      for (Value& operand : store.args) {
        if (out.program()[operand].op == Op::variable) operand = out.get(operand);
      }
      out.emit(std::move(store));
    }
    return ir::no_value;
  }

  /// `write` has variables for its offset, for whether it is due, and for its value.
  Value use_put_off(const Instr& write, const Instr& access) {
    if (access.op == Op::write) {
      for (const int k : {0, 1, 2}) out.set(write.args[k], arg(access, k));
      return ir::no_value;
    }
    const Expr is_held = out.get(write.args[1]);
    Instr first = translated(access);
    first.args[1] = arg(access, 1) & ~is_held;
    return out.select(is_held, out.get(write.args[2]), out.emit(std::move(first)));
  }

  /// Whether an access has one offset and one condition, whenever a run of `loop` reaches it.
  bool stays_put(Value access, Value loop) const {
    for (Value around = access; around != loop;) {
      around = dependence_.loop_around(around);
      for (const int k : {0, 1}) {
        if (dependence_.changes_in(in[access].args[k], around)) return false;
      }
    }
    return true;
  }

  /// Then the inner loop holds the element, at less cost, and a later round may move it further.
  bool is_sure_within(const Block& accesses) const {
    const Value last = accesses.back();
    return std::ranges::binary_search(sure_part(in[dependence_.loop_around(last)].body), last);
  }

  void move_out(Value loop, Expr runs) {
    const std::span<const Value> sure = sure_part(in[loop].body);
    // Where an outer loop keeps the element in a register, the memory is out of date.
    const auto is_invariant_read = [&](Value value) {
      return in[value].op == Op::read && !dependence_.changes_in(value, loop) &&
             !held_.contains(value) && !put_off_.contains(value);
    };
    const bool moves_uniform = std::ranges::count_if(sure, is_invariant_read) <= most_uniform_reads;
    int reads = 0;
    for (const Value value : sure) {
      const Instr& instr = in[value];
      if (!std::ranges::all_of(instr.args, [&](Value each) { return is_ready(each, loop); }))
        continue;
      if (!ir::is_pure(instr.op) &&
          !(is_invariant_read(value) && (moves_uniform || dependence_.axes_of(value) != 0) &&
            ++reads <= most_reads))
        continue;
      Instr moved = translated(instr);
      if (instr.op == Op::read) moved.args[1] = arg(instr, 1) & runs;
      new_value[value] = out.emit(std::move(moved));
      is_moved_[value] = true;
    }
    note_progress(loop, reads != 0);
  }

  void note_progress(Value loop, bool has_moved) {
    has_moved_within_loop =
        has_moved_within_loop || (has_moved && dependence_.loop_around(loop) != ir::no_value);
  }

  /// Loads the elements that can stay in registers. Gives their stores, with a variable for a
  /// value.
  std::vector<Instr> hold_elements(Value loop, Expr runs) {
    const std::span<const Value> sure = sure_part(in[loop].body);
    std::map<std::pair<int, int>, Block> accesses;  // By array and field.
    bool is_fenced = false;
    in.walk(loop, [&](Value value, const Instr& instr) {
      if (ir::is_access(instr.op)) accesses[{instr.array, instr.field}].push_back(value);
      is_fenced = is_fenced || instr.op == Op::barrier || instr.op == Op::call;
    });
    std::vector<Instr> stores;
    for (const auto& [place, members] : accesses) {
      const Instr& first = in[members.front()];
      const auto is_alike = [&](Value value) {
        const Instr& each = in[value];
        return (each.op == Op::read || each.op == Op::write) && each.args[0] == first.args[0] &&
               each.args[1] == first.args[1];
      };
      const auto is_sure_write = [&](Value value) {
        return in[value].op == Op::write && std::ranges::binary_search(sure, value);
      };
      if (is_fenced || !in.arrays[first.array].restricted ||
          !std::ranges::all_of(members, is_alike) || held_.contains(members.front()) ||
          put_off_.contains(members.front()))
        continue;
      const DType type = in.arrays[first.array].element.fields[first.field].type;
      if (std::ranges::none_of(members, is_sure_write)) {
        const bool updates = first.op == Op::read && in[members.back()].op == Op::write;
        if (!updates || !stays_put(members.front(), loop) || is_sure_within(members)) continue;
        const auto variable = [&](DType its_type) {
          return out.variable(out.constant(its_type, 0));
        };
        stores.push_back({Op::write,
                          type,
                          {variable(in[first.args[0]].type), variable(bool_), variable(type)},
                          first.array,
                          first.field});
        for (const Value member : members) put_off_[member] = stores.back();
        continue;
      }
      if (!is_ready(first.args[0], loop) || !is_ready(first.args[1], loop)) continue;
      Instr access{Op::read, type, {arg(first, 0), arg(first, 1) & runs}, first.array, first.field};
      const Value variable = out.variable(out.emit(access));
      for (const Value member : members) held_[member] = variable;
      access.op = Op::write;
      access.args.push_back(variable);
      stores.push_back(std::move(access));
    }
    note_progress(loop, !stores.empty());
    return stores;
  }

  Dependence dependence_;
  std::vector<bool> is_moved_;
  std::map<Value, Value> held_;     // The variable that an access stands for.
  std::map<Value, Instr> put_off_;  // The same, as `use_put_off` takes it.
};

}  // namespace

Program hoist_invariants(const Program& program, const Context& context) {
  Program result = program;
  if (program.is_tuned || !(program.contains(Op::for_) || program.contains(Op::loop)))
    return result;
  for (int round = 0; round < most_rounds; ++round) {
    Hoister hoister(result);
    result = remove_dead_code(simplify_offsets(hoister.run(), context));
    if (!hoister.has_moved_within_loop) break;
  }
  return result;
}

}  // namespace lanewise::detail::passes
