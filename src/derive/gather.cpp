// An element computes what each of its neighbours would have added to it:
//
//   atomic_add(dx[i - 1], f(i)); atomic_add(dx[i + 1], g(i))    becomes    dx[e] = f(e + 1) + g(e -
//   1)
//
// An offset need only be a good guess. The gather takes a term where the index is what was guessed,
// and the atomic stays for the lanes where it is not.
#include "derive/gather.hpp"

#include <algorithm>
#include <set>

#include "ir/joins.hpp"
#include "passes/passes.hpp"

namespace lanewise::detail::derive {
namespace {

constexpr std::int64_t most_copies = 343;
constexpr int most_operations = 20'000;

/// Writes out the short loops that add to an array, whose offsets then are constants.
class Unroller : public passes::Rewriter {
 public:
  Unroller(const Program& source, int array) : Rewriter(source), array_(array) {}

 private:
  Value rewrite(Value value, const Instr& instr) override {
    if (instr.op != Op::for_) return copy(value, instr);
    const std::int64_t trips = constant_trips(in, value).value_or(most_copies + 1);
    const auto adds = [&](const Instr& each) {
      return each.op == Op::atomic && each.array == array_;
    };
    const auto resists = [](const Instr& each) {
      return ir::is_jump(each.op) || each.op == Op::declare;
    };
    if (trips > most_copies / copies_ || !in.any_of(value, adds) || in.any_of(value, resists) ||
        trips * copies_ * in.count_operations(instr.body) > most_operations)
      return copy(value, instr);
    const std::int64_t outer = std::exchange(copies_, copies_ * std::max<std::int64_t>(trips, 1));
    Block state = passed_by(instr);
    for (std::int64_t k = 0; k < trips; ++k) {
      new_value[value] = arg(instr, 0) + arg(instr, 2) * k;
      replace_arguments(value, state);
      state = splice(instr.body);
    }
    copies_ = outer;
    return replace_results(value, state);
  }

  int array_;
  std::int64_t copies_ = 1;
};

/// `index(axis) + offset`, or only `offset` if `axis` is -1.
struct Guess {
  int axis;
  std::int64_t offset;
  bool is_sure = true;
};

std::optional<Guess> guess(const Program& program, Value value, int depth = 12) {
  const Instr& instr = program[value];
  if (instr.op == Op::index) return Guess{instr.axis, 0};
  if (instr.op == Op::constant) {
    const auto number = static_cast<std::int32_t>(instr.bits);
    const bool is_small =
        size_of(instr.type) == 4 || static_cast<std::int64_t>(instr.bits) == number;
    return is_small && std::abs(std::int64_t{number}) < 1 << 20 ? std::optional(Guess{-1, number})
                                                                : std::nullopt;
  }
  const Op op = instr.op;
  const bool keeps = op == Op::add || op == Op::sub || op == Op::min || op == Op::max ||
                     op == Op::rem || op == Op::floor_mod || op == Op::select || op == Op::cast;
  if (depth == 0 || !keeps || !is_integer(instr.type) || size_of(instr.type) < 4)
    return std::nullopt;
  for (int k = op == Op::select ? 1 : 0; k < std::ssize(instr.args); ++k) {
    std::optional<Guess> found = guess(program, instr.args[k], depth - 1);
    if (!found || found->axis < 0 || (k == 1 && (op == Op::sub || ir::has(op, ir::trait::divides))))
      continue;
    const bool shifts = op == Op::add && program[instr.args[1 - k]].op == Op::constant;
    const std::optional<Guess> step = shifts ? guess(program, instr.args[1 - k]) : std::nullopt;
    if (step) found->offset += step->offset;
    found->is_sure = found->is_sure && step;
    return found;
  }
  return std::nullopt;
}

struct Tap {
  Value atomic;
  std::vector<Guess> indices;
};

class Gatherer : public passes::Rewriter {
 public:
  Gatherer(const Program& source, int array, const std::map<int, Slot>& slots)
      : Rewriter(source), array_(array), joins_(source), parents_(source.instrs.size(), no_value) {
    draft.slots = slots;
    find_taps(in.body, no_value);
    ir::Program& kernel = out.program();
    kernel.group = {};
    kernel.cooperative = false;
    kernel.bounds = Bounds::quiet;  // Lanes beyond the launch are computed, and then left out.
    for (ir::Array& other : kernel.arrays) {
      if (other.role == Role::out) other.role = Role::inout;
    }
    kernel.arrays[array].role = Role::out;
  }

