// Typed memory on a device, and pinned memory on the host.
#pragma once

#include <initializer_list>
#include <span>
#include <vector>

#include "lanewise/core/host_vector.hpp"
#include "lanewise/core/host_view.hpp"
#include "lanewise/lang/record.hpp"
#include "lanewise/platform/device.hpp"

LANEWISE_EXPORT_BEGIN
namespace lanewise {
namespace detail {

class EventState;

/// The part of a buffer that does not depend on its element type.
class BufferBase {
 public:
  /// The device that it belongs to.
  Device device() const;
  /// The number of elements.
  std::size_t size() const { return static_cast<std::size_t>(array_.layout.shape.size()); }
  /// The size of each axis.
  const Shape& shape() const { return array_.layout.shape; }

  // A handle is never empty, so it is copied even when moved.
  BufferBase(const BufferBase&) = default;
  BufferBase& operator=(const BufferBase&) = default;
  ~BufferBase() = default;

  // Internal.
  const ArrayRef& array() const { return array_; }

 protected:
  explicit BufferBase(ArrayRef array) : array_(std::move(array)) {}

 private:
  ArrayRef array_;
};

/// The new array holds `values`, or zeros if they are null and `zeroed`.
ArrayRef make_buffer(const Device& device, const ElementType& element, const Shape& shape,
                     const void* values, bool zeroed);
ArrayRef make_pinned(const Device& device, const ElementType& element, const Shape& shape,
                     bool zeroed);
ArrayRef slice_buffer(const ArrayRef& array, std::int64_t begin, std::int64_t end);
ArrayRef reshape_buffer(const ArrayRef& array, const Shape& shape);
void write_buffer(const ArrayRef& target, const void* values, std::size_t count);
void read_buffer(void* values, std::size_t count, const ArrayRef& source);
void copy_buffer(const ArrayRef& target, const ArrayRef& source);
/// Waits for the work that uses pinned memory, and gives its address.
void* settle_pinned(const ArrayRef& array);

struct Download {
  ArrayRef staging;
  std::shared_ptr<EventState> finished;

  explicit Download(const ArrayRef& source);
  bool ready() const;
  const void* wait() const;
};

/// A host container of exactly `T`.
template <class R, class T>
concept RangeOf = HostRange<R> && std::is_same_v<std::remove_const_t<RangeElement<R>>, T>;

/// `std::vector<bool>` packs its bits, so bools travel as bytes.
template <class T>
using Staged = std::conditional_t<std::is_same_v<T, bool>, std::uint8_t, T>;

template <class T>
std::vector<T> unstage(std::vector<Staged<T>> values) {
  if constexpr (std::is_same_v<T, bool>) {
    return host_vector<T>(values.begin(), values.end());
  } else {
    return values;
  }
}

}  // namespace detail

/// Host memory that the device reaches directly, so that copies need no staging and do not wait.
/// Where the backend allows, kernels take it as an argument too.
template <class T>
class PinnedBuffer : public detail::BufferBase {
 public:
  /// Zeros.
  PinnedBuffer(const Device& device, const Shape& shape)
      : BufferBase(detail::make_pinned(device, detail::element_of<T>(), shape, true)) {}
  PinnedBuffer(const Device& device, const Shape& shape, detail::Uninitialized /*tag*/)
      : BufferBase(detail::make_pinned(device, detail::element_of<T>(), shape, false)) {}

  /// Waits for the work that uses this memory. Ask again after starting more.
  std::span<T> span() const { return {static_cast<T*>(detail::settle_pinned(array())), size()}; }
};

/// The result of `Buffer::read_async`.
template <class T>
class PendingRead {
 public:
  /// Whether `get` would return without waiting.
  bool ready() const { return download_.ready(); }
  /// Waits. Throws `KernelFault` if a kernel before the read failed.
  std::vector<T> get() const {
    const auto* values = static_cast<const detail::Staged<T>*>(download_.wait());
    return detail::host_vector<T>(values, values + download_.staging.layout.shape.size());
  }

  // Internal.
  explicit PendingRead(const detail::ArrayRef& source) : download_(source) {}

 private:
  detail::Download download_;
};

/// A handle to contiguous elements on a device. Copies and views share the memory, which lives
/// until the last of them is gone and the work that uses it has ended.
template <class T>
class Buffer : public detail::BufferBase {
 public:
  /// Zeros: `Buffer<float>(device, n)`, or `Buffer<float>(device, {rows, columns})`.
  Buffer(const Device& device, const Shape& shape) : Buffer(device, shape, nullptr, true) {}
  Buffer(const Device& device, const Shape& shape, detail::Uninitialized /*tag*/)
      : Buffer(device, shape, nullptr, false) {}
  /// A copy of host elements, which may be changed or freed as soon as the call returns.
  template <detail::RangeOf<T> R>
  Buffer(const Device& device, R&& values) : Buffer(device, values.size(), values.data(), false) {}
  template <std::same_as<std::vector<bool>> Bools>
    requires std::is_same_v<T, bool>
  Buffer(const Device& device, const Bools& values)
      : Buffer(device, values.size(),
               detail::host_vector<std::uint8_t>(values.begin(), values.end()).data(), false) {}

  /// A view of `begin` up to `end` on the first axis.
  Buffer slice(detail::Extent begin, detail::Extent end) const {
    return Buffer(detail::slice_buffer(array(), begin.value, end.value));
  }
  /// A view of the same elements with another shape.
  Buffer reshape(const Shape& shape) const {
    return Buffer(detail::reshape_buffer(array(), shape));
  }
  /// A view that refuses writes.
  Buffer read_only() const {
    return Buffer({array().allocation, array().element, array().layout, false});
  }

  /// Replaces all the elements. Host memory may be changed or freed as soon as the call returns.
  template <detail::RangeOf<T> R>
  void write(R&& values) const {
    detail::write_buffer(array(), values.data(), values.size());
  }
  /// These two do not wait. `source` is on the same device, and may overlap this buffer.
  void write(const Buffer& source) const { detail::copy_buffer(array(), source.array()); }
  void write(const PinnedBuffer<T>& source) const { detail::copy_buffer(array(), source.array()); }

  /// These two wait, and throw `KernelFault` if an earlier kernel failed.
  std::vector<T> read() const {
    auto values = detail::host_vector<detail::Staged<T>>(size());
    detail::read_buffer(values.data(), values.size(), array());
    return detail::unstage<T>(std::move(values));
  }
  template <detail::RangeOf<T> R>
  void read_into(R&& values) const {
    detail::read_buffer(values.data(), values.size(), array());
  }
  /// These two do not wait. They get the elements as they are at this point in the stream.
  void read_into(const PinnedBuffer<T>& target) const {
    detail::copy_buffer(target.array(), array());
  }
  PendingRead<T> read_async() const { return PendingRead<T>(array()); }

  // Internal.
  explicit Buffer(detail::ArrayRef array) : BufferBase(std::move(array)) {}

 private:
  Buffer(const Device& device, const Shape& shape, const void* values, bool zeroed)
      : BufferBase(detail::make_buffer(device, detail::element_of<T>(), shape, values, zeroed)) {}
};

}  // namespace lanewise
LANEWISE_EXPORT_END
