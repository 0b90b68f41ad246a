#include "tensor/schedule/products/fusion.hpp"

#include <algorithm>

#include "tensor/schedule/products/costs.hpp"
#include "tensor/schedule/products/shapes.hpp"
#include "tensor/schedule/products/softmax.hpp"

namespace lanewise::detail::tensor {
namespace {

constexpr std::size_t most_members = 24, most_results = 3, most_score_vertices = 64;
/// A product of fewer multiplications does not repay a kernel of its own for each program.
constexpr double least_terms = 1 << 21, least_attention_terms = 1 << 14;
constexpr int typical_threads = 2;

class Fuser {
 public:
  Fuser(const Graph& graph, const Machine& machine)
      : fusions_{graph},
        machine_(machine),
        readers_(graph.size()),
        sources_(graph.size()),
        is_fused_(graph.size()) {
    for (int v = 0; v < graph.size(); ++v) {
      for (const Input& input : graph.inputs_of(v)) {
        if (input.is_number()) continue;
        readers_[input.vertex].insert(v);
        sources_[v] = std::max(sources_[v], sources_[input.vertex]);
      }
      if (!is_elementwise(v)) sources_[v] = graph[v].size();
    }
  }

  Fusions run() {
    for (int v = 0; v < graph_.size(); ++v) {
      if (!is_open_product(v)) continue;
      std::optional<Candidate> found = as_scores(v);
      if (!found) found = alone(v);
      if (found) apply(*std::move(found));
    }
    return std::move(fusions_);
  }

 private:
  struct Candidate {
    Region region;
    ProductBody body;
    double gain;
  };

  bool is_elementwise(int v) const {
    return graph_[v].operation.is_real_map() || graph_[v].kind() == Kind::position;
  }
  bool is_open_product(int v) const { return graph_[v].kind() == Kind::product && !is_fused_[v]; }
  ProductShape shape_of(int product) const {
    const Shape& shape = graph_[product].shape;
    return {shape[0], shape[1], shape[2], graph_.inputs_of(product)[0].view.shape[2]};
  }

  /// Work is not done twice, unless it is far larger than its sources, as a mask of positions is.
  bool may_compute(int v) const {
    return is_elementwise(v) && !graph_[v].is_wanted &&
           (4 * sources_[v] <= graph_[v].size() ||
            (readers_[v].size() == 1 && !(graph_[v].is_held && graph_[v].was_computed)));
  }

  /// A product, and the maps after it up to the first reader of any of them that is something else.
  std::vector<int> members_from(int product) const {
    std::vector<int> members{product};
    std::set<int> next = readers_[product];
    while (!next.empty() && members.size() < most_members) {
      const int v = next.extract(next.begin()).value();
      const auto fits = [&](const Input& input) {
        return std::ranges::count(members, input.vertex) == 0 || is_permutation(graph_, input);
      };
      if (!graph_[v].operation.is_real_map() || !std::ranges::all_of(graph_.inputs_of(v), fits))
        break;
      members.push_back(v);
      next.insert(readers_[v].begin(), readers_[v].end());
    }
    return members;
  }

  /// The product is among them if something that a handle holds would else need it again.
  std::vector<int> results_of(const std::vector<int>& members) const {
    std::vector<int> results;
    std::set<int> needed;
    for (auto member = members.rbegin(); member != members.rend(); ++member) {
      const int v = *member;
      const bool is_needed = graph_[v].is_held || needed.contains(v);
      const bool is_read = !readers_[v].empty() && *readers_[v].rbegin() > members.back();
      if (graph_[v].is_wanted || is_read || (is_needed && v == members[0])) {
        results.push_back(v);
      } else if (is_needed) {
        for (const Input& input : graph_.inputs_of(v)) needed.insert(input.vertex);
      }
    }
    return results;
  }

  std::optional<Candidate> consider(Region region) const {
    region.results = results_of(region.members);
    if (region.results.size() > most_results) return std::nullopt;
    std::optional<ProductBody> body =
        lower_product(graph_, machine_, region, [&](int v) { return may_compute(v); });
    if (!body) return std::nullopt;
    if (!region.scores.empty()) body->form.softmax = find_softmax(body->form, machine_);
    choose_tiles(*body, machine_);
    const double gain = gain_of(graph_, machine_, region, *body);
    return Candidate{std::move(region), *std::move(body), gain};
  }

