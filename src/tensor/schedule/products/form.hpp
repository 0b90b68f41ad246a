// A product in tiles, with the work around it: what its code depends on, and its arguments.
#pragma once

#include "tensor/schedule/step.hpp"

namespace lanewise::detail::tensor {

/// The axes of such a kernel. A group has one tile of `rows` and of `columns`, and one index on
/// `batch` and on each later axis. A product sums along `depth`. In attention that product gives
/// the scores, which are rows by `keys`, and a second one sums along those.
namespace along {
inline constexpr int rows = 0, columns = 1, depth = 2, keys = 3, batch = 4;
}
using TileSizes = std::array<int, along::batch>;

/// The axes along a tile's two sides.
struct Plane {
  bool operator==(const Plane& other) const = default;

  int down, across;
};

/// An array has the batch axes among `axes`, and then those of the plane, with size 1 if they are
/// not among them. A position has a parameter for its start, and then one for each of `axes`.
struct TilePlace {
  Plane plane;
  AxisSet axes;
};

/// Steps, where `powers` is `exp(scores - max(scores))`. All other reductions are sums of it, and
/// the second product's left factor is it, times or over values that are the same along a row.
struct Softmax {
  int scores, powers;
  /// Of the running maximum and sum.
  DType type;
  /// Whether the hardware's approximation of `exp`, or a product with a reciprocal, is far finer
  /// than the factor's type.
  bool is_rough = false;
};

/// Its steps are numbers, positions, loads, computations, products, and reductions along the keys.
/// Their `item`s and the stores' `array`s count among the kernel's arguments of that kind.
struct ProductForm {
  /// The product along an axis, or -1.
  int product_along(int axis) const {
    for (int k = 0; k < std::ssize(steps); ++k) {
      if (steps[k].kind == StepKind::product && steps[k].axis == axis) return k;
    }
    return -1;
  }
  bool is_attention() const { return product_along(along::keys) >= 0; }
  /// How often the scores are computed.
  int passes() const {
    int phases = 0;
    for (const Step& step : steps) phases = std::max(phases, step.phase);
    return softmax ? 1 : phases + 1;
  }

  std::vector<Step> steps = {};
  std::vector<TilePlace> places = {};
  std::vector<Store> stores = {};
  std::optional<Softmax> softmax = {};
  /// Each result is one chain of fused multiply-adds, with the same bits on every device.
  bool is_portable = false;

  int axes = along::batch;
  TileSizes tile = {};
  /// Of the depth and the keys, those whose last tile is not whole.
  AxisSet ragged = 0;
  /// Whether one tile covers the depth.
  bool is_shallow = false;
};

struct TiledProduct {
  struct View {
    int array;
    Layout layout;
  };

  ProductForm form;
  std::vector<View> read = {}, written = {};
  /// The size of each axis, and then the positions' parameters.
  std::vector<Number> sizes = {};
  /// Inputs of the graph.
  std::vector<int> numbers = {};
  std::int64_t groups = 0;
  /// The multiplications of one group.
  double terms = 0;
};

}  // namespace lanewise::detail::tensor
