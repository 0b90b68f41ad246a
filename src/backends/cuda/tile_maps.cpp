#include "backends/cuda/tile_maps.hpp"

#include "backends/cuda/resources.hpp"
#include "ir/matrix_units.hpp"

namespace lanewise::detail::cuda {

void encode(const Context& context, const MappedArray& array, const Binding& binding,
            EncodedTileMap& encoded) {
  // Values of `CUtensorMapDataType`, by size, and of `CUtensorMapL2promotion`.
  constexpr int types[] = {0, 1, 2, 4};
  constexpr int fetch_128_bytes = 2;
  const auto log2 = [](int power) { return std::countr_zero(static_cast<unsigned>(power)); };
  const Layout& layout = *binding.layout;
  std::uint64_t sizes[max_rank], strides[max_rank];
  unsigned box[max_rank], steps[max_rank];
  unsigned rank = 0;
  for (const std::int64_t axis : axes_of(array.map, layout.shape.rank())) {
    const auto k = static_cast<int>(axis);
    sizes[rank] = layout.shape[k];
    strides[rank] = layout.shape[k] == 1 ? 16 : layout.strides[k] * array.element_bytes;
    box[rank] = rank == 0 ? array.map.fast : rank == 1 ? array.map.slow : 1;
    steps[rank++] = 1;
  }
  const int swizzle = log2(array.map.fast * array.element_bytes / 16);
  context.driver.check(
      Current(context)->encode_tile_map(&encoded, types[log2(array.element_bytes)], rank,
                                        address_of(binding.place), sizes, strides + 1, box, steps,
                                        0, swizzle, fetch_128_bytes, 0),
      "describe an array to its copy engine");
}

}  // namespace lanewise::detail::cuda
