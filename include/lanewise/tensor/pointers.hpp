// Buffers and tensors over memory that the program already has, and the pointers behind the
// library's own. Nothing is copied, and work that reads such memory is never deferred.
#pragma once

#include <functional>

#include "lanewise/tensor/tensor.hpp"

LANEWISE_EXPORT_BEGIN
namespace lanewise {

/// How the memory behind a pointer is laid out, and who frees it.
struct PointerOptions {
  /// In elements, one for each axis. They may be negative. Without them, the order is row-major.
  Shape strides = {};
  /// Gets the pointer once the last handle is gone and the work on the memory has ended. On a GPU
  /// that is noticed at a later call, at the latest `Device::synchronize`. It must not throw.
  /// Without one, the memory must last that long. A pointer that is refused stays the caller's.
  std::function<void(void*)> deleter = {};
};

namespace detail {

ArrayRef array_at(const Device& device, const void* origin, const ElementType& element,
                  const Shape& shape, const PointerOptions& options, bool writable, bool is_buffer);
void* address_of_array(const ArrayRef& array);

/// Recognised by its members, so that `std::mdspan`, Kokkos's and libcu++'s all serve.
template <class View>
concept MdspanLike = requires(const View& view) {
  requires std::is_pointer_v<std::remove_cvref_t<decltype(view.data_handle())>>;
  View::rank() + view.extent(0);
};

template <MdspanLike View>
auto view_of_mdspan(const View& view) {
  if constexpr (requires { typename View::reference; }) {
    static_assert(std::is_lvalue_reference_v<typename View::reference>,
                  "lanewise: this view computes its elements. Fix: pass one of the memory itself.");
  }
  Shape shape, strides;
  if constexpr (View::rank() != 0) {
    for (int axis = 0; axis < static_cast<int>(View::rank()); ++axis) {
      shape.push_back(Extent(view.extent(axis)).value);
      strides.push_back(Extent(view.stride(axis)).value);
    }
  }
  return HostView(view.data_handle(), shape, strides);
}

}  // namespace detail

/// A tensor over memory that `device` can reach: its own or pinned memory for a GPU, and the host's
/// for `cpu`. `origin` is the element whose indices are all zero, and a const one is read-only.
/// The program's work on it must be over, or be in this thread's `Stream` or the default stream.
Tensor from_pointer(const Device& device, void* origin, DType type, const Shape& shape,
                    const PointerOptions& options = {});
Tensor from_pointer(const Device& device, const void* origin, DType type, const Shape& shape,
                    const PointerOptions& options = {});
template <class T>
Tensor from_pointer(const Device& device, T* origin, const Shape& shape,
                    const PointerOptions& options = {}) {
  static_assert(detail::Numeric<std::remove_const_t<T>>,
                "lanewise: a tensor holds numbers. Fix: use lw::buffer_from_pointer for structs, "
                "and give a DType with a void pointer.");
  return from_pointer(device, origin, dtype_of<std::remove_const_t<T>>, shape, options);
}

/// The same as a buffer, which may hold structs, and must be contiguous.
template <class T>
Buffer<std::remove_const_t<T>> buffer_from_pointer(const Device& device, T* origin,
                                                   const Shape& shape,
                                                   const PointerOptions& options = {}) {
  using Plain = std::remove_const_t<T>;
  return Buffer<Plain>(detail::array_at(device, origin, detail::element_of<Plain>(), shape, options,
                                        !std::is_const_v<T>, true));
}

/// The same for a view like `std::mdspan`: a tensor if it holds numbers, and else a buffer.
template <detail::MdspanLike View>
auto from_mdspan(const Device& device, const View& view, std::function<void(void*)> deleter = {}) {
  const auto plain = detail::view_of_mdspan(view);
  const PointerOptions options{plain.layout().strides, std::move(deleter)};
  if constexpr (detail::Numeric<std::remove_cvref_t<decltype(*plain.origin())>>) {
    return from_pointer(device, plain.origin(), plain.shape(), options);
  } else {
    return buffer_from_pointer(device, plain.origin(), plain.shape(), options);
  }
}

/// Such a view of host memory, for the calls that copy: `asarray`, `write`, `read_into` and `run`.
template <detail::MdspanLike View>
auto host_view(const View& view) {
  return detail::view_of_mdspan(view);
}

/// The address of the element whose indices are all zero, as the device sees it. It lasts as long
/// as a handle to the memory. On a GPU the library's work on it so far is in this thread's stream,
/// and on the host it is over. Throws `Unsupported` on `webgpu`, whose memory has no address.
template <class T>
T* pointer_of(const Buffer<T>& x) {
  return static_cast<T*>(detail::address_of_array(x.array()));
}
/// `T` is the tensor's type, or `void`.
template <class T = void>
T* pointer_of(const Tensor& x) {
  if constexpr (!std::is_void_v<T>)
    detail::require_dtype(x.dtype(), dtype_of<std::remove_const_t<T>>, "pointer_of");
  return static_cast<T*>(detail::address_of_array(x.evaluated()));
}

}  // namespace lanewise
LANEWISE_EXPORT_END
