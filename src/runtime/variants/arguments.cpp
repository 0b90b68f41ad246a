#include "runtime/variants/arguments.hpp"

#include "core/report.hpp"
#include "runtime/device/device_state.hpp"

namespace lanewise::detail {
namespace {

ParameterFacts facts_of(const ArrayRef& array, int rank, bool may_merge) {
  const Layout& layout = array.layout;
  ParameterFacts facts;
  facts.contiguous = rank == 0 || layout.strides[rank - 1] == 1 || layout.shape[rank - 1] <= 1;
  const Place origin = origin_of(array);
  facts.aligned = rank > 0 && may_merge && facts.contiguous &&
                  (origin.memory->address + origin.offset) % 16 == 0;
  for (int axis = 0; axis < rank - 1; ++axis) {
    facts.aligned = facts.aligned && (layout.shape[axis] <= 1 ||
                                      layout.strides[axis] * array.element->size % 16 == 0);
  }
  return facts;
}

}  // namespace

DeviceState* device_of(const LaunchCounts& counts, std::span<const Argument> arguments) {
  for (const Argument& argument : arguments) {
    if (argument.array != nullptr) return &argument.array->allocation->device;
  }
  return counts.on_device != nullptr ? &counts.on_device->allocation->device : nullptr;
}

HostValue::HostValue(const Argument& given) : number_(given.number) {
  const auto* const bytes = static_cast<const std::byte*>(given.data);
  if (given.kind == Argument::Kind::record) record_.assign(bytes, bytes + given.element->size);
}

Argument HostValue::argument(const ElementType& element) const {
  if (record_.empty()) return {.number = number_};
  return {.kind = Argument::Kind::record, .element = &element, .data = record_.data()};
}

CheckedArguments::CheckedArguments(const ir::Interface& kernel)
    : kernel_(kernel),
      gets_sums_(kernel.parameter_count),
      arrays_(kernel.parameter_count),
      facts_(kernel.parameter_count) {
  for (int k = 0; k < kernel.parameter_count; ++k) {
    const ElementType& element = kernel.arrays[k].element;
    usual_elements_.push_back(element.is_scalar() ? &scalar_element(element.fields[0].type)
                                                  : nullptr);
    first_field_.push_back(fields_.size());
    fields_.resize(fields_.size() + element.fields.size());
  }
}

CheckedArguments::CheckedArguments(const ir::Program& kernel)
    : CheckedArguments(static_cast<const ir::Interface&>(kernel)) {
  kernel.walk(kernel.body, [&](ir::Value, const ir::Instr& instr) {
    if (ir::has(instr.op, ir::trait::atomic) && instr.type == float32 &&
        instr.array < kernel.parameter_count)
      gets_sums_[instr.array] = true;
  });
}

std::string CheckedArguments::name(int parameter) const {
  return kernel_.describe() + ": " + kernel_.arrays[parameter].name;
}

void CheckedArguments::check(DeviceState& device, std::span<const Argument> arguments) {
  if (std::ssize(arguments) != kernel_.parameter_count) {
    throw TypeError(fmt::format("{} takes {} arguments, but {} were given.", kernel_.describe(),
                                kernel_.parameter_count, arguments.size()),
                    "pass the launch's size, and then one argument for each parameter.");
  }
  for (int k = 0; k < kernel_.parameter_count; ++k) {
    arrays_[k] = arguments[k].array;
    if (arrays_[k] != nullptr) {
      take_array(k, *arrays_[k], device);
    } else {
      take_value(k, arguments[k]);
    }
  }
  find_overlaps(device.backend->target);
}

int CheckedArguments::sorted_by(int parameter) const {
  const Allocation* const sorted =
      arrays_[parameter] != nullptr ? arrays_[parameter]->allocation->sorts.load() : nullptr;
  for (int k = 0; sorted != nullptr && k < kernel_.parameter_count; ++k) {
    if (arrays_[k] != nullptr && arrays_[k]->allocation.get() == sorted) return k;
  }
  return -1;
}

void CheckedArguments::take_value(int parameter, const Argument& argument) {
  const ElementType& wanted = kernel_.arrays[parameter].element;
  if (argument.kind == Argument::Kind::host_array) {
    throw TypeError(name(parameter) + " is given host memory.",
                    "pass an lw::Buffer, or call run, which copies host arrays.");
  }
  if (kernel_.arrays[parameter].role != Role::value) {
    throw TypeError(fmt::format("{} is an array of {}, but is given a single value.",
                                name(parameter), wanted.name),
                    "pass an lw::Buffer.");
  }
  facts_[parameter] = {.on_device = false};
  Bits* fields = &fields_[first_field_[parameter]];
  const bool is_record = argument.kind == Argument::Kind::record;
  if (is_record ? *argument.element != wanted
                : !wanted.is_scalar() ||
                      !converts_implicitly(argument.number.type, wanted.fields[0].type)) {
    throw TypeError(
        fmt::format("{} has the type {}, but is given a value of {}.", name(parameter), wanted.name,
                    is_record ? argument.element->name : lanewise::to_string(argument.number.type)),
        "convert the value first, or change the parameter's type.");
  }
  if (is_record) {
    for (const Field& field : wanted.fields)
      *fields++ =
          load_bits(static_cast<const std::byte*>(argument.data) + field.offset, field.type);
    return;
  }
  const DType type = wanted.fields[0].type;
  if (argument.number.type != type &&
      (!fits(argument.number, type) || becomes_infinite(argument.number, type))) {
    throw ValueError(fmt::format("{} has the type {}, which cannot hold {}.", name(parameter),
                                 wanted.name, to_string(argument.number)),
                     "give the parameter a wider type.");
  }
  *fields = convert(argument.number, type);
}

void CheckedArguments::take_array(int parameter, const ArrayRef& array, DeviceState& device) {
  const ir::Array& wanted = kernel_.arrays[parameter];
  const Shape& shape = array.layout.shape;
  if (array.element != usual_elements_[parameter] && *array.element != wanted.element) {
    throw TypeError(fmt::format("{} holds {}, but is given an array of {}.", name(parameter),
                                wanted.element.name, array.element->name),
                    "pass an array of that type, or change the parameter's.");
  }
  if (wanted.role == Role::value ? shape.size() != 1 : shape.rank() != wanted.rank) {
    throw TypeError(
        fmt::format(
            "{} {}, but is given an array of shape {}.", name(parameter),
            wanted.role == Role::value ? "is one value" : fmt::format("has rank {}", wanted.rank),
            lanewise::to_string(shape)),
        wanted.role == Role::value ? "pass a number, or an array with one element."
                                   : "reshape the array, or change the parameter's rank.");
  }
  if (&array.allocation->device != &device) {
    throw ValueError(fmt::format("{} is on {}, but the launch is on {}.", name(parameter),
                                 array.allocation->device.info.name, device.info.name),
                     "put all the arguments on one device.");
  }
  if (wanted.is_writable() && !array.writable) {
    throw ValueError(name(parameter) + " is written, but is given a read-only view.",
                     "pass a writable array, or make the parameter lw::In. In Python, x[i] is a "
                     "copy, and x[i, ...] the view.");
  }
  if (array.allocation->block->kind == MemoryKind::pinned && !device.backend->maps_pinned) {
    throw Unsupported(fmt::format("{} is pinned memory, which kernels on {} cannot reach.",
                                  name(parameter), device.info.name),
                      "copy it into an lw::Buffer with write.");
  }
  facts_[parameter] = facts_of(array, wanted.rank,
                               device.backend->target.vector_bytes != 0 || gets_sums_[parameter]);
}

void CheckedArguments::find_overlaps(const Target& target) {
  for (int later = 0; later < kernel_.parameter_count; ++later) {
    if (arrays_[later] == nullptr) continue;
    if (target.binds_allocations) facts_[later].allocation = later;
    for (int earlier = later - 1; earlier >= 0; --earlier) {
      if (arrays_[earlier] == nullptr) continue;
      if (target.binds_allocations && arrays_[earlier]->allocation == arrays_[later]->allocation)
        facts_[later].allocation = earlier;
      const ir::Array& a = kernel_.arrays[earlier];
      const ir::Array& b = kernel_.arrays[later];
      // The library may vouch for an array: see `Accumulators`.
      if ((!a.is_writable() && !b.is_writable()) || a.restricted || b.restricted ||
          !share_bytes(*arrays_[earlier], *arrays_[later]))
        continue;
      if (a.role == Role::out || b.role == Role::out) {
        throw ValueError(
            fmt::format("{} overlaps {}, and an Out starts as zeros.", name(earlier), b.name),
            "write to separate memory, or make the parameter lw::InOut.");
      }
      facts_[earlier].restricted = facts_[later].restricted = false;
    }
  }
}

}  // namespace lanewise::detail
