#include "codegen/c_family/expressions.hpp"

#include "codegen/c_family/hidden_constants.hpp"
#include "codegen/text.hpp"
#include "core/report.hpp"

namespace lanewise::detail::c_family {
namespace {

/// Arithmetic in this type wraps, and is not promoted to `int`.
const char* wrapping_name(DType type) {
  return size_of(type) == 8 ? "unsigned long long" : "unsigned";
}

const char* symbol_of(Op op) {
  if (const char* symbol = codegen::infix_of(op)) return symbol;
  internal_error(fmt::format("{} reached the C++ generator", ir::info(op).name));
}

std::string real_expression(Op op, DType type, std::span<const std::string> args) {
  const char* suffix = type == float32 ? "f" : "";
  switch (op) {
    case Op::neg: return "-" + args[0];
    case Op::abs: return fmt::format("fabs{}({})", suffix, args[0]);
    case Op::min:
    case Op::max: return fmt::format("lw_{}({}, {})", ir::info(op).name, args[0], args[1]);
    case Op::is_nan: return fmt::format("{0} != {0}", args[0]);
    case Op::fma: return fmt::format("fma{}({}, {}, {})", suffix, args[0], args[1], args[2]);
    case Op::sqrt:
    case Op::floor:
    case Op::ceil:
    case Op::trunc:
    case Op::rint: return fmt::format("{}{}({})", ir::info(op).name, suffix, args[0]);
    case Op::fast_div: return fmt::format("lw_fast_div({}, {})", args[0], args[1]);
    default:
      if (ir::is_fast_math(op)) return fmt::format("lw_{}({})", ir::info(op).name, args[0]);
      return fmt::format("{} {} {}", args.front(), symbol_of(op), args.back());
  }
}

/// The declaration that it initialises converts it to the result's type.
std::string integer_expression(Op op, DType type, const std::string& a, const std::string& b) {
  const char* wrapping = wrapping_name(type);
  const bool wide = size_of(type) == 8;
  const char* suffix = wide ? "ll" : "";
  switch (op) {
    case Op::add:
    case Op::sub:
    case Op::mul:
    case Op::shl: return fmt::format("({0}){1} {2} ({0}){3}", wrapping, a, symbol_of(op), b);
    case Op::neg: return fmt::format("0 - ({}){}", wrapping, a);
    case Op::abs: {
      if (!is_signed(type)) return a;
      const std::string x = size_of(type) < 4 ? fmt::format("(int)lw_word({})", a) : a;
      return fmt::format("{1} < {2} ? 0 - ({0}){1} : ({0}){1}", wrapping, x,
                         hidden_literal(int32, 0));
    }
    case Op::min: return fmt::format("{0} < {1} ? {0} : {1}", a, b);
    case Op::max: return fmt::format("{0} > {1} ? {0} : {1}", a, b);
    case Op::bit_not: return (type == bool_ ? "!" : "~") + a;
    case Op::mul_high:
      return fmt::format("__{}mul{}hi({}, {})", is_signed(type) ? "" : "u", wide ? "64" : "", a, b);
    case Op::popcount: return fmt::format("__popc{}({})", suffix, a);
    case Op::countl_zero: return fmt::format("__clz{}({})", suffix, a);
    case Op::countr_zero: return fmt::format("__clz{0}(__brev{0}({1}))", suffix, a);
    case Op::reverse_bits: return fmt::format("__brev{}({})", suffix, a);
    default: return fmt::format("{} {} {}", a, symbol_of(op), b);
  }
}

/// NVIDIA's assembler (13.0) negates 16-bit integers in 32 bits and forgets to wrap, so that
/// -(-32768) is positive. `lw_word` keeps arithmetic in 32 bits until it is cut on purpose.
std::string wrapped(DType type, const std::string& text) {
  return is_integer(type) && size_of(type) < 4 ? fmt::format("lw_word({})", text) : text;
}

}  // namespace

const char* type_name(DType type) {
  constexpr const char* names[] = {"bool",
                                   "signed char",
                                   "short",
                                   "int",
                                   "long long",
                                   "unsigned char",
                                   "unsigned short",
                                   "unsigned",
                                   "unsigned long long",
                                   "unsigned short",
                                   "unsigned short",
                                   "float",
                                   "double"};
  return names[static_cast<int>(type)];
}

const char* storage_name(DType type) { return type_name(type == bool_ ? uint8 : type); }

std::string literal(DType type, Bits bits) {
  if (type == bool_) return bits != 0 ? "true" : "false";
  if (type == float32)
    return fmt::format("__uint_as_float({:#x}u /* {} */)", bits, to_string(Number(type, bits)));
  if (type == float64)
    return fmt::format("__longlong_as_double({:#x}ull /* {} */)", bits,
                       to_string(Number(type, bits)));
  if (type == int32 && bits <= highest_bits(int32)) return std::to_string(bits);
  if (type == uint32) return fmt::format("{}u", bits);
  return fmt::format("(({}){:#x}ull)", type_name(type), bits);
}

std::string reinterpret(const std::string& value, DType from, DType to) {
  if (from == to) return value;
  if (from == float32) return fmt::format("__float_as_uint({})", value);
  if (from == float64) return fmt::format("__double_as_longlong({})", value);
  if (to == float32) return fmt::format("__uint_as_float({})", value);
  if (to == float64) return fmt::format("__longlong_as_double({})", value);
  return fmt::format("({}){}", type_name(to), value);
}

std::string expression(const ir::Instr& instr, DType operand, std::span<const std::string> args) {
  switch (instr.op) {
    case Op::select: return fmt::format("{} ? {} : {}", args[0], args[1], args[2]);
    case Op::bit_cast: return reinterpret(args[0], operand, instr.type);
    case Op::cast:
    case Op::index_cast:
      if (operand == float32 && is_integer(instr.type) && size_of(instr.type) == 4)
        return fmt::format("lw_to_{}({})", to_string(instr.type), args[0]);
      if (operand == float16) return fmt::format("lw_widen_half({})", args[0]);
      if (instr.type == bfloat16) return fmt::format("lw_narrow_bfloat({})", args[0]);
      if (instr.type == float16) return fmt::format("lw_narrow_half({})", args[0]);
      return fmt::format("({}){}", type_name(instr.type),
                         is_integer(operand) ? wrapped(instr.type, args[0]) : args[0]);
    default:
      if (operand == float16)
        return fmt::format("lw_half_{}({}, {})", ir::info(instr.op).name, args[0], args[1]);
      if (instr.op == Op::sqrt && instr.bits == 1 && operand == float32)
        return fmt::format("lw_ordinary_sqrt({})", args[0]);
      if (is_float(operand)) return real_expression(instr.op, operand, args);
      return wrapped(instr.type, integer_expression(instr.op, operand, args.front(), args.back()));
  }
}

std::string atomic_expression(Atomic kind, DType type, const std::string& element,
                              const std::string& value, const std::string& expected) {
  if (kind == Atomic::load) return fmt::format("*(volatile {}*)&{}", type_name(type), element);
  // Only these depend on the type; the rest work on the bits.
  const bool typed =
      kind == Atomic::min || kind == Atomic::max || (kind == Atomic::add && is_float(type));
  const DType word = typed ? type : unsigned_of_size(size_of(type));
  const auto operand = [&](const std::string& text) {
    return fmt::format(", ({}){}", type_name(word), reinterpret(text, type, word));
  };
  constexpr const char* names[] = {"", "Exch", "CAS", "Add", "Min", "Max", "And", "Or", "Xor"};
  return reinterpret(
      fmt::format("atomic{}(({}*)&{}{}{})", names[static_cast<int>(kind)], type_name(word), element,
                  kind == Atomic::compare_exchange ? operand(expected) : "", operand(value)),
      word, type);
}

}  // namespace lanewise::detail::c_family
