#include "core/format_numbers.hpp"

#include <fmt/args.h>
#include <fmt/format.h>

#include "core/float_mode.hpp"

namespace lanewise::detail {

std::optional<std::string> format_numbers(const std::string& format,
                                          std::span<const Number> numbers) {
  const DefaultFloatMode mode;
  fmt::dynamic_format_arg_store<fmt::format_context> values;
  for (const Number number : numbers) {
    if (number.type == bool_) {
      values.push_back(number.bits != 0);
    } else if (is_signed(number.type)) {
      values.push_back(static_cast<std::int64_t>(number.bits));
    } else if (is_unsigned(number.type)) {
      values.push_back(number.bits);
    } else if (number.type == float64) {
      values.push_back(to_double(number));
    } else {
      values.push_back(static_cast<float>(to_double(number)));
    }
  }
  try {
    return fmt::vformat(format, values);
  } catch (const fmt::format_error&) {
    return std::nullopt;
  }
}

}  // namespace lanewise::detail
