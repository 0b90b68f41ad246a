// The buffers, textures and samplers that a SPIR-V module declares.
#pragma once

#include "compute/foreign/spirv/layout.hpp"
#include "runtime/driver/foreign_shader.hpp"

namespace lanewise::detail::foreign::spirv {

/// Descriptor sets that no user's module may have. What is in them goes by its name alone, and the
/// second holds GLSL's loose uniforms, which have no padding.
inline constexpr Word named_set = 1U << 31;
inline constexpr Word packed_set = named_set + 1;

struct Resource {
  ForeignShader::Slot slot;
  std::vector<Id> variables;  // Several may view one buffer.
  Word layers = 0;            // Of its texture, once that is known, if the slot counts them.
};

/// What each binding of a variable holds.
Id element_of(const Module& module, Id variable);
bool is_resource(const Instruction& declaration);
/// Its own name, or else its block's.
std::string name_of_resource(const Module& module, Id variable);
/// The storage class, with the older way of declaring storage buffers counted as the newer.
Word space_of(const Module& module, Id variable);
Layout::Rule rule_of(const Module& module, Id variable);
/// Whether its workgroup variables are blocks, which all start at one address.
bool shares_blocks(const Module& module, Id variable);

/// The slots that a variable's declaration gives, without sizes.
std::vector<ForeignShader::Slot> declared_slots(const Module& module, Id variable);
/// Those of a simplified module, with what its code does to them.
std::vector<Resource> find_resources(const Module& module);
std::uint64_t shared_bytes(const Module& module);

/// Nothing if SPIR-V has no name for it.
std::optional<spv::ImageFormat> image_format_of(const TextureFormat& format);

/// Throws `Unsupported` from 2^31 on.
int to_int(const Module& module, Word number, const char* what);

}  // namespace lanewise::detail::foreign::spirv
