// A shape laid over host memory.
#pragma once

#include <cstddef>
#include <type_traits>

#include "lanewise/core/layout.hpp"

LANEWISE_EXPORT_BEGIN
namespace lanewise {
namespace detail {

/// These are recognised by their members, so that Lanewise needs neither library's headers.
template <class R>
concept EigenLike = requires(R& array) {
  array.data()[array.rows() * array.rowStride() + array.cols() * array.colStride()];
};
template <class R>
concept XtensorLike = requires(R& array) {
  array.data()[array.data_offset() + array.shape()[0] * array.strides()[0]];
};

/// A host container that keeps its elements side by side, such as `std::vector` or `std::span`.
template <class R>
concept HostRange = !EigenLike<R> && !XtensorLike<R> && requires(R& range) {
  requires std::is_pointer_v<decltype(range.data())>;
  range.size();
};

template <class R>
using RangeElement = std::remove_pointer_t<decltype(std::declval<R&>().data())>;

/// A contiguous layout. Throws `ValueError` unless `shape` has exactly `count` elements.
Layout layout_for(std::size_t count, const Shape& shape);

/// Throws `ValueError` unless there is a stride for each axis.
Layout strided_layout(const Shape& shape, const Shape& strides);

}  // namespace detail

/// Host elements with a shape, for arguments of rank 2 and more. It does not own them.
template <class T>
class HostView {
 public:
  /// Views a whole container in row-major order.
  template <detail::HostRange R>
  HostView(R& range, const Shape& shape)
      : origin_(range.data()), layout_(detail::layout_for(range.size(), shape)) {}

  /// Element `index` is at `origin + sum(index[k] * strides[k])`. Strides may be negative or 0.
  HostView(T* origin, const Shape& shape, const Shape& strides)
      : origin_(origin), layout_(detail::strided_layout(shape, strides)) {}

  /// The size of each axis.
  const Shape& shape() const { return layout_.shape; }
  /// The element whose indices are all zero.
  T* origin() const { return origin_; }

  // Internal.
  const detail::Layout& layout() const { return layout_; }

 private:
  T* origin_;
  detail::Layout layout_;
};

template <detail::HostRange R>
HostView(R&, const Shape&) -> HostView<detail::RangeElement<R>>;

}  // namespace lanewise
LANEWISE_EXPORT_END
