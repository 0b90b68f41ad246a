// Records and launches kernels.
#include "lanewise/compute/kernel.hpp"

#include <algorithm>

#include "core/report.hpp"
#include "lang/refusal.hpp"
#include "runtime/device/adopted_queue.hpp"
#include "runtime/launch/kernel_state.hpp"
#include "runtime/launch/launch.hpp"
#include "runtime/launch/record_kernel.hpp"
#include "runtime/work/among_peers.hpp"
#include "runtime/work/waits.hpp"

namespace lanewise {
namespace {

/// The parameter at `position` of the kernel that is being recorded.
const detail::ir::Array& parameter_at(int position, bool as_value) {
  const detail::ir::Program& kernel = detail::Recorder::current().builder.program();
  if (position < 0 || position >= kernel.parameter_count) {
    detail::refuse(fmt::format("there are {} parameters, and none at the position {}.",
                               kernel.parameter_count, position),
                   "count positions from 0.");
  }
  const detail::ir::Array& parameter = kernel.arrays[position];
  if ((parameter.role == detail::Role::value) != as_value) {
    detail::refuse(fmt::format("{} is {}.", parameter.name, as_value ? "an array" : "a value"),
                   fmt::format("take it with {}({}).", as_value ? "array" : "value", position));
  }
  return parameter;
}

}  // namespace

// NOLINTNEXTLINE(readability-convert-member-functions-to-static): only a kernel's function has one.
Value KernelArguments::value(int position) const {
  const DType type = parameter_at(position, true).element.fields[0].type;
  return {detail::parameter_value(position, 0), type, true};
}

// NOLINTNEXTLINE(readability-convert-member-functions-to-static): likewise.
AnyArray KernelArguments::array(int position) const {
  parameter_at(position, false);
  return {detail::parameter_array(position), int32};
}

detail::Argument LaunchArgument::argument() const {
  if (array_.element == nullptr) return {.number = number_};
  return {.kind = detail::Argument::Kind::array, .array = &array_};
}

Kernel Kernel::record(const KernelOptions& options, const std::vector<Parameter>& parameters,
                      void (*call)(void*), void* function, detail::Location where) {
  detail::ParameterList list;
  for (const Parameter& parameter : parameters) {
    list.add(parameter, {});
    ++list.owner;
  }
  return record(options, list, call, function, where);
}

Kernel Kernel::record(const KernelOptions& options, const detail::ParameterList& list,
                      void (*call)(void*), void* function, detail::Location where) try {
  // The options name the function's parameters, and not a bundle's members.
  const bool is_named = std::ssize(options.parameters) == list.owner;
  KernelOptions flat = options;
  if (is_named) flat.parameters.clear();
  detail::ir::Interface kernel = detail::declare_kernel(flat, list.parameters, where);
  for (std::size_t k = 0; k < list.origins.size() && flat.parameters.empty(); ++k) {
    const auto& [owner, path] = list.origins[k];
    kernel.arrays[k].name = is_named ? '"' + options.parameters[owner] + path + '"'
                                     : fmt::format("argument {}{}", owner + 1, path);
  }
  return Kernel(std::make_shared<detail::KernelState>(
      detail::record_kernel(std::move(kernel), [&] { call(function); })));
} catch (const std::bad_alloc&) {
  detail::refuse_host_memory(0);
}

void Kernel::launch(const LaunchSize& size, const std::vector<LaunchArgument>& arguments) const {
  std::vector<detail::Argument> list;
  list.reserve(arguments.size());
  for (const LaunchArgument& each : arguments) list.push_back(each.argument());
  launch_with(size, list);
}

void Kernel::launch_with(const LaunchSize& size,
                         std::span<const detail::Argument> arguments) const {
  state_->require_reproducible();
  const detail::LaunchCounts counts = size.counts();
  if (detail::Observer* const following = detail::observer()) {
    const auto is_followed = [&](const detail::Argument& argument) {
      return argument.array != nullptr && following->follows(*argument.array->allocation);
    };
    if (std::ranges::any_of(arguments, is_followed))
      return following->launch(state_, counts, arguments);
  }
  detail::DeviceState* const given = detail::device_of(counts, arguments);
  detail::DeviceState& device = given != nullptr ? *given : default_device().state();
  detail::throw_arrived_fault(device);
  const auto has_peer = [](const detail::Argument& argument) {
    return argument.array != nullptr && argument.array->allocation->peer != nullptr;
  };
  if (std::ranges::none_of(arguments, has_peer) && !detail::captured_handle(device))
    return detail::launch_kernel(*state_, device, counts, arguments);
  std::vector<detail::Touch> touches;
  touches.reserve(arguments.size());
  for (int k = 0; k < state_->program().parameter_count && k < std::ssize(arguments); ++k) {
    if (arguments[k].array != nullptr)
      touches.push_back(
          {&arguments[k].array->allocation, state_->program().arrays[k].is_writable()});
  }
  const auto launch = [&] { detail::launch_kernel(*state_, device, counts, arguments); };
  detail::launch_among_peers(device, touches, std::cref(launch));
}

std::string Kernel::source(const Device& device) const { return state_->source(device.state()); }

}  // namespace lanewise
