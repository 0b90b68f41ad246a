#include "runtime/variants/occupancy.hpp"

#include <algorithm>
#include <bit>

namespace lanewise::detail {
namespace {

constexpr std::int64_t most_spare_lanes = 32;
constexpr std::int64_t largest_copy = 32 << 10;  // In bytes.

/// The fewest threads that keep a GPU busy with independent work in each.
std::int64_t filling_threads(const Target& target) {
  return target.placement == Placement::hardware ? std::int64_t{48} * target.resident_groups : 1;
}

/// A private copy pays if it takes several times as many atomics as adding it to the array does.
int span_if_crowded(const ArrayRef& array, const Target& target, double atomics) {
  const Layout& layout = array.layout;
  if (layout.is_empty() || layout.first() != layout.offset ||
      (layout.last() - layout.first()) * array.element->size >= largest_copy)
    return 0;
  const auto span =
      static_cast<int>(std::bit_ceil(static_cast<unsigned>(layout.last() - layout.first() + 1)));
  // A processor's thread makes a copy for each of its pieces of the launch.
  const int copies = target.resident_groups * (target.placement == Placement::hardware ? 1 : 32);
  return target.is_eager || atomics >= 4.0 * copies * std::max(span, 64) ? std::max(span, 64) : 0;
}

}  // namespace

double working_lanes(const Target& target, const Shape* lanes) {
  return static_cast<double>(
      std::max(lanes != nullptr ? lanes->size() : 0, filling_threads(target)));
}

void note_room(Facts& facts, const ir::Program& program, const Target& target, const Shape& lanes,
               double atomics, const CheckedArguments& arguments) {
  if (target.placement == Placement::hardware && program.group.rank() == 0) {
    const std::int64_t spare =
        std::clamp<std::int64_t>(lanes.size() / filling_threads(target), 1, most_spare_lanes);
    facts.spare_lanes = static_cast<int>(std::bit_floor(static_cast<unsigned>(spare)));
    for (int axis = 0; axis < lanes.rank() && spare > 1; ++axis) {
      if (lanes[axis] >= (axis == lanes.rank() - 1 ? 256 : 32)) facts.long_axes |= 1U << axis;
    }
  }
  if (atomics == 0) return;
  program.walk(program.body, [&](ir::Value, const ir::Instr& instr) {
    if (instr.op != Op::atomic || instr.array >= program.parameter_count) return;
    facts.parameters[instr.array].crowded_span = span_if_crowded(
        *arguments.array(instr.array), target, atomics * static_cast<double>(lanes.size()));
  });
}

}  // namespace lanewise::detail
