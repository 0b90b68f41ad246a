#include "codegen/wgsl/functions.hpp"

#include <fmt/core.h>

#include "codegen/wgsl/values.hpp"

namespace lanewise::detail::wgsl {

std::string Functions::define(const std::string& name, const std::string& rest) {
  definitions_.emplace(name, rest);
  return name;
}

std::string Functions::definitions() const {
  std::string text;
  for (const auto& [name, rest] : definitions_) text += fmt::format("\nfn {}{}\n", name, rest);
  return text;
}

/// `pin` hides a rounded value from the driver's algebra.
void Functions::define_pin() {
  define("pin", "(x: f64) -> f64 { return bitcast<f64>(bitcast<u64>(x) ^ u64(launch.zero)); }");
}

std::string Functions::multiply_high(DType type) {
  return define(fmt::format("multiply_high_{}", type_name(type)),
                fmt::format(R"((a: {0}, b: {0}) -> {0} {{
  let mask = ({0}(1) << {1}u) - {0}(1);
  let first = (a >> {1}u) * (b & mask) + (((a & mask) * (b & mask)) >> {1}u);
  let second = (a & mask) * (b >> {1}u) + (first & mask);
  return (a >> {1}u) * (b >> {1}u) + (first >> {1}u) + (second >> {1}u);
}})",
                            type_name(type), bits_of(type) / 2));
}

// Long division, with digits from 32-bit divisions by the divisor's top 16 bits, rounded up. A
// digit is never too large, and leaves less than 1 + q / 2^14 of a quotient q. So after four at
// most 1 is left. A divisor of 16 bits or fewer is exact, and needs only three.
std::string Functions::divide_64_bits(DType type) {
  define("next_digit", R"((rest: u64, top: u32, dropped: u32) -> u64 {
  let shift = max(32u - countLeadingZeros(u32(rest >> 32u)), dropped);
  return u64(u32(rest >> shift) / top) << (shift - dropped);
})");
  std::string name = define("divide_u64", R"((a: u64, b: u64) -> u64 {
  if u32((a | b) >> 32u) == 0u { return u64(u32(a) / u32(b)); }
  let high = u32(b >> 48u);
  let dropped = select(32u - countLeadingZeros(u32(b >> 16u)), 64u - countLeadingZeros(high), high != 0u);
  let top = u32(b >> dropped) + min(dropped, 1u);
  var q = next_digit(a, top, dropped);
  q += next_digit(a - q * b, top, dropped);
  q += next_digit(a - q * b, top, dropped);
  q += next_digit(a - q * b, top, dropped);
  return q + select(0lu, 1lu, a - q * b >= b);
})");
  if (!is_signed(type)) return name;
  return define("divide_i64", R"((a: i64, b: i64) -> i64 {
  let x = bitcast<u64>(a >> 63u);
  let y = bitcast<u64>(b >> 63u);
  let q = divide_u64((bitcast<u64>(a) ^ x) - x, (bitcast<u64>(b) ^ y) - y);
  return bitcast<i64>((q ^ x ^ y) - (x ^ y));
})");
}

// Hardware multiplies by an approximate reciprocal, which is zero for a divisor above 2^126.
std::string Functions::divide_float32() {
  return define("divide_f32", R"((a: f32, b: f32) -> f32 {
  let scale = select(1.0f, 0.25f, bitcast<u32>(b) * 2u > 0xfc000000u);
  let divisor = bitcast<f32>(bitcast<u32>(b * scale) + launch.zero);
  let rough = bitcast<f32>(bitcast<u32>(a / divisor) + launch.zero);
  let better = fma(fma(-rough, divisor, a), 1.0f / divisor, rough);
  let is_normal = bitcast<u32>(better) * 2u - 0x1000000u < 0xfe000000u;
  return select(rough, better, is_normal) * scale;
})");
}

std::string Functions::fused_multiply_add(DType type) {
  define_pin();
  define("is_finite",
         "(x: f64) -> bool { return (bitcast<u64>(x) << 1u) < 0xffe0000000000000lu; }");
  define("error_of_sum", R"((a: f64, b: f64, sum: f64) -> f64 {
  let part = pin(sum - a);
  return pin(pin(a - pin(sum - part)) + pin(b - part));
})");
  // Rounding an inexact sum to an odd last bit keeps the next rounding from meeting a false tie.
  define("add_to_odd", R"((a: f64, b: f64) -> f64 {
  let sum = pin(a + b);
  let bits = bitcast<u64>(sum);
  let error = bitcast<u64>(error_of_sum(a, b, sum));
  let odd = (bits - ((bits ^ error) >> 63u)) | 1lu;
  return bitcast<f64>(select(bits, odd, ((error << 1u) != 0lu) & is_finite(sum)));
})");
  // The product of two float32 is exact in float64.
  if (type == float32) {
    return define("fma_f32", R"((a: f32, b: f32, c: f32) -> f32 {
  return f32(add_to_odd(pin(f64(a) * f64(b)), f64(c)));
})");
  }
  // Dekker's exact product, from halves of 26 bits.
  define("high_half", R"((x: f64) -> f64 {
  return bitcast<f64>((bitcast<u64>(x) + 0x4000000lu) & 0xfffffffff8000000lu);
})");
  return define("fma_f64", R"((a: f64, b: f64, c: f64) -> f64 {
  let product = pin(a * b);
  let a1 = high_half(a);
  let b1 = high_half(b);
  let a2 = pin(a - a1);
  let b2 = pin(b - b1);
  let lost = pin(pin(pin(pin(a1 * b1 - product) + a1 * b2) + a2 * b1) + a2 * b2);
  let sum = pin(product + c);
  let rest = add_to_odd(error_of_sum(product, c, sum), lost);
  let plain = select(c, sum, is_finite(c) | !is_finite(a) | !is_finite(b));
  return select(plain, sum + rest, is_finite(rest) & ((bitcast<u64>(rest) << 1u) != 0lu));
})");
}

// Adding and subtracting 2^52 rounds to the nearest whole number.
std::string Functions::round_float64(Op op) {
  define_pin();
  const char* grows = op == Op::floor ? "sign != 0lu" : op == Op::ceil ? "sign == 0lu" : "false";
  const std::string rounded = op == Op::rint ? "nearest"
                                             : fmt::format(
                                                   "select(nearest - f64(u32(nearest > size)), "
                                                   "nearest + f64(u32(nearest < size)), {})",
                                                   grows);
  return define(fmt::format("{}_f64", ir::info(op).name), fmt::format(R"((x: f64) -> f64 {{
  let sign = bitcast<u64>(x) & (1lu << 63u);
  let size = abs(x);
  let shift = 4503599627370496.0lf;
  let nearest = pin(pin(size + shift) - shift);
  let rounded = bitcast<f64>(bitcast<u64>({}) | sign);
  return select(rounded, x, bitcast<u64>(size) >= bitcast<u64>(shift));
}})",
                                                                      rounded));
}

}  // namespace lanewise::detail::wgsl
