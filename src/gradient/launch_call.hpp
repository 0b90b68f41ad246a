// One launch, as its derivatives remember it: all but the contents of its arrays.
#pragma once

#include <functional>

#include "gradient/launch_derivatives.hpp"
#include "runtime/variants/arguments.hpp"

namespace lanewise::detail::gradient {

/// Its ports are the parameters that are given arrays, then their windows, and then any counts on
/// the device.
struct LaunchCall {
  /// Checks the arguments as a launch does, and adds the `operands`.
  LaunchCall(const std::shared_ptr<KernelState>& kernel, const LaunchCounts& counts,
             std::span<const Argument> arguments, std::vector<Operand>& operands);

  struct Parameter {
    int port = -1;
    int old_port = -1;   // The one that an adjoint reads: the same, or its window.
    DType type = bool_;  // Of that port's scalars,
    Layout layout = {};  // and where they were.
    Shape shape = {};    // In elements.
    HostValue value = {};
    std::vector<Bits> fields = {};
  };

  const ir::Program& program() const;
  /// Flags for the parameters, from those for the ports.
  Ports by_parameter(const Ports& ports) const;

  /// The size of the launch. `counts` gives the last port, if that is needed.
  LaunchCounts size(const std::function<Tensor(int)>& port, ArrayRef& counts) const;

  /// Launches the kernel or one of its derivatives. `array(slot)` gives the scalars of each that is
  /// an array, and `number(slot)` each number that is not the call's own.
  void launch(const Kernel& kernel, std::span<const derive::Slot> slots, const LaunchCounts& size,
              const std::function<Tensor(derive::Slot)>& array,
              const std::function<std::int64_t(derive::Slot)>& number = {}) const;

  std::shared_ptr<KernelState> kernel;
  Device device;
  std::optional<Shape> lanes;  // Unless the device counts them.
  bool in_groups = false;      // Whether it counts groups.
  std::vector<Parameter> parameters;
  int port_count = 0;
  LaunchDerivatives* derivatives = nullptr;
  derive::Survey survey;

 private:
  /// `overlaps` tells for each parameter whether its view overlaps itself or another.
  void take_survey(const std::vector<bool>& overlaps);
  void add_windows(std::vector<Operand>& operands);
};

/// The backward step of a launch.
void pull_launch(const LaunchCall& call, Backward& step);

}  // namespace lanewise::detail::gradient
