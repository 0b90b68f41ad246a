// What each value can change with: which loops' iterations, which axes, and whether memory.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "ir/program.hpp"

namespace lanewise::detail::passes {

/// It errs towards dependence: what comes out of a block depends on everything.
class Dependence {
 public:
  explicit Dependence(const ir::Program& program);

  /// Whether `value`, at the same iteration of every inner loop, may differ between the iterations
  /// of `loop`.
  bool changes_in(ir::Value value, ir::Value loop) const {
    return (of_[value].loops & bit_of(depth_[loop])) != 0 && value >= loop;
  }
  /// A bit for each axis of the launch on which it may differ between lanes.
  unsigned axes_of(ir::Value value) const { return of_[value].axes; }
  /// Whether more than positions, counters and the launch's values go into it.
  bool is_data(ir::Value value) const { return of_[value].is_data; }
  bool is_launch_value(ir::Value value) const {
    return of_[value].loops == 0 && of_[value].axes == 0 && !of_[value].is_data;
  }
  /// How much an integer grows, wrapping, with each iteration of a `for_` whose step is 1.
  std::optional<std::int64_t> slope(ir::Value value, ir::Value loop, int depth = 12) const;
  /// The innermost loop around an instruction, or `ir::no_value`.
  ir::Value loop_around(ir::Value value) const { return around_[value]; }

 private:
  struct Sources {
    std::uint64_t loops = 0;  // A bit for each depth of nesting.
    unsigned axes = 0;
    bool is_data = false;
  };

  static std::uint64_t bit_of(int depth) { return std::uint64_t{1} << std::min(depth, 63); }
  void visit(const ir::Block& block, ir::Value loop, int depth,
             std::vector<std::uint64_t> rewritten);

  const ir::Program& program_;
  std::vector<Sources> of_;
  std::vector<int> depth_;
  std::vector<ir::Value> around_;
};

/// Whether `statement` is a `for_` that holds no other loop and no barrier, and is left only at the
/// end of its range. It must not be rare.
bool is_plain_inner_loop(const ir::Program& program, const ir::Instr& statement);

}  // namespace lanewise::detail::passes
