// The work before and after a transform, as the bodies of its two ends.
#include "tensor/schedule/lower.hpp"

namespace lanewise::detail::tensor {
namespace {

class OperandLowering : Lowering {
 public:
  OperandLowering(const LoweringSource& source, const std::vector<std::int64_t>& domain)
      : Lowering(source, {}, domain) {}

  Body run(int transform) {
    const Vertex& vertex = graph_[transform];
    for (int k = 0; k < vertex.input_count; ++k) {
      const int value = read(transform, vertex.first_input + k, everywhere_, box_);
      body_.stores.push_back({transform, body_.add(Place{everywhere_}), value});
    }
    body_.annotate();
    return std::move(body_);
  }
};

class ResultLowering : Lowering {
 public:
  using Lowering::Lowering;

  Body run() {
    const std::int64_t elements = body_.size_of(Axis::Role::kept);
    for (const int root : roots_) {
      const std::int64_t parts = graph_[root].size() / elements;
      if (graph_[root].kind() == Kind::reduce || graph_[root].kind() == Kind::write || parts > 2 ||
          graph_[root].size() % elements != 0)
        throw Obstacle{};
      placed_[root] = std::nullopt;
      for (Affine index = position_among(parts); index.start < parts; ++index.start) {
        const int value = value_of(root, index, box_);
        body_.stores.push_back({root, body_.add(Place{index}), value});
      }
    }
    body_.annotate();
    return std::move(body_);
  }

 private:
  /// Of the first among this many numbers for each index.
  Affine position_among(std::int64_t parts) const {
    Affine position;
    position.add(everywhere_, parts);
    return position;
  }

  int value_of(int vertex, const Affine& position, const Box& box) override {
    if (vertex != roots_[0]) return Lowering::value_of(vertex, position, box);
    const std::int64_t parts = graph_[vertex].size() / body_.size_of(Axis::Role::kept);
    for (Affine own = position_among(parts); own.start < parts; ++own.start) {
      if (own.within(box) != position) continue;
      return add({.kind = StepKind::position,
                  .type = graph_[vertex].type,
                  .item = static_cast<int>(own.start) + 1},
                 everywhere_);
    }
    throw Obstacle{};
  }
};

}  // namespace

Lowered lower_operands(const LoweringSource& source, int transform) {
  return lower_with(
      domain_of(source.graph.inputs_of(transform)[0].view.shape), true,
      [&](const auto& domain) { return OperandLowering(source, domain).run(transform); });
}

Lowered lower_results(const LoweringSource& source, std::span<const int> roots) {
  const Operation& operation = source.graph[roots[0]].operation;
  const Shape& operand = source.graph.inputs_of(roots[0])[0].view.shape;
  return lower_with(
      domain_of(operation.transform.result_shape(operand, operation.axes)), true,
      [&](const auto& domain) { return ResultLowering(source, roots, domain).run(); });
}

}  // namespace lanewise::detail::tensor
