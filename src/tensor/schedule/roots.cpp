#include "tensor/schedule/roots.hpp"

#include <algorithm>

#include "tensor/schedule/affine.hpp"

namespace lanewise::detail::tensor {
namespace {

/// Of one vertex in one kernel, and of the steps that they take.
constexpr std::size_t most_copies = 20;
constexpr double most_copied_steps = 160;

/// One way in which a vertex's elements are asked for.
struct Demand {
  /// Roots of one size and level are likely to share a kernel.
  std::pair<std::int64_t, int> kernel;
  /// Tells apart demands whose positions have been lost on the way.
  std::size_t origin;
  Affine position;
  Box box;
  double elements;
  /// The pieces of a join are in branches, which share no code. Each has its own number.
  std::size_t branch = 0;
  /// The branches that ask for these same elements.
  double branches = 1;
};

class Chooser {
 public:
  Chooser(const Graph& graph, const Machine& machine)
      : graph_(graph),
        machine_(machine),
        roots_{measure_cones(graph, machine), std::vector<bool>(graph.size())},
        demands_(graph.size()) {}

  Roots run() {
    for (int v = graph_.size() - 1; v >= 0; --v) {
      const Vertex& vertex = graph_[v];
      Cone& cone = roots_.cones[v];
      const bool outlives = roots_.outlives[v] || vertex.is_held || vertex.is_wanted;
      roots_.outlives[v] = outlives;
      if (vertex.kind() == Kind::stored) continue;
      std::vector<Demand> demands = std::move(demands_[v]);
      cone.is_root =
          cone.is_root ||
          (!cone.is_vast && ((outlives && is_worth_keeping(v)) || is_cheaper_stored(v, demands)));
      if (cone.is_root) {
        const Shape& space =
            vertex.kind() == Kind::reduce ? graph_.inputs_of(v)[0].view.shape : vertex.shape;
        demands = {
            whole(v, {{space.size(), cone.level}, 0, {}, {}, static_cast<double>(vertex.size())})};
      }
      for (const Input& input : graph_.inputs_of(v)) {
        // What stays pending needs its operands later.
        if (outlives && !cone.is_root && !input.is_number()) roots_.outlives[input.vertex] = true;
      }
      for (const Demand& demand : demands) pass_on(v, demand);
    }
    return std::move(roots_);
  }

 private:
  /// Of a vertex that can be asked for again. Most are a function's local names, and never are.
  bool is_worth_keeping(int v) const {
    const Cone& cone = roots_.cones[v];
    const double bytes = graph_[v].bytes();
    const bool is_trivial = cone.inputs.empty() && cone.work <= 2 * work_of_a_load;
    return (graph_[v].was_computed && !is_trivial) || graph_[v].kind() == Kind::reduce ||
           input_bytes(graph_, cone, true) >= bytes;
  }

  bool is_cheaper_stored(int v, const std::vector<Demand>& demands) const {
    const Cone& cone = roots_.cones[v];
    const auto size = static_cast<double>(graph_[v].size());
    const double inputs = input_bytes(graph_, cone, false) * work_of_a_byte;
    const double own = graph_[v].bytes() * work_of_a_byte;
    double again = 0, stored = size * cone.work + inputs + own;
    bool is_read_in_passing = false, is_broadcast = false;
    for (auto demand = demands.begin(); demand != demands.end(); ++demand) {
      const auto in_kernel = [&](const Demand& other) { return other.kernel == demand->kernel; };
      const auto copies = static_cast<std::size_t>(std::ranges::count_if(demands, in_kernel));
      double code = 0;
      for (const Demand& other : demands) code += in_kernel(other) ? other.branches : 0;
      const double share = machine_.code_share(std::max(size, demand->elements));
      if (code > share * most_copies || (code > 1 && code * cone.steps > share * most_copied_steps))
        return true;
      const bool is_first = std::none_of(demands.begin(), demand, in_kernel);
      const bool repeats = demand->elements > 1.5 * size;
      // A GPU's thread has several neighbouring elements, which share much of their work.
      const double shared = !machine_.is_gpu() ? 1 : repeats ? 0.25 : is_first ? 1 : 0.5;
      const double part = is_first ? std::min(demand->elements / size, 1.0) : 0;
      again += shared * demand->elements * cone.work + part * inputs;
      stored += shared * demand->elements * work_of_a_load + part * own;
      is_read_in_passing |= copies == 1 && demand->elements == size;
      is_broadcast |= repeats;
    }
    if (is_read_in_passing) stored -= own + size * work_of_a_load;
    if (is_broadcast) stored += machine_.launch_work();
    return demands.size() > 2 * most_copies || stored < again;
  }

