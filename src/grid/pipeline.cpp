#include "grid/pipeline.hpp"

#include <algorithm>
#include <bit>
#include <climits>
#include <cstdlib>

namespace lanewise::detail::grid {
namespace {

/// The demanded place that is most nearly amid the cells that the node reads, since it then needs
/// the fewest from other threads. Fields stay on their aligned cells.
int choose_home(const Node& node, const std::set<Triple>& demands, int axis) {
  if (node.op == Op::load) return 0;
  const auto imbalance = [&](const Triple& at) {
    return std::pair(std::abs(2 * at[axis] + node.low[axis] + node.high[axis]), std::abs(at[axis]));
  };
  return std::ranges::min(demands, {}, imbalance)[axis];
}

PipelineStage place(const Pipeline& pipeline, const Node& node, const std::set<Triple>& demands) {
  const MarchShape& shape = pipeline.shape;
  PipelineStage stage;
  stage.live = true;
  stage.home = {INT_MIN, choose_home(node, demands, y), choose_home(node, demands, x)};
  int oldest = INT_MAX;
  int oldest_shared = INT_MAX;
  int offered_plane = INT_MIN;
  for (const Triple& at : demands) {
    const Triple across = {0, at[y] - stage.home[y], at[x] - stage.home[x]};
    oldest = std::min(oldest, at[z]);
    stage.home[z] = std::max(stage.home[z], at[z]);
    if (!pipeline.is_shared(across)) continue;
    // What is read in one beat was offered in an earlier one, so a beat needs only one barrier.
    oldest_shared = std::min(oldest_shared, at[z]);
    offered_plane = std::max(offered_plane, at[z] + 1);
    for (int cell = 0; cell < shape.patch(); ++cell) {
      const auto [team, row] = split_position(cell / shape.width + across[y], shape.height);
      const auto [lane, column] = split_position(cell % shape.width + across[x], shape.width);
      if (team != 0 || (lane != 0 && !shape.shuffles))
        stage.offered.insert(row * shape.width + column);
    }
  }
  stage.home[z] = std::max(stage.home[z], offered_plane);
  if (node.op == Op::load) stage.home[z] += shape.prefetch;
  stage.window = stage.home[z] - oldest;
  if (!stage.offered.empty()) {
    stage.lag = stage.home[z] - offered_plane;
    stage.ring = static_cast<int>(std::bit_ceil(offered_plane - oldest_shared + 1U));
  }
  return stage;
}

/// How far the wrong values that start at the ends of a group have spread.
struct Spread {
  Triple before{}, after{};

  void include(const Spread& operand, const Triple& from_home) {
    for (const int axis : axes) {
      before[axis] = std::max(before[axis], operand.before[axis] - from_home[axis]);
      if (axis != z) after[axis] = std::max(after[axis], operand.after[axis] + from_home[axis]);
    }
  }
};

}  // namespace

Pipeline::Pipeline(Dataflow its_graph, const MarchShape& its_shape)
    : graph(std::move(its_graph)), shape(its_shape), stages(graph.nodes.size()) {
  const int count = static_cast<int>(graph.nodes.size());
  std::vector<std::set<Triple>> demands(count);
  std::vector<Use> results;
  for (const Output& result : graph.results) results.push_back(result.use);
  for (const std::vector<Output>* outputs : {&graph.results, &graph.partial_sums}) {
    for (const Output& output : *outputs)
      demands[output.use.node].insert(output.use.at + Triple{output.lead, 0, 0});
  }
  for (int k = count - 1; k >= 0; --k) {
    const Node& node = graph.nodes[k];
    if (demands[k].empty()) continue;
    if (!node.reads_fields) {
      // It is computed wherever it is wanted, and costs nothing if that is once for all cells.
      if (node.varies != std::array<bool, 3>{}) cost += cost_of(node.op) / 2;
      for (const Use& arg : node.args) demands[arg.node].insert(Triple{});
      continue;
    }
    const PipelineStage& stage = stages[k] = place(*this, node, demands[k]);
    for (const Use& arg : node.args) demands[arg.node].insert(stage.home + arg.at);
    cost += cost_of(node.op);
    longest_window = std::max(longest_window, stage.window);
    registers += stage.window * shape.patch() * (size_of(node.type) == 8 ? 2 : 1);
    if (stage.ring != 0)
      shared_cells[node.type] +=
          stage.ring * static_cast<int>(stage.offered.size()) * shape.threads();
  }

  std::vector<Spread> spreads(count);
  const auto spread_of = [&](const std::vector<Use>& args, const Triple& home) {
    Spread spread;
    for (const Use& arg : args) {
      if (stages[arg.node].live)
        spread.include(spreads[arg.node], home + arg.at - stages[arg.node].home);
    }
    return spread;
  };
  for (int k = 0; k < count; ++k) {
    if (stages[k].live) spreads[k] = spread_of(graph.nodes[k].args, stages[k].home);
  }
  const Spread total = spread_of(results, {});
  before = total.before;
  after = total.after;
  for (const Use& result : results) {
    const Node& node = graph.nodes[result.node];
    for (const int axis : axes) {
      reach[axis] = std::max(
          {reach[axis], -node.low[axis] - result.at[axis], node.high[axis] + result.at[axis]});
    }
  }
}

Outline::Outline(const Pipeline& inner, const Pipeline* edge) : shape(inner.shape) {
  for (const Pipeline* pipeline : {&inner, edge != nullptr ? edge : &inner}) {
    for (const int axis : axes) {
      const int unit = axis == x ? shape.width : 1;
      before[axis] = std::max(before[axis], round_up(pipeline->before[axis], unit));
      after[axis] = std::max(after[axis], round_up(pipeline->after[axis], unit));
    }
    for (const auto& [type, cells] : pipeline->shared_cells)
      shared_cells[type] = std::max(shared_cells[type], cells);
  }
  tile = Triple{0, shape.teams * shape.height, shape.lanes * shape.width} - before - after;
}

}  // namespace lanewise::detail::grid
