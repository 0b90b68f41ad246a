// The parameters that the kernels of every schedule share, and how a launch supplies them.
#pragma once

#include <atomic>
#include <span>

#include "grid/grid_layout.hpp"
#include "grid/recipe.hpp"
#include "ir/builder.hpp"
#include "runtime/launch/kernel_state.hpp"

namespace lanewise::detail::grid {

/// All that a kernel may assume about its grids. Their sizes are not part of it.
struct Setting {
  int rank = 0;
  std::vector<Triple> margins;  // For each parameter, and then for each result.
  std::vector<Edges> edges;     // For each parameter.
  /// For each axis, whether every field that is read wraps around.
  std::array<bool, 3> periodic{};
  /// Whether other ranks have parts of the grids.
  bool is_split = false;

  std::string key() const;
};

using Cell = std::array<ir::Expr, 3>;

inline Cell operator+(const Cell& cell, const Triple& offset) {
  return {cell[z] + offset[z], cell[y] + offset[y], cell[x] + offset[x]};
}

/// Boxes start on a multiple of this along x, so that vectors are aligned.
inline constexpr int box_alignment = 16;

/// The start of a kernel: the stencil's parameters, an array for each result, the feeds and taps of
/// each step after the first, up to `most`, and the geometry.
class Frame {
 public:
  Frame(ir::Builder& builder, const Recipe& its_recipe, const Setting& its_setting, int most = 1);

  /// Unchecked accesses by a rank's own positions, which may be in the margin.
  /// `step` is 0 but for feeds and taps.
  ir::Expr load(int field, const Cell& cell, int step = 0) const;
  void store(int result, const Cell& cell, ir::Value value, int step = 0) const;
  /// The nearest position that the array of a field has.
  ir::Expr inside_margin(int field, int axis, ir::Expr position) const;
  ir::Expr integer(int value) const { return out.constant(int32, value); }

  ir::Builder& out;
  const Recipe& recipe;
  const Setting& setting;
  Cell begin, end;  // The box to compute.
  Cell size, origin, whole;
  Cell tile;  // The part of the box that one group takes.
  ir::Expr steps;
  /// The fields of each value parameter. Those held on the device are loaded once, here.
  std::vector<std::vector<ir::Expr>> values;

 private:
  std::vector<ir::Value> indices(int array, const Cell& cell) const;

  /// For each step, the kernel's array for each of the stencil's parameters and results.
  std::vector<std::vector<int>> arrays_;
};

/// The interface for a builder that a `Frame` will fill.
ir::Interface frame_interface(const Recipe& recipe);

/// What one launch of any schedule computes.
struct Pass {
  const GridLayout& grid;
  std::span<const Argument> arguments;  // The arrays and values of a `Frame`.
  Box box;
  int steps;

  void launch(KernelState& kernel, const LaunchCounts& counts, const Triple& tile = {}) const;
  /// Launches a group for each tile.
  void launch_tiles(KernelState& kernel, const Triple& tile) const;
};

/// A way to compute a stencil.
class Schedule {
 public:
  Schedule() = default;
  virtual ~Schedule() = default;
  Schedule(const Schedule&) = delete;
  Schedule& operator=(const Schedule&) = delete;

  virtual void run(const Pass& pass) = 0;
  /// Whether it finds the far side of a periodic axis by itself, and needs no halo there.
  virtual bool wraps(const GridLayout& /*grid*/, int /*axis*/) const { return false; }
  /// For tests and benchmarks.
  virtual std::string describe() const = 0;
  virtual std::string source(DeviceState& device) = 0;

  /// The steps in one pass. With one, it reads the halo as it finds it. With more, it needs a halo
  /// that deep on periodic and received sides, and applies the other boundaries itself.
  int steps = 1;
  /// Whether the same kernel also serves shallower passes.
  bool takes_fewer = false;
  /// The length of the rows for which its device, which has no compiler, found no code in a file.
  std::atomic<int> row_without_code = -1;
};

}  // namespace lanewise::detail::grid
