// Users rely on a seed's numbers, so none of this arithmetic may change. No product here feeds a
// sum, so the results do not depend on whether a kernel fuses those.
#include "lang/philox.hpp"

#include <cmath>
#include <numbers>

namespace lanewise::detail {
namespace {

using ir::Expr;

Expr multiply_high(Expr a, Expr b) { return a.builder->apply(Op::mul_high, {a, b}); }

/// The leading `digits` bits of two words, as a float below 1.
Expr fraction(Expr first, Expr second, DType type, int digits) {
  const auto scaled = [&](Expr word, int bits) { return (word >> (32 - bits)).cast(type); };
  const Expr unit = first.builder->constant(type, std::ldexp(1.0, -digits));
  if (digits <= 32) return scaled(first, digits) * unit;
  return first.builder->apply(
      Op::fma, {scaled(first, 32), unit.like(0x1p-32), scaled(second, digits - 32) * unit});
}

}  // namespace

WordPair words_of(Expr integer) {
  if (size_of(integer.type()) == 8) return {integer.cast(uint32), (integer >> 32).cast(uint32)};
  const Expr low = integer.cast(uint32);
  return {low, is_signed(integer.type()) ? as_unsigned(integer.cast(int32) >> 31) : low.like(0)};
}

RandomBlock philox(RandomBlock counter, WordPair key) {
  const Expr first = key[0].like(0xD2511F53U);
  const Expr second = key[0].like(0xCD9E8D57U);
  for (int round = 0; round < 10; ++round) {
    counter = {multiply_high(counter[2], second) ^ counter[1] ^ key[0], counter[2] * second,
               multiply_high(counter[0], first) ^ counter[3] ^ key[1], counter[0] * first};
    key = {key[0] + 0x9E3779B9U, key[1] + 0xBB67AE85U};
  }
  return counter;
}

RandomBlock random_block(const WordPair& seed, const WordPair& position, const WordPair& draw) {
  return philox({position[0], position[1], draw[0], draw[1]}, seed);
}

Expr uniform_from(const RandomBlock& block, DType type) {
  // As many bits as the type holds, so that nothing is rounded up to 1.
  const int digits = type == float64 ? 53 : type == float32 ? 24 : type == float16 ? 11 : 8;
  return fraction(block[0], block[1], promote(type, float32), digits).cast(type);
}

// Box and Muller's transform.
Expr normal_from(const RandomBlock& block, DType type) {
  ir::Builder& out = *block[0].builder;
  const DType wide = promote(type, float32);
  const int digits = wide == float64 ? 53 : 32;
  // Half a step more keeps it above 0.
  const Expr one = out.constant(wide, 1);
  const Expr level = out.apply(Op::fma, {fraction(block[0], block[1], wide, digits), one,
                                         one.like(std::ldexp(0.5, -digits))});
  const Expr radius = out.apply(Op::sqrt, {out.apply(Op::log, {level}) * -2});
  const Expr angle = fraction(block[2], block[3], wide, digits) * one.like(2 * std::numbers::pi);
  return (radius * out.apply(Op::cos, {angle})).cast(type);
}

// The count times a fraction of twice its width, so the bias is below 2^-32 or 2^-64.
Expr integer_from(const RandomBlock& block, Expr low, Expr last) {
  const DType word = size_of(low.type()) == 8 ? uint64 : uint32;
  const auto part = [&](int k) {
    return word == uint32 ? block[k] : block[2 * k].cast(word) << 32 | block[2 * k + 1].cast(word);
  };
  const Expr count = last.cast(word) - low.cast(word) + 1;  // 0 for the type's whole range.
  const Expr below = part(0) * count;
  const Expr carry = (below + multiply_high(part(1), count) < below).cast(word);
  const Expr step = low.builder->select(count == 0, part(0), multiply_high(part(0), count) + carry);
  return (low.cast(word) + step).cast(low.type());
}

}  // namespace lanewise::detail
