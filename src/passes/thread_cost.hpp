// Estimates a GPU's time for a lane, so that ways of widening can be compared.
#pragma once

#include <vector>

#include "passes/widening.hpp"

namespace lanewise::detail::passes {

/// Whether lanes could share anything: whether some access ignores an axis, or some array is read
/// at several places.
bool may_share(const Program& program);

/// The unit is the issue of one instruction to a subgroup.
class ThreadCost {
 public:
  ThreadCost(const Program& program, const Variations& along_row, const Context& context);

  /// It widens and simplifies the program, and counts what is left.
  double per_lane(const LaneSchedule& schedule) const;
  /// Whether that is well above the time of moving the lane's own elements to and from memory.
  bool exceeds_memory(double cost) const { return cost > 1.25 * memory_; }

 private:
  /// How the offsets of neighbouring lanes lie.
  enum class Spread : std::uint8_t { same, close, scattered };
  struct Tally {
    double issue = 0, cache = 0;
  };

  void count(const Program& wide, const ir::Block& block, double weight, int adjacent,
             Tally& tally) const;
  double cache_cost(const Program& wide, const Instr& access, int adjacent) const;

  Program program_;  // The site of each access is its position in `spreads_`.
  const Context& context_;
  std::vector<Spread> spreads_;
  double memory_ = 0;
};

}  // namespace lanewise::detail::passes
