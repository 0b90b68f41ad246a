// Sets of a subgroup's lanes, as four words.
#pragma once

#include "compute/foreign/spirv/builder.hpp"

namespace lanewise::detail::foreign::spirv {

/// The set of the first `count` lanes.
Id lanes_below(Builder& out, Id count);

}  // namespace lanewise::detail::foreign::spirv