  Draft draft{out};
  std::vector<Tap> taps;

 private:
  void find_taps(const Block& block, Value parent) {
    for (const Value value : block) {
      const Instr& instr = in[value];
      parents_[value] = parent;
      find_taps(instr.body, value);
      find_taps(instr.else_body, value);
      if (instr.op != Op::atomic || instr.array != array_) continue;
      Tap tap{value, {}};
      std::multiset<int> axes;
      for (int axis = 0; axis < in.arrays[array_].rank; ++axis) {
        const std::optional<Guess> found = guess(in, instr.args[axis]);
        if (found) tap.indices.push_back(*found);
        if (found && found->axis >= 0) axes.insert(found->axis);
      }
      bool suits = std::ssize(tap.indices) == in.arrays[array_].rank && std::ssize(axes) == in.rank;
      for (int axis = 0; axis < in.rank; ++axis) suits = suits && axes.contains(axis);
      if (suits && !taps.empty())
        suits = std::ranges::equal(tap.indices, taps[0].indices, {}, &Guess::axis, &Guess::axis);
      std::set<Value> slice;
      if (suits && add_slice(value, slice)) taps.push_back(std::move(tap));
    }
  }

  /// Adds all that an atomic needs. Returns whether another lane can compute that.
  bool add_slice(Value atomic, std::set<Value>& slice) const {
    Block pending{atomic};
    while (!pending.empty()) {
      const Value node = pending.back();
      pending.pop_back();
      if (node == no_value || !slice.insert(node).second) continue;
      for (const Value input : joins_.inputs(node)) pending.push_back(input);
      pending.push_back(joins_.is_join(node) ? joins_[node].owner : parents_[node]);
      if (joins_.is_join(node) || node == atomic) continue;
      const Instr& instr = in[node];
      const bool is_free = instr.op == Op::load
                               ? in.arrays[instr.array].role == Role::in
                               : ir::is_pure(instr.op) && !ir::sees_grouping(instr.op);
      if (!is_free && instr.op != Op::if_ && instr.op != Op::result) return false;
    }
    return true;
  }

  void rewrite_body() override {
    std::map<std::vector<std::int64_t>, std::set<Value>> slices;  // By the offsets.
    for (const Tap& tap : taps) {
      std::vector<std::int64_t> offsets(in.rank), fixed;
      for (const Guess& index : tap.indices)
        index.axis < 0 ? fixed.push_back(index.offset) : void(offsets[index.axis] = index.offset);
      add_slice(tap.atomic, slices[offsets]);
      if (!totals_.contains(fixed))
        totals_[fixed] = out.variable(out.constant(in[tap.atomic].type, 0));
    }
    for (const auto& [offsets, slice] : slices) {
      offsets_ = offsets;
      emit_slice(in.body, slice);
    }
    for (const auto& [fixed, total] : totals_) {
      Block indices;
      auto next = fixed.begin();
      for (const Guess& index : taps[0].indices)
        indices.push_back(index.axis < 0 ? out.constant(int32, *next++) : element(index.axis));
      draft.store(array_, indices, out.get(total), in[taps[0].atomic].site);
    }
  }

  Expr element(int axis, DType type = int32) { return out.query(Op::index, type, axis); }

  void emit_slice(const Block& block, const std::set<Value>& slice) {
    for (const Value value : block) {
      const Instr& instr = in[value];
      for (int k = 0; instr.op == Op::yield && k < instr.passed_count(); ++k) {
        const Value join = joins_.fed_by(value) + k;
        if (slice.contains(join)) out.set(variables_.at(join), arg(instr, k));
      }
      if (!slice.contains(value)) continue;
      if (instr.op != Op::if_) {
        new_value[value] = emit_member(value, instr);
        continue;
      }
      for (int k = 0; k < instr.result_count(); ++k) {
        const Value join = joins_.first_of(value) + k;
        variables_[join] = out.variable(out.constant(joins_[join].type, 0));
      }
      out.if_(
          arg(instr, 0), [&] { emit_slice(instr.body, slice); },
          [&] { emit_slice(instr.else_body, slice); });
    }
  }

