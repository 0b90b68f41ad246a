// Asking for the work behind tensors.
#include <algorithm>

#include "runtime/device/backlog.hpp"
#include "tensor/graph/storage.hpp"
#include "tensor/run/run.hpp"

namespace lanewise {
namespace {

using namespace detail;
using tensor::LiveGraph;
using tensor::Node;

/// Calls `visit(graph, choose)` for each device, in the order in which they first appear.
template <class Visit>
void by_device(const std::vector<Tensor>& tensors, const Visit& visit) {
  std::vector<LiveGraph*> graphs;
  for (const Tensor& x : tensors) {
    if (std::ranges::count(graphs, &x.storage()->graph) == 0) graphs.push_back(&x.storage()->graph);
  }
  for (LiveGraph* graph : graphs) {
    visit(*graph, [&](std::vector<Node*>& wanted) {
      for (const Tensor& x : tensors) {
        if (&x.storage()->graph == graph) wanted.push_back(x.storage()->node);
      }
    });
  }
}

}  // namespace

ArrayRef Tensor::evaluated() const {
  Storage& own = *storage();
  own.device.require_usable();
  // Meanwhile another thread may write a new version.
  while (true) {
    if (const auto lock = own.graph.lock(); own.node->is_stored())
      return {own.node->allocation, &scalar_element(dtype()), layout_, writable_};
    run(own.graph, [&](std::vector<Node*>& wanted) { wanted.push_back(own.node); });
    free_backlog_memory(own.device);
  }
}

Tensor eval(Tensor x) {
  x.evaluated();
  return x;
}

std::vector<Tensor> eval(std::vector<Tensor> tensors) {
  by_device(tensors, [](LiveGraph& graph, const tensor::Choose& choose) {
    run(graph, choose);
    free_backlog_memory(graph.device);
  });
  return tensors;
}

std::string explain(const std::vector<Tensor>& tensors) {
  std::string text;
  by_device(tensors, [&](LiveGraph& graph, const tensor::Choose& choose) {
    const std::string lines = tensor::explain(graph, choose);
    text += (text.empty() || lines.empty() ? "" : "\n") + lines;
  });
  return text;
}

}  // namespace lanewise
