// Takes floats apart into significands and powers of two, and puts them together again.
#pragma once

#include <span>
#include <vector>

#include "tensor/operands/kernels.hpp"

namespace lanewise::detail::tensor {

/// significand * 2^exponent, which has the range of the int32 exponent. A zero, an infinity or NaN
/// stays whole in the significand, and its exponent means nothing.
struct Unpacked {
  Value significand, exponent;
};

/// The layout of float32 or float64, and arithmetic on it that rounds nothing unless it says so.
struct Floats {
  DType type;
  /// The device's arithmetic may take subnormals for zeros, so they are read and made by their
  /// bits.
  bool flushes;

  DType word() const { return unsigned_of_size(size_of(type)); }
  int fraction_bits() const { return type == float32 ? 23 : 52; }
  int bias() const { return type == float32 ? 127 : 1023; }
  /// These two are magnitudes.
  Bits least_normal() const { return Bits{1} << fraction_bits(); }
  Bits infinity() const { return Bits{2U * bias() + 1} << fraction_bits(); }

  /// The bits without the sign. They ascend with the size, and NaN is above infinity.
  Value magnitude(const Value& x) const;
  Value is_finite(const Value& x) const { return magnitude(x) < infinity(); }
  /// Whether a magnitude is within 31 powers of two of 1, or for float64 within 255.
  Value is_moderate(const Value& magnitude) const;
  /// Whether it is that of a zero, an infinity or NaN.
  Value is_special(const Value& magnitude) const;
  /// It must be a normal number.
  Value power_of_two(const Value& exponent) const;

  /// With a significand from 1/sqrt(2) to sqrt(2), so that 200 can be multiplied as they are.
  Unpacked unpack(const Value& x) const;
  /// Brings a significand that is not subnormal back into that range.
  Unpacked normalized(const Unpacked& x) const;
  /// Rounds once, to a subnormal, zero or infinity if need be. The significand must be moderate.
  Value pack(const Unpacked& x) const { return pack(x.significand, factors_for(x.exponent)); }
  /// The same in two steps, for many numbers with one exponent.
  std::vector<Value> factors_for(const Value& exponent) const;
  Value pack(const Value& significand, std::span<const Value> factors) const;

 private:
  /// How many powers of two a moderate number may be from 1.
  int reach() const { return bias() / 4; }
};

/// The significands are multiplied as they are.
inline Unpacked operator*(const Unpacked& a, const Unpacked& b) {
  return {a.significand * b.significand, a.exponent + b.exponent};
}

/// A power of two as a unit, in which numbers up to some magnitude are below 4. Their squares then
/// cannot overflow, and those that underflow are too small to count beside the largest.
class Unit {
 public:
  Unit(const Floats& floats, const Value& greatest_magnitude);

  Value exponent() const { return exponent_; }
  /// A number, in this unit.
  Value measure(const Value& x) const;
  /// A unit that is no larger, in this one. It stops falling where it is negligible.
  Value measure(const Unit& smaller) const;

 private:
  Floats floats_;
  Value exponent_;
};

}  // namespace lanewise::detail::tensor
