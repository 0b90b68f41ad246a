// The work behind some wanted nodes, as plain data: all that a plan may depend on. It has no
// numbers' values, no memory and no device.
#pragma once

#include <span>
#include <vector>

#include "tensor/graph/operation.hpp"

namespace lanewise::detail::tensor {

struct Input {
  bool is_number() const { return vertex < 0; }

  int vertex = -1;
  DType type = bool_;
  Layout view = {};
};

struct Vertex {
  Kind kind() const { return operation.kind; }
  std::int64_t size() const { return shape.size(); }
  double bytes() const { return static_cast<double>(size()) * size_of(type); }

  Operation operation;
  DType type;
  /// For one in memory, the elements from the first that the graph uses to the last.
  Shape shape;
  int first_input = 0, input_count = 0;

  bool is_wanted = false;
  /// A handle or other pending work can still reach it. Memory that is not held may be reused.
  bool is_held = false;
  /// An earlier plan has computed it without storing it.
  bool was_computed = false;
  /// Whether its memory starts on a multiple of 16 bytes.
  bool is_aligned = true;
  /// Whether it may share memory with the different vertex that is written.
  bool overlaps_target = false;
};

/// Each vertex comes after its operands. A write can only be the last.
struct Graph {
  std::span<const Input> inputs_of(int vertex) const {
    return std::span(inputs).subspan(vertices[vertex].first_input, vertices[vertex].input_count);
  }
  int size() const { return static_cast<int>(vertices.size()); }
  const Vertex& operator[](int vertex) const { return vertices[vertex]; }

  std::vector<Vertex> vertices;
  std::vector<Input> inputs;
};

}  // namespace lanewise::detail::tensor
