#include "tensor/schedule/products/lower.hpp"

#include <algorithm>
#include <map>
#include <numeric>

#include "lanewise/runtime/kernel_key.hpp"

namespace lanewise::detail::tensor {
namespace {

/// In the units of `code_of`. On a GPU each step is written out for all of a thread's elements.
constexpr double most_code = 96;
constexpr int most_depth = 64;
constexpr int most_axes = along::batch + max_rank - 2;
constexpr int most_attempts = 12;

/// Ends an attempt. Another is made with the split, or with the vertex in memory.
struct Obstacle {
  int vertex = -1;
  Split split = {};
};

/// The sizes of a kernel's axes, and which of them make up the last product's three.
struct Domain {
  bool split(Split cut, bool is_attention) {
    const auto [axis, inner] = cut;
    const bool may_cut =
        axis == along::rows || axis >= along::batch || (axis == along::columns && !is_attention);
    if (!may_cut || sizes[axis] % inner != 0 || std::ssize(sizes) == most_axes) return false;
    digits.insert(std::ranges::find(digits, axis), static_cast<int>(sizes.size()));
    sizes.push_back(sizes[axis] / inner);
    sizes[axis] = inner;
    return true;
  }

  Affine row_major() const {
    Affine position;
    std::int64_t stride = 1;
    for (auto axis = digits.rbegin(); axis != digits.rend(); stride *= sizes[*axis++])
      position.by[*axis] = sizes[*axis] != 1 ? stride : 0;
    return position;
  }

  std::vector<std::int64_t> sizes;
  std::vector<int> digits = {along::batch, along::rows, along::columns};
};

/// A view's shape with other strides, its axes in the order of its own in memory.
Layout by_falling_strides(const Layout& view, const Shape& strides) {
  std::vector<int> order(view.shape.rank());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](int axis) { return view.strides[axis]; });
  Layout sorted{{}, {}};
  for (const int axis : order) {
    sorted.shape.push_back(view.shape[axis]);
    sorted.strides.push_back(strides[axis]);
  }
  return sorted;
}

/// For a view that is a permutation: where each element of its vertex is, among its own.
Layout inverse_of(const Layout& view) {
  return by_falling_strides(view, Layout::contiguous(view.shape).strides);
}

class Lowering {
 public:
  Lowering(const Graph& graph, const Machine& machine, const Region& region, const Domain& domain,
           const std::function<bool(int)>& may_compute)
      : graph_(graph),
        machine_(machine),
        region_(region),
        domain_(domain),
        may_compute_(may_compute),
        box_(Box::of(domain.sizes)),
        body_{{.is_portable = graph[region.members[0]].operation.portable}, domain.sizes} {}

  ProductBody run() {
    constexpr Plane plane{along::rows, along::columns};
    for (const int member : region_.members) {
      const Affine position = member == region_.members[0] ? domain_.row_major() : place(member);
      members_[member] = {position, compute(member, position, plane)};
    }
    for (const int result : region_.results) {
      const auto& [position, value] = members_.at(result);
      // A kernel of its own transposes a matrix faster.
      if (position.by[along::columns] > 1) throw Obstacle{};
      use_array();
      body_.form.stores.push_back({result, body_.add(plane, position), value});
    }
    return std::move(body_);
  }

 private:
  struct Member {
    Affine position;
    int value;
  };

  Affine follow(const Layout& view, const Affine& position) const {
    Split remedy;
    if (const std::optional<Affine> result = through(view, position, box_, remedy)) return *result;
    throw Obstacle{innermost_, remedy};
  }

  Affine place(int member) const {
    const std::span<const Input> inputs = graph_.inputs_of(member);
    const Input& input = *std::ranges::find_if(
        inputs, [&](const Input& each) { return members_.contains(each.vertex); });
    return follow(inverse_of(input.view), members_.at(input.vertex).position);
  }

  /// Blames the largest part that could be computed beforehand.
  [[noreturn]] void give_up_on_size() const {
    const auto largest =
        std::ranges::max_element(steps_within_, {}, [](const auto& part) { return part.second; });
    const bool is_open = outermost_ >= 0 && (largest == steps_within_.end() ||
                                             body_.form.steps.size() - start_ > largest->second);
    throw Obstacle{is_open ? outermost_ : largest != steps_within_.end() ? largest->first : -1};
  }

