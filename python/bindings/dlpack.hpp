// Taking other libraries' arrays through Python's DLPack protocol.
#pragma once

#include "bindings/peers.hpp"

namespace lanewise::python {

bool has_dlpack(nb::handle object);
bool is_on_host(nb::handle producer);

/// A tensor over the object's memory. Host memory goes to `host` if that device is on the host.
Tensor borrow_tensor(nb::handle producer, std::optional<Device> host = {});

/// A library's array, for one launch. That runs in the order of the library's own work, as
/// the library's allocator assumes, so nothing has to hold the memory afterwards.
class BorrowedArray {
 public:
  /// Empty if the array needs `borrow_tensor`.
  static std::optional<BorrowedArray> of(Library& library, nb::handle array);
  /// It is called without the GIL. `host` is as for `borrow_tensor`.
  detail::ArrayRef array(const std::optional<Device>& host) const;

 private:
  using Managed = std::unique_ptr<detail::dlpack::Versioned, void (*)(detail::dlpack::Versioned*)>;
  BorrowedArray(Library& library, Managed managed)
      : library_(&library), managed_(std::move(managed)) {}

  Library* library_;
  Managed managed_;
};

}  // namespace lanewise::python
