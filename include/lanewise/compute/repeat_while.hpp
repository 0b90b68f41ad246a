// A loop whose end the device decides.
#pragma once

#include <functional>

#include "lanewise/runtime/array_argument.hpp"

LANEWISE_EXPORT_BEGIN
namespace lanewise {
namespace detail {

void repeat_recorded(const ArrayRef& flag, const std::function<void()>& body);

}  // namespace detail

/// Records `body` as a graph does, and repeats it while `flag` is not zero. That is a buffer or a
/// tensor of one bool or integer, which the body writes. It is tested before each turn, and a fault
/// ends the loop too. On `cuda` the host does not wait. It may be part of a graph, or of a loop.
template <detail::DeviceArray Flag, std::invocable Body>
void repeat_while(const Flag& flag, Body&& body) {
  detail::repeat_recorded(detail::array_of(flag), [&] { body(); });
}

}  // namespace lanewise
LANEWISE_EXPORT_END
