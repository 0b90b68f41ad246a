#include "ir/evaluate.hpp"

#include <bit>
#include <cmath>

#include "core/report.hpp"

namespace lanewise::detail::ir {
namespace {

__extension__ using Wide = __int128;
__extension__ using UnsignedWide = unsigned __int128;

[[noreturn]] void cannot_evaluate(Op op, DType type) {
  internal_error(fmt::format("{} has no meaning for {}", info(op).name, lanewise::to_string(type)));
}

template <class Float>
Bits evaluate_real(Op op, Float a, Float b, Float c) {
  const auto bits = [](auto value) { return Number(value).bits; };
  switch (op) {
    case Op::add: return bits(a + b);
    case Op::sub: return bits(a - b);
    case Op::mul: return bits(a * b);
    case Op::div:
    case Op::fast_div: return bits(a / b);
    case Op::min: return bits(a < b || std::isnan(a) ? a : b);
    case Op::max: return bits(a > b || std::isnan(a) ? a : b);
    case Op::neg: return bits(-a);
    case Op::abs: return bits(std::fabs(a));
    case Op::fma: return bits(std::fma(a, b, c));
    case Op::sqrt:
    case Op::fast_sqrt: return bits(std::sqrt(a));
    case Op::floor: return bits(std::floor(a));
    case Op::ceil: return bits(std::ceil(a));
    case Op::trunc: return bits(std::trunc(a));
    case Op::rint: return bits(std::nearbyint(a));
    case Op::eq: return bits(a == b);
    case Op::ne: return bits(a != b);
    case Op::lt: return bits(a < b);
    case Op::le: return bits(a <= b);
    case Op::is_nan: return bits(std::isnan(a));
    case Op::fast_exp2: return bits(std::exp2(a));
    case Op::fast_log2: return bits(std::log2(a));
    case Op::fast_sin: return bits(std::sin(a));
    case Op::fast_cos: return bits(std::cos(a));
    case Op::fast_rsqrt: return bits(1 / std::sqrt(a));
    default: cannot_evaluate(op, dtype_of<Float>);
  }
}

Bits divide(Op op, Wide a, Wide b) {
  if (b == 0) return 0;
  Wide quotient = a / b;
  const bool floors = op == Op::floor_div || op == Op::floor_mod;
  if (floors && quotient * b != a && (a < 0) != (b < 0)) --quotient;
  return static_cast<Bits>(op == Op::div || op == Op::floor_div ? quotient : a - quotient * b);
}

Bits reverse_bits(Bits bits, int width) {
  Bits reversed = 0;
  for (int k = 0; k < width; ++k) reversed = reversed << 1 | (bits >> k & 1);
  return reversed;
}

/// The caller wraps the result.
Bits evaluate_integer(Op op, DType type, Bits a, Bits b) {
  const auto exact = [type](Bits bits) {
    return is_signed(type) ? Wide{static_cast<std::int64_t>(bits)} : Wide{bits};
  };
  const Bits width = bits_of(type);
  const Bits pattern = wrap(a, unsigned_of_size(size_of(type)));
  switch (op) {
    case Op::add: return a + b;
    case Op::sub: return a - b;
    case Op::mul: return a * b;
    case Op::div:
    case Op::rem:
    case Op::floor_div:
    case Op::floor_mod: return divide(op, exact(a), exact(b));
    case Op::mul_high:
      return static_cast<Bits>(
          static_cast<UnsignedWide>(exact(a)) * static_cast<UnsignedWide>(exact(b)) >> width);
    case Op::min: return exact(a) < exact(b) ? a : b;
    case Op::max: return exact(a) > exact(b) ? a : b;
    case Op::neg: return -a;
    case Op::abs: return exact(a) < 0 ? -a : a;
    case Op::bit_and:
    case Op::logical_and: return a & b;
    case Op::bit_or:
    case Op::logical_or: return a | b;
    case Op::bit_xor: return a ^ b;
    case Op::bit_not: return ~a;
    case Op::shl: return b < width ? a << b : 0;
    case Op::shr: return static_cast<Bits>(exact(a) >> (b < width ? b : width));
    case Op::popcount: return std::popcount(pattern);
    case Op::countl_zero: return width - std::bit_width(pattern);
    case Op::countr_zero: return pattern == 0 ? width : std::countr_zero(pattern);
    case Op::reverse_bits: return reverse_bits(pattern, bits_of(type));
    case Op::eq: return static_cast<Bits>(a == b);
    case Op::ne: return static_cast<Bits>(a != b);
    case Op::lt: return static_cast<Bits>(exact(a) < exact(b));
    case Op::le: return static_cast<Bits>(exact(a) <= exact(b));
    default: cannot_evaluate(op, type);
  }
}

}  // namespace

Bits evaluate(Op op, DType operand, DType result, Bits a, Bits b, Bits c) {
  if (op == Op::select) return a != 0 ? b : c;
  if (op == Op::cast || op == Op::index_cast) return convert({operand, a}, result);
  if (op == Op::bit_cast) return wrap(a, result);
  if (operand == float32) {
    const auto real = [](Bits bits) {
      return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
    };
    return evaluate_real(op, real(a), real(b), real(c));
  }
  if (operand == float64) {
    return evaluate_real(op, std::bit_cast<double>(a), std::bit_cast<double>(b),
                         std::bit_cast<double>(c));
  }
  if (is_half(operand)) {
    const auto widen = [operand](Bits bits) { return convert({operand, bits}, float32); };
    const DType wide = result == bool_ ? bool_ : float32;
    return convert({wide, evaluate(op, float32, wide, widen(a), widen(b), widen(c))}, result);
  }
  return wrap(evaluate_integer(op, operand, a, b), result);
}

Op combining_op(Atomic kind) {
  switch (kind) {
    case Atomic::add: return Op::add;
    case Atomic::min: return Op::min;
    case Atomic::max: return Op::max;
    case Atomic::bit_and: return Op::bit_and;
    case Atomic::bit_or: return Op::bit_or;
    case Atomic::bit_xor: return Op::bit_xor;
    default: internal_error("this atomic combines nothing");
  }
}

Bits evaluate_atomic(Atomic kind, DType type, Bits old, Bits value, Bits expected) {
  switch (kind) {
    case Atomic::load: return old;
    case Atomic::exchange: return value;
    case Atomic::compare_exchange: return old == expected ? value : old;
    default: return evaluate(combining_op(kind), type, type, old, value);
  }
}

}  // namespace lanewise::detail::ir
