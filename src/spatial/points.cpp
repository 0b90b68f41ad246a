#include "spatial/points.hpp"

namespace lanewise::detail::spatial {

Point plus(const Point& a, const Point& b) {
  return make_point(a.size(), [&](int k) { return a[k] + b[k]; });
}

Point minus(const Point& a, const Point& b) {
  return make_point(a.size(), [&](int k) { return a[k] - b[k]; });
}

Point times(const Point& a, const Value& factor) {
  return make_point(a.size(), [&](int k) { return a[k] * factor; });
}

Value inner(const Point& a, const Point& b) {
  Value sum = a[0] * b[0];
  for (std::size_t k = 1; k < a.size(); ++k) sum = fma(a[k], b[k], sum);
  return sum;
}

Point crossed(const Point& a, const Point& b) {
  return make_point(3, [&](int k) { return cross_component(k, a, b); });
}

Point without_slope(const Point& a) {
  return make_point(a.size(), [&](int k) { return stop_gradient(a[k]); });
}

Value largest_magnitude(const Point& a) {
  Value largest = abs(a[0]);
  for (std::size_t k = 1; k < a.size(); ++k) largest = max(largest, abs(a[k]));
  return largest;
}

Value is_finite(const Point& a) { return isfinite(largest_magnitude(without_slope(a))); }

Point row_of(const AnyArray& array, const Value& row, int axes) {
  return make_point(axes, [&](int k) -> Value { return array(row, k); });
}

Point fields_of(const AnyArray& array, const Value& position, int first, int count) {
  return make_point(count, [&](int k) -> Value { return array.field(first + k)[position]; });
}

void store_fields(const AnyArray& array, const Value& position, int first, const Point& values) {
  for (int k = 0; k < std::ssize(values); ++k) array.field(first + k)[position] = values[k];
}

void check_data(const Value& is_sound, const AnyArray& flaw, const std::string& problem,
                Location where) {
  check(is_sound, problem, where);
  if_(!is_sound, [&] { flaw[0] = 1; });
}

Value known_below(const Value& position, const Value& last) {
  return cast(min(cast(position, uint32), cast(last, uint32)), int32);
}

}  // namespace lanewise::detail::spatial
