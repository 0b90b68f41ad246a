#include "lanewise/compute/compute_with_buffers.hpp"

#include <algorithm>

#include "compute/shader_state.hpp"
#include "compute/small_jobs.hpp"
#include "core/report.hpp"
#include "lanewise/core/host_vector.hpp"
#include "runtime/launch/kernel_state.hpp"
#include "runtime/launch/launch.hpp"
#include "runtime/work/transfers.hpp"
#include "runtime/work/waits.hpp"

namespace lanewise {
namespace {

using namespace detail;
using Inputs = std::vector<ShaderArgument>;
using Outputs = std::vector<OutputSpec>;

const ShaderArgument* find_input(const Inputs& inputs, const BindingKey& key) {
  const auto found = std::ranges::find(inputs, key, &ShaderArgument::key);
  return found == inputs.end() ? nullptr : &*found;
}

/// An array on a device, and where it is bound.
struct BoundArray {
  BindingKey key;
  ArrayRef array;
};

const OutputSpec* find_output(const Outputs& outputs, const BindingKey& key) {
  const auto found = std::ranges::find(outputs, key.binding, &OutputSpec::binding);
  return found == outputs.end() || key.group != 0 ? nullptr : &*found;
}

/// Checks what does not depend on the shader, and gives the workgroups.
Xyz check_call(const Inputs& inputs, const Outputs& outputs, const ComputeOptions& options) {
  if (outputs.empty())
    throw ValueError("compute_with_buffers is given no outputs.",
                     "describe at least one, as in {{1, \"100xi\"}}.");
  const auto refuse_twin = [](const BindingKey& key) {
    throw ValueError(
        fmt::format("compute_with_buffers is given {} twice in one list.", describe(key)),
        "give it once.");
  };
  for (const ShaderArgument& input : inputs) {
    if (find_input(inputs, input.key()) != &input) refuse_twin(input.key());
  }
  for (const OutputSpec& output : outputs) {
    if (find_output(outputs, output.binding()) != &output) refuse_twin(output.binding());
  }
  const Xyz n = options.n.value_or(outputs[0].shape()[0]);
  const auto [x, y, z] = n.groups().counts;
  if (std::min({x, y, z}) >= 1) return n;
  throw ValueError(fmt::format("compute_with_buffers is given n = ({}, {}, {}).", x, y, z),
                   "give counts of at least 1.");
}

void check_access(const std::string& subject, bool writable, bool is_output) {
  if (writable == is_output) return;
  throw ValueError(subject + (writable ? " is declared writable, but is not an output."
                                       : " is an output, but is declared read-only."),
                   writable ? "list it among the outputs too, or declare it read-only."
                            : "declare it writable, or leave it out of the outputs.");
}

/// Where a job's host data goes: to the device, or to pinned memory that the kernel works on.
struct Stage {
  ArrayRef zeros(const ElementType& element, const Shape& shape) const {
    return on_host ? make_pinned(Device(device), element, shape, true)
                   : make_buffer(Device(device), element, shape, nullptr, true);
  }
  ArrayRef copy(const BoundData& data) const {
    if (!on_host) return copy_to_device(device, data);
    ArrayRef array = make_pinned(Device(device), scalar_element(uint8), data.bytes().size(), false);
    std::ranges::copy(data.bytes(), origin_of(array).memory->host);
    return array;
  }

