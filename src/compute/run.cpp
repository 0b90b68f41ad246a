// `Kernel::run`: host arrays in, host arrays out.
#include <algorithm>
#include <cstring>

#include "compute/small_jobs.hpp"
#include "core/host_copy.hpp"
#include "core/report.hpp"
#include "lanewise/compute/kernel.hpp"
#include "runtime/launch/kernel_state.hpp"
#include "runtime/launch/launch.hpp"
#include "runtime/work/transfers.hpp"
#include "runtime/work/waits.hpp"

namespace lanewise {
namespace {

using namespace detail;

std::ptrdiff_t count_parameters(const ir::Program& kernel, Role role) {
  return std::ranges::count(kernel.arrays, role, &ir::Array::role);
}

void check_call(const ir::Program& kernel, const RunOptions& options,
                std::span<const Argument> arguments, std::span<const ResultSink> results) {
  const std::ptrdiff_t outs = count_parameters(kernel, Role::out);
  if (std::ssize(arguments) != kernel.parameter_count - outs) {
    throw TypeError(fmt::format("{}: run takes {} arguments, but {} were given.", kernel.describe(),
                                kernel.parameter_count - outs, arguments.size()),
                    "pass one for each parameter that is not an lw::Out.");
  }
  if (options.out.empty() ? outs != 0 && options.lanes.counts().on_device != nullptr
                          : std::ssize(options.out) != outs) {
    throw ValueError(fmt::format("{} has {} Out parameters, but {} shapes are given for them.",
                                 kernel.describe(), outs, options.out.size()),
                     "give one for each, as in run({.lanes = n, .out = {{256}}}, ...).");
  }
  if (options.out.empty() && outs != 0 && kernel.tiled) {
    throw ValueError(
        kernel.describe() + " uses tiles, so its launch counts groups, and gives no Out its shape.",
        "state the shapes, as in run({.lanes = n, .out = {{256}}}, ...), or out=[256] in Python.");
  }
  bool matches = true;
  std::size_t next = 0;
  for (int k = 0; k < kernel.parameter_count; ++k) {
    if (!kernel.arrays[k].is_writable()) continue;
    matches =
        matches && next < results.size() && *results[next].element == kernel.arrays[k].element;
    ++next;
  }
  if (matches && next == results.size()) return;
  std::string wanted;
  std::string given;
  for (int k = 0; k < kernel.parameter_count; ++k) {
    if (kernel.arrays[k].is_writable())
      wanted += (wanted.empty() ? "" : ", ") + kernel.arrays[k].element.name;
  }
  for (const ResultSink& result : results)
    given += (given.empty() ? "" : ", ") + result.element->name;
  throw TypeError(
      fmt::format("{} gives results of <{}>, but run asks for <{}>.", kernel.describe(), wanted,
                  given),
      "name the element type of each Out and InOut parameter, in order, as in run<float>(...).");
}

/// Exact up to `small_job`.
std::int64_t total_bytes(std::span<const ArrayRef> arrays) {
  std::int64_t bytes = 0;
  for (const ArrayRef& array : arrays) {
    if (array.element != nullptr)
      bytes += std::min(array.layout.shape.size(), small_job + 1) * array.element->size;
  }
  return bytes;
}

}  // namespace

void Kernel::run_with(const RunOptions& options, std::span<const Argument> arguments,
                      std::span<const ResultSink> results) const {
  const ir::Program& kernel = state_->program();
  check_call(kernel, options, arguments, results);
  const LaunchCounts counts = options.lanes.counts();
  DeviceState* const given_device = device_of(counts, arguments);
  DeviceState& device = given_device != nullptr ? *given_device : default_device().state();
  require_may_wait(device);
  throw_arrived_fault(device);

  // An array for each Out, and for each host array.
  std::vector<Argument> all(kernel.parameter_count);
  std::vector<ArrayRef> made(kernel.parameter_count);
  std::vector<std::vector<std::byte>> packed;
  auto shape = options.out.begin();
  auto argument = arguments.begin();
  for (int k = 0; k < kernel.parameter_count; ++k) {
    if (kernel.arrays[k].role == Role::out) {
      made[k].element = &kernel.arrays[k].element;
      made[k].layout.shape = options.out.empty() ? state_->lanes_as_given(counts) : *shape++;
      continue;
    }
    all[k] = *argument++;
    if (all[k].array != nullptr && kernel.arrays[k].is_writable() &&
        !all[k].array->layout.is_contiguous()) {
      throw ValueError(fmt::format("{}: run cannot return {}, which is a strided view.",
                                   kernel.describe(), kernel.arrays[k].name),
                       "use launch, and read the tensor afterwards.");
    }
    if (all[k].kind != Argument::Kind::host_array) continue;
    if (all[k].layout != nullptr)
      all[k].data =
          packed_elements(all[k].data, *all[k].layout, all[k].element->size, packed.emplace_back());
    made[k].element = all[k].element;
    made[k].layout.shape = all[k].layout != nullptr ? all[k].layout->shape : Shape(all[k].count);
  }
  const bool on_host = suits_host_memory(kernel, device, counts, total_bytes(made));
  for (int k = 0; k < kernel.parameter_count; ++k) {
    ArrayRef& array = made[k];
    if (array.element == nullptr) continue;
    array = allocate_array(device, *array.element, array.layout.shape,
                           on_host ? MemoryKind::pinned : MemoryKind::device);
    if (all[k].data != nullptr && on_host) {
      wait_until_idle(device, *array.allocation->block);
      std::memcpy(origin_of(array).memory->host, all[k].data, bytes_in(array));
    } else if (all[k].data != nullptr) {
      upload_array(array, all[k].data);
    }
    all[k] = {.kind = Argument::Kind::array, .array = &array};
  }

  state_->require_reproducible();
  launch_kernel(*state_, device, counts, all);
  if (on_host || results.empty()) finish_and_collect(ThreadChoice::route(device).stream);
  if (results.empty()) throw_thread_fault();
  auto result = results.begin();
  for (int k = 0; k < kernel.parameter_count; ++k) {
    if (!kernel.arrays[k].is_writable()) continue;
    const ArrayRef& array = *all[k].array;
    void* target = result->resize(result->vector, array.layout.shape.size());
    ++result;
    if (on_host && &array == &made[k] && target != nullptr) {
      throw_read_fault(*array.allocation);
      std::memcpy(target, origin_of(array).memory->host, bytes_in(array));
    } else {
      download_array(target, array);
    }
  }
}

}  // namespace lanewise
