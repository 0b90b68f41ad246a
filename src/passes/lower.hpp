// The order of the passes, from a recorded kernel to what a backend takes.
#pragma once

#include "ir/program.hpp"
#include "passes/facts.hpp"
#include "passes/target.hpp"

namespace lanewise::detail::passes {

/// Settles what a recorded kernel means: which loads happen, which products are fused, and which
/// overflows are faults. Every device, `reference` too, starts from the result.
ir::Program canonicalize(ir::Program program);

/// The form of a canonical program that the analyses read.
ir::Program prepare(ir::Program program);

/// Specialises a canonical program. `LANEWISE_DUMP_IR=1` prints it after each pass.
ir::Program lower(ir::Program program, const Facts& facts, const Target& target);

/// How many passes `Target::passes` can turn on.
int optional_pass_count();

}  // namespace lanewise::detail::passes
