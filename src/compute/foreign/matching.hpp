// Finds the argument of a launch that each of a shader's slots is given.
#pragma once

#include "compute/shader_state.hpp"

namespace lanewise::detail::foreign {

/// Whether a key is a slot's numbers or its name.
LANEWISE_EXPORT bool names(const BindingKey& key, const ForeignShader::Slot& slot);

/// For each used slot, its data, or null if it is given member by member. Throws unless each
/// argument has one meaning, each slot is given once, and no written memory is bound twice.
std::vector<const BoundData*> match_arguments(const ForeignShader& shader,
                                              ShaderArguments arguments);

}  // namespace lanewise::detail::foreign
