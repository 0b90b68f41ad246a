// Chooses between vector and scalar code, for a whole kernel and for each loop.
#pragma once

#include "codegen/llvm/positions.hpp"

namespace lanewise::detail::llvm_ir {

/// Moves each loop that is faster one lane at a time into a function of its own. If that holds for
/// the whole kernel, or a narrow vector is faster still, it lowers `packing.lanes` instead.
ir::Program choose_scalar_code(const ir::Program& program, const Machine& machine,
                               Packing& packing);

inline constexpr Bits lane_by_lane = 2;
/// Whether a function is one of those.
inline bool runs_lane_by_lane(const ir::Instr& function) { return function.bits == lane_by_lane; }

}  // namespace lanewise::detail::llvm_ir
