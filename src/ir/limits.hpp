// Limits on a kernel, well above real use. docs/limits.md states them.
#pragma once

#include <cstddef>

namespace lanewise::detail::ir {

inline constexpr int max_parameters = 128;
/// Of the blocks that a kernel's author writes.
inline constexpr int max_nesting = 200;
/// Of a program at any stage. Recording takes about five for each operation that is written.
inline constexpr int max_instructions = 2'000'000;
/// Of a lowered program, without its constants. Near it, a driver's compiler takes minutes.
inline constexpr int max_operations = 200'000;
/// The stack that building a program leaves free, so that it can still throw.
inline constexpr std::size_t spare_stack_bytes = 32 << 10;

}  // namespace lanewise::detail::ir
