// Describes any kind of host array to the tensor layer. Internal.
#pragma once

#include <vector>

#include "lanewise/core/dtype.hpp"
#include "lanewise/core/host_view.hpp"

LANEWISE_EXPORT_BEGIN
namespace lanewise::detail {

struct HostArray {
  void* origin;
  DType type;
  Layout layout;
  /// It has no axes of its own, so it matches any shape of its size.
  bool flat = false;

  /// With `shape`, which it must have unless it is flat. Throws `ValueError`.
  HostArray as(const Shape& shape) const;
};

template <class T>
HostArray host_array_at(T* origin, const Layout& layout, bool flat = false) {
  using Plain = std::remove_const_t<T>;
  static_assert(Numeric<Plain>,
                "lanewise: a tensor holds numbers. Fix: keep structs in an lw::Buffer.");
  return {const_cast<Plain*>(origin), dtype_of<Plain>, layout, flat};
}

template <class T>
T* origin_of_host(const HostView<T>& view) {
  return view.origin();
}
template <class R>
auto origin_of_host(R& array) -> decltype(array.data()) {
  return array.data();
}

/// A `HostView`, a contiguous container, or an Eigen or xtensor array.
template <class R>
concept AnyHostArray = HostRange<R> || EigenLike<R> || XtensorLike<R> ||
                       requires(R& view) { view.origin() + view.layout().offset; };

template <class R>
concept WritableHostArray =
    AnyHostArray<R> &&
    !std::is_const_v<std::remove_pointer_t<decltype(origin_of_host(std::declval<R&>()))>>;

template <AnyHostArray R>
HostArray host_array(R& array) {
  if constexpr (HostRange<R>) {
    return host_array_at(array.data(), Layout::contiguous(array.size()), true);
  } else if constexpr (EigenLike<R>) {
    if (R::IsVectorAtCompileTime)
      return host_array_at(array.data(), {array.size(), array.innerStride()});
    return host_array_at(array.data(),
                         {{array.rows(), array.cols()}, {array.rowStride(), array.colStride()}});
  } else if constexpr (XtensorLike<R>) {
    Layout layout;
    for (std::size_t axis = 0; axis < array.shape().size(); ++axis) {
      layout.shape.push_back(Extent(array.shape()[axis]).value);
      layout.strides.push_back(array.strides()[axis]);
    }
    return host_array_at(array.data() + array.data_offset(), layout);
  } else {
    return host_array_at(array.origin(), array.layout());
  }
}

}  // namespace lanewise::detail
LANEWISE_EXPORT_END