  Value emit_member(Value value, const Instr& instr) {
    if (instr.op == Op::result) return out.get(variables_.at(joins_.read_by(value)));
    if (instr.op == Op::index) return element(instr.axis, instr.type) - offsets_[instr.axis];
    if (instr.op == Op::lane_count)
      return draft.ask({Slot::Kind::lanes, 0, instr.axis}, instr.type);
    Instr member = translated(instr);
    if (instr.op == Op::load) member.site = out.add_site(in.sites[instr.site]);
    if (instr.op != Op::atomic) return out.emit(std::move(member));
    const Tap& tap = *std::ranges::find(taps, value, &Tap::atomic);
    Expr arrives = out.boolean(true);
    std::vector<std::int64_t> fixed;
    for (int k = 0; k < std::ssize(tap.indices); ++k) {
      const Guess& index = tap.indices[k];
      if (index.axis < 0) {
        fixed.push_back(index.offset);
        continue;
      }
      const Expr lanes = draft.ask({Slot::Kind::lanes, 0, index.axis});
      arrives = arrives & (as_unsigned(element(index.axis) - index.offset) < as_unsigned(lanes));
      const Expr given = arg(instr, k);
      if (!index.is_sure) arrives = arrives & (given == element(index.axis).cast(given.type()));
    }
    const Expr term = arg(instr, static_cast<int>(tap.indices.size()));
    const Value total = totals_.at(fixed);
    out.set(total, out.get(total) + out.select(arrives, term, term.like(0)));
    return no_value;
  }

  int array_;
  ir::Joins joins_;
  Block parents_;
  std::vector<std::int64_t> offsets_;
  std::map<Value, Value> variables_;
  std::map<std::vector<std::int64_t>, Value> totals_;  // By the indices that are constants.
};

class Remainder : public passes::Rewriter {
 public:
  Remainder(const Program& source, const std::vector<Tap>& taps) : Rewriter(source), taps_(taps) {}

 private:
  Value rewrite(Value value, const Instr& instr) override {
    const auto tap =
        instr.op == Op::atomic ? std::ranges::find(taps_, value, &Tap::atomic) : taps_.end();
    if (tap == taps_.end()) return copy(value, instr);
    Expr strays = out.boolean(false);
    for (int k = 0; k < std::ssize(tap->indices); ++k) {
      const Guess& index = tap->indices[k];
      if (index.is_sure) continue;
      const Expr guessed = out.query(Op::index, int32, index.axis) + index.offset;
      strays = strays | (arg(instr, k) != guessed.cast(arg(instr, k).type()));
    }
    out.if_rarely(strays, [&] { copy(value, instr); });
    return no_value;
  }

  const std::vector<Tap>& taps_;
};

}  // namespace

std::optional<Gather> extract_gather(Adjoint& adjoint, int parameter) {
  const int array =
      std::ranges::find_if(adjoint.slots, [&](const auto& entry) {
        return entry.second.kind == Slot::Kind::change && entry.second.item == parameter;
      })->first;
  const Program flat = tidy(Unroller(adjoint.program, array).run());
  Gatherer gatherer(flat, array, adjoint.slots);
  if (gatherer.taps.empty()) return std::nullopt;
  const Program kernel = tidy(gatherer.run());
  // Neighbours repeat what the terms have in common. An atomic is worth a few tens of operations.
  const auto saved = 40 * std::ssize(gatherer.taps);
  if (kernel.count_operations() > flat.count_operations() + saved) return std::nullopt;
  adjoint.program = tidy(Remainder(flat, gatherer.taps).run());
  Gather gather{finish(kernel, gatherer.draft.slots), parameter, std::vector<int>(flat.rank)};
  for (int axis = 0; axis < flat.arrays[array].rank; ++axis) {
    const int along = gatherer.taps[0].indices[axis].axis;
    if (along >= 0) gather.axes[along] = axis;
  }
  return gather;
}

}  // namespace lanewise::detail::derive
