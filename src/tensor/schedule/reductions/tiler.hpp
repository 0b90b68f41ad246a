// A team of lanes takes a tile of the kept axes, and walks the reduced one. If that would leave
// the device idle, the reduced axis is cut into chunks, and a second pass merges their states. The
// order of the arithmetic depends only on the plan, so results repeat.
#pragma once

#include <algorithm>

#include "tensor/schedule/arrangement.hpp"
#include "tensor/schedule/tiling.hpp"

namespace lanewise::detail::tensor {

/// Of all the elements that a lane takes in one round, and in a round that is its only one.
constexpr double most_work = 1200;
constexpr double most_resident_work = 5000;
constexpr int most_resident = 32;
/// For fewer elements than this, a second launch takes a GPU longer than the work.
constexpr double worth_two_passes = 150'000;

enum class Pattern : std::uint8_t {
  rows,     // Memory is contiguous along a reduced axis.
  columns,  // It is along a kept one.
  pairs,    // Every element is read many times, so the work counts and the memory does not.
};

template <class Test>
bool any_reduction(const Body& body, const Test& test) {
  return std::ranges::any_of(
      body.steps, [&](const Step& step) { return step.is_across() && test(step.method); });
}

class ReductionTiler {
 public:
  ReductionTiler(Body body, std::vector<ArrayInfo>& arrays, const Machine& machine);

  /// Returns the second pass, if there is one.
  std::optional<Body> run(std::vector<Tiled>& kernels);

 private:
  using Role = Axis::Role;

  Axis& reduced() { return body_.axes[tiled_.tiling.reduced]; }
  bool is_plain() const;
  int usual_group() const { return machine_.target.default_group_lanes; }
  std::int64_t tiles_on(const std::vector<int>& axes) const;
  /// Several reduced axes run as one, by division; or all but one are left to a second pass.
  void choose_reduced_axis();
  void set_tile(Axis& axis, int tile);
  void make_resident();
  std::optional<Body> cut_into_chunks();

  // on_gpus.cpp
  /// The widest tile that divides an axis and makes aligned accesses.
  void tile_for_memory(int number, int most);
  /// Enough loads in flight to fill the bus, without many copies of a long body.
  int usual_unroll(int elements) const;
  /// A lane with little to read does so, or the bus would wait for groups to start.
  void take_several_rows();
  void plan_rows();
  /// Tiles on the kept axes let a lane use each load for several results.
  int tile_for_sharing(int unrolled = 1);
  void plan_columns();
  void fit_shared_memory();
  void chunk_for_groups(int fewest_rounds, int waves = 2);
  int largest_group() const;

  // on_processors.cpp
  /// On a processor a group is one vector, which streams through its row. Shorter rows get a lane
  /// each, and so do more of them if merging lanes takes long.
  void plan_vectors();
  void plan_lanes();

  // in_fixed_order.cpp
  /// It leaves only the kept axes, and the shape of a group, to choose.
  void follow(const FixedOrder& order);

  Tiled tiled_;
  Body& body_ = tiled_.body;
  Teams& teams_ = tiled_.tiling.teams;
  std::vector<int>& kept_ = tiled_.tiling.inner;
  std::vector<ArrayInfo>& arrays_;
  const Machine& machine_;
  bool has_phases_;
  Pattern pattern_ = Pattern::rows;
  /// Of one element of the reduced axis.
  double work_ = 0;
  /// The kept axes that a second pass reduces.
  AxisSet unfinished_ = 0;
};

}  // namespace lanewise::detail::tensor
