// How `advance` tells the owner of an `InterruptionScope` how far it came.
#pragma once

#include <cstdint>
#include <exception>

namespace lanewise::detail::grid {

/// The grids are as an `advance` of `steps` would have left them.
struct Interrupted {
  std::exception_ptr cause;  // What the scope's check threw.
  std::int64_t steps;
};

}  // namespace lanewise::detail::grid
