// What the code of a kernel with tiles may assume about the arrays that it takes them from.
#pragma once

#include "passes/facts.hpp"
#include "passes/target.hpp"
#include "runtime/variants/arguments.hpp"

namespace lanewise::detail {

/// Whether its first element is on a multiple of 16 bytes.
bool is_aligned(const ArrayRef& array);

/// Sets `ParameterFacts::tiles`.
void note_tiles(Facts& facts, const ir::Program& program, const Target& target,
                const CheckedArguments& arguments);

}  // namespace lanewise::detail
