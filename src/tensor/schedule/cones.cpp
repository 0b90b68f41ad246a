#include "tensor/schedule/cones.hpp"

#include "tensor/schedule/reductions/fixed_order.hpp"

#include <algorithm>
#include <tuple>

namespace lanewise::detail::tensor {
namespace {

/// These bound the time to compile a kernel.
constexpr double most_cone_steps = 100;
constexpr double most_vast_steps = 500;
constexpr double notable_bytes = 1 << 20;

std::int64_t distinct_elements(const Layout& view) {
  std::int64_t count = 1;
  for (int axis = 0; axis < view.shape.rank(); ++axis)
    count *= view.strides[axis] != 0 ? view.shape[axis] : 1;
  return count;
}

class Measurer {
 public:
  Measurer(const Graph& graph, const Machine& machine)
      : graph_(graph),
        machine_(machine),
        most_inputs_(machine.most_arrays() - 2),
        cones_(graph.size()),
        uses_(graph.size()) {
    note_uses();
    note_levels();
    note_partial_gathers();
  }

  std::vector<Cone> run() {
    for (int v = 0; v < graph_.size(); ++v) {
      measure(v);
      if (!is_too_large(v)) continue;
      const int cut = has_many_pieces(v) ? -1 : cut_before(v);
      if (cut >= 0) {
        v = cut;
        continue;
      }
      while (is_too_large(v) && cut_operand(v)) measure(v);
    }
    return std::move(cones_);
  }

 private:
  struct Uses {
    int count = 0, last = 0;
    const Layout* view = nullptr;
    bool has_several_views = false;
    int highest_level = 0;
    int oldest = 0;          // Vertex in its cone.
    double bytes_alive = 0;  // Of the pending vertices up to it that later ones read.
    /// The vertices in its cone. `Cone::steps` shares a vertex's steps among its readers,
    /// and so stays small for a running total that is read in every turn of a loop.
    std::vector<int> members;
    double steps = 0, all_steps = 0;  // Its own, and theirs.
  };

  void note_uses() {
    for (int v = 0; v < graph_.size(); ++v) {
      for (const Input& input : graph_.inputs_of(v)) {
        if (input.is_number()) continue;
        Uses& uses = uses_[input.vertex];
        ++uses.count;
        uses.last = v;
        uses.has_several_views |= uses.view != nullptr && uses.view->offset != input.view.offset;
        uses.view = &input.view;
      }
    }
    for (int v = 0; v < graph_.size(); ++v) {
      if (graph_[v].kind() != Kind::stored && uses_[v].count != 0) {
        uses_[v].bytes_alive += graph_[v].bytes();
        uses_[uses_[v].last].bytes_alive -= graph_[v].bytes();
      }
      if (v > 0) uses_[v].bytes_alive += uses_[v - 1].bytes_alive;
    }
  }

  void note_levels() {
    std::int64_t largest_result = 0;
    for (const Vertex& vertex : graph_.vertices)
      largest_result = std::max(largest_result, vertex.is_wanted ? vertex.size() : 0);
    std::vector<std::int64_t> sources(graph_.size());
    std::vector<bool> ends_level(graph_.size());
    for (int v = 0; v < graph_.size(); ++v) {
      const Vertex& vertex = graph_[v];
      Cone& cone = cones_[v];
      for (const Input& input : graph_.inputs_of(v)) {
        if (input.is_number()) continue;
        sources[v] = std::max(sources[v], sources[input.vertex]);
        cone.level =
            std::max(cone.level, cones_[input.vertex].level + (ends_level[input.vertex] ? 1 : 0));
      }
      const bool is_product = vertex.kind() == Kind::product;
      const bool is_array = is_product || vertex.kind() == Kind::transform;
      if (vertex.kind() == Kind::stored || is_array) sources[v] = vertex.size();
      const bool follows_vast = std::ranges::any_of(graph_.inputs_of(v), [&](const Input& input) {
        return !input.is_number() && cones_[input.vertex].is_vast;
      });
      cone.is_vast =
          vertex.size() >= std::max({4 * largest_result,
                                     follows_vast ? sources[v] + 1 : 4 * sources[v], small_kernel});
      ends_level[v] = is_array || (vertex.kind() == Kind::reduce && !cone.is_vast &&
                                   !is_listed(graph_, v, cone));
      cone.is_root = vertex.is_wanted || ends_level[v];
      for (const Input& input : graph_.inputs_of(v)) {
        if (input.is_number()) continue;
        uses_[input.vertex].highest_level = std::max(uses_[input.vertex].highest_level, cone.level);
        if (is_product && graph_[input.vertex].kind() != Kind::stored)
          cones_[input.vertex].is_root = true;
      }
    }
  }

