// The values of a kernel, each defined for every combination of the indices that it depends on.
#pragma once

#include "tensor/graph/counts.hpp"
#include "tensor/schedule/affine.hpp"

namespace lanewise::detail::tensor {

enum class StepKind : std::uint8_t {
  number,    // `item` says which.
  position,  // The value of its place.
  test,      // Whether the value of its place is negative.
  load,      // From the array `item`. These three have the indices that their place picks by.
  /// A checked index on `axis` of the gather's source `item`. It has an operand for each axis.
  locate,
  after,    // Its first operand, once the others have been computed.
  compute,  // Of complex operands, it gives the part `item`.
  /// A test and two values, of which only the chosen one need be valid. If `item` is 1 or 2, that
  /// operand is nearly always chosen, and is computed without a branch.
  choose,
  /// A state. The operands are elements, and then `item` settings. See `Step::axis`.
  reduce,
  part,  // Of a state: the part `item` as a word, or for -1 the finished result.
  /// Of two tiles, summed along `axis`. If `item` is 1, float32 may be rounded to TensorFloat-32.
  product,
};

struct Step {
  /// The `axis` of a reduction that lists all its elements; and of one over the kernel's reduced
  /// axes. Any other is an inner axis, which a lane loops over.
  static constexpr int listed = -1, across = -2;

  bool is_across() const { return kind == StepKind::reduce && axis == across; }
  /// The operands that make one element of a reduction: a value and perhaps its position, or the
  /// parts of a state.
  int element_width() const { return takes_states ? method.parts : method.has_positions() ? 2 : 1; }
  int element_operands() const { return static_cast<int>(operands.size()) - item; }

  /// Those that are computed whenever it is.
  std::vector<int> certain_operands() const {
    return kind == StepKind::choose ? std::vector{operands[0], operands[item]} : operands;
  }

  StepKind kind;
  DType type;  // Of a reduction, that of positions.
  std::vector<int> operands = {};
  int item = 0;
  int place = -1;
  int axis = 0;
  Function function = Function::convert;
  DType operand_type = bool_;
  MethodTraits method = {};
  bool takes_states = false;

  // Set by `annotate`.
  AxisSet axes = 0;
  /// How many reductions across the kernel come one after another before it.
  int phase = 0;
};

/// The stack that a recursion through this many steps may take.
inline std::size_t stack_for_steps(std::size_t count) { return (count + 16) * (6 << 10); }

struct Store {
  int array, place, value;
  /// Whether it has an element for each index of the reduced axes too.
  bool is_full = true;
  int phase = 0;
};

/// How a lane, or a team of them, goes along an axis that is reduced.
struct Walk {
  /// The tiles that a lane takes in one round.
  int unroll = 1;
  /// Loops inside each other, each with totals of its own. All but the outermost have at most
  /// `rounds_in_a_level` rounds, so that rounding errors grow with the logarithm of the size.
  int levels = 1;
  /// Its rounds are written out, so that values stay in registers from phase to phase.
  bool is_resident = false;
  /// The last round has no places left over.
  bool is_exact = false;
  /// Otherwise, whether that round has a copy of the code to itself, so that the others need no
  /// tests.
  bool peels = true;
  /// Of a resident walk that keeps the arithmetic of a loop.
  int rounds = 1;
  /// If a lane does the work of a whole team, one member after another: the size of that team.
  int members = 1;
};
inline constexpr int rounds_in_a_level = 32;

/// The levels for a walk of this many rounds.
inline int levels_for(std::int64_t rounds) {
  int levels = 1;
  for (; rounds > rounds_in_a_level; rounds = divide_up(rounds, rounds_in_a_level)) ++levels;
  return levels;
}

}  // namespace lanewise::detail::tensor
