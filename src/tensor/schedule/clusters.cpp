#include "tensor/schedule/clusters.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

#include "core/report.hpp"
#include "tensor/schedule/lower.hpp"
#include "tensor/schedule/tiling.hpp"

namespace lanewise::detail::tensor {
namespace {

constexpr std::size_t most_roots = 24;
/// The kernels that a root tries to join.
constexpr std::size_t most_tries = 4;

/// The short axis that is best written out, if there is one: joins and gathers along it then need
/// no tests for each element, and work that its indices share is done once.
AxisSet axis_to_expand(const Body& body) {
  if (body.is_small()) return 0;
  const AxisSet all = body.set_of(Axis::Role::kept) | body.set_of(Axis::Role::reduced);
  for (const int axis : body.axes_in(Axis::Role::kept)) {
    const std::int64_t size = body.axes[axis].size;
    const auto tests = std::ranges::count_if(body.steps, [&](const Step& step) {
      return (step.kind == StepKind::test || step.kind == StepKind::locate) &&
             step.axes == only(axis);
    });
    const double shared = body.work(all & ~only(axis), only(axis));
    if ((tests != 0 && size <= 2 * (tests + 1)) ||
        (size <= 16 && shared > 2 * work_of_a_load && shared > body.work() / 4))
      return only(axis);
  }
  return 0;
}

/// An axis whose seams cut it into a few equal parts, and their number. It is so short that
/// neighbouring lanes would take different branches.
std::optional<std::pair<int, std::int64_t>> axis_in_equal_parts(const Body& body) {
  if (body.is_small()) return std::nullopt;
  for (const int axis : body.axes_in(Axis::Role::kept)) {
    const std::int64_t size = body.axes[axis].size;
    std::int64_t part = size;
    for (const Step& step : body.steps) {
      if (step.kind != StepKind::test || step.axes != only(axis)) continue;
      const Affine& seam = body.places[step.place].index;
      part = seam.by[axis] == 1 ? std::gcd(part, seam.start) : 1;
    }
    if (part < size && size <= 4 * part && size <= 512 && part % 8 == 0)
      return std::pair(axis, size / part);
  }
  return std::nullopt;
}

class Clusterer {
 public:
  Clusterer(const Fusions& fusions, const Machine& machine, const Roots& roots)
      : fusions_(fusions),
        graph_(fusions.graph),
        machine_(machine),
        roots_(roots),
        root_since_(graph_.size(), std::numeric_limits<int>::max()),
        kernel_of_(graph_.size(), -1),
        last_reader_(graph_.size(), -1) {
    for (int v = 0; v < graph_.size(); ++v) {
      if (roots.cones[v].is_root) root_since_[v] = 0;
    }
  }

  std::vector<Cluster> run() {
    for (int v = 0; v < graph_.size(); ++v) {
      if (!roots_.cones[v].is_root) continue;
      for (std::vector<int> open{v}; !open.empty();) {
        const int obstacle = place(open.back());
        if (obstacle < 0) {
          open.pop_back();
        } else {
          root_since_[obstacle] = ++moment_;
          open.push_back(obstacle);
        }
      }
    }
    return finish();
  }

 private:
  struct Kernel {
    bool is_lowered() const { return lowered.body || ends; }

    std::vector<int> roots;
    Lowered lowered;
    std::vector<int> inputs;
    int moment = 0;  // Of its lowering.
    int order = 0;
    bool is_read = false;
    std::optional<TransformBodies> ends = {};
  };

  Lowered lower_at(int moment, std::span<const int> roots, std::vector<std::int64_t> domain = {},
                   AxisSet expanded = 0) const {
    return lower({graph_, machine_, roots_.cones, root_since_, moment}, roots, std::move(domain),
                 expanded);
  }

  Kernel make(std::vector<int> roots) const {
    Kernel kernel{.roots = std::move(roots), .lowered = {}, .inputs = {}, .moment = moment_};
    if (graph_[kernel.roots[0]].kind() == Kind::product) {
      for (const Input& input : graph_.inputs_of(kernel.roots[0]))
        kernel.inputs.push_back(input.vertex);
      return kernel;
    }
    if (graph_[kernel.roots[0]].kind() == Kind::transform) {
      kernel.ends = lower_transform({graph_, machine_, roots_.cones, root_since_, moment_},
                                    kernel.roots, kernel.lowered.obstacle);
      if (kernel.ends) kernel.inputs = kernel.ends->inputs();
      return kernel;
    }
    kernel.lowered = lower_at(moment_, kernel.roots);
    if (!kernel.lowered.body) return kernel;
    for (const Step& step : kernel.lowered.body->steps) {
      if (step.kind == StepKind::load && std::ranges::count(kernel.inputs, step.item) == 0)
        kernel.inputs.push_back(step.item);
    }
    return kernel;
  }