  void use_array() {
    if (++arrays_ > machine_.most_arrays() - 1) give_up_on_size();
  }

  /// Equal steps are one.
  int add(Step step, const Affine* index = nullptr, Plane plane = {}) {
    KernelKey key;
    key.add(step);
    if (index != nullptr) {
      key.add(*index, index->by[plane.down] != 0 ? plane.down : -1,
              index->by[plane.across] != 0 ? plane.across : -1);
    }
    const auto [entry, is_new] = known_steps_.try_emplace(std::string(key.bytes()));
    if (!is_new) return entry->second;
    if (step.kind == StepKind::load) use_array();
    code_ +=
        step.kind == StepKind::compute ? machine_.code_of(step.function, step.operand_type) : 0;
    if (code_ > most_code) give_up_on_size();
    if (index != nullptr) step.place = body_.add(plane, *index);
    return entry->second = body_.add(std::move(step));
  }

  int converted(int step, DType type) {
    if (body_.form.steps[step].type == type) return step;
    return add({.kind = StepKind::compute, .type = type, .operands = {step}, .operand_type = type});
  }

  int load(int v, const Affine& position, Plane plane) {
    return add({.kind = StepKind::load, .type = graph_[v].type, .item = v}, &position, plane);
  }

  int value_of(int v, const Affine& position, Plane plane) {
    if (const auto member = members_.find(v); member != members_.end()) {
      if (member->second.position != position) throw Obstacle{};
      return member->second.value;
    }
    const bool is_required = region_.scores.contains(v);
    if (is_required && (plane.down != along::rows || plane.across == along::depth))
      throw Obstacle{};
    if (!is_required && !may_compute_(v)) return load(v, position, plane);

    KernelKey key;
    key.add(v, position, plane);
    const auto [entry, is_new] = known_values_.try_emplace(std::string(key.bytes()));
    if (!is_new) return entry->second;
    const bool is_outermost = !is_required && outermost_ < 0;
    if (is_outermost) {
      outermost_ = v;
      start_ = body_.form.steps.size();
    }
    if (++depth_ > most_depth) give_up_on_size();
    const int outer = std::exchange(innermost_, is_required ? -1 : v);
    entry->second = compute(v, position, plane);
    innermost_ = outer;
    --depth_;
    if (is_outermost)
      steps_within_[std::exchange(outermost_, -1)] += body_.form.steps.size() - start_;
    return entry->second;
  }

  int compute(int v, const Affine& position, Plane plane) {
    const Vertex& vertex = graph_[v];
    switch (vertex.kind()) {
      case Kind::position: return add({StepKind::position, vertex.type}, &position, plane);
      case Kind::product: return multiply(v, position, plane);
      case Kind::reduce: return reduce(v, position);
      default: break;
    }
    Step step{.kind = StepKind::compute,
              .type = vertex.type,
              .function = vertex.operation.function,
              .operand_type = vertex.operation.operand_type};
    for (int k = vertex.first_input; k < vertex.first_input + vertex.input_count; ++k) {
      const Input& input = graph_.inputs[k];
      step.operands.push_back(input.is_number()
                                  ? add({.kind = StepKind::number, .type = input.type, .item = k})
                                  : value_of(input.vertex, follow(input.view, position), plane));
    }
    if (step.function != Function::convert) return add(std::move(step));
    return converted(converted(step.operands[0], step.operand_type), vertex.type);
  }

