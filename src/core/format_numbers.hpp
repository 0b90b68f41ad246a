// Formats numbers whose types are known only at run time.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "lanewise/core/number.hpp"

namespace lanewise::detail {

/// Like `std::format`. Empty if the format does not suit the numbers.
std::optional<std::string> format_numbers(const std::string& format,
                                          std::span<const Number> numbers);

}  // namespace lanewise::detail