  /// The same demand, but for every element of a vertex in order.
  Demand whole(int v, Demand demand) const {
    const Shape& shape = graph_[v].shape;
    const std::span<const std::int64_t> sizes(shape.begin(), shape.end());
    demand.position = Affine::row_major(sizes);
    demand.box = Box::of(sizes);
    return demand;
  }

  void pass_on(int v, const Demand& demand) {
    const Vertex& vertex = graph_[v];
    Split ignored;
    const auto lost = [&] {
      const std::size_t origin = roots_.cones[v].is_root ? 0 : ++origins_;
      return whole(
          v, {demand.kernel, origin, {}, {}, demand.elements, demand.branch, demand.branches});
    };
    if (vertex.kind() == Kind::join) {
      Demand known = demand;
      std::vector<Piece> pieces = pieces_of(graph_, v, known.position, known.box, ignored);
      if (pieces.empty()) {
        known = lost();
        pieces = pieces_of(graph_, v, known.position, known.box, ignored);
      }
      std::int64_t length = 0;
      for (const Piece& piece : pieces) length += piece.length;
      for (const Piece& piece : pieces) {
        const double part = static_cast<double>(piece.length) / static_cast<double>(length);
        const bool needs_branch =
            pieces.size() > 1 && !machine_.needs_no_branch(piece.length, length - piece.length);
        add(graph_.inputs[piece.input].vertex,
            {known.kernel, known.origin, piece.position, piece.box, known.elements * part,
             needs_branch ? ++origins_ : known.branch, known.branches});
      }
      return;
    }
    for (const Input& input : graph_.inputs_of(v)) {
      if (input.is_number() || graph_[input.vertex].kind() == Kind::stored ||
          roots_.cones[input.vertex].is_root)
        continue;
      Demand next = demand;
      std::optional<Affine> position;
      if (vertex.kind() == Kind::reduce) {
        next = lost();
        next.elements *= static_cast<double>(count_of(graph_, v));
      } else if (vertex.kind() == Kind::transform) {
        next = lost();
        next.elements = static_cast<double>(input.view.shape.size());
      } else if (vertex.kind() == Kind::gather && &input == graph_.inputs_of(v).data()) {
        next = lost();
        next.origin = ++origins_;
      } else if (position = through(input.view, demand.position, demand.box, ignored); !position) {
        next = lost();
      }
      if (!position) {
        const std::span<const std::int64_t> sizes(input.view.shape.begin(), input.view.shape.end());
        next.box = Box::of(sizes);
        position = through(input.view, Affine::row_major(sizes), next.box, ignored);
      }
      next.position = position.value_or(Affine());
      add(input.vertex, next);
    }
  }

  void add(int v, const Demand& demand) {
    if (graph_[v].kind() == Kind::stored || roots_.cones[v].is_root) return;
    std::vector<Demand>& demands = demands_[v];
    const auto same = std::ranges::find_if(demands, [&](const Demand& known) {
      return known.kernel == demand.kernel && known.origin == demand.origin &&
             known.position == demand.position;
    });
    if (same == demands.end()) {
      if (demands.size() <= 2 * most_copies) demands.push_back(demand);
      return;
    }
    const double branches = same->branch == demand.branch
                                ? std::max(same->branches, demand.branches)
                                : same->branches + demand.branches;
    if (demand.elements > same->elements) *same = demand;
    same->branches = branches;
  }

  const Graph& graph_;
  const Machine& machine_;
  Roots roots_;
  std::vector<std::vector<Demand>> demands_;
  std::size_t origins_ = 0;
};

}  // namespace

Roots choose_roots(const Graph& graph, const Machine& machine) {
  return Chooser(graph, machine).run();
}

}  // namespace lanewise::detail::tensor