  /// A gather checks all its indices, so one that may be read only in part is computed whole.
  void note_partial_gathers() {
    std::vector<bool> is_whole(graph_.size());
    for (int v = graph_.size() - 1; v >= 0; --v) {
      const bool gathers = graph_[v].kind() == Kind::gather;
      if (gathers && !is_whole[v] && !graph_[v].was_computed) cones_[v].is_root = true;
      if (!is_whole[v] && !cones_[v].is_root) continue;
      for (const Input& input : graph_.inputs_of(v).subspan(gathers ? 1 : 0)) {
        if (!input.is_number() && distinct_elements(input.view) == graph_[input.vertex].size())
          is_whole[input.vertex] = true;
      }
    }
  }

  bool ends_cones(int v) const {
    return graph_[v].kind() == Kind::stored || cones_[v].is_root ||
           (uses_[v].has_several_views && !cones_[v].is_vast);
  }

  void measure(int v) {
    const Vertex& vertex = graph_[v];
    const Operation& operation = vertex.operation;
    Cone& cone = cones_[v];
    const bool reduces = vertex.kind() == Kind::reduce;
    const double count = reduces ? static_cast<double>(count_of(graph_, v)) : 1;
    const double copies = reduces && is_listed(graph_, v, cone) ? count / 4 + 1 : 1;
    cone.work = reduces ? count * work_of(operation.method)
                        : work_of(operation.function, operation.operand_type);
    cone.steps = machine_.code_of(operation.function, operation.operand_type);
    cone.inputs.clear();
    uses_[v].oldest = v;
    for (const Input& input : graph_.inputs_of(v)) {
      if (input.is_number()) continue;
      const double times = std::min(
          static_cast<double>(distinct_elements(input.view)) / static_cast<double>(vertex.size()),
          count);
      if (ends_cones(input.vertex)) {
        cone.work += times * work_of_a_load;
        cone.inputs.push_back(input.vertex);
        continue;
      }
      const Cone& inner = cones_[input.vertex];
      cone.work += times * inner.work / uses_[input.vertex].count;
      cone.steps += copies * inner.steps / uses_[input.vertex].count;
      cone.inputs.insert(cone.inputs.end(), inner.inputs.begin(), inner.inputs.end());
      uses_[v].oldest = std::min(uses_[v].oldest, uses_[input.vertex].oldest);
    }
    std::ranges::sort(cone.inputs);
    cone.inputs.erase(std::ranges::unique(cone.inputs).begin(), cone.inputs.end());
    list_members(v);
    // Waiting for a later reduction would keep all its inputs alive, and in a loop ever more.
    if (uses_[v].highest_level > cone.level && vertex.bytes() >= notable_bytes && !cone.is_vast &&
        input_bytes(graph_, cone, true) > 1.5 * vertex.bytes())
      cone.is_root = true;
  }

  void list_members(int v) {
    std::vector<int> members, merged;
    for (const Input& input : graph_.inputs_of(v)) {
      if (input.is_number() || ends_cones(input.vertex)) continue;
      merged.clear();
      std::ranges::set_union(members, uses_[input.vertex].members, std::back_inserter(merged));
      members.swap(merged);
    }
    members.push_back(v);
    Uses& own = uses_[v];
    own.steps = machine_.code_of(graph_[v].operation.function, graph_[v].operation.operand_type);
    own.all_steps = 0;
    for (const int member : members) own.all_steps += uses_[member].steps;
    own.members = std::move(members);
  }

