// Helpers for errors and warnings.
#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <string>

#include "lanewise/core/error.hpp"

namespace lanewise::detail {

/// Throws for a broken invariant, which no input should be able to cause.
[[noreturn]] void internal_error(const std::string& problem);

/// The message of this process's latest `Error`, or "". A rank that stops early passes it on.
std::string last_error();

/// Prints a line on standard error.
void warn(const std::string& message);

/// Text such as "268435456 bytes (256.0 MiB)".
LANEWISE_EXPORT std::string describe_bytes(std::uint64_t bytes);

}  // namespace lanewise::detail
