// Bounds the types of a SPIR-V module before anything recurses over them. The validator walks a
// type's whole tree at each use, so a module of a kilobyte could keep it busy for years.
#pragma once

#include <cstdint>
#include <span>
#include <string>

namespace lanewise::detail::foreign {

/// Throws `Unsupported` past the limits. The instructions need not be valid. `subject` starts the
/// message.
void check_spirv_limits(std::span<const std::uint32_t> instructions, const std::string& subject);

}  // namespace lanewise::detail::foreign
