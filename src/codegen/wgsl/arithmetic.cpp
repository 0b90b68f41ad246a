#include "codegen/wgsl/arithmetic.hpp"

#include <cmath>

#include "codegen/text.hpp"
#include "codegen/wgsl/values.hpp"
#include "core/report.hpp"

namespace lanewise::detail::wgsl {
namespace {

using codegen::infix_of;
using fmt::format;

[[noreturn]] void cannot_express(Op op, DType type) {
  internal_error(format("{} of {} reached the WGSL generator", ir::info(op).name, to_string(type)));
}

std::string operand_name(const ir::Instr& instr, std::size_t position) {
  return position < instr.args.size() ? name_of(instr.args[position]) : "";
}

const char* real_function_of(Op op) {
  switch (op) {
    case Op::abs: return "abs";
    case Op::sqrt:
    case Op::fast_sqrt: return "sqrt";
    case Op::floor: return "floor";
    case Op::ceil: return "ceil";
    case Op::trunc: return "trunc";
    case Op::rint: return "round";
    case Op::fast_exp2: return "exp2";
    case Op::fast_log2: return "log2";
    case Op::fast_sin: return "sin";
    case Op::fast_cos: return "cos";
    case Op::fast_rsqrt: return "inverseSqrt";
    default: return nullptr;
  }
}

bool compares_floats(const ir::Program& program) {
  return program.any_of(program.body, [&](const ir::Instr& instr) {
    return ir::is_evaluable(instr.op) && instr.type == bool_ &&
           is_float(program[instr.args[0]].type);
  });
}

/// Drivers assume that there is no NaN, but they keep a test of the bits.
std::string test_nan(DType type, const std::string& value) {
  return type == float32 ? format("((bitcast<u32>({}) * 2u) > 0xff000000u)", value)
                         : format("((bitcast<u64>({}) << 1u) > 0xffe0000000000000lu)", value);
}

std::string express_cast(DType from, DType to, const std::string& value) {
  const char* name = type_name(to);
  if (to == bool_ && from == bool_) return value;
  if (to == bool_ && is_float(from)) {
    return format("({} << 1u) != {}", to_bits(from, value),
                  literal(unsigned_of_size(size_of(from)), 0));
  }
  if (to == bool_) return format("{} != {}", value, literal(from, 0));
  if (from == bool_) return format("select({0}(0), {0}(1), {1})", name, value);
  if (is_float(from) || is_float(to)) return format("{}({})", name, value);
  // The width changes first, so that the source's sign decides how it is extended.
  const int bytes = std::max(size_of(to), 4);
  const DType resized = is_signed(from) ? signed_of_size(bytes) : unsigned_of_size(bytes);
  return narrowed(to, format("bitcast<{}>({}({}))", name, type_name(resized), value));
}

std::string express_boolean(Op op, const std::string& a, const std::string& b) {
  if (op == Op::bit_not) return "!" + a;
  if (infix_of(op) == nullptr) cannot_express(op, bool_);
  return format("{} {} {}", a, op == Op::bit_xor ? "!=" : infix_of(op), b);
}

/// WGSL's bit functions take only 32 bits.
std::string express_bit_function(Op op, DType type, const std::string& value) {
  const char* function = op == Op::popcount      ? "countOneBits"
                         : op == Op::countl_zero ? "countLeadingZeros"
                         : op == Op::countr_zero ? "countTrailingZeros"
                                                 : "reverseBits";
  const std::string bits = to_bits(type, value);
  if (size_of(type) == 4) return from_bits(type, format("{}({})", function, bits));
  const std::string low = format("{}(u32({}))", function, bits);
  const std::string high = format("{}(u32({} >> 32u))", function, bits);
  if (op == Op::reverse_bits) return from_bits(type, join_words(high, low));
  if (op == Op::popcount) return from_bits(type, format("u64({} + {})", low, high));
  const bool leading = op == Op::countl_zero;
  return from_bits(type, format("u64({0} + select(0u, {1}, {0} == 32u))", leading ? high : low,
                                leading ? low : high));
}

}  // namespace

Arithmetic::Arithmetic(const ir::Program& program, const Features& features)
    : program_(program),
      features_(features),
      pins_(find_pins(program, features)),
      hides_by_sums_(compares_floats(program)) {}

std::string Arithmetic::hidden_by(const std::string& zero, DType type,
                                  const std::string& value) const {
  const char op = hides_by_sums_ && size_of(type) == 4 ? '+' : '^';
  return from_bits(type, format("{} {} {}", to_bits(type, value), op, zero));
}

std::string Arithmetic::express(ir::Value value) {
  const ir::Instr& instr = program_[value];
  const DType operand = program_[instr.args[0]].type;
  const std::string a = operand_name(instr, 0);
  const std::string b = operand_name(instr, 1);
  const Pin pin = pins_[value];
  const auto zero = [&] {
    return pin.by_other_zero ? format("({} << 2u)", hidden_zero(instr.type))
                             : hidden_zero(instr.type);
  };
  const auto pinned = [&](const std::string& result) {
    return pin.result ? hidden_by(zero(), instr.type, result) : result;
  };
  if (instr.op == Op::select)
    return pinned(format("select({}, {}, {})", operand_name(instr, 2), b, a));
  if (instr.op == Op::bit_cast) {
    // A sum, because the operand may be pinned already, and two exclusive ors would cancel.
    const std::string bits = to_bits(operand, a);
    return from_bits(instr.type, pin.result ? format("{} + {}", bits, zero()) : bits);
  }
  if (instr.op == Op::neg && pin.result) {
    const std::string sign =
        literal(unsigned_of_size(size_of(operand)), Bits{1} << (bits_of(operand) - 1));
    return hidden_by(format("({} | {})", hidden_zero(operand), sign), operand, a);
  }
  if (is_half(operand) || is_half(instr.type)) cannot_express(instr.op, operand);
  const bool casts = instr.op == Op::cast || instr.op == Op::index_cast;
  const std::string result = casts               ? express_cast(operand, instr.type, a)
                             : is_float(operand) ? express_real(instr, operand, pin.operand_apart)
                             : operand == bool_  ? express_boolean(instr.op, a, b)
                                                 : express_integer(instr, operand);
  return pinned(result);
}

std::string Arithmetic::express_real(const ir::Instr& instr, DType type, int operand_apart) {
  const auto operand = [&](int position) {
    const std::string name = operand_name(instr, position);
    return position == operand_apart
               ? hidden_by(format("({} << 1u)", hidden_zero(type)), type, name)
               : name;
  };
  const std::string a = operand(0);
  const std::string b = operand(1);
  if (instr.op == Op::is_nan) return test_nan(type, a);
  if (instr.type == bool_) return compare_reals(instr, type);
  if (instr.op == Op::neg) return "-" + a;
  if (instr.op == Op::fma) {
    const bool emulates = features_.emulated && features_.float64;
    return format("{}({}, {}, {})", emulates ? functions_.fused_multiply_add(type) : "fma", a, b,
                  operand(2));
  }
  if (instr.op == Op::div && type == float32 && !features_.emulated) {
    return format("{}({}, {})", functions_.divide_float32(), a,
                  operand_name(instr, 1));  // It hides that.
  }
  if (features_.emulated && type == float64 && ir::has(instr.op, ir::trait::rounds)) {
    return format("{}({})", functions_.round_float64(instr.op), a);
  }
  if (const char* infix = infix_of(instr.op)) return format("{} {} {}", a, infix, b);
  if (const char* function = real_function_of(instr.op)) return format("{}({})", function, a);
  cannot_express(instr.op, type);
}

std::string Arithmetic::compare_reals(const ir::Instr& instr, DType type) const {
  const char* infix = infix_of(instr.op == Op::ne ? Op::eq : instr.op);
  std::string test = format("({} {} {})", operand_name(instr, 0), infix, operand_name(instr, 1));
  for (const ir::Value operand : instr.args) {
    const ir::Instr& source = program_[operand];
    if (source.op == Op::constant && !std::isnan(to_double({type, source.bits}))) continue;
    test += " & !" + test_nan(type, name_of(operand));
  }
  return instr.op == Op::ne ? format("!({})", test) : test;
}

std::string Arithmetic::express_integer(const ir::Instr& instr, DType type) {
  const std::string a = operand_name(instr, 0);
  const std::string b = operand_name(instr, 1);
  switch (instr.op) {
    case Op::add:
    case Op::sub:
    case Op::mul: return narrowed(type, format("{} {} {}", a, infix_of(instr.op), b));
    case Op::div: return quotient(type, a, b);
    // Some drivers get `%` wrong for negative operands.
    case Op::rem: return format("{} - {} * ({})", a, b, quotient(type, a, b));
    case Op::mul_high: return multiply_high(type, a, b);
    case Op::min: return format("min({}, {})", a, b);
    case Op::max: return format("max({}, {})", a, b);
    case Op::neg: return narrowed(type, format("{} - {}", literal(type, 0), a));
    // NVIDIA's driver takes WGSL's `abs` for positive even at the least integer.
    case Op::abs:
      return is_signed(type)
                 ? narrowed(type, format("select({0}, {1} - {0}, {0} < {1})", a, literal(type, 0)))
                 : a;
    case Op::bit_not: return narrowed(type, "~" + a);
    case Op::shl: return narrowed(type, format("{} << u32({})", a, b));
    case Op::shr: return format("{} >> u32({})", a, b);
    case Op::popcount:
    case Op::countl_zero:
    case Op::countr_zero:
    case Op::reverse_bits: return express_bit_function(instr.op, type, a);
    default: break;
  }
  if (infix_of(instr.op) == nullptr) cannot_express(instr.op, type);
  return format("{} {} {}", a, infix_of(instr.op), b);
}

std::string Arithmetic::quotient(DType type, const std::string& a, const std::string& b) {
  return size_of(type) < 8 ? format("{} / {}", a, b)
                           : format("{}({}, {})", functions_.divide_64_bits(type), a, b);
}

std::string Arithmetic::multiply_high(DType type, const std::string& a, const std::string& b) {
  if (size_of(type) == 4 && features_.int64) {
    const char* wide = type_name(is_signed(type) ? int64 : uint64);
    return format("{0}(({1}({2}) * {1}({3})) >> 32u)", type_name(type), wide, a, b);
  }
  const std::string function = functions_.multiply_high(unsigned_of_size(size_of(type)));
  std::string high =
      from_bits(type, format("{}({}, {})", function, to_bits(type, a), to_bits(type, b)));
  if (!is_signed(type)) return high;
  return format("{0} - (({1} >> {3}u) & {2}) - (({2} >> {3}u) & {1})", high, a, b,
                bits_of(type) - 1);
}

}  // namespace lanewise::detail::wgsl
