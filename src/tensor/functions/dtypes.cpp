#include "lanewise/tensor/dtypes.hpp"

#include <cmath>

#include "core/report.hpp"
#include "lang/promotion.hpp"

namespace lanewise {

using namespace detail;

FloatInfo finfo(DType type) {
  type = part_type(type);
  if (!is_float(type))
    throw TypeError(fmt::format("finfo is given {}.", to_string(type)), "use iinfo for integers.");
  const int fraction = type == float16 ? 10 : type == bfloat16 ? 7 : type == float32 ? 23 : 52;
  const int highest_exponent = (1 << (bits_of(type) - fraction - 2)) - 1;
  const double eps = std::ldexp(1.0, -fraction), largest = std::ldexp(2 - eps, highest_exponent);
  return {bits_of(type), eps, largest, -largest, std::ldexp(1.0, 1 - highest_exponent), type};
}

IntegerInfo iinfo(DType type) {
  if (!is_integer(type))
    throw TypeError(fmt::format("iinfo is given {}.", to_string(type)), "use finfo for floats.");
  return {bits_of(type), highest_bits(type), static_cast<std::int64_t>(lowest_bits(type)), type};
}

bool isdtype(DType type, std::string_view kind) {
  const std::pair<std::string_view, bool> kinds[] = {
      {"bool", type == bool_},
      {"signed integer", is_integer(type) && is_signed(type)},
      {"unsigned integer", is_unsigned(type)},
      {"integral", is_integer(type)},
      {"real floating", is_float(type)},
      {"complex floating", is_complex(type)},
      {"numeric", type != bool_}};
  std::string names;
  for (const auto& [name, holds] : kinds) {
    if (name == kind) return holds;
    names += fmt::format("{}{}", names.empty() ? "" : ", ", name);
  }
  throw ValueError(fmt::format("there is no kind '{}'.", kind),
                   fmt::format("use one of {}.", names));
}

DType result_type(std::span<const DType> tensors, std::span<const DType> numbers) {
  if (tensors.empty())
    throw ValueError("result_type is given no tensor or dtype.", "give at least one.");
  DType result = tensors[0];
  for (const DType type : tensors) result = promote(result, type);
  for (const DType type : numbers) {
    const Typing both[] = {{part_type(result), false}, {part_type(type), true}};
    const DType part = rule_on_tensors(TypeRule::common, both, 2).type;
    result = is_complex(result) || is_complex(type) ? promote(part, complex64) : part;
  }
  return result;
}

}  // namespace lanewise
