// The constants that passes read, in a cache of bounded size.
#pragma once

#include "fft/launch.hpp"
#include "tensor/schedule/machine.hpp"

namespace lanewise::detail::fourier {

/// What transforms are planned for. Reproducible ones have the passes of one modest GPU everywhere.
tensor::Machine machine_for(const DeviceState& device, bool is_reproducible);

Tables tables_for(DeviceState& device, const Pass& pass, bool is_reproducible);

}  // namespace lanewise::detail::fourier
