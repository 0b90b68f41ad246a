// Some steps of a stencil as one graph of functions of the cell's position.
//
// Expressions that differ only by a shift are one node. So the flux through a cell's east face is
// the flux through its neighbour's west face, and a step's result is the next step's field.
#pragma once

#include <map>
#include <optional>

#include "grid/frame.hpp"

namespace lanewise::detail::grid {

/// The value of a node at some distance from the cell.
struct Use {
  int node = 0;
  Triple at{};

  auto operator<=>(const Use& other) const = default;
};

/// Arithmetic on earlier nodes, or a leaf: `load` of a field, `param`, `constant`, `index` (the
/// global position, as an int32 that does not wrap) or `lane_count`.
struct Node {
  Op op = Op::constant;
  DType type = int32;
  std::vector<Use> args = {};
  int array = 0;
  int field = 0;  // Of a `param`. For the `load` of a feed, the step.
  int axis = 0;
  Bits bits = 0;
  // These follow from the rest.
  std::array<bool, 3> varies{};
  bool reads_fields = false;
  Triple low{}, high{};  // The box around the cells that it reads.

  auto operator<=>(const Node& other) const = default;
};

/// A value that a pass stores, or that a later step only adds to.
struct Output {
  Use use;
  int result = 0;
  int step = 0;  // Of a tap.
  /// The planes by which it is ready before the last step's results. Waiting for those would hold
  /// its operands in registers.
  int lead = 0;
};

struct Dataflow {
  /// The operand of a node, at its distance from the same cell.
  Use operand(const Use& use, int position) const;

  std::vector<Node> nodes;
  std::vector<Output> results;
  std::vector<Output> partial_sums;
};

/// Whether a stencil has no loops, arrays, checks or prints, so that it can be a graph, and can be
/// computed for cells that do not exist.
bool is_straight(const Recipe& recipe);

/// Whether several steps in one pass must apply a boundary on this axis themselves.
bool has_edges(const Recipe& recipe, const Setting& setting, int axis);

struct Unrolling {
  int steps = 1;
  /// Whether it serves cells in a deep halo, so that positions wrap on periodic axes.
  bool deep = false;
  /// Whether the fields that it updates follow their boundaries, instead of being read as they are.
  bool edges = false;
};
Dataflow unroll(const Recipe& recipe, const Setting& setting, const Unrolling& unrolling);

/// About how many instructions an operation takes.
int cost_of(Op op);

/// Emits the nodes of a graph at distances from a cell, each once.
class Evaluator {
 public:
  /// `fetch` gives the value of a node that reads fields, or nothing to have it computed.
  using Fetch = std::function<std::optional<ir::Expr>(const Use&)>;
  Evaluator(const Frame& frame, const Dataflow& graph, const Cell& cell, Fetch fetch)
      : frame_(frame), graph_(graph), cell_(cell), fetch_(std::move(fetch)) {}

  ir::Expr value(Use use);
  /// Emits the operation itself, without asking `fetch` for it.
  ir::Expr compute(const Use& use);

 private:
  const Frame& frame_;
  const Dataflow& graph_;
  Cell cell_;
  Fetch fetch_;
  std::map<Use, ir::Expr> known_;
};

}  // namespace lanewise::detail::grid
