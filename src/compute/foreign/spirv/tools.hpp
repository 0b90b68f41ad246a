// What SPIRV-Tools does for Lanewise. In each, `subject` starts the message of an error.
#pragma once

#include <initializer_list>

#include "compute/foreign/spirv/module.hpp"

namespace lanewise::detail::foreign::spirv {

/// Why Vulkan does not allow the module, or nothing if it does. A damaged module can abort the
/// process inside wgpu-native.
std::optional<std::string> find_fault(Words words);

std::vector<Instruction> parse(Words words, const std::string& subject);

/// Runs the optimiser's passes, which are named as for `spirv-opt`.
void optimise(Module& module, std::initializer_list<const char*> passes);

/// Such as "OpLoad".
std::string name_of(spv::Op op);

}  // namespace lanewise::detail::foreign::spirv
