// WGSL for the arithmetic of a lowered program.
#pragma once

#include <string>
#include <vector>

#include "codegen/wgsl/functions.hpp"
#include "codegen/wgsl/pinning.hpp"

namespace lanewise::detail::wgsl {

class Arithmetic {
 public:
  Arithmetic(const ir::Program& program, const Features& features);

  /// The expression for an arithmetic or fast-math instruction.
  std::string express(ir::Value value);

  /// The definitions of the functions that the expressions so far call.
  std::string functions() const { return functions_.definitions(); }

 private:
  std::string hidden_by(const std::string& zero, DType type, const std::string& value) const;
  std::string express_real(const ir::Instr& instr, DType type, int operand_apart);
  std::string express_integer(const ir::Instr& instr, DType type);
  std::string compare_reals(const ir::Instr& instr, DType type) const;
  std::string quotient(DType type, const std::string& a, const std::string& b);
  std::string multiply_high(DType type, const std::string& a, const std::string& b);

  const ir::Program& program_;
  const Features& features_;
  std::vector<Pin> pins_;
  /// An exclusive or needs a GPU's units for logic, which comparisons of floats keep busy. A sum
  /// can also run on its multipliers.
  bool hides_by_sums_;
  Functions functions_;
};

}  // namespace lanewise::detail::wgsl
