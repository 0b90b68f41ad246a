// NVRTC 13.0 recognises two idioms by their constants, and then gets an edge wrong. It turns
// `x < 0 ? x : 0` into a minimum, which gives -0 for -0. It turns `x < 0 ? -x : x`, and the same
// with a sign mask, into an absolute value that it takes for positive even at the least integer.
// These constants pass through `lw_word`, which only the assembler sees through.
#pragma once

#include <string>
#include <vector>

#include "ir/joins.hpp"

namespace lanewise::detail::c_family {

class HiddenConstants {
 public:
  HiddenConstants(const ir::Program& program, const ir::Joins& joins);

  /// Whether this operand of an instruction is such a constant.
  bool include(ir::Value user, std::size_t position) const;

 private:
  const ir::Program& program_;
  const ir::Joins& joins_;
  /// Joins that are compared. A loop's first value is a constant again once the loop is unrolled.
  std::vector<bool> compared_;
};

std::string hidden_literal(DType type, Bits bits);

}  // namespace lanewise::detail::c_family
