#include "derive/taps.hpp"

#include <algorithm>

#include "passes/rewriter.hpp"

namespace lanewise::detail::derive {
namespace {

constexpr std::int64_t most_copies = 343;
constexpr int most_operations = 20'000;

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

}  // namespace

Program unroll_sums(const Program& program, int array) { return Unroller(program, array).run(); }

std::vector<Tap> find_taps(const ExcerptFinder& finder, int array) {
  const Program& program = finder.program;
  std::vector<Tap> taps;
  program.walk(program.body, [&](Value value, const Instr& instr) {
    if (instr.op != Op::atomic || instr.array != array || !finder.loops_around(value).empty())
      return;
    Tap tap{value, {}};
    for (int axis = 0; axis < program.arrays[array].rank; ++axis) {
      const std::optional<Guess> found = guess(program, instr.args[axis]);
      if (!found) return;
      tap.indices.push_back(*found);
    }
    for (int axis = 0; axis < program.rank; ++axis) {
      if (std::ranges::count(tap.indices, axis, &Guess::axis) != 1) return;
    }
    const bool agrees = taps.empty() || std::ranges::equal(tap.indices, taps[0].indices, {},
                                                           &Guess::axis, &Guess::axis);
    std::optional<Excerpt> excerpt = agrees ? finder.find(value) : std::nullopt;
    if (!excerpt) return;
    tap.excerpt = std::move(*excerpt);
    taps.push_back(std::move(tap));
  });
  return taps;
}

}  // namespace lanewise::detail::derive
