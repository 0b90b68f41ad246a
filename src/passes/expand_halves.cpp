#include "passes/passes.hpp"

namespace lanewise::detail::passes {
namespace {

Expr widen(Expr half, const Target& target) {
  if (half.type() == float16 && target.float16_casts) return half.cast(float32);
  ir::Builder& out = *half.builder;
  const Expr bits = as_unsigned(half).cast(uint32);
  if (half.type() == bfloat16) return (bits << 16).bit_cast(float32);
  const Expr magnitude = bits & 0x7fff;
  const Expr count = magnitude.cast(float32);
  const Expr subnormal = as_unsigned(count * count.like(0x1p-24));
  const Expr shifted = magnitude << 13;
  const Expr special = shifted | 0x7f800000;
  const Expr normal = shifted + ((127 - 15) << 23);
  const Expr large = out.select(magnitude >= 0x7c00, special, normal);
  const Expr sign = (bits & 0x8000) << 16;
  return (out.select(magnitude < 0x400, subnormal, large) | sign).bit_cast(float32);
}

/// Drops the low `count` bits, to nearest and ties to even.
Expr round_off(Expr bits, int count) {
  const Expr odd = bits >> count & 1;
  return (bits + odd + ((1 << (count - 1)) - 1)) >> count;
}

Expr narrow(Expr single, DType type, const Target& target) {
  if (type == float16 && target.float16_casts) return single.cast(float16);
  if (type == bfloat16 && target.has_ampere_units()) return single.cast(bfloat16);
  ir::Builder& out = *single.builder;
  const Expr bits = as_unsigned(single);
  const Expr magnitude = bits & 0x7fffffff;
  Expr rounded = round_off(magnitude, 16);
  if (type == float16) {
    const Expr scale = single.like(0x1p24);
    const Expr subnormal = out.apply(Op::rint, {magnitude.bit_cast(float32) * scale}).cast(uint32);
    const Expr infinity = bits.like(0x7c00);
    const Expr normal = min(round_off(magnitude - ((127 - 15) << 23), 13), infinity);
    rounded = out.select(magnitude < (127 - 14) << 23, subnormal, normal);
  }
  const Expr quiet_nan = bits.like(type == float16 ? 0x7e00 : 0x7fc0);
  const Expr sign = bits >> 16 & 0x8000;
  return (out.select(magnitude > 0x7f800000, quiet_nan, rounded) | sign)
      .cast(uint16)
      .bit_cast(type);
}

/// Rounds to odd, so that rounding the result again is the same as rounding `wide` once.
Expr to_single_for_rounding(Expr wide) {
  ir::Builder& out = *wide.builder;
  const Expr nearest = wide.cast(float32);
  const Expr exact = out.apply(Op::abs, {wide});
  const Expr got = out.apply(Op::abs, {nearest.cast(float64)});
  const Expr above = (exact < got).cast(uint32);
  const Expr inexact = (got < exact).cast(uint32) | above;
  return ((as_unsigned(nearest) - above) | inexact).bit_cast(float32);
}

bool is_native(const Instr& instr, const Target& target) {
  if (instr.op == Op::select || instr.op == Op::bit_cast) return true;
  return target.float16_arithmetic && instr.type == float16 &&
         (instr.op == Op::add || instr.op == Op::sub || instr.op == Op::mul);
}

}  // namespace

Program expand_halves(const Program& program, const Context& context) {
  if (!program.any_of(program.body, [](const Instr& instr) { return is_half(instr.type); }))
    return program;
  return expand_each(program, [&](ir::Builder& out, const Instr& instr) -> Value {
    if (!ir::is_arithmetic(instr.op) || is_native(instr, context.target)) return ir::no_value;
    const DType from = out.at(instr.args[0]).type();
    if (!is_half(from) && !is_half(instr.type)) return ir::no_value;
    std::vector<Value> operands = instr.args;
    if (is_half(from)) {
      for (Value& operand : operands) operand = widen(out.at(operand), context.target);
    }
    Expr result = instr.op == Op::cast ? out.at(operands[0]) : out.apply(instr.op, operands);
    if (!is_half(instr.type)) return result.cast(instr.type);
    result = result.type() == float64 ? to_single_for_rounding(result) : result.cast(float32);
    return narrow(result, instr.type, context.target);
  });
}

}  // namespace lanewise::detail::passes
