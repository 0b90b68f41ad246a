// What is known about the low bits of an offset.
#pragma once

#include <cstdint>
#include <functional>

#include "ir/program.hpp"
#include "passes/facts.hpp"

namespace lanewise::detail::passes {

/// `base + constant`. The base is `ir::no_value` if the whole offset is a constant.
struct SplitOffset {
  ir::Value base;
  std::int64_t constant;
};
SplitOffset split_offset(const ir::Program& program, ir::Value offset);

/// A power of two, at most 16, that divides `value`, if 16 divides what `is_aligned` holds for.
using AlignedTest = std::function<bool(ir::Value)>;
int known_alignment(const ir::Program& program, ir::Value value,
                    const AlignedTest& is_aligned = {});

/// Whether an access could join its neighbours in a vector, given an aligned offset.
bool can_merge(const ir::Program& program, const Facts& facts, const ir::Instr& instr);

}  // namespace lanewise::detail::passes
