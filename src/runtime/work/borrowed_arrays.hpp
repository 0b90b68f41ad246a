// Arrays over memory that the library did not allocate, and its own memory in others' hands.
#pragma once

#include <memory>

#include "runtime/device/device_state.hpp"

namespace lanewise::detail {

/// A second base of the backends whose driver can tell what an address is.
class AddressCheck {
 public:
  /// Where kernels see these bytes. Throws `ValueError` if they cannot reach them all.
  virtual std::uint64_t reach(std::uint64_t address, std::uint64_t bytes) = 0;

 protected:
  ~AddressCheck() = default;
};

/// With the offset that puts its lowest element at position 0. Null strides are row-major. Throws
/// `ValueError` if it spans more bytes than an address can count.
Layout borrowed_layout(const Shape& shape, const std::int64_t* strides, int element_bytes);

/// The layout is one of those, and has elements. `origin` is the address of the element whose
/// indices are all zero. See `Block::lender`. Nothing is ordered after the lender's work.
ArrayRef borrow_array(DeviceState& device, const ElementType& element, std::uint64_t origin,
                      const Layout& layout, std::shared_ptr<void> lender, bool writable);

/// The lender's work precedes this thread's stream, which other streams must then follow.
void note_arrival(const ArrayRef& array);

/// Lets other code read and write an array from now on, after the work in this thread's stream. On
/// the host it waits for that. Throws `Unsupported` if the memory has no address.
void share_array(const ArrayRef& array);

}  // namespace lanewise::detail
