// Records and launches kernels.
#include "lanewise/compute/kernel.hpp"

#include <algorithm>

#include "core/report.hpp"
#include "lang/recorder.hpp"
#include "runtime/kernel_state.hpp"

namespace lanewise {
namespace {

namespace ir = detail::ir;

ir::Interface declare(const KernelOptions& options,
                      const std::vector<detail::Parameter>& parameters, detail::Location where) {
  ir::Interface kernel;
  kernel.name = options.name;
  kernel.sites = {{where.file, where.line}};
  kernel.parameter_count = static_cast<int>(parameters.size());
  kernel.group = options.group;
  kernel.rank = options.group.rank();
  kernel.bounds = options.bounds;
  if (kernel.parameter_count > ir::max_parameters) {
    throw CompileError(fmt::format("{} has {} parameters, and the limit is {}.", kernel.describe(),
                                   parameters.size(), ir::max_parameters),
                       "gather values into a struct.");
  }
  if (!options.parameters.empty() && options.parameters.size() != parameters.size()) {
    throw ValueError(fmt::format("{} has {} parameters, but {} names for them.", kernel.describe(),
                                 parameters.size(), options.parameters.size()),
                     "name every parameter, or none.");
  }
  if (options.group.size() == 0) {
    throw ValueError(
        fmt::format("{} has the group size {}.", kernel.describe(), to_string(options.group)),
        "give every axis at least one lane.");
  }
  for (const detail::Parameter& parameter : parameters) {
    const std::size_t k = kernel.arrays.size();
    kernel.arrays.push_back({.name = options.parameters.empty() ? fmt::format("argument {}", k + 1)
                                                                : '"' + options.parameters[k] + '"',
                             .role = parameter.role,
                             .element = *parameter.element,
                             .rank = parameter.rank});
  }
  return kernel;
}

}  // namespace

Kernel Kernel::record(const KernelOptions& options,
                      const std::vector<detail::Parameter>& parameters, void (*call)(void*),
                      void* function, detail::Location where) try {
  ir::Builder builder(declare(options, parameters, where));
  {
    detail::Recorder recorder(builder);
    call(function);
    recorder.finish();
  }
  return Kernel(std::make_shared<detail::KernelState>(builder.finish()));
} catch (const std::bad_alloc&) {
  detail::refuse_host_memory(0);
}

void Kernel::launch_with(const LaunchSize& size,
                         std::span<const detail::Argument> arguments) const {
  const detail::LaunchCounts counts = size.counts();
  detail::DeviceState* const given = detail::device_of(counts, arguments);
  detail::DeviceState& device = given != nullptr ? *given : default_device().state();
  detail::throw_arrived_fault(device);
  const auto has_peer = [](const detail::Argument& argument) {
    return argument.array != nullptr && argument.array->allocation->peer != nullptr;
  };
  if (std::ranges::none_of(arguments, has_peer)) return state_->launch(device, counts, arguments);
  std::vector<detail::Touch> touches;
  touches.reserve(arguments.size());
  for (int k = 0; k < state_->program().parameter_count && k < std::ssize(arguments); ++k) {
    if (arguments[k].array != nullptr)
      touches.push_back(
          {&arguments[k].array->allocation, state_->program().arrays[k].is_writable()});
  }
  const auto launch = [&] { state_->launch(device, counts, arguments); };
  detail::launch_among_peers(device, touches, std::cref(launch));
}

std::string Kernel::source(const Device& device) const { return state_->source(device.state()); }

}  // namespace lanewise
