#include "tensor/operands/host_numbers.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "core/host_copy.hpp"
#include "core/report.hpp"
#include "tensor/operands/operands.hpp"

namespace lanewise::detail::tensor {
namespace {

bool truncates_into(double value, DType type) {
  const double limit = std::ldexp(1.0, bits_of(type) - (is_signed(type) ? 1 : 0));
  return value < limit && std::trunc(value) >= (is_signed(type) ? -limit : 0);
}

/// The least and the greatest element; or NaN, if there is one.
template <class T>
std::pair<Number, Number> extremes_of(const void* elements, std::int64_t count) {
  using Wide = std::conditional_t<std::is_arithmetic_v<T>, T, float>;
  const auto at = [&](std::int64_t k) {
    T value;
    std::memcpy(&value, static_cast<const std::byte*>(elements) + k * sizeof(T), sizeof(T));
    return static_cast<Wide>(value);
  };
  Wide least = at(0), greatest = least;
  for (std::int64_t k = 0; k < count; ++k) {
    const Wide value = at(k);
    if (std::isnan(value)) return {value, value};
    least = std::min(least, value);
    greatest = std::max(greatest, value);
  }
  return {least, greatest};
}

}  // namespace

Number stored_as(const TensorOperand& number, DType type, const char* action) {
  require_kept_parts(type_of(number), type, action);
  require_real(type, action);
  if (number.imaginary && to_double(*number.imaginary) != 0) return true;
  const Number value = number.number;
  const bool is_huge = number.kind == NumberKind::huge_integer;
  if (is_huge && type != bool_ && (is_integer(type) || std::isinf(to_double(value)))) {
    throw ValueError(
        fmt::format("{}: an integer past 64 bits does not fit {}.", action, to_string(type)),
        is_integer(type) ? "use a smaller number, or a float." : "use a smaller number.");
  }
  if (!is_integer(type) ||
      (is_float(value.type) ? truncates_into(to_double(value), type) : fits(value, type)))
    return {type, convert(value, type)};
  throw ValueError(
      fmt::format("{}: the number {} does not fit {}.", action, to_string(value), to_string(type)),
      std::isfinite(to_double(value))
          ? "use a wider type; lw::astype converts a tensor."
          : "use a float type, or choose an integer to stand for that value.");
}

bool always_fits(DType from, DType to) { return !is_integer(to) || promote(from, to) == to; }

void require_fit(const HostArray& host, DType type, const char* action) {
  require_kept_parts(host.type, type, action);
  if (always_fits(host.type, type) || host.layout.is_empty()) return;
  constexpr auto finders = []<int... K>(std::integer_sequence<int, K...>) {
    return std::array{extremes_of<HostType<static_cast<DType>(K)>>...};
  }(std::make_integer_sequence<int, scalar_count>());
  std::vector<std::byte> spare;
  const auto [least, greatest] = finders[static_cast<int>(host.type)](
      packed_elements(host.origin, host.layout, size_of(host.type), spare),
      host.layout.shape.size());
  stored_as(least, type, action);
  stored_as(greatest, type, action);
}

bool fits_default_float(double largest) {
  if (becomes_infinite(largest, float32)) return false;
  return largest >= std::numeric_limits<float>::min() || static_cast<float>(largest) == largest;
}

void require_default_floats(std::span<const Number> numbers, const char* action) {
  double largest = 0;
  for (const Number number : numbers) {
    const double value = to_double(number);
    if (std::isfinite(value) && std::abs(value) > std::abs(largest)) largest = value;
  }
  if (fits_default_float(std::abs(largest))) return;
  throw ValueError(
      fmt::format("{}: the number {} {}flows float32, which is the default.", action,
                  to_string(Number(largest)), std::abs(largest) > 1 ? "over" : "under"),
      "ask for float64.");
}

}  // namespace lanewise::detail::tensor
