// One far box would put all the others in a single cell of the curve, and make the tree as slow as
// a list. So space is first cut into 512 regions, and each is then measured and cut by itself.
#include "spatial/morton.hpp"

#include "lanewise/compute/generic.hpp"
#include "lanewise/tensor/creation.hpp"
#include "lanewise/tensor/dtypes.hpp"
#include "lanewise/tensor/elementwise.hpp"
#include "lanewise/tensor/indexing.hpp"
#include "spatial/bounds.hpp"
#include "spatial/points.hpp"

namespace lanewise::detail::spatial {
namespace {

constexpr int word_bits = 10;  // For each axis, as are the next.
constexpr int region_bits = 3, fine_bits = 2 * word_bits - region_bits;
constexpr int regions = 1 << 3 * region_bits;

/// Cells are cubes, so that a flat scene is not split by its height first.
Point cell_in(const Box& box, const Point& point, int bits) {
  const Value side = largest_magnitude(minus(box.high, box.low));
  return make_point(point.size(), [&](int k) {
    const Value share = select(side > 0, (point[k] - box.low[k]) / side, 0);
    return min(cast(share * (1 << bits), uint32), (1U << bits) - 1);
  });
}

/// Takes the bits of each axis in turn, from `shift` up.
Value interleaved(const Point& cell, int shift, int bits) {
  Value code = cast(0, uint32);
  for (int k = 0; k < std::ssize(cell); ++k) {
    Value spread = (cell[k] >> shift) & ((1U << bits) - 1);
    spread = (spread * 0x10001U) & 0xff0000ffU;
    spread = (spread * 0x101U) & 0x0f00f00fU;
    spread = (spread * 0x11U) & 0xc30c30c3U;
    code |= ((spread * 0x5U) & 0x49249249U) << k;
  }
  return code;
}

void region_kernel(const AnyLanes& lanes, const AnyArray& centres, const AnyArray& low,
                   const AnyArray& high, const AnyArray& region_of, const AnyArray& lows,
                   const AnyArray& highs, int axes) {
  const auto corner = [&](const AnyArray& array) {
    return make_point(axes, [&](int k) -> Value { return array[k]; });
  };
  const Point centre = row_of(centres, lanes.index(), axes);
  const Value region =
      interleaved(cell_in({corner(low), corner(high)}, centre, region_bits), 0, region_bits) &
      (regions - 1U);
  region_of[lanes.index()] = region;
  for (int k = 0; k < axes; ++k) {
    atomic_min(lows(region, k), centre[k]);
    atomic_max(highs(region, k), centre[k]);
  }
}

void code_kernel(const AnyLanes& lanes, const AnyArray& centres, const AnyArray& lows,
                 const AnyArray& highs, const AnyArray& high_words, const AnyArray& low_words,
                 int axes) {
  const Value i = lanes.index(), region = high_words[i];
  const Point cell = cell_in({row_of(lows, region, axes), row_of(highs, region, axes)},
                             row_of(centres, i, axes), fine_bits);
  constexpr int middle_bits = fine_bits - word_bits;
  high_words[i] = region << (3 * middle_bits) | interleaved(cell, word_bits, middle_bits);
  low_words[i] = interleaved(cell, 0, word_bits);
}

void gather_kernel(const AnyLanes& lanes, const AnyArray& words, const AnyArray& order,
                   const AnyArray& gathered) {
  gathered[lanes.index()] = words[order[lanes.index()]];
}

}  // namespace

MortonOrder morton_order(const Tensor& lows, const Tensor& highs) {
  const std::int64_t count = lows.shape()[0];
  const int axes = static_cast<int>(lows.shape()[1]);
  const Device device = lows.device();
  const double most = finfo(lows.dtype()).max / 8;  // A box may be infinite.
  const Tensor centres = eval(clip(lows, -most, most) + clip(highs, -most, most));
  const Bounding all = bounding(centres);
  const auto corners = [&](double first) {
    return full({regions, axes}, first, lows.dtype(), device);
  };
  const Bounding each{corners(2 * most), corners(-2 * most)};
  const auto words = [&] { return empty(count, uint32, device); };
  const Tensor high_words = words(), low_words = words(), gathered = words();
  launch_generic({.name = "Bvh regions"}, count, region_kernel, as_in(centres), as_in(all.low),
                 as_in(all.high), as_out(high_words), as_inout(each.low), as_inout(each.high),
                 fixed(axes));
  launch_generic({.name = "Bvh codes"}, count, code_kernel, as_in(centres), as_in(each.low),
                 as_in(each.high), as_inout(high_words), as_out(low_words), fixed(axes));
  const SortedKeys by_low = sort_keys(low_words, 3 * word_bits);
  launch_generic({.name = "Bvh high words"}, count, gather_kernel, as_in(high_words),
                 as_in(by_low.order), as_out(gathered));
  return {by_low, sort_keys(gathered, 3 * word_bits)};
}

}  // namespace lanewise::detail::spatial
