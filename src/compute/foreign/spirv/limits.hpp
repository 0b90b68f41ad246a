// Bounds a SPIR-V module before anything recurses over it, or copies parts of it. Without these, a
// module of a kilobyte could keep the validator or the driver busy for years.
#pragma once

#include "compute/foreign/spirv/module.hpp"

namespace lanewise::detail::foreign::spirv {

/// Of types, of blocks of code, and of calls.
inline constexpr int most_depth = 256;

/// Each of these throws `Unsupported` past its limit.

/// The validator walks a type's whole tree at each use. The instructions need not be valid.
void check_types(Words instructions, const std::string& subject);
void check_length(const Module& module, std::uint64_t instructions);
/// Drivers inline every call.
void check_calls(const Module& module);
/// A driver on the CPU keeps each lane's variables on its stack.
void check_variables(const Module& module);

}  // namespace lanewise::detail::foreign::spirv
