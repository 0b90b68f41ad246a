#include "tensor/schedule/schedule.hpp"

#include <algorithm>
#include <set>

#include "core/stack.hpp"
#include "lanewise/runtime/kernel_key.hpp"
#include "tensor/schedule/copies.hpp"
#include "tensor/schedule/lower.hpp"
#include "tensor/schedule/parameters.hpp"
#include "tensor/schedule/products/fusion.hpp"
#include "tensor/schedule/summary.hpp"

namespace lanewise::detail::tensor {
namespace {

/// A smaller result takes new memory, so that its kernel is the same whether or not an input dies.
constexpr std::int64_t worth_reusing = 64 << 10;
constexpr int long_graph = 128;
constexpr std::size_t few_kernels = 12;

class Planner {
 public:
  Planner(const Fusions& fusions, const Machine& machine)
      : fusions_(fusions),
        graph_(fusions.graph),
        machine_(machine),
        roots_(choose_roots(graph_, machine)) {
    for (const Vertex& vertex : graph_.vertices)
      plan_.arrays.push_back({vertex.type, vertex.size(), vertex.is_aligned});
  }

  Plan run() {
    std::vector<Cluster> clusters = find_clusters(fusions_, machine_, roots_);
    remove_copies(graph_, roots_, clusters);
    for (Cluster& cluster : clusters) {
      if (!cluster.body) {
        kernels_.emplace_back();
      } else if (std::ranges::any_of(cluster.body->steps, &Step::is_across)) {
        tile_reduction(*std::move(cluster.body), plan_.arrays, machine_, kernels_);
      } else {
        for (Axis& axis : cluster.body->axes)
          axis.role = axis.role == Axis::Role::reduced ? Axis::Role::kept : axis.role;
        const bool is_write = graph_[cluster.roots[0]].kind() == Kind::write;
        tile_pointwise(*std::move(cluster.body), is_write, plan_.arrays, machine_, kernels_);
      }
      plan_.launches.resize(kernels_.size());
      if (cluster.ends) {
        plan_transform(graph_, cluster.roots[0], *std::move(cluster.ends), plan_.arrays, machine_,
                       plan_.launches.back());
      } else if (!cluster.body) {
        plan_.launches.back().product = cluster.roots[0];
      }
    }
    last_use_.assign(plan_.arrays.size(), -1);
    for (int k = 0; k < std::ssize(kernels_); ++k) note_uses(k);
    for (int k = 0; k < std::ssize(kernels_); ++k) finish(k);
    for (int array = 0; array < std::ssize(last_use_); ++array) {
      if (last_use_[array] >= 0) plan_.launches[last_use_[array]].last_uses.push_back(array);
    }
    return std::move(plan_);
  }

 private:
  void note_uses(int k) {
    if (const Launch& launch = plan_.launches[k]; launch.transform) {
      for (const int array : launch.read) last_use_[array] = k;
      for (const int array : launch.written) last_use_[array] = k;
    }
    if (const int product = plan_.launches[k].product; product >= 0) {
      for (const Input& input : graph_.inputs_of(product)) last_use_[input.vertex] = k;
      for (const int result : fusions_.results_with(product)) last_use_[result] = k;
    }
    for (const Access& access : kernels_[k].body.accesses()) last_use_[access.array] = k;
  }

  void finish(int k) {
    Launch& launch = plan_.launches[k];
    if (launch.transform) return;
    if (launch.product >= 0) {
      for (const int result : fusions_.results_with(launch.product))
        launch.results.push_back({result});
      const auto fused = fusions_.bodies.find(launch.product);
      if (fused == fusions_.bodies.end()) return summarise_product(graph_, launch);
      launch.fused = parametrise(fused->second);
      return summarise_product(fused->second, launch);
    }
    Body& body = kernels_[k].body;
    for (const Store& store : body.stores) {
      const bool is_new =
          store.array >= graph_.size() || graph_[store.array].kind() != Kind::stored;
      if (is_new && std::ranges::count(launch.results, store.array, &Launch::Result::array) == 0)
        launch.results.push_back({store.array});
    }
    // A result that reuses memory is one argument with its input.
    for (Launch::Result& result : launch.results) {
      result.reuses = dead_input_for(k, result.array);
      for (Step& step : body.steps) {
        if (step.kind == StepKind::load && step.item == result.reuses) step.item = result.array;
      }
    }
    parametrise(kernels_[k], plan_.arrays, machine_, launch);
    summarise(graph_, kernels_[k], plan_.arrays, launch);
  }

  /// One that nothing needs after this kernel, whose lanes read only the elements that they write.
  int dead_input_for(int k, int result) const {
    const Body& body = kernels_[k].body;
    const ArrayInfo& wanted = plan_.arrays[result];
    // After a fault, the inputs must still be there.
    if (wanted.size * size_of(wanted.type) < worth_reusing ||
        std::ranges::count(body.steps, StepKind::locate, &Step::kind) != 0)
      return -1;
    const auto is_written = [&](const Step& load) {
      return std::ranges::any_of(body.stores, [&](const Store& store) {
        return store.array == result && store.is_full &&
               body.places[store.place].index == body.places[load.place].index;
      });
    };
    for (const Step& step : body.steps) {
      const int input = step.item;
      if (step.kind != StepKind::load || input >= graph_.size() || last_use_[input] != k ||
          roots_.outlives[input] || plan_.arrays[input].type != wanted.type ||
          plan_.arrays[input].size != wanted.size ||
          std::ranges::count(body.stores, input, &Store::array) != 0)
        continue;
      if (std::ranges::all_of(body.steps, [&](const Step& other) {
            return other.kind != StepKind::load || other.item != input || is_written(other);
          }))
        return input;
    }
    return -1;
  }

  const Fusions& fusions_;
  const Graph& graph_;
  const Machine& machine_;
  Roots roots_;
  std::vector<Tiled> kernels_;
  std::vector<int> last_use_;
  Plan plan_;
};

Plan plan_with_share(const Graph& graph, Machine machine, double small_share) {
  machine.small_share = small_share;
  Plan plan;
  with_stack(stack_for_steps(std::min(graph.size(), most_depth)),
             [&] { plan = Planner(fuse_products(graph, machine), machine).run(); });
  return plan;
}

}  // namespace

std::size_t distinct_kernels(const Plan& plan) {
  std::set<std::string> forms;
  for (const Launch& launch : plan.launches) {
    KernelKey key;
    launch.fused ? key.add(launch.fused->form) : key.add(launch.form);
    forms.emplace(key.bytes());
  }
  return forms.size();
}

// A long graph comes from a loop, whose length and order may differ the next time. On small tensors
// long kernels save next to nothing, and short ones recur.
Plan schedule(const Graph& graph, const Machine& machine) {
  if (graph.size() <= long_graph) return plan_with_share(graph, machine, 0.6);
  Plan plan = plan_with_share(graph, machine, 1.0 / 3);
  const std::size_t kernels = distinct_kernels(plan);
  if (kernels <= few_kernels || plan.launches.size() >= 4 * kernels) return plan;
  Plan finer = plan_with_share(graph, machine, 1.0 / 32);
  return distinct_kernels(finer) < kernels ? std::move(finer) : std::move(plan);
}

}  // namespace lanewise::detail::tensor
