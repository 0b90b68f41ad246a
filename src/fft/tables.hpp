// The constants that passes read, in a cache of bounded size.
#pragma once

#include "fft/launch.hpp"

namespace lanewise::detail::fourier {

Tables tables_for(DeviceState& device, const Pass& pass);

}  // namespace lanewise::detail::fourier
