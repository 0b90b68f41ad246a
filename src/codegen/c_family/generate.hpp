// A lowered program as CUDA or HIP source that includes no header.
#pragma once

#include <string>

#include "codegen/c_family/dialect.hpp"
#include "ir/program.hpp"

namespace lanewise::detail::c_family {

inline constexpr const char* entry_name = "lanewise_kernel";

/// The kernel takes a pointer for each array with a binding, in the order of `Program::arrays`,
/// then the uniforms, and then the tile maps.
std::string generate(const ir::Program& program, const Dialect& dialect);

/// The shared memory that each launch must ask for.
std::int64_t dynamic_shared_bytes(const ir::Interface& kernel, const Dialect& dialect);

}  // namespace lanewise::detail::c_family