  /// Returns a vertex that must be stored first, or -1.
  int place(int root) {
    std::vector<int> roots =
        graph_[root].kind() == Kind::product ? fusions_.results_with(root) : std::vector{root};
    if (roots.empty()) return -1;
    Kernel alone = make(std::move(roots));
    if (!alone.is_lowered() && graph_[root].kind() != Kind::product) {
      const int obstacle = alone.lowered.obstacle;
      if (obstacle < 0 || root_since_[obstacle] <= moment_)
        internal_error("a tensor has no kernel");
      return obstacle;
    }
    if (alone.lowered.body) {
      for (const int other : candidates_for(root, alone)) {
        if (join(other, root)) return -1;
      }
    }
    alone.order = ++last_order_;
    kernels_.emplace_back();
    install(static_cast<int>(kernels_.size()) - 1, std::move(alone));
    return -1;
  }

  /// The kernels that compute its inputs, and then those that read its large ones.
  std::vector<int> candidates_for(int root, const Kernel& alone) const {
    const double elements = alone.lowered.body->elements();
    std::vector<int> found;
    for (const bool computes : {true, false}) {
      const std::ptrdiff_t first = std::ssize(found);
      for (const int input : alone.inputs) {
        const int other = computes ? kernel_of_[input] : last_reader_[input];
        if (other < 0 || std::ranges::count(found, other) != 0) continue;
        if (computes && kernels_[other].ends) found.push_back(other);
        if (!kernels_[other].lowered.body) continue;
        const Body& body = *kernels_[other].lowered.body;
        const bool follows = computes && graph_[root].size() == body.size_of(Axis::Role::kept);
        const bool shares =
            computes || roots_.cones[root].level == roots_.cones[kernels_[other].roots[0]].level ||
            static_cast<double>(graph_[input].size()) >= elements / 8;
        if (follows || (shares && body.elements() == elements)) found.push_back(other);
      }
      std::ranges::sort(found.begin() + first, found.end(), std::greater(),
                        [&](int other) { return kernels_[other].order; });
    }
    found.resize(std::min(found.size(), most_tries));
    return found;
  }

  bool join(int number, int root) {
    const Kernel& old = kernels_[number];
    if (old.roots.size() >= most_roots) return false;
    std::vector<int> roots = old.roots;
    roots.push_back(root);
    Kernel both = make(std::move(roots));
    if (!both.is_lowered() || (!both.ends && !can_keep_rows(*both.lowered.body, machine_)))
      return false;
    both.order = old.order;
    both.is_read = old.is_read;
    for (const int input : both.inputs) {
      if (graph_[input].kind() == Kind::stored) continue;
      if (kernel_of_[input] < 0 || kernel_of_[input] == number) return false;
      if (kernels_[kernel_of_[input]].order < old.order) continue;
      // A kernel that nothing has read yet can wait.
      if (old.is_read) return false;
      both.order = last_order_ + 1;
    }
    last_order_ = std::max(last_order_, both.order);
    install(number, std::move(both));
    return true;
  }

  void install(int number, Kernel kernel) {
    for (const int root : kernel.roots) kernel_of_[root] = number;
    for (const int input : kernel.inputs) {
      last_reader_[input] = number;
      if (kernel_of_[input] >= 0) kernels_[kernel_of_[input]].is_read = true;
    }
    kernels_[number] = std::move(kernel);
  }

  void expand(Kernel& kernel) const {
    std::optional<Body>& body = kernel.lowered.body;
    std::vector<std::int64_t> domain = kernel.lowered.domain;
    AxisSet axes = axis_to_expand(*body);
    if (const auto seams = axis_in_equal_parts(*body);
        axes == 0 && seams && std::ssize(domain) < max_rank) {
      const auto [axis, parts] = *seams;
      domain[axis] /= parts;
      domain.insert(domain.begin() + axis, parts);
      axes = only(axis);
    }
    if (axes == 0) return;
    Lowered expanded = lower_at(kernel.moment, kernel.roots, std::move(domain), axes);
    if (expanded.body) body = std::move(expanded.body);
  }

  std::vector<Cluster> finish() {
    std::vector<bool> is_stored = roots_.outlives;
    for (const Kernel& kernel : kernels_) {
      for (const int input : kernel.inputs) is_stored[input] = true;
    }
    std::ranges::sort(kernels_, {}, &Kernel::order);
    std::vector<Cluster> clusters;
    for (Kernel& kernel : kernels_) {
      std::optional<Body>& body = kernel.lowered.body;
      if (body) expand(kernel);
      if (kernel.is_lowered()) {
        Body& last = body ? *body : kernel.ends->results;
        std::erase_if(last.stores, [&](const Store& store) {
          return !is_stored[store.array] && graph_[store.array].kind() != Kind::stored;
        });
        if (last.stores.empty()) continue;
        last.annotate();
      }
      clusters.push_back({std::move(kernel.roots), std::move(body), std::move(kernel.ends)});
    }
    return clusters;
  }

  const Fusions& fusions_;
  const Graph& graph_;
  const Machine& machine_;
  const Roots& roots_;
  std::vector<int> root_since_, kernel_of_, last_reader_;
  std::vector<Kernel> kernels_;
  int moment_ = 0, last_order_ = 0;
};

}  // namespace

std::vector<Cluster> find_clusters(const Fusions& fusions, const Machine& machine,
                                   const Roots& roots) {
  return Clusterer(fusions, machine, roots).run();
}

}  // namespace lanewise::detail::tensor
