#include "lanewise/math/componentwise.hpp"

#include <cmath>

namespace lanewise::detail {

double host_rsqrt(double x) { return 1 / std::sqrt(x); }
double host_exp10(double x) { return std::pow(10.0, x); }
double host_lerp(double a, double b, double t) { return std::lerp(a, b, t); }

}  // namespace lanewise::detail
