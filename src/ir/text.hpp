// The IR as text. docs/architecture.md describes the form.
#pragma once

#include <string>
#include <string_view>

#include "ir/program.hpp"

namespace lanewise::detail::ir {

/// Everything that decides what a program does, and no names: equal texts behave alike. The line
/// of `marked` ends with an arrow.
std::string print(const Program& program, Value marked = no_value);

/// Reads what `print` writes, with any names for the values, and verifies it. Throws `ValueError`
/// with the line for anything else.
Program parse(std::string_view text);

inline constexpr const char* role_names[] = {"value", "in", "out", "inout", "shared", "local"};
inline constexpr const char* bounds_names[] = {"report", "quiet", "unchecked"};
inline constexpr const char* atomic_names[] = {
    "load", "exchange", "compare_exchange", "add", "min", "max", "bit_and", "bit_or", "bit_xor"};

/// Calls `visit(word, member)` for the options that a line holds as a bare word, or as
/// `word=number`. The printer leaves out those that have their default.
void each_option(auto& kernel, const auto& visit)
  requires requires { kernel.bounds; }
{
  visit("rank", kernel.rank);
  visit("cooperative", kernel.cooperative);
  visit("tiled", kernel.tiled);
  visit("users", kernel.is_users);
  visit("tuned", kernel.is_tuned);
  visit("guard_loads", kernel.guard_loads);
  visit("phase", kernel.widening.phase);
  visit("threads", kernel.hardware_lanes);
  visit("row_threads", kernel.row_threads);
  visit("shares_groups", kernel.shares_groups);
}
void each_option(auto& array, const auto& visit)
  requires requires { array.role; }
{
  visit("rank", array.rank);
  visit("streamed", array.is_streamed);
  visit("zeroed", array.zeroed);
  visit("binding", array.binding);
  visit("allocation", array.allocation);
  visit("restricted", array.restricted);
  visit("private", array.private_elements);
}

}  // namespace lanewise::detail::ir
