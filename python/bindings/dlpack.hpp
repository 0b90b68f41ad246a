// Taking other libraries' arrays through Python's DLPack protocol.
#pragma once

#include "bindings/convert.hpp"

namespace lanewise::python {

bool has_dlpack(nb::handle object);
bool is_on_host(nb::handle producer);

/// A tensor over the object's memory. Host memory goes to `host` if that device is on the host.
Tensor borrow_tensor(nb::handle producer, std::optional<Device> host = {});
/// Many times faster, for an array on a GPU whose class has DLPack's table of C functions, and
/// whose stream needs no wait. For any other object it gives nothing.
std::optional<Tensor> borrow_quickly(nb::handle producer);

}  // namespace lanewise::python
