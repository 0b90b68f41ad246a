// What the views of one tensor share: the latest version of its elements.
#pragma once

#include "lanewise/tensor/tensor.hpp"
#include "tensor/graph/node.hpp"

namespace lanewise::detail {

/// It owns one of a node's handles.
class Storage {
 public:
  Storage(tensor::LiveGraph& its_graph, DType its_type)
      : graph(its_graph), device(graph.device), type(its_type) {}
  ~Storage();
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;

  /// A tensor of existing memory.
  static Tensor wrap(const ArrayRef& memory);

  bool is_pending() const;

  tensor::LiveGraph& graph;
  DeviceState& device;
  const DType type;
  /// Guarded by the graph's lock. A write to the whole may put another node here.
  tensor::Node* node = nullptr;
  /// It is a value, as `single_element.hpp` makes them. Set before it has a second user.
  bool is_element = false;
  /// It is a copy that reads as a view, as `single_element.hpp` makes them. Set likewise.
  bool is_picked = false;
};

}  // namespace lanewise::detail
