// Rearranging tensors. A negative axis counts from the end.
#pragma once

#include "lanewise/tensor/tensor.hpp"

LANEWISE_EXPORT_BEGIN
namespace lanewise {

class Axes;

namespace detail {

/// The axes of a tensor of this rank, from 0. Throws for a bad or repeated one.
std::vector<int> resolve(const Axes& given, int rank, const char* action);
inline bool is_all(const Axes& given);
/// How many are listed.
inline int listed_count(const Axes& given);

}  // namespace detail

/// One axis, a list of them, or, if none is given, all.
class Axes {
 public:
  Axes() = default;
  Axes(int axis) : list_(std::vector{axis}) {}
  Axes(std::initializer_list<int> axes) : list_(axes) {}
  Axes(std::vector<int> axes) : list_(std::move(axes)) {}

 private:
  friend std::vector<int> detail::resolve(const Axes& given, int rank, const char* action);
  friend bool detail::is_all(const Axes& given);
  friend int detail::listed_count(const Axes& given);

  std::optional<std::vector<int>> list_;
};

inline bool detail::is_all(const Axes& given) { return !given.list_; }
inline int detail::listed_count(const Axes& given) {
  return given.list_ ? static_cast<int>(given.list_->size()) : 0;
}

// Views, which share the elements.

/// The same elements with another shape. One size may be -1, and follows from the others. It copies
/// only if the strides allow no view.
Tensor reshape(const Tensor& x, const Shape& shape);
/// Axis `k` of the result is `axes[k]` of `x`.
Tensor permute_dims(const Tensor& x, const Axes& axes);
/// Reverses the order of the axes.
Tensor transpose(const Tensor& x);
/// Swaps the last two axes.
Tensor matrix_transpose(const Tensor& x);
/// A view in reverse order along these axes.
Tensor flip(const Tensor& x, const Axes& axes = {});
/// Removes these axes of size 1, or all such.
Tensor squeeze(const Tensor& x, const Axes& axes = {});
/// Adds axes of size 1, at these positions in the result.
Tensor expand_dims(const Tensor& x, const Axes& axes = 0);
/// A view that is stretched to a shape. It is read-only if it repeats elements.
Tensor broadcast_to(const Tensor& x, const Shape& shape);

/// Some axes go to other places, and the rest keep their order.
Tensor moveaxis(const Tensor& x, const Axes& source, const Axes& destination);
/// A view for each position on an axis.
std::vector<Tensor> unstack(const Tensor& x, int axis = 0);
/// The shape that all of these stretch to.
Shape broadcast_shapes(const std::vector<Shape>& shapes);
/// Each, stretched to the shape of all.
std::vector<Tensor> broadcast_arrays(const std::vector<Tensor>& arrays);
/// `xy` swaps the first two axes, and `ij` does not.
enum class Indexing : std::uint8_t { xy, ij };
/// Coordinate tensors from vectors.
std::vector<Tensor> meshgrid(const std::vector<Tensor>& arrays, Indexing indexing = Indexing::xy);

// Copies.

/// `x` itself if it is in row-major order without gaps, and else such a copy.
Tensor contiguous(const Tensor& x);
/// Joins along an existing axis, and along a new one.
Tensor concat(const std::vector<Tensor>& parts, int axis = 0);
Tensor stack(const std::vector<Tensor>& parts, int axis = 0);
/// Repeats the whole along each axis.
Tensor tile(const Tensor& x, const Shape& repetitions);
/// Repeats each element along an axis; without one, of the flattened tensor.
Tensor repeat(const Tensor& x, detail::Extent count, std::optional<int> axis = {});
/// The same, with a count for each element. It waits, to learn the size.
Tensor repeat(const Tensor& x, const Tensor& counts, std::optional<int> axis = {});
/// Shifts along axes, and wraps around; without any, as if flattened. One shift may serve all.
Tensor roll(const Tensor& x, const Shape& shifts, const Axes& axes = {});

/// What `pad` adds, as in NumPy: `reflect` does not repeat the element at the edge, and `symmetric`
/// does.
enum class PadMode : std::uint8_t { constant, edge, wrap, reflect, symmetric };
/// The options of `pad`. `value` is for the mode `constant`.
struct PadOptions {
  PadMode mode = PadMode::constant;
  detail::TensorOperand value = 0;
};
/// The elements to add at the two ends of an axis.
struct Padding {
  std::int64_t before, after;
};
/// Adds elements at the ends of each axis. One `Padding` may serve all axes.
Tensor pad(const Tensor& x, const std::vector<Padding>& widths, const PadOptions& options = {});

/// With zeros above, or below, the diagonal `k` of the last two axes.
Tensor tril(const Tensor& x, std::int64_t k = 0);
Tensor triu(const Tensor& x, std::int64_t k = 0);

/// The options of `diff`.
struct DiffOptions {
  int axis = -1;
  std::int64_t n = 1;
  /// These are joined to the ends of the axis first.
  std::optional<Tensor> prepend = {}, append = {};
};
/// The differences between neighbours along an axis, taken `n` times.
Tensor diff(const Tensor& x, const DiffOptions& options = {});

}  // namespace lanewise
LANEWISE_EXPORT_END
