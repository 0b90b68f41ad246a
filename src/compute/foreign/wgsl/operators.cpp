// Conversions and binary operators, on constant scalars.
#include <cmath>

#include "compute/foreign/wgsl/builtins.hpp"

namespace lanewise::detail::foreign::wgsl {
namespace {

template <class T>
std::optional<Number> compare(std::string_view symbol, T a, T b) {
  if (symbol == "==" || symbol == "!=") return (a == b) == (symbol == "==");
  if (symbol == "<" || symbol == ">=") return (a < b) == (symbol == "<");
  if (symbol == ">" || symbol == "<=") return (a > b) == (symbol == ">");
  return std::nullopt;
}

std::optional<Number> of_floats(char symbol, double a, double b, DType type) {
  switch (symbol) {
    case '+': return convert_constant(a + b, type);
    case '-': return convert_constant(a - b, type);
    case '*': return convert_constant(a * b, type);
    case '/': return convert_constant(a / b, type);
    case '%': return convert_constant(std::fmod(a, b), type);
    default: return std::nullopt;
  }
}

/// Concrete integers wrap. Abstract ones must not overflow.
template <class T>
std::optional<Number> of_integers(char symbol, T a, T b, DType type) {
  T result = 0;
  bool overflows = false;
  switch (symbol) {
    case '+': overflows = __builtin_add_overflow(a, b, &result); break;
    case '-': overflows = __builtin_sub_overflow(a, b, &result); break;
    case '*': overflows = __builtin_mul_overflow(a, b, &result); break;
    case '&': result = a & b; break;
    case '|': result = a | b; break;
    case '^': result = a ^ b; break;
    case '<':
    case '>':
      if (static_cast<Bits>(b) >= static_cast<Bits>(bits_of(type))) return std::nullopt;
      result = symbol == '<' ? static_cast<T>(static_cast<Bits>(a) << b) : a >> b;
      overflows = symbol == '<' && result >> b != a;
      break;
    default:
      if (b == 0 || (is_signed(type) && b == T(-1) && static_cast<Bits>(a) == lowest_bits(type)))
        return std::nullopt;
      result = symbol == '/' ? a / b : a % b;
  }
  if (overflows && type == int64) return std::nullopt;
  return Number(type, wrap(static_cast<Bits>(result), type));
}

}  // namespace

std::optional<Number> convert_constant(Number number, DType type) {
  if (type == bool_) return to_double(number) != 0;
  const Number result(type, convert(number, type));
  if (!std::isfinite(to_double(result)) || std::isnan(to_double(number))) return std::nullopt;
  // A float saturates at the greatest integer that its own type can hold.
  const bool saturated =
      number.type == float32 && is_integer(type) && result.bits == highest_bits(type);
  if (!saturated) return result;
  return Number(type, convert(std::nextafter(static_cast<float>(result.bits), 0.0F), type));
}

std::optional<Number> apply_operator(std::string_view symbol, Number a, Number b) {
  const auto on = [&](auto x, auto y, const auto& arithmetic) {
    const std::optional<Number> comparison = compare(symbol, x, y);
    return comparison ? comparison : arithmetic(symbol[0], x, y, a.type);
  };
  if (is_float(a.type)) return on(to_double(a), to_double(b), of_floats);
  if (!is_signed(a.type)) return on(a.bits, b.bits, of_integers<Bits>);
  return on(static_cast<std::int64_t>(a.bits), static_cast<std::int64_t>(b.bits),
            of_integers<std::int64_t>);
}

}  // namespace lanewise::detail::foreign::wgsl