  /// Whether a factor is elementwise work on nothing but arrays. Any other shares the kernel of
  /// what it is computed from, which would then have to be stored in its place.
  bool has_own_kernel(int factor) const {
    std::set<int> next{factor};
    for (std::size_t count = 0; !next.empty(); ++count) {
      const int v = next.extract(std::prev(next.end())).value();
      const bool is_array = graph_[v].kind() == Kind::stored || graph_[v].kind() == Kind::product;
      if (v != factor && (is_array || graph_[v].is_wanted)) continue;
      if (!may_compute(v) || count > most_members) return false;
      for (const Input& input : graph_.inputs_of(v)) {
        if (!input.is_number()) next.insert(input.vertex);
      }
    }
    return true;
  }

  /// Takes in the work before the products, where that gains more.
  void add_factors(Candidate& best) const {
    std::vector<int> products{best.region.members[0]};
    if (!best.region.scores.empty()) products.push_back(*best.region.scores.begin());
    for (const int product : products) {
      for (const Input& input : graph_.inputs_of(product)) {
        if (!has_own_kernel(input.vertex) || best.region.scores.contains(input.vertex)) continue;
        Region region = best.region;
        region.factors.insert(input.vertex);
        std::optional<Candidate> other = consider(std::move(region));
        if (other && other->gain > best.gain) best = *std::move(other);
      }
    }
  }

  bool is_factor(int v) const {
    return std::ranges::any_of(readers_[v],
                               [&](int reader) { return graph_[reader].kind() == Kind::product; });
  }
  /// It only lays out a factor's batch axes as one, which a kernel of tiles can do without.
  bool is_factor_copy(int v) const {
    const Operation& operation = graph_[v].operation;
    return operation.kind == Kind::map && operation.function == Function::convert &&
           graph_.inputs_of(v)[0].type == graph_[v].type && !graph_[v].is_wanted && is_factor(v);
  }
  /// Any other map would be computed, at no cost, in the kernel that reads it.
  bool is_stored_anyway(int v) const {
    return graph_[v].is_wanted || is_factor(v) ||
           std::ranges::any_of(readers_[v], [&](int reader) { return is_factor_copy(reader); });
  }

  std::optional<Candidate> alone(int product) const {
    const ProductShape shape = shape_of(product);
    if (!shape.suits_tiles() || shape.terms() < least_terms) return std::nullopt;
    std::optional<Candidate> best;
    for (std::vector<int> members = members_from(product); !members.empty(); members.pop_back()) {
      if (members.size() > 1 && !is_stored_anyway(members.back())) continue;
      std::optional<Candidate> found = consider({members});
      if (!found) continue;
      add_factors(*found);
      const bool fuses = members.size() > 1 || !found->region.factors.empty();
      if (fuses && found->gain > (best ? best->gain : 0)) best = std::move(found);
      // A copy may have cut the tiles narrow.
      if (best && !is_factor_copy(members.back())) break;
    }
    return best;
  }

  bool may_follow_scores(int v) const {
    const Operation& operation = graph_[v].operation;
    const std::optional<Reduction> kind = operation.method.plain;
    return operation.is_real_map() ||
           (operation.kind == Kind::reduce && is_float(operation.operand_type) &&
            !operation.takes_states && operation.part < 0 &&
            (kind == Reduction::sum || kind == Reduction::max || kind == Reduction::min));
  }

  /// The first product that depends on another through maps and reductions, or -1.
  int product_after(int first) const {
    std::set<int> next = readers_[first];
    for (std::size_t count = 0; !next.empty() && count < most_score_vertices; ++count) {
      const int v = next.extract(next.begin()).value();
      if (!may_follow_scores(v)) return is_open_product(v) ? v : -1;
      next.insert(readers_[v].begin(), readers_[v].end());
    }
    return -1;
  }

