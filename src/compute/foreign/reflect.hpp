// Reads the declarations of WGSL, SPIR-V and GLSL shaders, and rewrites them for wgpu-native.
// Drivers do not report declarations, and accept mistakes that only those show.
#pragma once

#include <optional>

#include "lanewise/compute/shader.hpp"
#include "runtime/driver/foreign_shader.hpp"

namespace lanewise::detail::foreign {

/// Each of these takes a shader with the user's source, entry point and constants, and completes
/// it. It throws for what it finds wrong, and leaves the rest to the driver's compiler.
void reflect_wgsl(ForeignShader& shader);
void reflect_spirv(ForeignShader& shader);
void reflect_glsl(ForeignShader& shader, const ShaderOptions& options);

/// What the device and a launch's textures ask of a shader.
struct Adaptation {
  /// Some drivers end every loop once a lane has made 65,535 turns in all. A shader with loops then
  /// gets one more buffer, of two words that start as zeros. Each lane ends with a loop that should
  /// make two turns more than the second word says, and sets the first word if it makes fewer.
  bool watch_loops = false;
  /// For each storage texture that states no format, in the order of the slots.
  std::vector<const TextureFormat*> formats = {};
  /// For each texture whose slot `counts_layers`, in their order. naga cannot ask that in SPIR-V.
  std::vector<std::uint32_t> layers = {};

  auto operator<=>(const Adaptation& other) const = default;
};

/// Each of these takes a reflected shader, and replaces its source with what the driver is given.
/// That means what the specification says, and has slot k at binding k of group 0; push constants
/// leave their number unused.
void adapt_wgsl(ForeignShader& shader, const Adaptation& adaptation);
void adapt_spirv(ForeignShader& shader, const Adaptation& adaptation);

/// Sets `shader.entry` to the one that the user named, else the only one, else "main".
void choose_entry(ForeignShader& shader, const std::vector<std::string>& entries);

/// A constant that the host may set.
struct Override {
  std::string name;
  std::optional<int> id = {};
  std::optional<DType> type = {};
  std::optional<Number> value = {};
};

/// Gives each of the user's constants, by name or by id, to its override, and the driver's key.
/// It must fit the override's type.
void apply_constants(ForeignShader& shader, std::vector<Override>& overrides);

/// Sorts the slots, and throws if two of one kind that are used have one binding.
void sort_slots(ForeignShader& shader);

}  // namespace lanewise::detail::foreign
