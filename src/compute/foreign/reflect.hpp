// Reads the declarations of foreign shaders. Drivers do not report them, and accept mistakes that
// only the declarations show.
//
// Each `reflect_` function takes a shader with the user's source, entry point and constants, and
// completes it. It throws for what it finds wrong, and leaves the rest to the driver's compiler.
#pragma once

#include <optional>

#include "runtime/foreign_shader.hpp"

namespace lanewise::detail::foreign {

void reflect_wgsl(ForeignShader& shader);
void reflect_spirv(ForeignShader& shader);
void reflect_cuda(ForeignShader& shader);

/// Sets `shader.entry` to the one that the user named, else the only one, else "main".
void choose_entry(ForeignShader& shader, const std::vector<std::string>& entries);

/// A constant that the host may set.
struct Override {
  std::string name;
  std::optional<int> id = {};
  std::optional<double> value = {};
};

/// Gives each of the user's constants, by name or by id, to its override, and the driver's key.
void apply_constants(ForeignShader& shader, std::vector<Override>& overrides);

/// Sorts the slots, and throws if two that are used have one binding.
void sort_slots(ForeignShader& shader);

}  // namespace lanewise::detail::foreign
