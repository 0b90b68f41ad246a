// What the driver knows of an address that another program gives.
#pragma once

#include <optional>

#include "backends/cuda/driver.hpp"

namespace lanewise::detail::cuda {

/// The number of the GPU that it was allocated on or registered with, if the driver knows it.
std::optional<int> gpu_holding(const Driver& driver, Address address);

/// As `AddressCheck::reach`. A driver that cannot tell takes any address.
Address reach_from(const Context& context, int gpu, Address address, std::uint64_t bytes);

}  // namespace lanewise::detail::cuda
