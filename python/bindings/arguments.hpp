// Python objects as the arguments of one launch.
#pragma once

#include "bindings/dlpack.hpp"
#include "bindings/host_data.hpp"
#include "ir/program.hpp"

namespace lanewise::python {

/// It is filled and destroyed with the GIL. The runtime checks the arguments against the kernel.
class Arguments {
 public:
  /// `definition` is the kernel's `lanewise._kernel.Definition`.
  Arguments(const detail::ir::Interface& kernel, nb::handle definition);

  /// Takes the arguments of `launch`, or those of `run`, which has none for an `Out` and copies
  /// host arrays.
  void take(std::span<PyObject* const> objects, bool for_run);
  /// Queues the work behind the tensors. It is called without the GIL.
  std::span<const detail::Argument> evaluated();
  /// Of the array that was given for a parameter.
  const Shape& shape_at(int parameter) const;

 private:
  struct Slot {
    int parameter;
    std::optional<Tensor> tensor = {};
    std::optional<BorrowedArray> borrowed = {};
    detail::ArrayRef array = {};
    std::unique_ptr<HostData> host = {};
    nb::object bytes = {};
  };

  void take_one(Slot& slot, nb::handle object, bool for_run);
  bool take_borrowed(Slot& slot, nb::handle object);
  void take_host_array(Slot& slot, nb::handle object);
  void take_record(Slot& slot, nb::handle object);
  /// Even one of a single number, which the runtime cannot tell from that number.
  bool takes_struct(const Slot& slot) const;
  void check_fields(const Slot& slot, nb::handle dtype) const;
  std::string name(const Slot& slot) const;

  const detail::ir::Interface& kernel_;
  nb::handle definition_;
  std::optional<Device> device_;  // Of the library's own arrays.
  std::vector<Slot> slots_;
  std::vector<detail::Argument> arguments_;
};

}  // namespace lanewise::python
