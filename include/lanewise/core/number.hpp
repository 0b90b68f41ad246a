// A host number of any scalar type.
#pragma once

#include <cstdint>
#include <string>

#include "lanewise/core/dtype.hpp"

LANEWISE_EXPORT_BEGIN
namespace lanewise::detail {

/// A scalar in 64 bits: integers extended by their sign, floats as their pattern, bool as 0 or 1.
using Bits = std::uint64_t;

struct Number {
  DType type = int32;
  Bits bits = 0;

  Number() = default;
  Number(DType number_type, Bits pattern) : type(number_type), bits(pattern) {}
  template <Scalar T>
  Number(T value) : type(dtype_of<T>) {
    if constexpr (std::is_integral_v<T>) {
      bits = static_cast<Bits>(+value);
    } else {
      bits = __builtin_bit_cast(HostType<unsigned_of_size(sizeof(T))>, value);
    }
  }
};

/// Whether a value of type `from` converts without a cast: only bools give bools, and a float
/// never gives an integer.
constexpr bool converts_implicitly(DType from, DType to) {
  return to == bool_ ? from == bool_ : is_float(to) || !is_float(from);
}

/// Whether `number` converts implicitly to `type`, and keeps its value if that is an integer type.
bool fits(Number number, DType type);
/// Whether it is finite, but too large for this float type.
bool becomes_infinite(Number number, DType type);

/// The result of `cast`: integers wrap, floats round to nearest, and a float made into an integer
/// truncates and saturates, with 0 for NaN.
Bits convert(Number number, DType type);

/// The canonical form of the low `bits_of(type)` bits.
constexpr Bits wrap(Bits bits, DType type) {
  if (type == bool_) return bits & 1;
  const int unused = 64 - bits_of(type);
  if (is_signed(type))
    return static_cast<Bits>(static_cast<std::int64_t>(bits << unused) >> unused);
  return bits << unused >> unused;
}

double to_double(Number number);
std::string to_string(Number number);

/// The least and greatest values of an integer type.
constexpr Bits lowest_bits(DType type) {
  return is_signed(type) ? ~Bits{0} << (bits_of(type) - 1) : 0;
}
constexpr Bits highest_bits(DType type) { return wrap(~lowest_bits(type), type); }

/// Reads and writes a scalar in memory of any alignment.
Bits load_bits(const void* address, DType type);
void store_bits(void* address, DType type, Bits bits);

}  // namespace lanewise::detail
LANEWISE_EXPORT_END
