// Devices by DLPack's numbers.
#pragma once

#include <cstdint>

#include "lanewise/platform/device.hpp"

namespace lanewise::detail::dlpack {

/// `DLDevice`.
struct Place {
  enum Type : std::int32_t {  // NOLINT(performance-enum-size): the size is DLPack's.
    cpu = 1,
    cuda = 2,
    cuda_host = 3,
    rocm = 10,
    rocm_host = 11,
    cuda_managed = 13,
    webgpu = 15,
  };

  Type type;
  std::int32_t ordinal;

  bool is_host() const { return type == cpu || type == cuda_host || type == rocm_host; }
  bool operator==(const Place& other) const = default;
};

LANEWISE_EXPORT Place place_of(const Device& device);

/// The device that works on the memory there in place. For host memory it is the default device if
/// one on the host has been chosen, and else `cpu`. Throws `Unsupported` if there is none.
LANEWISE_EXPORT Device device_at(Place place);
/// For `__cuda_array_interface__`, which names no device. An unknown address gets the usual GPU.
LANEWISE_EXPORT Device cuda_device_holding(std::uint64_t address);

}  // namespace lanewise::detail::dlpack