  /// All that depends on the scores, up to the members. Empty if any is needed for something else.
  std::set<int> scores_before(int first, const std::vector<int>& members) const {
    std::set<int> scores, next{first};
    while (!next.empty()) {
      const int v = next.extract(next.begin()).value();
      if (std::ranges::count(members, v) != 0) continue;
      if (graph_[v].is_wanted || (v != first && !may_follow_scores(v)) || v > members.back() ||
          scores.size() == most_score_vertices)
        return {};
      scores.insert(v);
      next.insert(readers_[v].begin(), readers_[v].end());
    }
    return scores;
  }

  std::optional<Candidate> as_scores(int first) const {
    const int second = product_after(first);
    const auto suits = [&](int product) {
      return is_float(graph_[product].type) && !graph_[product].operation.portable;
    };
    if (second < 0 || !suits(first) || !suits(second) ||
        shape_of(first).terms() < least_attention_terms || shape_of(first).is_small())
      return std::nullopt;
    for (std::vector<int> members = members_from(second); !members.empty(); members.pop_back()) {
      std::set<int> scores = scores_before(first, members);
      if (scores.size() < 2 || !scores.contains(graph_.inputs_of(second)[0].vertex)) break;
      std::optional<Candidate> found = consider({.members = members, .scores = std::move(scores)});
      if (!found) continue;
      add_factors(*found);
      if (found->gain > 0) return found;
    }
    return std::nullopt;
  }

  /// Takes a vertex's inputs away, and lists those that then have no reader.
  void detach(int v, bool stays_pending, std::set<int>& unread) {
    for (const Input& input : graph_.inputs_of(v)) {
      if (input.is_number()) continue;
      readers_[input.vertex].erase(v);
      graph_.vertices[input.vertex].is_held |= stays_pending;
      if (readers_[input.vertex].empty()) unread.insert(input.vertex);
    }
    graph_.vertices[v].input_count = 0;
  }

  void apply(Candidate chosen) {
    const int last = chosen.region.members.back();
    std::set<int> unread;
    for (const int result : chosen.region.results) {
      detach(result, false, unread);
      graph_.vertices[result].operation = {Kind::product};
      is_fused_[result] = true;
    }
    Vertex& host = graph_.vertices[last];
    host.first_input = static_cast<int>(graph_.inputs.size());
    for (const Step& step : chosen.body.form.steps) {
      if (step.kind != StepKind::load || !readers_[step.item].insert(last).second) continue;
      graph_.inputs.push_back({step.item, step.type, Layout::contiguous(graph_[step.item].shape)});
      ++host.input_count;
    }
    // What a handle holds stays pending, and so holds its operands.
    while (!unread.empty()) {
      const int v = unread.extract(std::prev(unread.end())).value();
      if (!readers_[v].empty() || graph_[v].is_wanted || is_fused_[v]) continue;
      detach(v, graph_[v].is_held, unread);
      graph_.vertices[v].operation = {};
    }
    fusions_.bodies.emplace(last, std::move(chosen.body));
  }

  Fusions fusions_;
  Graph& graph_ = fusions_.graph;
  const Machine& machine_;
  std::vector<std::set<int>> readers_;
  /// The most elements in any array that a map is computed from.
  std::vector<std::int64_t> sources_;
  std::vector<bool> is_fused_;
};

}  // namespace

std::vector<int> Fusions::results_with(int product) const {
  const auto found = bodies.find(product);
  std::vector<int> results;
  if (found == bodies.end()) {
    if (graph[product].input_count != 0) results.push_back(product);
    return results;
  }
  for (const Store& store : found->second.form.stores) results.push_back(store.array);
  return results;
}

Fusions fuse_products(const Graph& graph, const Machine& machine) {
  if (std::ranges::count(graph.vertices, Kind::product, &Vertex::kind) == 0) return {graph};

  // What is fused decides the roundings, which must not depend on the number of threads.
  Machine typical = machine;
  if (!machine.is_gpu()) typical.target.resident_groups = typical_threads;
  Fusions fusions = Fuser(graph, typical).run();
  for (auto& [last, body] : fusions.bodies) choose_tiles(body, machine);
  return fusions;
}

}  // namespace lanewise::detail::tensor
