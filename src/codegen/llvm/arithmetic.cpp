#include "codegen/llvm/arithmetic.hpp"

#include <algorithm>
#include <optional>

#include "core/report.hpp"

namespace lanewise::detail::llvm_ir {
namespace {

[[noreturn]] void cannot_generate(Op op, DType type) {
  internal_error(fmt::format("lowering left {} of {} for the cpu", ir::info(op).name,
                             lanewise::to_string(type)));
}

Reg cast(Writer& out, const Reg& from, DType to) {
  if (from.type == to) return from;
  const std::string halves = from.vector ? fmt::format("<{} x half>", out.lanes) : "half";
  if (from.type == float16) {
    const std::string half = out.named("bitcast {} to {}", out.operand(from), halves);
    const Reg wide{to, from.vector,
                   out.named("fpext {} {} to {}", halves, half, out.type(to, from.vector))};
    // Otherwise LLVM compares or converts the halves themselves, one lane at a time.
    return out.intrinsic("arithmetic.fence", {wide});
  }
  if (to == float16) {
    const std::string half = out.named("fptrunc {} to {}", out.operand(from), halves);
    return {to, from.vector,
            out.named("bitcast {} {} to {}", halves, half, out.type(to, from.vector))};
  }
  if (to == bool_)
    return out.compare(is_float(from.type) ? "une" : "ne", from, constant(from.type, 0));
  if (is_float(from.type)) {
    if (is_float(to)) return out.convert(to == float64 ? "fpext" : "fptrunc", from, to);
    return out.convert(is_signed(to) ? "fptosi" : "fptoui", from, to);
  }
  if (is_float(to)) return out.convert(is_signed(from.type) ? "sitofp" : "uitofp", from, to);
  return out.resize(from, to);
}

Reg compute_real(Writer& out, Op op, const std::vector<Reg>& args) {
  const Reg& a = args.front();
  const Reg& b = args.back();
  switch (op) {
    case Op::add: return out.binary("fadd", a, b);
    case Op::sub: return out.binary("fsub", a, b);
    case Op::mul: return out.binary("fmul", a, b);
    case Op::div:
    case Op::fast_div: return out.binary("fdiv", a, b);
    case Op::neg: return {a.type, a.vector, out.named("fneg {}", out.operand(a))};
    case Op::abs: return out.intrinsic("fabs", args);
    case Op::fma:
    case Op::sqrt:
    case Op::floor:
    case Op::ceil:
    case Op::trunc:
    case Op::rint: return out.intrinsic(ir::info(op).name, args);
    case Op::fast_sqrt: return out.intrinsic("sqrt", args);
    case Op::fast_rsqrt:
      return out.binary("fdiv", constant(a.type, convert(1, a.type)), out.intrinsic("sqrt", args));
    case Op::eq: return out.compare("oeq", a, b);
    case Op::ne: return out.compare("une", a, b);
    case Op::lt: return out.compare("olt", a, b);
    case Op::le: return out.compare("ole", a, b);
    case Op::is_nan: return out.compare("uno", a, a);
    default: cannot_generate(op, a.type);
  }
}

Reg divide(Writer& out, Op op, const Reg& a, Reg b, const Reg& mask) {
  const std::string opcode = (is_signed(a.type) ? "s" : "u") + std::string(ir::info(op).name);
  if (b.is_constant() || (!a.vector && !b.vector)) return out.binary(opcode, a, b);
  b = out.select(mask, b, integer(b.type, 1));
  if (size_of(a.type) == 8) return out.binary(opcode, a, b);
  // No vector unit divides integers. Rounding a quotient of doubles never crosses a whole number.
  const Reg dividend = cast(out, a, float64);
  const Reg quotient = cast(out, out.binary("fdiv", dividend, cast(out, b, float64)), a.type);
  return op == Op::div ? quotient : out.binary("sub", a, out.binary("mul", quotient, b));
}

Reg multiply_high(Writer& out, Reg a, Reg b) {
  const bool vector = a.vector || b.vector;
  if (vector) {
    a = out.splat(a);
    b = out.splat(b);
  }
  const std::string element = fmt::format("i{}", 2 * bits_of(a.type));
  const std::string wide = vector ? fmt::format("<{} x {}>", out.lanes, element) : element;
  const auto widen = [&](const Reg& reg) {
    return out.named("{} {} to {}", is_signed(a.type) ? "sext" : "zext", out.operand(reg), wide);
  };
  const std::string left = widen(a);
  const std::string right = widen(b);
  const Reg count = integer(a.type, bits_of(a.type));
  const std::string shift = widen(vector ? out.splat(count) : count);
  const std::string product = out.named("mul {} {}, {}", wide, left, right);
  const std::string high = out.named("lshr {} {}, {}", wide, product, shift);
  return {a.type, vector, out.named("trunc {} {} to {}", wide, high, out.type(a.type, vector))};
}

Reg compute_integer(Writer& out, Op op, const std::vector<Reg>& args, const Reg& mask) {
  const Reg& a = args.front();
  const Reg& b = args.back();
  const bool sign = is_signed(a.type);
  switch (op) {
    case Op::add:
    case Op::sub:
    case Op::mul:
    case Op::shl: return out.binary(ir::info(op).name, a, b);
    case Op::div:
    case Op::rem: return divide(out, op, a, b, mask);
    case Op::mul_high: return multiply_high(out, a, b);
    case Op::min: return out.intrinsic(sign ? "smin" : "umin", args);
    case Op::max: return out.intrinsic(sign ? "smax" : "umax", args);
    case Op::neg: return out.binary("sub", integer(a.type, 0), a);
    case Op::abs: return sign ? out.intrinsic("abs", args, "i1 0") : a;
    case Op::bit_and: return out.binary("and", a, b);
    case Op::bit_or: return out.binary("or", a, b);
    case Op::bit_xor: return out.binary("xor", a, b);
    case Op::bit_not: return out.binary("xor", a, integer(a.type, -1));
    case Op::shr: return out.binary(sign ? "ashr" : "lshr", a, b);
    case Op::popcount: return out.intrinsic("ctpop", args);
    case Op::countl_zero: return out.intrinsic("ctlz", args, "i1 0");
    case Op::countr_zero: return out.intrinsic("cttz", args, "i1 0");
    case Op::reverse_bits: return out.intrinsic("bitreverse", args);
    case Op::eq:
    case Op::ne: return out.compare(ir::info(op).name, a, b);
    case Op::lt: return out.compare(sign ? "slt" : "ult", a, b);
    case Op::le: return out.compare(sign ? "sle" : "ule", a, b);
    default: cannot_generate(op, a.type);
  }
}

/// The result as a first value and a step, for operands that are all scalars.
std::optional<Lanes> compute_linear(Writer& out, Op op, DType type,
                                    const std::vector<Lanes>& args) {
  const Lanes& a = args.front();
  const Lanes& b = args.back();
  const auto step = [type](const Lanes& x) { return x.has_step() ? x.step : integer(type, 0); };
  const auto pair = [&](const char* opcode, const Reg& a_step, const Reg& b_step) {
    const Reg first = out.binary(opcode, a.value, b.value);
    // These two steps are known to the accesses, which can then take whole vectors.
    if (op == Op::sub && a_step.is(0) && b_step.is(1)) return Lanes{first, integer(type, -1)};
    if (op == Op::mul && a_step.is(-1) && b_step.is(2)) return Lanes{first, integer(type, -2)};
    return Lanes{first, out.binary(opcode, a_step, b_step)};
  };
  switch (op) {
    case Op::add:
    case Op::sub: return pair(ir::info(op).name, step(a), step(b));
    case Op::mul:
    case Op::shl:
      if (b.is_uniform()) return pair(ir::info(op).name, a.step, b.value);
      if (a.is_uniform() && op == Op::mul) return pair("mul", a.value, b.step);
      return {};
    case Op::select:
      if (!a.is_uniform() || args[1].step.name != b.step.name) return {};
      return Lanes{out.select(a.value, args[1].value, b.value), b.step};
    case Op::cast:
    case Op::index_cast: {
      if (!is_integer(type) || size_of(type) < 4) return {};
      // The first lane may be out of range. Only a signed index next to a valid one has not
      // wrapped.
      const bool exact = op == Op::index_cast && a.is_consecutive() && is_signed(a.value.type);
      if (size_of(type) > size_of(a.value.type) && !exact) return {};
      return Lanes{out.resize(a.value, type), out.resize(a.step, type)};
    }
    default: return {};
  }
}

}  // namespace

Reg spread(Writer& out, const Lanes& lanes) {
  if (!lanes.has_step()) return lanes.value;
  return out.binary("add", lanes.value, out.binary("mul", out.iota(lanes.value.type), lanes.step));
}

Lanes compute(Writer& out, Op op, DType type, const std::vector<Lanes>& args, const Reg& mask) {
  if (std::ranges::any_of(args, &Lanes::has_step) &&
      std::ranges::none_of(args, [](const Lanes& arg) { return arg.value.vector; })) {
    if (const auto linear = compute_linear(out, op, type, args)) return *linear;
  }
  std::vector<Reg> regs;
  regs.reserve(args.size());
  for (const Lanes& arg : args) regs.push_back(spread(out, arg));
  if (op == Op::select) return {out.select(regs[0], regs[1], regs[2])};
  if (op == Op::cast || op == Op::index_cast) return {cast(out, regs[0], type)};
  if (op == Op::bit_cast) return {out.convert("bitcast", regs[0], type)};
  if (is_half(regs[0].type)) cannot_generate(op, regs[0].type);
  return {is_float(regs[0].type) ? compute_real(out, op, regs)
                                 : compute_integer(out, op, regs, mask)};
}

Reg shuffle(Writer& out, const Reg& source, const Reg& chosen) {
  if (!source.vector || !chosen.vector) return out.extract(source, chosen);
  const Reg from = out.binary("and", out.freeze(chosen), integer(chosen.type, out.lanes - 1));
  Reg result{source.type, true, "poison"};
  for (int lane = 0; lane < out.lanes; ++lane) {
    result = out.insert(result, out.extract(source, out.extract(from, integer(int32, lane))), lane);
  }
  return result;
}

Reg shuffle(Writer& out, const Reg& source, const Pattern& chosen) {
  std::string lanes;
  for (const Bits lane : chosen)
    lanes += fmt::format("{}i32 {}", lanes.empty() ? "" : ", ", lane % out.lanes);
  return {source.type, true,
          out.named("shufflevector {}, {} poison, {} <{}>", out.operand(source),
                    out.type(source.type, true), out.type(int32, true), lanes)};
}

}  // namespace lanewise::detail::llvm_ir