  DeviceState& device;
  bool on_host = false;
};

Stage choose_stage(const ir::Program& kernel, const LaunchCounts& counts, const Inputs& inputs,
                   const Outputs& outputs) {
  if (DeviceState* const given = device_of(inputs)) return {*given};
  std::int64_t bytes = 0;
  for (const ShaderArgument& input : inputs) bytes += std::ssize(input.data().bytes());
  for (const OutputSpec& output : outputs)
    bytes += std::min(output.shape().size(), small_job + 1) * size_of(output.type());
  DeviceState& device = default_device().state();
  return {device, suits_host_memory(kernel, device, counts, bytes)};
}

/// Zeros, or a copy of the input with the same binding.
ArrayRef make_output(const Stage& stage, const OutputSpec& output, const Inputs& inputs) {
  const ElementType& element = scalar_element(output.type());
  const ShaderArgument* input = find_input(inputs, output.binding());
  if (input == nullptr) return stage.zeros(element, output.shape());
  const ArrayRef copy = stage.copy(input->data());
  if (bytes_in(copy) % element.size == 0 &&
      static_cast<std::int64_t>(bytes_in(copy) / element.size) == output.shape().size()) {
    return reshape_buffer(view_as(copy, element), output.shape());
  }
  throw ValueError(
      fmt::format("binding {} is an input of {} bytes, and an output of {} with shape {}.",
                  output.binding(), bytes_in(copy), element.name, to_string(output.shape())),
      "they are one buffer: give them the same size.");
}

std::vector<BoundArray> make_outputs(const Stage& stage, const Outputs& outputs,
                                     const Inputs& inputs) {
  require_may_wait(stage.device);
  std::vector<BoundArray> arrays;
  for (const OutputSpec& output : outputs)
    arrays.push_back({output.binding(), make_output(stage, output, inputs)});
  return arrays;
}

/// The first arrays are the outputs.
std::map<int, ComputedArray> read_outputs(const Stage& stage, const Outputs& outputs,
                                          const std::vector<BoundArray>& arrays) {
  if (stage.on_host) finish_and_collect(ThreadChoice::route(stage.device).stream);
  std::map<int, ComputedArray> results;
  for (std::size_t k = 0; k < outputs.size(); ++k) {
    ComputedArray& result = results[outputs[k].binding()];
    result = {outputs[k].type(), outputs[k].shape(),
              host_vector<std::byte>(bytes_in(arrays[k].array))};
    if (stage.on_host) {
      throw_read_fault(*arrays[k].array.allocation);
      std::copy_n(origin_of(arrays[k].array).memory->host, result.bytes.size(),
                  result.bytes.data());
    } else {
      download_array(result.bytes.data(), arrays[k].array);
    }
  }
  return results;
}

/// A host input keeps its type and shape, so that the launch checks them.
ArrayRef make_input(const Stage& stage, const BoundData& data) {
  if (data.array) return *data.array;
  const ArrayRef bytes = stage.copy(data);
  return data.type ? view_as(bytes, scalar_element(*data.type)) : bytes;
}

/// Bytes may stand for any element, and scalars for the fields of a vector or a struct.
ArrayRef fit(ArrayRef array, const ir::Array& parameter, const std::optional<Shape>& shape) {
  const bool untyped = *array.element == scalar_element(uint8) || !parameter.element.is_scalar();
  if (untyped && array.element->is_scalar() && array.layout.offset == 0 &&
      bytes_in(array) % parameter.element.size == 0 && *array.element != parameter.element) {
    array = view_as(array, parameter.element);
  }
  const std::int64_t count = array.layout.shape.size();
  if (parameter.rank == 1) return reshape_buffer(array, count);
  return shape && shape->size() == count ? reshape_buffer(array, *shape) : array;
}

Shape axes_of(const ir::Program& kernel, const Xyz& n) {
  const auto [x, y, z] = n.groups().counts;
  if (n.groups().on_device || kernel.rank > 3 || (kernel.rank < 3 && z != 1) ||
      (kernel.rank < 2 && y != 1)) {
    throw ValueError(
        fmt::format("{} has a launch of rank {}, which n = ({}, {}, {}) does not describe.",
                    kernel.describe(), kernel.rank, x, y, z),
        "give one count on the host for each axis, last axis first, or call the kernel's run.");
  }
  Shape axes;
  for (int axis = kernel.rank - 1; axis >= 0; --axis) axes.push_back(n.groups().counts[axis]);
  return axes;
}

void require_parameter(const ir::Program& kernel, const BindingKey& key) {
  if (key.group == 0 && key.binding >= 0 && key.binding < kernel.parameter_count) return;
  throw ValueError(fmt::format("{} has {} parameters, and so no {}.", kernel.describe(),
                               kernel.parameter_count, describe(key)),
                   "number the bindings by the parameters' positions, from 0.");
}

}  // namespace

std::map<int, ComputedArray> compute_with_buffers(const Inputs& inputs, const Outputs& outputs,
                                                  const Shader& shader,
                                                  const ComputeOptions& options) {
  const Xyz n = check_call(inputs, outputs, options);
  ShaderState& state = shader.state();
  const Stage stage{state.choose_device(inputs)};
  // As in wgpu-py, a numbered binding that the shader lacks is left alone.
  const auto declared = [&](const BindingKey& key, bool is_output) {
    const std::optional<ShaderState::Declared> found = state.declared(stage.device, key);
    if (found && found->used)
      check_access(state.describe() + ": " + found->description, found->writable, is_output);
    return found;
  };
  std::vector<ShaderArgument> arguments;
  for (const ShaderArgument& input : inputs) {
    if (find_output(outputs, input.key()) != nullptr) {
      state.check_input(stage.device, input);
    } else if (input.data().texture || declared(input.key(), false) || !input.key().name.empty()) {
      arguments.push_back(input);
    }
  }
  const std::vector<BoundArray> results = make_outputs(stage, outputs, inputs);
  for (const auto& [key, array] : results) {
    const std::optional<ShaderState::Declared> output = declared(key, true);
    if (!output) continue;
    // Shaders keep any bits in uint32, and the format only says how to read them.
    const bool any_bits = output->types.contains(uint32);
    arguments.emplace_back(key,
                           BoundData{any_bits ? view_as(array, scalar_element(uint8)) : array});
  }
  state.refuse_if_reproducible();
  state.launch(stage.device, n, arguments);
  return read_outputs(stage, outputs, results);
}

std::map<int, ComputedArray> compute_with_buffers(const Inputs& inputs, const Outputs& outputs,
                                                  const Kernel& kernel,
                                                  const ComputeOptions& options) {
  const ir::Program& program = kernel.state().program();
  const LaunchCounts counts{axes_of(program, check_call(inputs, outputs, options)),
                            program.group.rank() != 0};
  for (const ShaderArgument& input : inputs) require_parameter(program, input.key());
  for (const OutputSpec& output : outputs) require_parameter(program, output.binding());
  const Stage stage = choose_stage(program, counts, inputs, outputs);
  const std::vector<BoundArray> results = make_outputs(stage, outputs, inputs);

  std::vector<ArrayRef> arrays(program.parameter_count);
  std::vector<Argument> arguments(program.parameter_count);
  for (int k = 0; k < program.parameter_count; ++k) {
    const ir::Array& parameter = program.arrays[k];
    const ShaderArgument* input = find_input(inputs, k);
    const OutputSpec* output = find_output(outputs, k);
    const std::string subject = fmt::format("{}: binding {}", program.describe(), k);
    if (input == nullptr && output == nullptr)
      throw ValueError(subject + " is given nothing.", "list it among the inputs or the outputs.");
    check_access(subject, parameter.is_writable(), output != nullptr);
    if (output != nullptr) {
      arrays[k] = fit(results[output - outputs.data()].array, parameter, output->shape());
    } else if (const BoundData& data = input->data();
               parameter.role == Role::value && data.number) {
      arguments[k].number = *data.number;
      continue;
    } else {
      arrays[k] = fit(make_input(stage, data), parameter, data.shape);
    }
    arguments[k] = {.kind = Argument::Kind::array, .array = &arrays[k]};
  }
  kernel.state().require_reproducible();
  launch_kernel(kernel.state(), stage.device, counts, arguments);
  return read_outputs(stage, outputs, results);
}

std::map<int, ComputedArray> detail::compute_leniently(const Inputs& inputs, const Outputs& outputs,
                                                       const Kernel& kernel,
                                                       std::span<const int> bindings,
                                                       const ComputeOptions& options) {
  const ir::Program& program = kernel.state().program();
  const LaunchCounts counts{axes_of(program, check_call(inputs, outputs, options))};
  const Stage stage = choose_stage(program, counts, inputs, outputs);
  const std::vector<BoundArray> results = make_outputs(stage, outputs, inputs);
  std::vector<ArrayRef> arrays(bindings.size());
  std::vector<Argument> arguments(bindings.size());
  for (std::size_t k = 0; k < bindings.size(); ++k) {
    const ShaderArgument* input = find_input(inputs, bindings[k]);
    const OutputSpec* output = find_output(outputs, bindings[k]);
    arrays[k] = view_as(output != nullptr  ? results[output - outputs.data()].array
                        : input != nullptr ? stage.copy(input->data())
                                           : stage.copy({}),
                        program.arrays[k].element);
    arguments[k] = {.kind = Argument::Kind::array, .array = &arrays[k]};
  }
  kernel.state().require_reproducible();
  launch_kernel(kernel.state(), stage.device, counts, arguments);
  return read_outputs(stage, outputs, results);
}

}  // namespace lanewise
