// The types of numbers at run time, and how they promote.
#pragma once

#include <cstddef>
#include <cstdint>
#include <tuple>
#include <type_traits>

#include "lanewise/core/half.hpp"

LANEWISE_EXPORT_BEGIN
namespace lanewise {

/// The type of a number. The enumerators are also spelled `lw::float32` and so on.
enum class DType : std::uint8_t {
  bool_,
  int8,
  int16,
  int32,
  int64,
  uint8,
  uint16,
  uint32,
  uint64,
  float16,
  bfloat16,
  float32,
  float64,
  complex64,
  complex128,
};
using enum DType;

/// The NumPy name of a type, such as "float32".
const char* to_string(DType type);

/// The bytes that one value takes.
constexpr int size_of(DType type) {
  constexpr int sizes[] = {1, 1, 2, 4, 8, 1, 2, 4, 8, 2, 2, 4, 8, 8, 16};
  return sizes[static_cast<int>(type)];
}

namespace detail {

inline constexpr int dtype_count = 15;
/// The types before the complex ones. Only these reach the IR, where a complex number is two
/// values.
inline constexpr int scalar_count = 13;

constexpr bool is_signed(DType type) { return type >= int8 && type <= int64; }
constexpr bool is_unsigned(DType type) { return type >= uint8 && type <= uint64; }
constexpr bool is_integer(DType type) { return type >= int8 && type <= uint64; }
constexpr bool is_float(DType type) { return type >= float16 && type <= float64; }
constexpr bool is_complex(DType type) { return type >= complex64; }
constexpr bool is_inexact(DType type) { return type >= float16; }
constexpr bool is_half(DType type) { return type == float16 || type == bfloat16; }
constexpr int bits_of(DType type) { return 8 * size_of(type); }

/// The type of a complex number's parts. Any other type stays.
constexpr DType part_type(DType type) {
  return type == complex64 ? float32 : type == complex128 ? float64 : type;
}

constexpr DType signed_of_size(int bytes) {
  return bytes == 1 ? int8 : bytes == 2 ? int16 : bytes == 4 ? int32 : int64;
}
constexpr DType unsigned_of_size(int bytes) {
  return bytes == 1 ? uint8 : bytes == 2 ? uint16 : bytes == 4 ? uint32 : uint64;
}

/// The type of `a + b`: the array API standard's rule, and NumPy's where that has none.
constexpr DType promote(DType a, DType b) {
  if (a > b) return promote(b, a);
  if (a == b || a == bool_) return b;
  if (is_complex(b)) return promote(part_type(a), part_type(b)) == float64 ? complex128 : b;
  if (is_float(a)) return is_half(b) ? float32 : b;
  if (is_float(b)) {
    if (size_of(a) < size_of(b)) return b;
    return size_of(a) == 2 ? float32 : float64;
  }
  if (is_signed(a) == is_signed(b)) return b;
  if (size_of(a) > size_of(b)) return a;
  return b == uint64 ? float64 : signed_of_size(2 * size_of(b));
}

/// A host type that has a `DType`, and is not complex.
template <class T>
concept Scalar = (std::is_integral_v<T> && sizeof(T) <= 8) || std::is_same_v<T, float> ||
                 std::is_same_v<T, double> || std::is_same_v<T, f16> || std::is_same_v<T, bf16>;

/// `std::complex` of `float` or `double`, whose header is too heavy for every file.
template <class T>
concept HostComplex =
    std::is_floating_point_v<typename T::value_type> && sizeof(typename T::value_type) <= 8 &&
    sizeof(T) == 2 * sizeof(typename T::value_type) && requires(T z) { z.real() + z.imag(); };

/// What a tensor can hold.
template <class T>
concept Numeric = Scalar<T> || HostComplex<T>;

template <Numeric T>
constexpr DType find_dtype() {
  if (HostComplex<T>) return sizeof(T) == 8 ? complex64 : complex128;
  if (std::is_same_v<T, bool>) return bool_;
  if (std::is_same_v<T, f16>) return float16;
  if (std::is_same_v<T, bf16>) return bfloat16;
  if (std::is_floating_point_v<T>) return sizeof(T) == 4 ? float32 : float64;
  return std::is_signed_v<T> ? signed_of_size(sizeof(T)) : unsigned_of_size(sizeof(T));
}

template <DType Type>
using HostType = std::tuple_element_t<
    static_cast<std::size_t>(Type),
    std::tuple<bool, std::int8_t, std::int16_t, std::int32_t, std::int64_t, std::uint8_t,
               std::uint16_t, std::uint32_t, std::uint64_t, f16, bf16, float, double>>;

}  // namespace detail

/// The `DType` of a host type.
template <detail::Numeric T>
inline constexpr DType dtype_of = detail::find_dtype<T>();

}  // namespace lanewise
LANEWISE_EXPORT_END