  int multiply(int v, const Affine& position, Plane plane) {
    const Vertex& vertex = graph_[v];
    const bool is_last = v == region_.members[0];
    if (!is_last && plane.across != along::keys) throw Obstacle{};
    const int axis = is_last && !region_.scores.empty() ? along::keys : along::depth;
    std::pair<int, Affine> factors[2];
    for (const int side : {0, 1}) {
      const Input& input = graph_.inputs_of(v)[side];
      Layout spread{vertex.shape, input.view.strides, input.view.offset};
      const std::int64_t stride = std::exchange(spread.strides[2 - side], 0);
      factors[side] = {input.vertex, follow(spread, position)};
      factors[side].second.by[axis] = domain_.sizes[axis] != 1 ? stride : 0;
    }
    const auto fits = [&] {
      return factors[0].second.by[plane.across] == 0 && factors[1].second.by[plane.down] == 0;
    };
    // The scores may be read transposed.
    if (!fits()) std::swap(factors[0], factors[1]);
    if (!fits()) throw Obstacle{};

    Step step = product_step(vertex.operation, vertex.type, axis);
    for (const int side : {0, 1}) {
      const auto& [source, index] = factors[side];
      const Plane own = side == 0 ? Plane{plane.down, axis} : Plane{axis, plane.across};
      const bool is_computed = region_.factors.contains(source) || region_.scores.contains(source);
      step.operands.push_back(is_computed ? value_of(source, index, own)
                                          : load(source, index, own));
    }
    const int sums = add(std::move(step));
    if (body_.form.product_along(axis) != sums) throw Obstacle{};
    return converted(sums, vertex.type);
  }

  /// Along a whole row of the scores.
  int reduce(int v, const Affine& position) {
    const Operation& operation = graph_[v].operation;
    const Input& input = graph_.inputs_of(v)[0];
    Layout kept = input.view, reduced = input.view;
    reduced.offset = 0;
    for (int axis = 0; axis < kept.shape.rank(); ++axis)
      (std::ranges::count(operation.axes, axis) != 0 ? kept : reduced).shape[axis] = 1;
    if (reduced.shape.size() != domain_.sizes[along::keys] ||
        (position.axes() & (only(along::keys) | only(along::columns))) != 0)
      throw Obstacle{};
    Affine key;
    key.by[along::keys] = 1;
    Affine index = follow(kept, position);
    index.add(follow(reduced, key), 1);
    const int element = converted(value_of(input.vertex, index, {along::rows, along::keys}),
                                  operation.operand_type);
    return converted(add({.kind = StepKind::reduce,
                          .type = operation.operand_type,
                          .operands = {element},
                          .axis = along::keys,
                          .method = operation.method}),
                     graph_[v].type);
  }

  const Graph& graph_;
  const Machine& machine_;
  const Region& region_;
  const Domain& domain_;
  const std::function<bool(int)>& may_compute_;
  Box box_;

  ProductBody body_;
  std::map<int, Member> members_;
  std::map<std::string, int> known_steps_, known_values_;
  int arrays_ = 0, depth_ = 0;
  double code_ = 0;
  // Of the vertices that are being computed, and could be loaded instead.
  int innermost_ = -1, outermost_ = -1;
  std::size_t start_ = 0;  // The first step of the outermost.
  std::map<int, std::size_t> steps_within_;
};

}  // namespace

bool is_permutation(const Graph& graph, const Input& input) {
  const Layout& view = input.view;
  if (view.offset != 0 || view.shape.size() != graph[input.vertex].size()) return false;
  return by_falling_strides(view, view.strides).is_contiguous();
}

std::optional<ProductBody> lower_product(const Graph& graph, const Machine& machine,
                                         const Region& region,
                                         const std::function<bool(int)>& may_compute) {
  const bool is_attention = !region.scores.empty();
  const Shape& shape = graph[region.members[0]].shape;
  const auto length_in = [&](int product) { return graph.inputs_of(product)[0].view.shape[2]; };
  Domain domain{{shape[1], shape[2],
                 length_in(is_attention ? *region.scores.begin() : region.members[0]),
                 is_attention ? length_in(region.members[0]) : 1, shape[0]}};
  std::set<int> loaded;
  const std::function computes = [&](int v) { return !loaded.contains(v) && may_compute(v); };
  for (int attempt = 0; attempt < most_attempts; ++attempt) {
    try {
      return Lowering(graph, machine, region, domain, computes).run();
    } catch (const Obstacle& obstacle) {
      if (domain.split(obstacle.split, is_attention)) continue;
      if (obstacle.vertex < 0) break;
      loaded.insert(obstacle.vertex);
    }
  }
  return std::nullopt;
}

}  // namespace lanewise::detail::tensor
