// The two places in which lanes add floats together.
#pragma once

#include "passes/reproducible/rehearsal.hpp"
#include "passes/reproducible/reproducible.hpp"

namespace lanewise::detail::passes {

/// These take a program without calls.
ir::Program rewrite_group_sums(const ir::Program& program, const RewriteOptions& options);
Rewritten rewrite_global_sums(const ir::Program& program, const RewriteOptions& options);

/// By array, for all the sums in shared memory or else in the parameters. They have no arrays yet.
std::map<int, Accumulators> accumulators_for(const ir::Program& program, bool is_shared,
                                             const RewriteOptions& options);

}  // namespace lanewise::detail::passes
