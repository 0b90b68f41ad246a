#include "tensor/schedule/machine.hpp"

#include "lang/promotion.hpp"
#include "runtime/device/device_state.hpp"

namespace lanewise::detail::tensor {

double work_of(Function function, DType type) {
  if (is_complex(type)) {
    // Half of a function: the two parts share their steps.
    const bool is_product = function == Function::multiply || function == Function::square;
    return (is_product ? 6 : 2) *
           work_of(function == Function::sign ? Function::hypot : function, part_type(type));
  }
  const double width = size_of(type) == 8 ? 2 : 1;
  switch (function) {
    case Function::where:
    case Function::convert:
    case Function::copysign: return 1;
    case Function::third_power:
    case Function::fourth_power: return 6 * width;
    case Function::half_power:
    case Function::divide:
    case Function::reciprocal:
    case Function::sqrt:
    case Function::nextafter: return 10 * width;
    case Function::exp: return 20 * width;
    case Function::floor_divide:
    case Function::remainder: return (is_float(type) ? 60 : 15) * width;
    case Function::pow:
    case Function::logaddexp: return 90 * width;
    default: return (function_info(function).rule == TypeRule::real ? 40 : 1) * width;
  }
}

double Machine::code_of(Function function, DType type) const {
  // These carry an exact reduction of huge angles.
  const bool is_periodic =
      function == Function::sin || function == Function::cos || function == Function::tan;
  const double work = work_of(function, type);
  if (work < 20) return 1;
  // Shader compilers take more than linear time for long float64 code.
  return work / (is_periodic ? 5 : 16) *
         (target.binds_allocations && size_of(part_type(type)) == 8 ? 3 : 1);
}

Machine machine_of(const DeviceState& device) {
  return {device.backend->target, device.info.limits.group_lanes, device.info.limits.shared_bytes};
}

}  // namespace lanewise::detail::tensor
