// What is known about the low bits of an offset.
#pragma once

#include <cstdint>

#include "ir/program.hpp"

namespace lanewise::detail::passes {

/// `base + constant`. The base is `ir::no_value` if the whole offset is a constant.
struct SplitOffset {
  ir::Value base;
  std::int64_t constant;
};
SplitOffset split_offset(const ir::Program& program, ir::Value offset);

/// A power of two, at most 16, that divides `value`, given one that divides the lane's index on
/// the last axis.
int known_alignment(const ir::Program& program, ir::Value value, int index_alignment = 1);

}  // namespace lanewise::detail::passes
