#include "runtime/variants/tile_facts.hpp"

#include "ir/tiles.hpp"
#include "runtime/device/device_state.hpp"

namespace lanewise::detail {
namespace {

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
