#include "compute/foreign/wgsl/builtins.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <numbers>
#include <numeric>

namespace lanewise::detail::foreign::wgsl {
namespace {

/// The scalars of an argument as doubles, which hold all but 64-bit integers.
using Reals = std::vector<double>;
using Arguments = std::vector<Reals>;

template <class Function>
struct Builtin {
  std::size_t arity;
  Function* function;
};

// NOLINTNEXTLINE(bugprone-macro-parentheses): it is the name of a function.
#define LANEWISE_AS_IN_C(name)                           \
  {                                                      \
    #name, {                                             \
      1, [](const double* x) { return std::name(x[0]); } \
    }                                                    \
  }

/// Functions of floats that work on each component alone.
const auto& float_functions() {
  static const std::map<std::string_view, Builtin<double(const double*)>> functions = {
      LANEWISE_AS_IN_C(acos),
      LANEWISE_AS_IN_C(acosh),
      LANEWISE_AS_IN_C(asin),
      LANEWISE_AS_IN_C(asinh),
      LANEWISE_AS_IN_C(atan),
      LANEWISE_AS_IN_C(atanh),
      LANEWISE_AS_IN_C(ceil),
      LANEWISE_AS_IN_C(cos),
      LANEWISE_AS_IN_C(cosh),
      LANEWISE_AS_IN_C(exp),
      LANEWISE_AS_IN_C(exp2),
      LANEWISE_AS_IN_C(floor),
      LANEWISE_AS_IN_C(log),
      LANEWISE_AS_IN_C(log2),
      LANEWISE_AS_IN_C(sin),
      LANEWISE_AS_IN_C(sinh),
      LANEWISE_AS_IN_C(sqrt),
      LANEWISE_AS_IN_C(tan),
      LANEWISE_AS_IN_C(tanh),
      LANEWISE_AS_IN_C(trunc),
      {"atan2", {2, [](const double* x) { return std::atan2(x[0], x[1]); }}},
      {"degrees", {1, [](const double* x) { return x[0] * 180 / std::numbers::pi; }}},
      {"fma", {3, [](const double* x) { return std::fma(x[0], x[1], x[2]); }}},
      {"fract", {1, [](const double* x) { return x[0] - std::floor(x[0]); }}},
      {"inverseSqrt", {1, [](const double* x) { return 1 / std::sqrt(x[0]); }}},
      {"ldexp", {2, [](const double* x) { return x[0] * std::exp2(x[1]); }}},
      {"mix", {3, [](const double* x) { return x[0] * (1 - x[2]) + x[1] * x[2]; }}},
      {"pow", {2, [](const double* x) { return std::pow(x[0], x[1]); }}},
      {"quantizeToF16",
       {1, [](const double* x) { return to_double({float16, convert(x[0], float16)}); }}},
      {"radians", {1, [](const double* x) { return x[0] * std::numbers::pi / 180; }}},
      {"round", {1, [](const double* x) { return std::nearbyint(x[0]); }}},
      {"saturate", {1, [](const double* x) { return std::clamp(x[0], 0.0, 1.0); }}},
      {"smoothstep",
       {3,
        [](const double* x) {
          const double t = std::clamp((x[2] - x[0]) / (x[1] - x[0]), 0.0, 1.0);
          return t * t * (3 - 2 * t);
        }}},
      {"step", {2, [](const double* x) { return x[0] <= x[1] ? 1.0 : 0.0; }}}};
  return functions;
}

#undef LANEWISE_AS_IN_C

std::uint32_t low(Number x) { return static_cast<std::uint32_t>(x.bits); }
Bits mask_of(Number offset, Number count) {
  return ((Bits{1} << std::min(low(count), 32U)) - 1) << std::min(low(offset), 32U) & 0xffffffff;
}

/// Functions of 32-bit integers.
const auto& bit_functions() {
  using X = const Number*;
  static const std::map<std::string_view, Builtin<Bits(X)>> functions = {
      {"countLeadingZeros", {1, [](X x) -> Bits { return std::countl_zero(low(x[0])); }}},
      {"countOneBits", {1, [](X x) -> Bits { return std::popcount(low(x[0])); }}},
      {"countTrailingZeros", {1, [](X x) -> Bits { return std::countr_zero(low(x[0])); }}},
      {"extractBits",
       {3,
        [](X x) {
          const Bits mask = mask_of(x[1], x[2]);
          const bool negative = x[0].type == int32 && (x[0].bits & std::bit_floor(mask)) != 0;
          return static_cast<Bits>(
              static_cast<std::int64_t>(negative ? x[0].bits | ~mask : x[0].bits & mask) >>
              std::min(low(x[1]), 32U));
        }}},
      {"firstLeadingBit",
       {1,
        [](X x) -> Bits {
          return 31 - std::countl_zero(to_double(x[0]) < 0 ? ~low(x[0]) : low(x[0]));
        }}},
      {"firstTrailingBit",
       {1, [](X x) -> Bits { return x[0].bits == 0 ? -1 : std::countr_zero(low(x[0])); }}},
      {"insertBits",
       {4,
        [](X x) {
          const Bits mask = mask_of(x[2], x[3]);
          return (x[0].bits & ~mask) | (x[1].bits << std::min(low(x[2]), 32U) & mask);
        }}},
      {"reverseBits", {1, [](X x) {
                         Bits reversed = 0;
                         for (int k = 0; k < 32; ++k)
                           reversed = reversed << 1 | (x[0].bits >> k & 1);
                         return reversed;
                       }}}};
  return functions;
}

bool is_less(Number a, Number b) { return apply_operator("<", a, b).value_or(Number()).bits != 0; }
Number zero_like(Number x) { return {x.type, 0}; }

/// Functions of numbers of any type.
const auto& number_functions() {
  using X = const Number*;
  static const std::map<std::string_view, Builtin<Number(X)>> functions = {
      {"abs",
       {1,
        [](X x) {
          return to_double(x[0]) < 0 ? apply_operator("-", zero_like(x[0]), x[0]).value_or(x[0])
                                     : x[0];
        }}},
      {"clamp", {3, [](X x) { return std::min(std::max(x[0], x[1], is_less), x[2], is_less); }}},
      {"max", {2, [](X x) { return std::max(x[0], x[1], is_less); }}},
      {"min", {2, [](X x) { return std::min(x[0], x[1], is_less); }}},
      {"select", {3, [](X x) { return x[x[2].bits != 0 ? 1 : 0]; }}},
      {"sign", {1, [](X x) {
                  return Number(x[0].bits == 0        ? 0
                                : to_double(x[0]) < 0 ? -1
                                : to_double(x[0]) > 0 ? 1
                                                      : 0);
                }}}};
  return functions;
}

double dot(const Reals& a, const Reals& b) {
  return std::inner_product(a.begin(), a.begin() + std::ssize(a.size() < b.size() ? a : b),
                            b.begin(), 0.0);
}

/// `s * a + t * b`.
Reals blend(double s, Reals a, double t, const Reals& b) {
  for (std::size_t k = 0; k < std::min(a.size(), b.size()); ++k) a[k] = s * a[k] + t * b[k];
  return a;
}

double determinant(const Reals& matrix) {
  if (matrix.size() <= 1) return matrix.empty() ? 1 : matrix[0];
  const auto size = static_cast<std::size_t>(std::sqrt(matrix.size()));
  double sum = 0;
  for (std::size_t row = 0; row < size; ++row) {
    Reals minor;
    for (std::size_t k = size; k < size * size; ++k) {
      if (k % size != row) minor.push_back(matrix[k]);
    }
    sum += (row % 2 == 0 ? 1 : -1) * matrix[row] * determinant(minor);
  }
  return sum;
}

/// The fractions of some numbers, and then what `split` leaves of each.
template <class Rest>
Reals parts_of(const Reals& numbers, double (*split)(double, Rest*)) {
  Reals parts(2 * numbers.size());
  for (std::size_t k = 0; k < numbers.size(); ++k) {
    Rest rest{};
    parts[k] = split(numbers[k], &rest);
    parts[numbers.size() + k] = rest;
  }
  return parts;
}

/// Functions of whole vectors and matrices of floats.
const auto& geometric_functions() {
  using X = const Arguments&;
  static const std::map<std::string_view, Builtin<Reals(X)>> functions = {
      {"cross",
       {2,
        [](X x) {
          Reals product;
          for (std::size_t k = 1; k <= 3 && x[0].size() == 3 && x[1].size() == 3; ++k)
            product.push_back(x[0][k % 3] * x[1][(k + 1) % 3] - x[0][(k + 1) % 3] * x[1][k % 3]);
          return product;
        }}},
      {"determinant", {1, [](X x) { return Reals{determinant(x[0])}; }}},
      {"distance",
       {2,
        [](X x) {
          const Reals difference = blend(1, x[0], -1, x[1]);
          return Reals{std::sqrt(dot(difference, difference))};
        }}},
      {"faceForward", {3, [](X x) { return blend(dot(x[1], x[2]) < 0 ? 1 : -1, x[0], 0, x[0]); }}},
      {"frexp", {1, [](X x) { return parts_of<int>(x[0], std::frexp); }}},
      {"length", {1, [](X x) { return Reals{std::sqrt(dot(x[0], x[0]))}; }}},
      {"modf", {1, [](X x) { return parts_of<double>(x[0], std::modf); }}},
      {"normalize", {1, [](X x) { return blend(1 / std::sqrt(dot(x[0], x[0])), x[0], 0, x[0]); }}},
      {"reflect", {2, [](X x) { return blend(1, x[0], -2 * dot(x[0], x[1]), x[1]); }}},
      {"refract", {3, [](X x) {
                     const double ratio = x[2][0], cosine = dot(x[0], x[1]);
                     const double k = 1 - ratio * ratio * (1 - cosine * cosine);
                     return k < 0 ? Reals(x[0].size())
                                  : blend(ratio, x[0], -ratio * cosine - std::sqrt(k), x[1]);
                   }}}};
  return functions;
}

/// How the numbers of a vector lie in a word, from the end of a name such as "pack4x8unorm".
struct Packing {
  DType part;
  bool is_fraction;
  bool clamps;
};

std::optional<Packing> packing_of(std::string_view name) {
  static const std::map<std::string_view, Packing> packings = {
      {"pack4x8snorm", {int8, true, true}},     {"pack4x8unorm", {uint8, true, true}},
      {"pack2x16snorm", {int16, true, true}},   {"pack2x16unorm", {uint16, true, true}},
      {"pack4xI8", {int8, false, false}},       {"pack4xU8", {uint8, false, false}},
      {"pack4xI8Clamp", {int8, false, true}},   {"pack4xU8Clamp", {uint8, false, true}},
      {"pack2x16float", {float16, false, true}}};
  const auto found = packings.find(name.substr(name.starts_with("un") ? 2 : 0));
  return found == packings.end() ? std::nullopt : std::optional(found->second);
}

/// The same bytes as other scalars.
Leaves reinterpret(const Leaves& leaves, DType type) {
  std::vector<std::byte> bytes;
  for (const Number leaf : leaves) {
    bytes.resize(bytes.size() + size_of(leaf.type));
    store_bits(&*(bytes.end() - size_of(leaf.type)), leaf.type, leaf.bits);
  }
  Leaves result;
  for (std::size_t at = 0; at + size_of(type) <= bytes.size(); at += size_of(type))
    result.emplace_back(type, load_bits(&bytes[at], type));
  return result;
}

Leaves word_parts(Number word, DType part) { return reinterpret({low(word)}, part); }

Leaves repack(bool unpacks, Packing packing, const Leaves& given) {
  const auto scale = static_cast<double>(highest_bits(packing.part));
  Leaves parts = unpacks ? word_parts(given[0], packing.part) : given;
  for (Number& part : parts) {
    const double real = to_double(part);
    if (packing.is_fraction)
      part = unpacks ? std::max(real / scale, -1.0)
                     : std::floor(0.5 + scale * std::clamp(real, -1.0, 1.0));
    if (!unpacks)
      part = {packing.part, convert(packing.clamps ? Number(to_double(part)) : part, packing.part)};
  }
  return unpacks ? parts : reinterpret(parts, uint32);
}

std::optional<Leaves> sum_of_products(const Leaves& a, const Leaves& b, DType type) {
  std::optional<Number> sum = Number(type, 0);
  for (std::size_t k = 0; k < a.size() && a.size() == b.size() && sum; ++k) {
    const std::optional<Number> product =
        apply_operator("*", {type, convert(a[k], type)}, {type, convert(b[k], type)});
    sum = product ? apply_operator("+", *sum, *product) : product;
  }
  return sum ? std::optional(Leaves{*sum}) : std::nullopt;
}

std::optional<Leaves> apply_to_components(std::string_view name,
                                          const std::vector<Value>& arguments, const Type& result) {
  const auto find = [&](const auto& functions) {
    const auto found = functions.find(name);
    return found != functions.end() && found->second.arity == arguments.size()
               ? found->second.function
               : nullptr;
  };
  Arguments wholes;
  for (const Value& argument : arguments)
    std::ranges::transform(argument.leaves, std::back_inserter(wholes.emplace_back()), to_double);
  if (const auto function = find(geometric_functions())) {
    const Reals reals = function(wholes);
    return Leaves(reals.begin(), reals.end());
  }
  Leaves leaves;
  for (std::size_t k = 0; k < result.leaves; ++k) {
    Leaves numbers;
    Reals reals;
    for (const Value& argument : arguments)
      reals.push_back(to_double(numbers.emplace_back(argument.leaves[k % argument.leaves.size()])));
    if (const auto of_floats = find(float_functions()))
      leaves.emplace_back(of_floats(reals.data()));
    if (const auto of_numbers = find(number_functions()))
      leaves.push_back(of_numbers(numbers.data()));
    if (const auto of_bits = find(bit_functions());
        of_bits != nullptr && size_of(result.scalar) == 4)
      leaves.emplace_back(result.scalar, wrap(of_bits(numbers.data()), result.scalar));
  }
  return leaves;
}

}  // namespace

