#include "gradient/launch_call.hpp"

#include <algorithm>
#include <numeric>

#include "runtime/launch/kernel_state.hpp"

namespace lanewise::detail::gradient {
namespace {

using derive::Overlap;
using derive::Slot;

Device device_for(const LaunchCounts& counts, std::span<const Argument> arguments) {
  return Device(*device_of(counts, arguments));
}

/// The type in which an array passes through tensors.
DType carrier_of(const ElementType& element) {
  const auto real =
      std::ranges::find_if(element.fields, [](Field each) { return is_float(each.type); });
  if (real != element.fields.end()) return real->type;
  return element.is_scalar() ? element.fields[0].type : element.size % 4 == 0 ? uint32 : uint8;
}

/// A `LaunchSize` from any counts.
struct GivenSize : LaunchSize {
  explicit GivenSize(const LaunchCounts& counts) : LaunchSize(counts.sizes, counts.in_groups) {}
  GivenSize(const ArrayRef& counts, bool in_groups) : LaunchSize(counts, in_groups) {}
};

}  // namespace

LaunchCall::LaunchCall(const std::shared_ptr<KernelState>& its_kernel, const LaunchCounts& counts,
                       std::span<const Argument> arguments, std::vector<Operand>& operands)
    : kernel(its_kernel), device(device_for(counts, arguments)), in_groups(counts.in_groups) {
  const ir::Program& source = kernel->program();
  CheckedArguments checked(static_cast<const ir::Interface&>(source));
  checked.check(device.state(), arguments);
  if (counts.on_device == nullptr) {
    const Shape given = kernel->lanes_as_given(counts);
    lanes = given.rank() == source.rank ? given : Shape(given.size());
  }

  const int count = source.parameter_count;
  std::vector<int> homes(count);
  std::iota(homes.begin(), homes.end(), 0);
  std::vector<bool> is_loaded(count);
  std::vector<bool> overlaps(count);
  for (int k = 0; k < count; ++k) {
    const Argument& argument = arguments[k];
    const ir::Array& wanted = source.arrays[k];
    Parameter& parameter = parameters.emplace_back();
    if (argument.array == nullptr) {
      parameter.value = HostValue(argument);
      parameter.fields.assign(checked.fields(k), checked.fields(k) + wanted.element.fields.size());
      continue;
    }
    ArrayRef array = *argument.array;
    is_loaded[k] = wanted.role == Role::value;
    if (is_loaded[k]) array.layout = {{}, {}, array.layout.offset};
    operands.push_back({as_scalars(array, carrier_of(wanted.element))});
    const Tensor& view = operands.back().view;
    parameter = {port_count, port_count, view.dtype(), view.layout(), array.layout.shape};
    ++port_count;
    overlaps[k] = may_overlap_itself(array.layout);
    for (int other = 0; other < k; ++other) {
      if (arguments[other].array == nullptr || !share_bytes(*arguments[other].array, array))
        continue;
      overlaps[k] = overlaps[other] = true;
      if (!wanted.is_writable() && !source.arrays[other].is_writable()) continue;
      if (arguments[other].array->allocation != array.allocation ||
          parameters[other].type != parameter.type) {
        throw NotDifferentiable(
            source.describe() + ": " + wanted.name + " overlaps " + source.arrays[other].name +
                ", which was imported apart or holds another type, and one of them is written.",
            "pass two views of one tensor, or write to separate memory.");
      }
      const auto [kept, joined] = std::minmax({homes[k], homes[other]});
      std::ranges::replace(homes, joined, kept);
    }
  }
  derivatives = &LaunchDerivatives::of(*kernel, homes, is_loaded);
  for (int k = 0; k < count; ++k) {
    if (parameters[k].port >= 0)
      operands[parameters[k].port].is_written = derivatives->is_written(k);
  }
  take_survey(overlaps);
  add_windows(operands);
  if (counts.on_device == nullptr) return;
  operands.push_back({as_scalars(*counts.on_device, int32)});
  ++port_count;
}

const ir::Program& LaunchCall::program() const { return derivatives->subject().program; }

void LaunchCall::take_survey(const std::vector<bool>& overlaps) {
  std::vector<passes::ParameterValues> values;
  for (const Parameter& each : parameters)
    values.push_back(
        {each.port >= 0 ? &each.shape : nullptr, each.port >= 0 ? nullptr : each.fields.data()});
  const bool has_lanes = lanes && lanes->size() != 0;
  survey = derive::survey(derivatives->subject(), {has_lanes ? &*lanes : nullptr, values});
  survey.findings.avoids_crowds =
      device.state().backend->target.placement == Placement::hardware || is_reproducible();
  for (int k = 0; k < std::ssize(parameters); ++k) {
    derive::Usage& usage = survey.findings.arrays[k];
    if (!overlaps[k]) continue;
    // A cotangent in place would overlap as the view does. A new one does not.
    if (derivatives->is_written(k)) usage = {.has_window = usage.has_window};
    if (usage.loads != Overlap::once || !usage.is_dense) usage.loads = Overlap::any_lanes;
  }
}

void LaunchCall::add_windows(std::vector<Operand>& operands) {
  for (const auto& [k, window] : survey.windows) {
    Layout layout = parameters[k].layout;
    for (int axis = 0; axis < window.shape.rank(); ++axis) {
      layout.offset += window.origin[axis] * layout.strides[axis];
      layout.shape[axis] = window.shape[axis];
    }
    const Tensor view(operands[parameters[k].port].view.storage(), layout, false);
    operands.push_back({view});
    parameters[k].old_port = port_count++;
  }
}

Ports LaunchCall::by_parameter(const Ports& ports) const {
  Ports flags;
  for (const Parameter& each : parameters) flags.push_back(each.port >= 0 && ports[each.port]);
  return flags;
}

LaunchCounts LaunchCall::size(const std::function<Tensor(int)>& port, ArrayRef& counts) const {
  if (lanes) return {*lanes};
  counts = port(port_count - 1).evaluated();
  return {{}, in_groups, &counts};
}

void LaunchCall::launch(const Kernel& chosen, std::span<const Slot> slots, const LaunchCounts& size,
                        const std::function<Tensor(Slot)>& array,
                        const std::function<std::int64_t(Slot)>& number) const {
  const ir::Program& callee = chosen.state().program();
  std::vector<Tensor> tensors(slots.size());
  for (std::size_t k = 0; k < slots.size(); ++k) {
    const bool is_given =
        slots[k].kind == Slot::Kind::argument && parameters[slots[k].item].port >= 0;
    if (is_given || callee.arrays[k].role != Role::value) tensors[k] = array(slots[k]);
  }
  std::vector<ArrayRef> arrays(slots.size());
  std::vector<Argument> arguments;
  for (std::size_t k = 0; k < slots.size(); ++k) {
    const Slot slot = slots[k];
    const ir::Array& wanted = callee.arrays[k];
    if (slot.kind == Slot::Kind::argument && parameters[slot.item].port < 0) {
      arguments.push_back(parameters[slot.item].value.argument(wanted.element));
    } else if (slot.kind != Slot::Kind::argument && wanted.role == Role::value) {
      const std::int64_t value =
          slot.kind == Slot::Kind::size     ? parameters[slot.item].shape[slot.axis]
          : slot.kind == Slot::Kind::origin ? survey.windows.at(slot.item).origin[slot.axis]
                                            : number(slot);
      arguments.push_back({.number = value});
    } else {
      const bool is_scalar = wanted.element.is_scalar();
      arrays[k] =
          from_scalars(tensors[k], is_scalar ? scalar_element(tensors[k].dtype()) : wanted.element);
      arrays[k].writable = true;
      arguments.push_back({.kind = Argument::Kind::array, .array = &arrays[k]});
    }
  }
  chosen.launch_with(
      size.on_device != nullptr ? GivenSize(*size.on_device, size.in_groups) : GivenSize(size),
      arguments);
}

}  // namespace lanewise::detail::gradient
