// The rewrites of a SPIR-V module, in the order in which they run. Each leaves it freshly read, and
// may write anything that a later one rewrites.
//
// wgpu-native gives every module to naga, whose model is WGSL's. naga takes the meaning of an
// integer operation from its operands' types, ignores what it does not know, and aborts on some.
#pragma once

#include "compute/foreign/spirv/resources.hpp"

namespace lanewise::detail::foreign::spirv {

/// SPIR-V 1.3, in which an entry point lists only its inputs.
inline constexpr Word lowered_version = 0x00010300;

// As a shader is read:

/// Gives the user's values to the specialisation constants, and makes every constant plain.
void specialise(Module& module, ForeignShader& shader);
/// Removes the functions, declarations and annotations that the one entry point does not reach.
void prune(Module& module);
/// Throws `Unsupported` for what no rewrite can give to naga.
void check_support(const Module& module);
/// Leaves no parameter that is a texture, or points to anything but a function's whole variable;
/// no array of bindings; and no branch on a constant.
void simplify(Module& module);

// As it is adapted:

/// Stores the zeros of the workgroup variables that have a first value.
void clear_shared(Module& module);
void lower_math(Module& module);
/// These two move resource k to binding k.
void lower_images(Module& module, const std::vector<Resource>& resources);
/// Returns the buffer that follows the slots, if it has declared that for its locks.
Id lower_memory(Module& module, const std::vector<Resource>& resources);
/// `on_lavapipe` leaves only the barriers at which the whole workgroup waits.
void lower_subgroups(Module& module, bool on_lavapipe);
/// See `Adaptation::watch_loops`.
void watch_loops(Module& module, Id report);
void lower_inputs(Module& module);
/// Leaves only integers of 32 and 64 bits, each with the sign that its operation means.
void lower_integers(Module& module);
/// Computes in the code those constants that naga's validator would refuse.
void hide_constants(Module& module);
void lower_control_flow(Module& module);

}  // namespace lanewise::detail::foreign::spirv