bool wants_floats(std::string_view name) {
  return float_functions().contains(name) || geometric_functions().contains(name);
}

bool wants_32_bits(std::string_view name) {
  return bit_functions().contains(name) || name == "quantizeToF16";
}

bool is_constant_builtin(std::string_view name) {
  constexpr std::string_view others[] = {"all",          "any",          "bitcast",  "dot",
                                         "dot4I8Packed", "dot4U8Packed", "transpose"};
  return wants_floats(name) || wants_32_bits(name) || number_functions().contains(name) ||
         packing_of(name) || std::ranges::count(others, name) != 0;
}

std::size_t alike_arguments(std::string_view name) {
  if (name == "select" || name == "insertBits") return 2;
  const bool first_alone = name == "ldexp" || name == "extractBits" || !is_constant_builtin(name);
  return first_alone ? 1 : 3;
}

std::optional<Leaves> apply_builtin(std::string_view name, const std::vector<Value>& arguments,
                                    const Type& result) {
  const auto is_small = [](const Value& value) {
    return !value.leaves.empty() && value.leaves.size() <= 16;
  };
  if (arguments.empty() || !std::ranges::all_of(arguments, is_small)) return std::nullopt;
  const Leaves& first = arguments[0].leaves;
  const Leaves& last = arguments.back().leaves;
  const auto is_true = [](Number leaf) { return leaf.bits != 0; };
  if (name == "all") return Leaves{std::ranges::all_of(first, is_true)};
  if (name == "any") return Leaves{std::ranges::any_of(first, is_true)};
  if (name == "bitcast") return reinterpret(first, result.scalar);
  if (name == "dot") return sum_of_products(first, last, result.scalar);
  if (name.starts_with("dot4")) {
    const DType part = result.scalar == int32 ? int8 : uint8;
    return sum_of_products(word_parts(first[0], part), word_parts(last[0], part), result.scalar);
  }
  if (const std::optional<Packing> packing = packing_of(name))
    return repack(name.starts_with("un"), *packing, first);
  if (name != "transpose" || result.kind != Type::Kind::matrix)
    return apply_to_components(name, arguments, result);
  Leaves turned;
  for (std::size_t k = 0; k < first.size(); ++k)
    turned.push_back(first[k % result.element->count * result.count + k / result.element->count]);
  return turned;
}

}  // namespace lanewise::detail::foreign::wgsl
