// The ranges that integers have in every launch. `Prover` finds those of one launch.
#pragma once

#include <vector>

#include "passes/facts.hpp"
#include "passes/interval.hpp"

namespace lanewise::detail::passes {

/// It also follows a program that is still being built.
class Ranges {
 public:
  /// Without `facts`, sizes may be as large as their types allow.
  Ranges(const ir::Program& program, const Facts* facts);

  Interval operator[](ir::Value value);
  /// Of an instruction whose operands are in the program.
  Interval of(const ir::Instr& instr);

 private:
  const ir::Program& program_;
  Interval::Bound largest_size_;
  std::vector<Interval> known_;
};

}  // namespace lanewise::detail::passes
