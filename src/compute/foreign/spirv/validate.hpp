// Validates SPIR-V with SPIRV-Tools. A damaged module can abort the process inside wgpu-native.
#pragma once

#include <cstdint>
#include <span>
#include <string>

namespace lanewise::detail::foreign {

/// Throws `CompileError` for a module that Vulkan does not allow, and `Unsupported` in a build
/// without SPIRV-Tools. `subject` starts the message.
void validate_spirv(std::span<const std::uint32_t> words, const std::string& subject);

}  // namespace lanewise::detail::foreign
