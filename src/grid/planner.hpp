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
LANEWISE_EXPORT Tuning& tuning();

class StencilState : public std::enable_shared_from_this<StencilState> {
 public:
  explicit StencilState(Recipe its_recipe) : recipe(std::move(its_recipe)) {}

  /// A schedule for at most `steps` steps in a pass.
  std::shared_ptr<Schedule> schedule_for(const DeviceState& device, const Setting& setting,
                                         int steps);
  /// The deepest one of the latest call, for tests and benchmarks.
  std::shared_ptr<Schedule> latest();
  void set_latest(std::shared_ptr<Schedule> schedule);
  void set_latest_to_that_of(const std::shared_ptr<StencilState>& other);

  /// Something that is derived from it, which `make` gives at the first call with that key.
  template <class T, class Make>
  std::shared_ptr<T> derived(const std::string& key, const Make& make) {
    return std::static_pointer_cast<T>(find_derived(key, make));
  }

  const Recipe recipe;

 private:
  std::shared_ptr<void> find_derived(const std::string& key,
                                     const std::function<std::shared_ptr<void>()>& make);

  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<void>> derived_;
  std::map<std::string, std::shared_ptr<Schedule>> schedules_;
  std::shared_ptr<Schedule> latest_;
};

/// No pass takes more steps, or reaches more cells along an axis.
inline constexpr int most_steps = 32;
/// The arrays that a derivative's kernel may have, where it has a choice. GPUs bind about 30.
inline constexpr int most_arrays = 24;

}  // namespace lanewise::detail::grid
