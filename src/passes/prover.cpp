#include "passes/prover.hpp"

#include <algorithm>
#include <limits>
#include <ranges>

#include "ir/tiles.hpp"
#include "passes/coverage.hpp"

namespace lanewise::detail::passes {
namespace {

using ir::Instr;
using ir::Value;

/// How far back a value is recomputed under what a branch has shown.
constexpr int refresh_depth = 5;
constexpr int condition_depth = 24;
constexpr Interval any_count{0, std::numeric_limits<std::int32_t>::max()};

/// How many indices an access can have on an axis.
std::int64_t positions_on(const Shape& shape, int axis, const Instr& access) {
  const int side = ir::Sides::of(access).on_axis(axis, shape.rank());
  return side == 1 ? shape[axis] : (shape[axis] + side - 1) / side;
}

}  // namespace

Prover::Prover(ir::Program prepared)
    : program_(std::move(prepared)),
      joins_(program_),
      relevant_(joins_.size()),
      depends_on_(program_.parameter_count),
      ranges_(joins_.size()) {
  find_relevant();
}

void Prover::find_relevant() {
  std::vector<Value> pending;
  program_.walk(program_.body, [&](Value value, const Instr& instr) {
    ranges_[value] = Interval::of_type(instr.type);
    const int wanted = ir::is_checked_access(instr.op) ? program_.arrays[instr.array].rank
                       : instr.op == Op::if_ || instr.op == Op::for_ || instr.op == Op::overflows
                           ? instr.first_passed()
                           : 0;
    pending.insert(pending.end(), instr.args.begin(), instr.args.begin() + wanted);
  });
  while (!pending.empty()) {
    const Value node = pending.back();
    pending.pop_back();
    const bool is_join = joins_.is_join(node);
    if (relevant_[node] || (!is_join && is_float(program_[node].type))) continue;
    relevant_[node] = true;
    if (!is_join && program_[node].op == Op::param) depends_on_[program_[node].array] = true;
    for (const Value input : joins_.inputs(node)) pending.push_back(input);
  }
}

double Prover::count_in(const ir::Block& block, ir::Traits traits) const {
  constexpr double unknown_trips = 16;
  constexpr double usual_call = 200;
  double count = 0;
  for (const Value value : block) {
    const Instr& instr = program_[value];
    if (instr.op == Op::function) continue;
    double trips = ir::is_loop(instr.op) ? unknown_trips : 1;
    if (instr.op == Op::for_) {
      const Interval& step = ranges_[instr.args[2]];
      const auto span = static_cast<double>(ranges_[value].high - ranges_[value].low + 1);
      if (span < 1 << 24)
        trips = std::max(span, 0.0) / std::max(static_cast<double>(step.low), 1.0);
    }
    if (ir::has(instr.op, traits)) count += instr.op == Op::call ? usual_call : 1;
    count += trips * count_in(instr.body, traits) + count_in(instr.else_body, traits);
  }
  return count;
}

bool Prover::overwrites(int parameter) const {
  Shape shape = *launch_->parameters[parameter].shape;
  const Instr* first = nullptr;
  // Its tiles stand for elements, if they are all alike.
  const bool has_unlike_tiles =
      program_.tiled && program_.any_of(program_.body, [&](const Instr& instr) {
        if (!ir::is_checked_access(instr.op) || instr.array != parameter) return false;
        if (first == nullptr) first = &instr;
        return instr.axis != first->axis;
      });
  for (int axis = 0; first != nullptr && axis < shape.rank(); ++axis)
    shape[axis] = positions_on(shape, axis, *first);
  return launch_->lanes != nullptr && !has_unlike_tiles &&
         stores_everything(program_, ranges_, *launch_->lanes, parameter, shape);
}

const std::vector<std::uint8_t>& Prover::prove(const LaunchValues& launch) {
  launch_ = &launch;
  proved_.assign(program_.sites.size(), 0xff);  // Code that no lane reaches stays proved.
  std::fill(ranges_.begin() + std::ssize(program_.instrs), ranges_.end(), Interval{1, 0});
  visit(program_.body);
  // A function follows its callers, which have given its arguments their ranges.
  for (const Value function : program_.functions() | std::views::reverse)
    visit(program_[function].body);
  return proved_;
}

/// A join's range only grows, so it covers every path to it.
void Prover::pass_on(Value value, const Instr& instr) {
  for (int k = 0; k < instr.passed_count(); ++k) {
    const Value join = joins_.fed_by(value) + k;
    if (!relevant_[join]) continue;
    ranges_[join] =
        ranges_[join].hull(refreshed(instr.args[instr.first_passed() + k], refresh_depth));
  }
}

void Prover::visit(const ir::Block& block) {
  const std::size_t mark = assumed_.size();
  for (const Value value : block) {
    const Instr& instr = program_[value];
    if (ir::is_checked_access(instr.op)) {
      check_access(instr);
    } else if (instr.op == Op::overflows) {
      check_overflow(instr);
    } else if (instr.op == Op::if_) {
      visit_branch(value, instr);
    } else if (ir::is_loop(instr.op)) {
      visit_loop(value, instr);
    } else if (instr.op == Op::yield || instr.op == Op::call) {
      pass_on(value, instr);
    } else if (relevant_[value] && (instr.op == Op::result || instr.op == Op::argument)) {
      // Nothing is known of a loop's state, nor of what a function gives.
      const Op owner = program_[instr.args[0]].op;
      const Interval& known = ranges_[joins_.read_by(value)];
      const bool is_known = (owner == Op::if_ || owner == Op::function) && !known.is_empty();
      ranges_[value] = is_known ? known : Interval::of_type(instr.type);
    } else if (relevant_[value] && instr.op != Op::function) {
      ranges_[value] = compute(instr, assumed_.empty() ? 0 : 2);
    }
  }
  forget_since(mark);
}

void Prover::visit_branch(Value value, const Instr& instr) {
  bool possible[2] = {};
  for (const bool holds : {true, false}) {
    const std::size_t mark = assumed_.size();
    possible[holds ? 1 : 0] = assume(instr.args[0], holds, condition_depth);
    if (possible[holds ? 1 : 0]) visit(holds ? instr.body : instr.else_body);
    forget_since(mark);
  }
  ranges_[value] = {possible[0] ? 0 : 1, possible[1] ? 1 : 0};
  if (!possible[0] && !possible[1]) ranges_[value] = {0, 1};
  // The rest of the block runs only in lanes that did not jump.
  if (program_.ends_in_jump(instr.body)) assume(instr.args[0], false, condition_depth);
  if (program_.ends_in_jump(instr.else_body)) assume(instr.args[0], true, condition_depth);
}

void Prover::visit_loop(Value value, const Instr& instr) {
  if (instr.op == Op::for_) {
    const Interval begin = refreshed(instr.args[0], refresh_depth);
    const Interval end = refreshed(instr.args[1], refresh_depth);
    const Interval step = ranges_[instr.args[2]];
    Interval upward{begin.low, end.high - 1};
    if (begin.low == begin.high && step.low == step.high && step.low > 0 && !upward.is_empty()) {
      upward.high -= (upward.high - upward.low) % step.low;
    }
    const Interval none{1, 0};
    ranges_[value] = (step.high > 0 ? upward : none)
                         .hull(step.low < 0 ? Interval{end.low + 1, begin.high} : none);
    if (ranges_[value].is_empty()) return;
  }
  visit(instr.body);
}

void Prover::check_access(const Instr& instr) {
  const ir::Array& array = program_.arrays[instr.array];
  for (int axis = 0; axis < array.rank; ++axis) {
    const Shape& shape = array.is_global() ? *launch_->parameters[instr.array].shape : array.shape;
    const Interval index = refreshed(instr.args[axis], assumed_.empty() ? 0 : refresh_depth);
    if (index.low < 0 || index.high >= positions_on(shape, axis, instr))
      proved_[instr.site] &= ~(1U << axis);
  }
}

void Prover::check_overflow(const Instr& instr) {
  const auto op = static_cast<Op>(instr.bits);
  const int depth = assumed_.empty() ? 0 : refresh_depth;
  const Interval a = refreshed(instr.args[0], depth);
  if (may_wrap(op, op == Op::cast ? int32 : program_[instr.args[0]].type, a,
               refreshed(instr.args[1], depth)))
    proved_[instr.site] = 0;
}

Interval Prover::source_range(const Instr& instr) const {
  const Shape& group = program_.group;
  const auto exactly = [](std::int64_t value) { return Interval{value, value}; };
  const auto below = [](std::int64_t value) { return Interval{0, value - 1}; };
  const auto groups_in = [&](const Shape& lanes) {
    return (lanes[instr.axis] - 1) / group[instr.axis] + 1;
  };
  const bool known = launch_->lanes != nullptr;
  const bool stated = group.rank() != 0;
  switch (instr.op) {
    case Op::constant: return Interval::exactly(instr.type, instr.bits);
    case Op::param: {
      const Bits* fields = launch_->parameters[instr.array].fields;
      return fields != nullptr ? Interval::exactly(instr.type, fields[instr.field])
                               : Interval::of_type(instr.type);
    }
    case Op::shape: return exactly((*launch_->parameters[instr.array].shape)[instr.axis]);
    case Op::lane_count: return known ? exactly((*launch_->lanes)[instr.axis]) : any_count;
    case Op::index:
      return below(known ? (*launch_->lanes)[instr.axis]
                         : static_cast<std::int64_t>(any_count.high));
    case Op::local_index: return stated ? below(group[instr.axis]) : any_count;
    case Op::group_index: return known && stated ? below(groups_in(*launch_->lanes)) : any_count;
    case Op::group_count: return known && stated ? exactly(groups_in(*launch_->lanes)) : any_count;
    case Op::subgroup_lane: return below(64);
    case Op::subgroup_size: return {1, 64};
    default: return Interval::of_type(instr.type);
  }
}

Interval Prover::compute(const Instr& instr, int depth) {
  if (!ir::is_arithmetic(instr.op)) return source_range(instr);
  if (instr.op == Op::select) {
    Interval result{1, 0};
    for (const bool holds : {true, false}) {
      const std::size_t mark = assumed_.size();
      if (assume(instr.args[0], holds, 2))
        result = result.hull(refreshed(instr.args[holds ? 1 : 2], depth));
      forget_since(mark);
    }
    return result.is_empty() ? Interval::of_type(instr.type) : result;
  }
  if (is_float(program_[instr.args[0]].type)) return Interval::of_type(instr.type);
  const Interval a = refreshed(instr.args[0], depth);
  return apply_interval(instr.op, instr.type, a,
                        instr.args.size() > 1 ? refreshed(instr.args[1], depth) : a);
}

Interval Prover::refreshed(Value value, int depth) {
  const Instr& instr = program_[value];
  if (depth == 0 || !ir::is_arithmetic(instr.op)) return ranges_[value];
  return compute(instr, depth - 1).meet(ranges_[value]);
}

/// Narrows ranges to the lanes in which `condition` is `holds`. False if there are none.
bool Prover::assume(Value condition, bool holds, int depth) {
  if (!restrict_to(condition, holds ? Interval{1, 1} : Interval{0, 0})) return false;
  const Instr& instr = program_[condition];
  if (depth == 0) return true;
  if (instr.op == Op::bit_not) return assume(instr.args[0], !holds, depth - 1);
  if (instr.op == (holds ? Op::bit_and : Op::bit_or)) {
    // A condition that is already known adds nothing, and skipping it keeps shared ones cheap.
    return std::ranges::all_of(instr.args, [&](Value part) {
      return ranges_[part].is(holds ? 1 : 0) || assume(part, holds, depth - 1);
    });
  }
  if (!ir::has(instr.op, ir::trait::compares) || !is_integer(program_[instr.args[0]].type))
    return true;
  Value left = instr.args[0];
  Value right = instr.args[1];
  if (instr.op == Op::lt || instr.op == Op::le) {
    if (!holds) std::swap(left, right);
    const int gap = (instr.op == Op::lt) == holds ? 1 : 0;
    return restrict_to(left, {ranges_[left].low, ranges_[right].high - gap}) &&
           restrict_to(right, {ranges_[left].low + gap, ranges_[right].high});
  }
  if ((instr.op == Op::eq) == holds)
    return restrict_to(left, ranges_[right]) && restrict_to(right, ranges_[left]);
  Interval rest = ranges_[left];
  if (ranges_[right].is(rest.low)) ++rest.low;
  if (ranges_[right].is(rest.high)) --rest.high;
  return restrict_to(left, rest);
}

bool Prover::restrict_to(Value value, const Interval& allowed) {
  const Interval narrowed = ranges_[value].meet(allowed);
  if (narrowed.is_empty()) return false;
  assumed_.emplace_back(value, ranges_[value]);
  ranges_[value] = narrowed;
  return true;
}

void Prover::forget_since(std::size_t mark) {
  for (; assumed_.size() > mark; assumed_.pop_back())
    ranges_[assumed_.back().first] = assumed_.back().second;
}

}  // namespace lanewise::detail::passes
