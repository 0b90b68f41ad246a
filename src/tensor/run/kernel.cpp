#include "tensor/run/kernel.hpp"

#include <algorithm>
#include <memory_resource>

#include "core/stack.hpp"
#include "runtime/launch/launch.hpp"
#include "tensor/emit/emit.hpp"
#include "tensor/operands/kernels.hpp"

namespace lanewise::detail::tensor {
namespace {

thread_local bool thread_is_launching = false;

struct Launching {
  Launching() { thread_is_launching = true; }
  ~Launching() { thread_is_launching = false; }
  Launching(const Launching&) = delete;
  Launching& operator=(const Launching&) = delete;
};

/// Each number has 8 bytes, as `Bits` hold it.
template <class Numbers>
ElementType record_of(const Numbers& numbers) {
  ElementType record;
  for (const auto& number : numbers)
    record.fields.push_back({number.type, std::exchange(record.size, record.size + 8)});
  return record;
}

}  // namespace

PlannedKernel::PlannedKernel(const Launch& launch)
    : launch_(launch), sizes_(record_of(launch.sizes)), numbers_(record_of(launch.numbers)) {
  for (const Number size : launch.sizes) size_values_.push_back(size.bits);
}

bool PlannedKernel::is_launching() { return thread_is_launching; }

// Only their shapes matter, since they are read only at bad indices.
std::vector<ArrayRef> PlannedKernel::sources(const Operands& operands) const {
  std::vector<ArrayRef> all;
  for (const int input : launch_.sources) {
    Layout& layout =
        all.emplace_back(
               operands.arrays[(launch_.read.empty() ? launch_.written : launch_.read)[0]])
            .layout;
    layout.shape = layout.strides = operands.graph.inputs[input].view.shape;
    for (int axis = 0; axis < layout.shape.rank(); ++axis) layout.strides[axis] = 0;
  }
  return all;
}

KernelState& PlannedKernel::find(const Operands& operands) {
  if (const std::lock_guard lock(mutex_); kernel_ != nullptr) return *kernel_;
  const auto listed = [&](const std::vector<int>& list) {
    std::vector<ArrayRef> arrays;
    arrays.reserve(list.size());
    for (const int array : list) arrays.push_back(operands.arrays[array]);
    return arrays;
  };
  LibraryLaunch finder({.name = launch_.name,
                        .group = launch_.group,
                        .fix = launch_.sources.empty() ? "" : bad_index,
                        .guards_itself = true},
                       launch_.counts);
  std::shared_ptr<KernelState> found;
  with_stack(stack_for_steps(launch_.form.steps.size()), [&] {
    found = finder.call().find_kernel(
        &emit_kernel, fixed(launch_.form), as_in(listed(launch_.read)),
        as_inout(listed(launch_.written)), as_in(sources(operands), "the tensor"),
        PackedNumbers{sizes_, nullptr}, PackedNumbers{numbers_, nullptr});
  });
  const std::lock_guard lock(mutex_);
  if (kernel_ == nullptr) kernel_ = std::move(found);
  return *kernel_;
}

template <class Call>
void PlannedKernel::with_arguments(const Operands& operands, const Call& call) {
  std::array<std::byte, 4096> room;  // So that a small launch allocates nothing.
  std::pmr::monotonic_buffer_resource memory(room.data(), room.size());
  std::pmr::vector<Bits> numbers(&memory);
  numbers.reserve(launch_.numbers.size());
  for (const Launch::Given& number : launch_.numbers)
    numbers.push_back(operands.numbers[number.input].bits);
  const std::vector<ArrayRef> checked = sources(operands);

  std::pmr::vector<Argument> arguments(&memory);
  arguments.reserve(launch_.read.size() + launch_.written.size() + checked.size() + 2);
  const auto add_array = [&](const ArrayRef& array) {
    arguments.push_back({.kind = Argument::Kind::array, .array = &array});
  };
  const auto add_record = [&](const ElementType& element, const Bits* values) {
    if (element.size != 0)
      arguments.push_back({.kind = Argument::Kind::record, .element = &element, .data = values});
  };
  for (const int array : launch_.read) add_array(operands.arrays[array]);
  for (const int array : launch_.written) add_array(operands.arrays[array]);
  std::ranges::for_each(checked, add_array);
  add_record(sizes_, size_values_.data());
  add_record(numbers_, numbers.data());
  call(find(operands), LaunchCounts{launch_.counts, launch_.group.rank() != 0}, arguments);
}

void PlannedKernel::compile(DeviceState& device, const Operands& operands) {
  with_arguments(operands, [&](KernelState& kernel, const LaunchCounts& counts,
                               std::span<const Argument> arguments) {
    kernel.compile(device, counts, arguments);
  });
}

void PlannedKernel::launch(DeviceState& device, const Operands& operands) {
  with_arguments(operands, [&](KernelState& kernel, const LaunchCounts& counts,
                               std::span<const Argument> arguments) {
    const Launching launching;
    launch_kernel(kernel, device, counts, arguments);
  });
}

}  // namespace lanewise::detail::tensor
