// Proves, from the real sizes of one launch, which accesses are in range, which index arithmetic
// cannot overflow, and which `Out` parameters are written in full.
#pragma once

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "ir/joins.hpp"
#include "passes/interval.hpp"

namespace lanewise::detail::passes {

struct ParameterValues {
  const Shape* shape = nullptr;  // Of an array.
  const Bits* fields = nullptr;  // Of a value from the host.
};

struct LaunchValues {
  const Shape* lanes = nullptr;  // Null if only the device knows.
  std::span<const ParameterValues> parameters;
};

/// It keeps its working memory between launches, so one thread may use it at a time.
class Prover {
 public:
  explicit Prover(ir::Program prepared);
  Prover(const Prover&) = delete;
  Prover& operator=(const Prover&) = delete;
  ~Prover() = default;

  const ir::Program& program() const { return program_; }

  /// Whether a proof can depend on the value of this parameter.
  bool depends_on(int parameter) const { return depends_on_[parameter]; }

  /// Gives `Facts::proved`. The other questions are about this launch, which must still exist.
  const std::vector<std::uint8_t>& prove(const LaunchValues& launch);

  /// About how many operations with these traits a lane does, by the loops' ranges in the latest
  /// proof.
  double estimate(ir::Traits traits) const { return count_in(program_.body, traits); }

  /// Whether every element of a parameter is stored, and none is read before that.
  bool overwrites(int parameter) const;

 private:
  void find_relevant();
  void visit(const ir::Block& block);
  void visit_branch(ir::Value value, const ir::Instr& instr);
  void visit_loop(ir::Value value, const ir::Instr& instr);
  void pass_on(ir::Value value, const ir::Instr& instr);
  double count_in(const ir::Block& block, ir::Traits traits) const;
  void check_access(const ir::Instr& instr);
  void check_overflow(const ir::Instr& instr);
  Interval source_range(const ir::Instr& instr) const;
  Interval compute(const ir::Instr& instr, int depth);
  Interval refreshed(ir::Value value, int depth);
  bool assume(ir::Value condition, bool holds, int depth);
  bool restrict_to(ir::Value value, const Interval& allowed);
  void forget_since(std::size_t mark);

  ir::Program program_;
  ir::Joins joins_;
  std::vector<bool> relevant_;
  std::vector<bool> depends_on_;

  const LaunchValues* launch_ = nullptr;
  std::vector<Interval> ranges_;  // For an `if_`, the range of its condition there.
  std::vector<std::pair<ir::Value, Interval>> assumed_;
  std::vector<std::uint8_t> proved_;
};

}  // namespace lanewise::detail::passes
