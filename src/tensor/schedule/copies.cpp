#include "tensor/schedule/copies.hpp"

#include <algorithm>
#include <utility>

namespace lanewise::detail::tensor {
namespace {

/// For each vertex, the kernel that stores it, and how many read it.
struct Traffic {
  Traffic(const Graph& graph, const std::vector<Cluster>& clusters)
      : writer(graph.size(), -1), readers(graph.size()) {
    std::vector<int> last_reader(graph.size(), -1);
    for (int k = 0; k < std::ssize(clusters); ++k) {
      if (clusters[k].ends) {
        for (const int input : clusters[k].ends->inputs()) ++readers[input];
        continue;
      }
      if (!clusters[k].body) {
        for (const Input& input : graph.inputs_of(clusters[k].roots[0])) ++readers[input.vertex];
        continue;
      }
      for (const Store& store : clusters[k].body->stores) writer[store.array] = k;
      for (const Step& step : clusters[k].body->steps) {
        if (step.kind == StepKind::load && std::exchange(last_reader[step.item], k) != k)
          ++readers[step.item];
      }
    }
  }

  std::vector<int> writer, readers;
};

/// The body with its stores of the pieces moved into the join, if their positions there are affine.
std::optional<Body> storing_into(const Graph& graph, int join, Body body) {
  const int axis = static_cast<int>(graph[join].operation.axes[0]);
  Layout part = Layout::contiguous(graph[join].shape);
  for (const Input& piece : graph.inputs_of(join)) {
    part.shape = piece.view.shape;
    bool is_found = false;
    for (Store& store : body.stores) {
      if (store.array != piece.vertex) continue;
      Split ignored;
      const std::optional<Affine> index =
          through(part, body.places[store.place].index, body.box(), ignored);
      // The others may be left to a second pass, and a result belongs to one launch.
      if (!index || !store.is_full) return std::nullopt;
      store.array = join;
      store.place = body.add(Place{*index});
      is_found = true;
    }
    if (!is_found) return std::nullopt;
    part.offset += part.shape[axis] * part.strides[axis];
  }
  body.annotate();
  return body;
}

}  // namespace

void remove_copies(const Graph& graph, const Roots& roots, std::vector<Cluster>& clusters) {
  const auto is_join = [&](const Cluster& cluster) {
    return cluster.roots.size() == 1 && graph[cluster.roots[0]].kind() == Kind::join;
  };
  if (clusters.size() < 2 || std::ranges::none_of(clusters, is_join)) return;
  const Traffic traffic(graph, clusters);
  for (Cluster& cluster : clusters) {
    if (!is_join(cluster)) continue;
    const int join = cluster.roots[0];
    const int writer = traffic.writer[graph.inputs_of(join)[0].vertex];
    const auto is_only_copied = [&](const Input& piece) {
      const Vertex& source = graph[piece.vertex];
      return source.kind() != Kind::stored && !roots.outlives[piece.vertex] &&
             traffic.readers[piece.vertex] == 1 && source.type == graph[join].type &&
             piece.view.is_contiguous() && piece.view.shape.size() == source.size();
    };
    if (writer < 0 || clusters[writer].roots.empty() ||
        !std::ranges::all_of(graph.inputs_of(join), is_only_copied))
      continue;
    if (std::optional<Body> body = storing_into(graph, join, *clusters[writer].body)) {
      clusters[writer].body = std::move(body);
      cluster.roots.clear();
    }
  }
  std::erase_if(clusters, [](const Cluster& cluster) { return cluster.roots.empty(); });
}

}  // namespace lanewise::detail::tensor
