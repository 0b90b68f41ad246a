// Chooses a stencil's schedule from its footprint, its arithmetic and the device's capabilities.
#pragma once

#include <map>

#include "grid/frame.hpp"

namespace lanewise::detail::grid {

/// Overrides of the planner's choices, for tests and for tuning. Zero leaves a choice alone.
struct Tuning {
  int steps = 0;
  int marches = 0;   // For a single step: 1 to march if possible, and -1 never to.
  int shuffles = 0;  // -1 to do without.
  int width = 0, height = 0, teams = 0, prefetch = 0, unroll = 0, chunk = 0;  // See `MarchShape`.
  int batch = 0, row = 0;                                                     // See `SkewShape`.
};
/// This thread's.
Tuning& tuning();

class StencilState {
 public:
  explicit StencilState(Recipe its_recipe) : recipe(std::move(its_recipe)) {}

  /// A schedule for at most `steps` steps in a pass.
  std::shared_ptr<Schedule> schedule_for(const DeviceState& device, const Setting& setting,
                                         int steps);
  /// The deepest one of the latest call, for tests and benchmarks.
  std::shared_ptr<Schedule> latest();
  void set_latest(std::shared_ptr<Schedule> schedule);

  const Recipe recipe;

 private:
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<Schedule>> schedules_;
  std::shared_ptr<Schedule> latest_;
};

/// No pass takes more steps, or reaches more cells along an axis.
inline constexpr int most_steps = 32;

}  // namespace lanewise::detail::grid
