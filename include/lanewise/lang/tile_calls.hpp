// The untyped calls behind tiles, which hold their rules for C++ and Python. Internal. Each throws
// `CompileError` for what it cannot take.
#pragma once

#include <optional>

#include "lanewise/lang/any_array.hpp"

LANEWISE_EXPORT_BEGIN
namespace lanewise {

/// What a reduction of a tile combines: one axis, which may count from the end, or all.
struct TileAxis {
  std::optional<int> axis = {};
  bool keepdims = false;
};

/// The options of `mma`.
struct MmaOptions {
  /// Lets tensor cores take float32 factors with 10 bits of mantissa.
  bool tf32 = false;
};

namespace detail {

/// Without axes it is a single value.
struct TileHandle {
  Handle element;
  Shape shape;
};

enum class TileReduction : std::uint8_t { sum, prod, mean, min, max, argmin, argmax, any, all };

constexpr DType reduced_type(TileReduction reduction, DType type) {
  using enum TileReduction;
  if (reduction == argmin || reduction == argmax) return int32;
  if (reduction == any || reduction == all) return bool_;
  if (reduction == min || reduction == max || is_float(type)) return type;
  if (reduction == mean) return size_of(type) == 8 ? float64 : float32;
  return size_of(type) < 4 ? int32 : type;
}
/// Of a product's sums.
constexpr DType product_type(DType factor) {
  return size_of(factor) >= 4 ? factor : is_half(factor) ? float32 : int32;
}

/// Makes the kernel one of tiles, and gives `shape` back.
Shape require_tile_shape(const Shape& shape, Location where);
Shape broadcast_tiles(const Shape& a, const Shape& b, Location where);
void require_tile_assignable(const Shape& target, const Shape& source, Location where);

TileHandle load_tile(ArrayHandle array, const Indices& position, const Shape& shape,
                     const TypedOperand* fill);
void store_tile(ArrayHandle array, const Indices& position, const TileHandle& tile, bool adds);

/// 0, 1, 2 and so on, as int32.
TileHandle count_tile(std::int64_t length, Location where);
TileHandle turn_tile(const TileHandle& tile);
/// Adds or removes axes of size 1.
TileHandle reshape_tile(const TileHandle& tile, const Shape& shape, Location where);
TileHandle expand_tile(const TileHandle& tile, int axis, Location where);
TileHandle reduce_tile(TileReduction reduction, const TileHandle& tile, const TileAxis& along,
                       Location where);
/// `total` may be null.
TileHandle multiply_tiles(const TileHandle& a, const TileHandle& b, const TileHandle* total,
                          const MmaOptions& options, Location where);
DType type_of(const TileHandle& tile);

}  // namespace detail
}  // namespace lanewise
LANEWISE_EXPORT_END
