// Initial conditions, in SI units. Cells are square, so the number of rows sets the height.
#pragma once

#include <array>
#include <cmath>
#include <numbers>
#include <string_view>

#include "equations.hpp"

namespace finite_volume {

struct Problem {
  std::string_view name;
  bool is_gas;
  bool is_periodic;  // Otherwise it has walls.
  double width;
  double end_time;
  /// The fields at a point, measured from the centre.
  std::array<double, 4> (*state)(double y, double x);
};

inline std::array<double, 4> gas(double density, double u, double v, double pressure) {
  return {density, density * u, density * v,
          pressure / (Euler::gamma - 1) + 0.5 * density * (u * u + v * v)};
}

inline constexpr Problem problems[] = {
    {"circular-dam", false, false, 40, 4,
     [](double y, double x) { return std::array<double, 4>{std::hypot(y, x) < 2.5 ? 2.5 : 0.5}; }},
    {"stoker", false, false, 10, 6,
     [](double, double x) { return std::array<double, 4>{x < 0 ? 0.005 : 0.001}; }},
    {"sod", true, false, 1, 0.2,
     [](double, double x) { return x < 0 ? gas(1, 0, 0, 1) : gas(0.125, 0, 0, 0.1); }},
    {"kelvin-helmholtz", true, true, 1, 2,
     [](double y, double x) {
       const double ripple = 0.01 * std::sin(4 * std::numbers::pi * x);
       return std::abs(y) < 0.25 ? gas(2, -0.5, ripple, 2.5) : gas(1, 0.5, ripple, 2.5);
     }},
};

}  // namespace finite_volume
