#include "runtime/variants/launch_facts.hpp"

#include "ir/tiles.hpp"
#include "runtime/device/device_state.hpp"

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

constexpr int most_mapped_axes = 5;
constexpr std::int64_t longest_mapped_axis = 1 << 30;
constexpr std::int64_t longest_mapped_stride = std::int64_t{1} << 36;

TileFacts facts_of(const ArrayRef& array, ir::Sides sides, const Target& target) {
  const Layout& layout = array.layout;
  const int rank = layout.shape.rank();
  TileFacts facts;
  if (layout.is_empty()) return facts;
  for (int k = 0; k < 2; ++k) {
    const int axis = rank - 2 + k;
    facts.is_whole[k] = axis < 0 || layout.shape[axis] % sides[k] == 0;
    if (axis >= 0 && layout.strides[axis] == 1 && (facts.fast < 0 || layout.shape[axis] > 1))
      facts.fast = k;
  }
  if (facts.fast < 0 || target.vector_bytes == 0 || !array.element->is_scalar()) return facts;
  const int fast = rank - 2 + facts.fast;
  bool is_aligned_throughout = is_aligned(array);
  bool fits_map = target.matrix_units == MatrixUnits::hopper && rank <= most_mapped_axes;
  for (int axis = 0; axis < rank; ++axis) {
    fits_map = fits_map && layout.shape[axis] <= longest_mapped_axis;
    if (axis == fast || layout.shape[axis] == 1) continue;
    const std::int64_t stride = layout.strides[axis];
    is_aligned_throughout = is_aligned_throughout && stride * array.element->size % 16 == 0;
    fits_map = fits_map && stride >= 0 && stride < longest_mapped_stride;
  }
  facts.starts_aligned = is_aligned_throughout;
  facts.ends_aligned = is_aligned_throughout && layout.shape[fast] * array.element->size % 16 == 0;
  facts.can_be_mapped = is_aligned_throughout && fits_map;
  return facts;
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

bool is_aligned(const ArrayRef& array) {
  const Place origin = origin_of(array);
  return (origin.memory->address + origin.offset) % 16 == 0;
}

void note_tiles(Facts& facts, const ir::Program& program, const Target& target,
                const CheckedArguments& arguments) {
  ir::Sides largest[ir::max_parameters];
  program.walk(program.body, [&](ir::Value, const ir::Instr& instr) {
    if (ir::is_tile_access(instr) || instr.op == Op::tile_inside)
      largest[instr.array] = largest[instr.array].with(ir::Sides::of(instr));
  });
  for (int k = 0; k < program.parameter_count; ++k) {
    if (largest[k].is_tile())
      facts.parameters[k].tiles = facts_of(*arguments.array(k), largest[k], target);
  }
}

}  // namespace lanewise::detail