  double steps_allowed(int v) const {
    const std::int64_t count = graph_[v].kind() == Kind::reduce ? count_of(graph_, v) : 1;
    return most_cone_steps * machine_.code_share(static_cast<double>(graph_[v].size() * count));
  }

  double fullness(int v) const {
    const Cone& cone = cones_[v];
    return std::max(std::max(cone.steps, uses_[v].all_steps / 1.5) /
                        (cone.is_vast ? most_vast_steps : steps_allowed(v)),
                    static_cast<double>(cone.inputs.size()) / most_inputs_);
  }
  bool is_too_large(int v) const { return fullness(v) > 1; }

  /// The operations just before a place. In a loop it is the same in every turn.
  std::uint32_t signature(int place) const {
    std::uint32_t hash = 0;
    for (int v = std::max(place - 7, 0); v <= place; ++v) {
      const Operation& operation = graph_[v].operation;
      hash = (hash + static_cast<std::uint32_t>(operation.function) * 8 +
              static_cast<std::uint32_t>(operation.kind) + 1) *
             0x9e3779b1U;
    }
    return hash;
  }

  /// Makes roots of the long cones that cross some place in the program: where the fewest bytes
  /// cross, and in a loop always at the same point of a turn. Returns the place, or -1.
  int cut_before(int v) {
    const int from = std::max(last_cut_ + 1, uses_[v].oldest);
    int place = -1;
    const auto rank = [&](int at) { return std::tuple(uses_[at].bytes_alive, signature(at), -at); };
    for (int at = (from + v) / 2; at < v; ++at) {
      if (graph_[at].kind() != Kind::stored && (place < 0 || rank(at) < rank(place))) place = at;
    }
    bool has_cut = false;
    for (int earlier = last_cut_ + 1; earlier <= place; ++earlier) {
      Cone& cone = cones_[earlier];
      const bool is_long =
          cone.steps > steps_allowed(earlier) / 16 || std::ssize(cone.inputs) > most_inputs_ / 3;
      if (uses_[earlier].last <= place || ends_cones(earlier) || !is_long ||
          (cone.is_vast && !cones_[v].is_vast))
        continue;
      cone.is_root = has_cut = true;
    }
    if (!has_cut) return -1;
    return last_cut_ = place;
  }

  /// Such a join is cut at all its pieces, which can then be stored in its memory.
  bool has_many_pieces(int v) const {
    return graph_[v].kind() == Kind::join && graph_[v].input_count > 3;
  }

  bool cut_operand(int v) {
    int fullest = -1;
    for (const Input& input : graph_.inputs_of(v)) {
      if (input.is_number() || ends_cones(input.vertex) || cones_[input.vertex].is_vast) continue;
      if (has_many_pieces(v)) cones_[input.vertex].is_root = true;
      if (fullest < 0 || fullness(input.vertex) > fullness(fullest)) fullest = input.vertex;
    }
    if (fullest >= 0) cones_[fullest].is_root = true;
    return fullest >= 0;
  }

  const Graph& graph_;
  const Machine& machine_;
  int most_inputs_;
  std::vector<Cone> cones_;
  std::vector<Uses> uses_;
  int last_cut_ = -1;
};

}  // namespace

std::vector<Cone> measure_cones(const Graph& graph, const Machine& machine) {
  return Measurer(graph, machine).run();
}

double input_bytes(const Graph& graph, const Cone& cone, bool only_unheld) {
  double bytes = 0;
  for (const int input : cone.inputs)
    bytes += only_unheld && graph[input].is_held ? 0 : graph[input].bytes();
  return bytes;
}

bool is_listed(const Graph& graph, int reduction, const Cone& cone) {
  const std::int64_t count = count_of(graph, reduction);
  const bool is_small = count * graph[reduction].size() < small_kernel;
  if (graph[reduction].operation.method.has_fixed_order() && count > FixedOrder::round_size)
    return false;
  return count <= (cone.is_vast ? 32 : is_small ? 4 : 16);
}

}  // namespace lanewise::detail::tensor
