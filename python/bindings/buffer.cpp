#include "bindings/buffer.hpp"

#include <fmt/core.h>

#include "bindings/define.hpp"
#include "bindings/host_data.hpp"
#include "compute/host_transfers.hpp"
#include "core/host_copy.hpp"
#include "runtime/device/device_state.hpp"
#include "runtime/work/transfers.hpp"

namespace lanewise::python {
namespace {

void upload_records(const detail::ArrayRef& target, const HostData& host) {
  if (*host.element != *target.element || host.layout.shape != target.layout.shape) {
    throw ValueError(fmt::format("a buffer of {} with shape {} is given {} with shape {}.",
                                 target.element->name, to_string(target.layout.shape),
                                 host.element->name, to_string(host.layout.shape)),
                     "make the dtypes and the shapes equal.");
  }
  const WithoutGil released;
  std::vector<std::byte> spare;
  write_from_host(target, packed_elements(host.origin, host.layout, host.element->size, spare));
}

void make_records(RecordBuffer* self, nb::handle array, Given<Device> given) {
  const HostData host(array, "Buffer");
  const Device device = given.read("Buffer");
  detail::ArrayRef memory =
      without_gil([&] { return allocate_array(device.state(), *host.element, host.layout.shape); });
  upload_records(memory, host);
  new (self) RecordBuffer{std::move(memory), host.array.attr("dtype")};
}

NumpyArray download_records(const RecordBuffer& self) {
  const HostData host(numpy_empty(self.array.layout.shape, self.dtype).array, "numpy");
  without_gil([&] { download_array(host.origin, self.array); });
  return {host.array};
}

}  // namespace

void bind_buffer(nb::module_& module) {
  using Self = const RecordBuffer&;
  nb::class_<RecordBuffer>(
      module, "Buffer", nb::is_final(),
      "An array of structs on a device, for kernels. Numbers go in a `Tensor`.")
      .def("__init__", make_records, "array"_a, nb::kw_only(), "device"_a = nb::none(),
           "Copies a NumPy array, usually one with the `dtype` of an `@lw.struct`.")
      .def_prop_ro(
          "shape", [](Self self) { return self.array.layout.shape; }, "The size of each axis.")
      .def_ro("dtype", &RecordBuffer::dtype, "NumPy's dtype of the elements.")
      .def_prop_ro(
          "device", [](Self self) { return Device(self.array.allocation->device); },
          "The device that holds it.")
      .def("numpy", download_records, "A copy on the host. It waits.")
      .def(
          "write",
          [](Self self, nb::handle array) {
            const HostData host(array, "write");
            require_same_places(self.dtype, host.array.attr("dtype"), "a buffer");
            upload_records(self.array, host);
          },
          "array"_a, "Replaces the elements by those of a host array of the same shape and dtype.");
}

}  // namespace lanewise::python
