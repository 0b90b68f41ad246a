#include "bindings/arguments.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "bindings/buffer.hpp"
#include "bindings/pointers.hpp"
#include "runtime/work/submit.hpp"

namespace lanewise::python {
namespace {

using namespace detail;

/// An array of numbers stands for one of vectors or matrices, whose components are its last axes.
/// Gives the layout in whole elements, if the parameter is such and the array suits it.
std::optional<Layout> in_whole_elements(const Layout& layout, const ElementType& held,
                                        const ir::Array& parameter) {
  const ElementType& wanted = parameter.element;
  const auto count = std::ssize(wanted.fields);
  const auto is_held = [&](const Field& field) { return field.type == held.fields[0].type; };
  if (!held.is_scalar() || layout.shape.rank() <= parameter.rank || wanted.name == held.name ||
      wanted.size != count * held.size || !std::ranges::all_of(wanted.fields, is_held))
    return std::nullopt;
  Layout outer{{}, {}, layout.offset / count};
  Layout inner;
  bool is_whole = layout.offset % count == 0;
  for (int axis = 0; axis < layout.shape.rank(); ++axis) {
    const bool is_outer = axis < parameter.rank;
    (is_outer ? outer : inner).shape.push_back(layout.shape[axis]);
    (is_outer ? outer : inner).strides.push_back(layout.strides[axis] / (is_outer ? count : 1));
    if (is_outer && layout.shape[axis] > 1)
      is_whole = is_whole && layout.strides[axis] % count == 0;
  }
  if (inner.shape.size() != count) return std::nullopt;
  if (layout.is_empty() || (is_whole && inner.is_contiguous())) return outer;
  throw ValueError(
      fmt::format("{} holds {}, but is given a view whose strides {} or start split them.",
                  parameter.name, wanted.name, to_string(layout.strides)),
      "pass a copy, from lw.asarray(x, copy=True).");
}

}  // namespace

Arguments::Arguments(const ir::Interface& kernel, nb::handle definition)
    : kernel_(kernel), definition_(definition) {}

std::string Arguments::name(const Slot& slot) const {
  return kernel_.describe() + ": " + kernel_.arrays[slot.parameter].name;
}

bool Arguments::takes_struct(const Slot& slot) const {
  return !definition_.attr("struct_dtype")(slot.parameter).is_none();
}

void Arguments::check_fields(const Slot& slot, nb::handle dtype) const {
  if (kernel_.arrays[slot.parameter].element.is_number()) return;
  const nb::object wanted = definition_.attr("struct_dtype")(slot.parameter);
  if (!wanted.is_none() && !wanted.is(dtype)) require_same_places(wanted, dtype, name(slot));
}

void Arguments::take(std::span<PyObject* const> objects, bool for_run) {
  arguments_.resize(objects.size());
  slots_.reserve(kernel_.parameter_count);
  for (int k = 0; k < kernel_.parameter_count; ++k) {
    if (!for_run || kernel_.arrays[k].role != Role::out) slots_.push_back({k});
  }
  if (slots_.size() != objects.size()) return slots_.clear();  // The runtime refuses the count.
  for (PyObject* const object : objects) {
    if (const Tensor* tensor = instance_of<Tensor>(object)) device_ = tensor->device();
    if (const RecordBuffer* buffer = instance_of<RecordBuffer>(object))
      device_ = Device(buffer->array.allocation->device);
  }
  for (std::size_t k = 0; k < objects.size(); ++k) take_one(slots_[k], objects[k], for_run);
}

void Arguments::take_one(Slot& slot, nb::handle object, bool for_run) {
  Argument& argument = arguments_[&slot - slots_.data()];
  const ir::Array& parameter = kernel_.arrays[slot.parameter];
  const bool is_value = parameter.role == Role::value;
  if (const Tensor* tensor = instance_of<Tensor>(object)) {
    slot.tensor = *tensor;
  } else if (const RecordBuffer* buffer = instance_of<RecordBuffer>(object)) {
    check_fields(slot, buffer->dtype);
    argument = {.kind = Argument::Kind::array, .array = &(slot.array = buffer->array)};
  } else if (is_value && parameter.element.is_complex && number_operand(object)) {
    take_record(slot, object);
  } else if (const std::optional<Number> number = number_of(object, "a launch")) {
    argument.number = *number;
  } else if (take_borrowed(slot, object)) {
    return;
  } else if (const bool shares = has_dlpack(object); shares && !is_on_host(object)) {
    slot.tensor = borrow_tensor(object);
  } else if (!shares && has_cuda_interface(object)) {
    take_one(slot, borrow_cuda_array(object), for_run);
  } else if (is_value && (!parameter.element.is_scalar() || takes_struct(slot))) {
    take_record(slot, object);
  } else if (is_value && shares && nb::cast<int>(object.attr("ndim")) == 0) {
    argument.number = Reader<Number>::read(object.attr("item")(), "a launch");
  } else if (for_run && (!is_value || shares)) {
    take_host_array(slot, object);
  } else if (shares && !(is_numpy_array(object) && !dtype_from(object.attr("dtype")))) {
    slot.tensor = borrow_tensor(object, device_);
  } else {
    refuse(name(slot), is_value ? "a number" : "an array on a device", object,
           is_value
               ? "pass a number, or a tensor with one element."
               : "pass a tensor, a DLPack array or for structs an lw.Buffer; or call run, which "
                 "copies host arrays.");
  }
}

bool Arguments::take_borrowed(Slot& slot, nb::handle object) {
  // A graph keeps its arrays.
  Library* const library = is_recording() ? nullptr : Library::of(object);
  if (library != nullptr) slot.borrowed = BorrowedArray::of(*library, object);
  if (slot.borrowed && kernel_.arrays[slot.parameter].is_writable()) library->note_write_to(object);
  return slot.borrowed.has_value();
}

void Arguments::take_record(Slot& slot, nb::handle object) {
  slot.bytes = definition_.attr("pack")(slot.parameter, object);
  arguments_[&slot - slots_.data()] = {.kind = Argument::Kind::record,
                                       .element = &kernel_.arrays[slot.parameter].element,
                                       .data = nb::cast<nb::bytes>(slot.bytes).data()};
}

void Arguments::take_host_array(Slot& slot, nb::handle object) {
  const ir::Array& parameter = kernel_.arrays[slot.parameter];
  const bool is_ready = is_numpy_array(object) && parameter.element.is_number();
  slot.host = std::make_unique<HostData>(
      is_ready ? nb::borrow(object) : definition_.attr("host_array")(slot.parameter, object),
      "run");
  HostData& host = *slot.host;
  if (!host.element->is_number()) check_fields(slot, host.array.attr("dtype"));
  if (const auto layout = in_whole_elements(host.layout, *host.element, parameter)) {
    host.layout = *layout;
    host.element = &parameter.element;
  }
  arguments_[&slot - slots_.data()] = {.kind = Argument::Kind::host_array,
                                       .element = host.element,
                                       .data = host.origin,
                                       .layout = &host.layout};
}

std::span<const Argument> Arguments::evaluated() {
  for (Slot& slot : slots_) {
    if (!slot.tensor && !slot.borrowed) continue;
    const ir::Array& parameter = kernel_.arrays[slot.parameter];
    ArrayRef& array = slot.array =
        slot.tensor ? slot.tensor->evaluated() : slot.borrowed->array(device_);
    if (const auto layout = in_whole_elements(array.layout, *array.element, parameter)) {
      array.layout = *layout;
      array.element = &parameter.element;
    }
    arguments_[&slot - slots_.data()] = {.kind = Argument::Kind::array, .array = &array};
  }
  return arguments_;
}

const Shape& Arguments::shape_at(int parameter) const {
  const Slot& slot = *std::ranges::find(slots_, parameter, &Slot::parameter);
  return slot.host != nullptr ? slot.host->layout.shape : slot.array.layout.shape;
}

}  // namespace lanewise::python
