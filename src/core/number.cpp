#include "lanewise/core/number.hpp"

#include <fmt/core.h>

#include <bit>
#include <cmath>
#include <cstring>

#include "core/float_mode.hpp"

namespace lanewise::detail {
namespace {

static_assert(std::endian::native == std::endian::little, "Lanewise needs a little-endian host");

Bits saturate(double value, DType type) {
  if (std::isnan(value)) return 0;
  const double limit = std::ldexp(1.0, bits_of(type) - (is_signed(type) ? 1 : 0));
  if (value >= limit) return highest_bits(type);
  if (value <= (is_signed(type) ? -limit : 0.0)) return lowest_bits(type);
  return value < 0 ? static_cast<Bits>(static_cast<std::int64_t>(value)) : static_cast<Bits>(value);
}

template <class Float>
Float to_float(Number number) {
  switch (number.type) {
    case float16: return f16::from_bits(static_cast<std::uint16_t>(number.bits));
    case bfloat16: return bf16::from_bits(static_cast<std::uint16_t>(number.bits));
    case float32: return std::bit_cast<float>(static_cast<std::uint32_t>(number.bits));
    case float64: return static_cast<Float>(std::bit_cast<double>(number.bits));
    case uint64: return static_cast<Float>(number.bits);
    default: return static_cast<Float>(static_cast<std::int64_t>(number.bits));
  }
}

/// Either type is a float.
Bits convert_real(Number number, DType type) {
  if (type == bool_) return to_float<double>(number) != 0 ? 1 : 0;
  if (is_integer(type)) return saturate(to_float<double>(number), type);
  if (type == float64) return Number(to_float<double>(number)).bits;
  if (type == float32) return Number(to_float<float>(number)).bits;
  // Integers reach the 16-bit floats through float32, which every device has.
  const double wide = is_float(number.type) ? to_float<double>(number) : to_float<float>(number);
  return type == float16 ? f16(wide).bits : bf16(wide).bits;
}

}  // namespace

double to_double(Number number) { return std::bit_cast<double>(convert(number, float64)); }

bool fits(Number number, DType type) {
  if (!converts_implicitly(number.type, type)) return false;
  if (!is_integer(type)) return true;
  if (is_signed(number.type) && static_cast<std::int64_t>(number.bits) < 0) {
    return is_signed(type) && wrap(number.bits, type) == number.bits;
  }
  return number.bits <= highest_bits(type);
}

bool becomes_infinite(Number number, DType type) {
  return is_float(type) && std::isinf(to_double({type, convert(number, type)})) &&
         !std::isinf(to_double(number));
}

Bits convert(Number number, DType type) {
  if (number.type == type) return number.bits;
  if (is_float(number.type) || is_float(type))
    return in_default_float_mode([&] { return convert_real(number, type); });
  if (type == bool_) return number.bits != 0 ? 1 : 0;
  return wrap(number.bits, type);
}

std::string to_string(Number number) {
  const DefaultFloatMode mode;
  if (number.type == bool_) return number.bits != 0 ? "true" : "false";
  if (number.type == float64) return fmt::format("{}", to_double(number));
  if (is_float(number.type)) return fmt::format("{}", to_float<float>(number));
  if (is_signed(number.type)) return std::to_string(static_cast<std::int64_t>(number.bits));
  return std::to_string(number.bits);
}

Bits load_bits(const void* address, DType type) {
  Bits bits = 0;
  std::memcpy(&bits, address, size_of(type));
  if (type == bool_) return bits != 0 ? 1 : 0;
  return wrap(bits, type);
}

void store_bits(void* address, DType type, Bits bits) {
  std::memcpy(address, &bits, size_of(type));
}

}  // namespace lanewise::detail
