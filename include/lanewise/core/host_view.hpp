// A shape laid over host memory.
#pragma once

#include <cstddef>
#include <type_traits>

#include "lanewise/core/layout.hpp"

namespace lanewise {
namespace detail {

/// A host container that keeps its elements side by side, such as `std::vector` or `std::span`.
template <class R>
concept HostRange = requires(R& range) {
  requires std::is_pointer_v<decltype(range.data())>;
  range.size();
};

template <class R>
using RangeElement = std::remove_pointer_t<decltype(std::declval<R&>().data())>;

/// A contiguous layout. Throws `ValueError` unless `shape` has exactly `count` elements.
Layout layout_for(std::size_t count, const Shape& shape);

}  // namespace detail

/// Host elements with a shape, for arguments of rank 2 and more. It does not own them.
template <class T>
class HostView {
 public:
  /// Views a whole container in row-major order.
  template <detail::HostRange R>
  HostView(R& range, const Shape& shape)
      : origin_(range.data()), layout_(detail::layout_for(range.size(), shape)) {}

  const Shape& shape() const { return layout_.shape; }
  /// The element whose indices are all zero.
  T* origin() const { return origin_; }

 private:
  T* origin_;
  detail::Layout layout_;
};

template <detail::HostRange R>
HostView(R&, const Shape&) -> HostView<detail::RangeElement<R>>;

}  // namespace lanewise
