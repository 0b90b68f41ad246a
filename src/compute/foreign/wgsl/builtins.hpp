// WGSL's operators and functions, on constants. Each gives nothing for what is an error there.
#pragma once

#include "compute/foreign/wgsl/semantics.hpp"

namespace lanewise::detail::foreign::wgsl {

bool is_constant_builtin(std::string_view name);
/// How many of a function's first arguments have one type of scalar.
std::size_t alike_arguments(std::string_view name);
/// What a function makes of abstract numbers.
bool wants_floats(std::string_view name);
bool wants_32_bits(std::string_view name);

std::optional<Number> convert_constant(Number number, DType type);
/// The operands have one type, except in a shift. A comparison gives a bool.
std::optional<Number> apply_operator(std::string_view symbol, Number a, Number b);
/// The arguments have been converted as the three functions above say.
std::optional<Leaves> apply_builtin(std::string_view name, const std::vector<Value>& arguments,
                                    const Type& result);

}  // namespace lanewise::detail::foreign::wgsl
