#include "platform/dlpack_devices.hpp"

#include <charconv>

#include "backends/cuda/addresses.hpp"
#include "core/process.hpp"
#include "core/report.hpp"
#include "runtime/device/device_state.hpp"
#include "runtime/device/scopes.hpp"

namespace lanewise::detail::dlpack {
namespace {

Device host_device() {
  DeviceState* const chosen = ThreadChoice::default_device();
  if (chosen != nullptr && chosen->backend->runs_on_host) return Device(*chosen);
  return Device(environment("LANEWISE_DEVICE").starts_with("reference") ? "reference" : "cpu");
}

}  // namespace

Place place_of(const Device& device) {
  if (device.state().backend->runs_on_host) return {Place::cpu, 0};
  const std::string& name = device.name();
  int ordinal = 0;
  std::from_chars(name.data() + (name.find(':') + 1), name.data() + name.size(), ordinal);
  return {name.starts_with("cuda")  ? Place::cuda
          : name.starts_with("hip") ? Place::rocm
                                    : Place::webgpu,
          ordinal};
}

Device cuda_device_holding(std::uint64_t address) {
  const std::optional<int> ordinal = cuda::gpu_holding(cuda::cuda_driver(), address);
  return Device(ordinal ? fmt::format("cuda:{}", *ordinal) : "cuda");
}

Device device_at(Place place) {
  if (place.is_host()) return host_device();
  if (place.type == Place::cuda || place.type == Place::cuda_managed)
    return Device(fmt::format("cuda:{}", place.ordinal));
  if (place.type == Place::rocm) return Device(fmt::format("hip:{}", place.ordinal));
  throw Unsupported(fmt::format("a DLPack tensor has the device type {}, which no backend shares.",
                                static_cast<int>(place.type)),
                    "have its library copy it to the host first.");
}

}  // namespace lanewise::detail::dlpack
