// Places the nodes of a graph on the threads of a group that marches along z.
//
// A thread owns a patch of cells in y and x. In each beat it computes every node once for each of
// them, on that node's own plane. It keeps earlier planes in registers, and gets its neighbours'
// cells by a shuffle or through shared memory.
#pragma once

#include <set>

#include "grid/dataflow.hpp"

namespace lanewise::detail::grid {

struct MarchShape {
  int steps = 1;
  int lanes = 32;        // Threads along x.
  int teams = 1;         // Threads along y.
  int width = 4;         // The patch, in x
  int height = 1;        // and in y.
  int prefetch = 1;      // The beats between a load and its first use.
  int unroll = 0;        // The beats in the loop's body, or 0 for as many as make no value move.
  bool shuffles = true;  // Whether `lanes` is the subgroup.

  int patch() const { return width * height; }
  int threads() const { return lanes * teams; }
};

struct PipelineStage {
  bool live = false;
  /// Where it is computed, relative to the cell that the thread stores in the same beat.
  Triple home{};
  int window = 0;  // The earlier planes that are kept.
  /// What it offers in shared memory: these cells of the patch, `lag` planes behind its own, for
  /// `ring` beats.
  std::set<int> offered;
  int lag = 0;
  int ring = 0;
};

struct Pipeline {
  Pipeline(Dataflow its_graph, const MarchShape& its_shape);

  /// Whether the cell at `from_home` in the plane of a stage comes through shared memory.
  bool is_shared(const Triple& from_home) const {
    return from_home[y] != 0 || (from_home[x] != 0 && !shape.shuffles);
  }

  Dataflow graph;
  MarchShape shape;
  std::vector<PipelineStage> stages;  // By node.
  /// The cells at each end of a group that have no right result; along z, the beats before one.
  Triple before{}, after{};
  Triple reach{};  // The farthest cell that a result depends on.
  int longest_window = 0;
  int registers = 0;  // The 32-bit words that a thread keeps from beat to beat.
  int cost = 0;       // Of one cell.
  std::map<DType, int> shared_cells;
};

/// What the pipelines of one kernel agree on. `edge` may be null.
struct Outline {
  Outline(const Pipeline& inner, const Pipeline* edge);

  MarchShape shape;
  Triple before{}, after{};
  Triple tile{};  // The results of a group, in y and x.
  std::map<DType, int> shared_cells;
};

/// The thread that has a position in a line of patches, and the position in its patch.
inline std::pair<int, int> split_position(int position, int patch) {
  const int within = (position % patch + patch) % patch;
  return {(position - within) / patch, within};
}

}  // namespace lanewise::detail::grid
