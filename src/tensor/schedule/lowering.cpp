#include "tensor/schedule/lowering.hpp"

#include <algorithm>

#include "lanewise/runtime/kernel_key.hpp"
#include "passes/facts.hpp"

namespace lanewise::detail::tensor {
namespace {

using Role = Axis::Role;

/// The axes after these stand for a gather's indices here, and later serve the tiling.
constexpr int most_own_axes = max_axes - max_rank;
constexpr std::size_t most_steps = 700;
/// A root that takes no more than this is computed again where its own kernel reads its neighbours.
constexpr double slight_work = 12;

/// The axes of a reduction's view that it keeps, or those that it reduces; the rest have size 1.
Layout part_of(Layout view, const Shape& reduced, bool takes_reduced) {
  for (int axis = 0; axis < view.shape.rank(); ++axis) {
    if ((std::ranges::count(reduced, axis) != 0) != takes_reduced) view.shape[axis] = 1;
  }
  if (takes_reduced) view.offset = 0;
  return view;
}

}  // namespace

std::vector<std::int64_t> domain_of(const Shape& shape) {
  std::vector<std::int64_t> domain(shape.begin(), shape.end());
  std::erase(domain, 1);
  return domain;
}

Layout numbering(const Shape& shape, const Shape& reduced, bool takes_reduced) {
  const Shape part = part_of({shape, shape}, reduced, takes_reduced).shape;
  Layout layout{shape, Layout::contiguous(part).strides};
  for (int axis = 0; axis < shape.rank(); ++axis) layout.strides[axis] *= part[axis] != 1 ? 1 : 0;
  return layout;
}

std::optional<FixedOrder> fixed_order_of(const Graph& graph, int reduction) {
  const Operation& operation = graph[reduction].operation;
  if (!operation.method.has_fixed_order()) return std::nullopt;
  const Shape& shape = graph.inputs_of(reduction)[0].view.shape;
  std::int64_t trailing = 1;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] > 1)
      trailing = std::ranges::count(operation.axes, axis) != 0 ? 1 : trailing * shape[axis];
  }
  return FixedOrder(count_of(graph, reduction), graph[reduction].size(), trailing);
}

Lowered lower_with(std::vector<std::int64_t> domain, bool may_split,
                   const std::function<Body(const std::vector<std::int64_t>&)>& attempt) {
  while (true) {
    try {
      return {attempt(domain), domain};
    } catch (const Obstacle& obstacle) {
      const auto [axis, inner] = obstacle.split;
      if (axis < 0 || axis >= std::ssize(domain) || domain[axis] % inner != 0 || !may_split ||
          std::ssize(domain) >= most_own_axes - 2)
        return {.body = {}, .domain = {}, .obstacle = obstacle.vertex};
      domain[axis] /= inner;
      domain.insert(domain.begin() + axis + 1, inner);
    }
  }
}

Lowering::Lowering(const LoweringSource& source, std::span<const int> roots,
                   const std::vector<std::int64_t>& domain)
    : source_(source),
      graph_(source.graph),
      roots_(roots),
      whole_(Box::of(domain)),
      everywhere_(Affine::row_major(domain)),
      box_(whole_) {
  for (const std::int64_t size : domain) body_.axes.push_back({size});
}

Affine Lowering::follow(int vertex, const Layout& view, const Affine& position,
                        const Box& box) const {
  Split remedy;
  if (const std::optional<Affine> result = through(view, position, box, remedy)) return *result;
  throw Obstacle{vertex, remedy};
}

void Lowering::give_up_on_size() const {
  const auto rank = [&](const std::pair<const int, std::size_t>& part) {
    return std::pair(!source_.cones[part.first].is_vast && part.second > 1, part.second);
  };
  const auto largest = std::ranges::max_element(steps_within_, {}, rank);
  throw Obstacle{largest != steps_within_.end() ? largest->first : innermost_};
}

void Lowering::use_array(int array) {
  arrays_.insert(array);
  // One is left for the states between two passes.
  if (std::ssize(arrays_) + (reduced_ != 0 ? 1 : 0) > source_.machine.most_arrays() &&
      (roots_.size() > 1 || !steps_within_.empty() || innermost_ >= 0))
    give_up_on_size();
}

int Lowering::add(Step step, const std::optional<Affine>& index) {
  KernelKey key;
  std::optional<Place> place;
  if (index) {
    place = {*index};
    for (std::size_t k = 0; k < picks_.size(); ++k) {
      const std::int64_t stride = std::exchange(place->index.by[most_own_axes + k], 0);
      if (stride == 0) continue;
      place->picked.push_back(stride);
      step.operands.push_back(picks_[k]);
    }
    key.add(std::span(place->index.by).first(body_.axes.size()), index->start, place->picked);
  }
  key.add(step);
  const auto [entry, is_new] = known_steps_.try_emplace(std::string(key.bytes()));
  if (!is_new) return entry->second;
  if (body_.steps.size() > most_steps) give_up_on_size();
  if (place) step.place = body_.add(*place);
  can_fault_.push_back(
      step.kind == StepKind::locate ||
      std::ranges::any_of(step.operands, [&](int k) -> bool { return can_fault_[k]; }));
  return entry->second = body_.add(std::move(step));
}

int Lowering::converted(int step, DType type) {
  if (body_.steps[step].type == type) return step;
  return add({.kind = StepKind::compute, .type = type, .operands = {step}, .operand_type = type});
}

int Lowering::read(int reader, int input, const Affine& position, const Box& box) {
  const Input& given = graph_.inputs[input];
  if (given.is_number()) return add({.kind = StepKind::number, .type = given.type, .item = input});
  return value_of(given.vertex, follow(reader, given.view, position, box), box);
}

int Lowering::value_of(int vertex, const Affine& position, const Box& box) {
  const auto own = placed_.find(vertex);
  if (own == placed_.end() &&
      (graph_[vertex].kind() == Kind::stored || source_.root_since[vertex] <= source_.moment)) {
    use_array(vertex);
    return add({.kind = StepKind::load, .type = graph_[vertex].type, .item = vertex}, position);
  }
  const bool is_elsewhere =
      own != placed_.end() && own->second && own->second->within(box) != position;
  if (is_elsewhere && (is_recomputing_ || graph_[vertex].kind() != Kind::map ||
                       source_.cones[vertex].work > slight_work))
    throw Obstacle{};
  const bool is_across = own != placed_.end() && graph_[vertex].kind() == Kind::reduce;

  const std::size_t count = picks_.empty() || is_across ? body_.axes.size() : max_axes;
  const Box& known_box = is_across ? box_ : box;
  KernelKey key;
  key.add(vertex, std::span(known_box.low).first(count), std::span(known_box.high).first(count));
  if (!is_across) key.add(std::span(position.by).first(count), position.start, picks_);
  if (const auto found = known_values_.find(std::string(key.bytes())); found != known_values_.end())
    return found->second;

  if (++depth_ > (source_.cones[vertex].is_vast ? most_depth : most_depth / 4) &&
      own == placed_.end())
    throw Obstacle{vertex};
  const std::size_t before = body_.steps.size();
  const bool was_recomputing = std::exchange(is_recomputing_, is_recomputing_ || is_elsewhere);
  const int outer = std::exchange(innermost_, own == placed_.end() ? vertex : innermost_);
  const int value = is_across ? reduce_across(vertex) : compute(vertex, position, box);
  is_recomputing_ = was_recomputing;
  innermost_ = outer;
  --depth_;
  if (own == placed_.end()) steps_within_[vertex] += body_.steps.size() - before;
  return known_values_[std::string(key.bytes())] = value;
}

int Lowering::compute(int v, const Affine& position, const Box& box) {
  const Vertex& vertex = graph_[v];
  switch (vertex.kind()) {
    case Kind::position: return add({StepKind::position, vertex.type}, position);
    case Kind::join: return join(v, position, box);
    case Kind::gather: return gather(v, position, box);
    case Kind::reduce: return reduce_within(v, position, box);
    default: break;
  }
  const Operation& operation = vertex.operation;
  Step step{.kind = StepKind::compute,
            .type = vertex.type,
            .item = std::max(operation.part, 0),
            .function = operation.function,
            .operand_type = operation.operand_type};
  for (int k = 0; k < vertex.input_count; ++k)
    step.operands.push_back(read(v, vertex.first_input + k, position, box));
  if (step.function != Function::convert) return add(std::move(step));
  return converted(converted(step.operands[0], step.operand_type), vertex.type);
}

int Lowering::join(int v, const Affine& position, const Box& box) {
  Split remedy;
  const std::vector<Piece> pieces = pieces_of(graph_, v, position, box, remedy);
  if (pieces.empty()) throw Obstacle{v, remedy};
  int later = -1;
  std::int64_t later_length = 0;
  for (auto piece = pieces.rbegin(); piece != pieces.rend(); later_length += piece++->length) {
    const int value = converted(
        value_of(graph_.inputs[piece->input].vertex, piece->position, piece->box), graph_[v].type);
    if (later < 0) {
      later = value;
      continue;
    }
    Step step{StepKind::choose,
              graph_[v].type,
              {add({StepKind::test, bool_}, piece->test), value, later}};
    step.item = source_.machine.needs_no_branch(piece->length, later_length)   ? 1
                : source_.machine.needs_no_branch(later_length, piece->length) ? 2
                                                                               : 0;
    if (can_fault_[step.operands[step.item]]) step.item = 0;
    later = add(std::move(step));
  }
  return later;
}

/// Each index that an operand gives gets an axis, so that the source is computed like any view.
int Lowering::gather(int v, const Affine& position, Box box) {
  const Vertex& vertex = graph_[v];
  const Input& source = graph_.inputs[vertex.first_input];
  const Shape& axes = vertex.operation.axes;
  std::vector<int> given;
  Affine index{.start = source.view.offset};
  for (int axis = 0, next = vertex.first_input + 1; axis < axes.rank(); ++axis) {
    given.push_back(axes[axis] < 0 ? read(v, next++, position, box)
                                   : add({StepKind::position, int32}, Affine()));
    if (axes[axis] < 0) continue;
    Layout along{vertex.shape, vertex.shape};
    for (int k = 0; k < along.shape.rank(); ++k)
      along.strides[k] = k == axes[axis] ? source.view.strides[axis] : 0;
    index.add(follow(v, along, position, box), 1);
  }
  const std::size_t outer_picks = picks_.size();
  for (int axis = 0; axis < axes.rank(); ++axis) {
    if (axes[axis] >= 0) continue;
    const int own = most_own_axes + static_cast<int>(picks_.size());
    if (own == max_axes) throw Obstacle{v};
    picks_.push_back(add({.kind = StepKind::locate,
                          .type = int32,
                          .operands = given,
                          .item = vertex.first_input,
                          .axis = axis}));
    box.high[own] = source.view.shape[axis] - 1;
    index.by[own] = source.view.strides[axis];
  }
  // An index that the value does not depend on is still checked.
  const int value = source.view.is_empty() ? converted(given[0], vertex.type)
                                           : value_of(source.vertex, index.within(box), box);
  Step checked{StepKind::after, vertex.type, {value}};
  checked.operands.insert(checked.operands.end(),
                          picks_.begin() + static_cast<std::ptrdiff_t>(outer_picks), picks_.end());
  picks_.resize(outer_picks);
  return add(std::move(checked));
}

/// `add_elements` is given a function to call for each element: with its number, its box, and
/// what finds its position in a view.
template <class AddElements>
int Lowering::reduce(int v, int axis, const AddElements& add_elements) {
  const Vertex& vertex = graph_[v];
  const Operation& operation = vertex.operation;
  const bool is_long =
      operation.method.has_positions() && count_of(graph_, v) > narrow_index_limit / 2;
  Step step{.kind = StepKind::reduce,
            .type = is_long ? int64 : int32,
            .axis = axis,
            .method = operation.method,
            .takes_states = operation.takes_states};
  const int views = operation.takes_states ? operation.method.parts : 1;
  add_elements([&](const Affine& number, const Box& box, const auto& position_in) {
    for (const Input& input : graph_.inputs_of(v).first(views)) {
      const int value = value_of(input.vertex, position_in(input.view), box);
      step.operands.push_back(operation.takes_states ? value
                                                     : converted(value, operation.operand_type));
    }
    if (step.element_width() > views)
      step.operands.push_back(add({StepKind::position, step.type}, number));
  });
  step.item = vertex.input_count - views;
  for (int k = views; k < vertex.input_count; ++k)
    step.operands.push_back(read(v, vertex.first_input + k, {}, box_));
  return add({.kind = StepKind::part,
              .type = vertex.type,
              .operands = {add(std::move(step))},
              .item = operation.part});
}

int Lowering::reduce_across(int v) {
  const Layout numbers =
      numbering(graph_.inputs_of(v)[0].view.shape, graph_[v].operation.axes, true);
  return reduce(v, Step::across, [&](const auto& add_element) {
    add_element(follow(v, numbers, everywhere_, box_), box_,
                [&](const Layout& view) { return follow(v, view, everywhere_, box_); });
  });
}

/// Within one lane.
int Lowering::reduce_within(int v, const Affine& position, Box box) {
  const Shape& axes = graph_[v].operation.axes;
  const std::int64_t count = count_of(graph_, v);
  int axis = Step::listed;
  if (!is_listed(graph_, v, source_.cones[v])) {
    const auto [entry, is_new] = inner_axes_.try_emplace(v, body_.axes.size());
    if (is_new && entry->second >= most_own_axes) throw Obstacle{v};
    if (is_new) body_.axes.push_back({count, Role::inner});
    if (const std::optional<FixedOrder> order = fixed_order_of(graph_, v)) {
      if (order->chunk_tiles != 0) throw Obstacle{v};
      Axis& own = body_.axes[entry->second];
      own.has_fixed_order = true;
      own.tile = order->tile;
      own.walk = order->walk();
      own.walk.members = order->team;
    }
    axis = entry->second;
    box.high[axis] = count - 1;
  }
  return reduce(v, axis, [&](const auto& add_element) {
    Affine number;
    if (axis != Step::listed) number.by[axis] = 1;
    for (; number.start < (axis == Step::listed ? count : 1); ++number.start) {
      add_element(number, box, [&](const Layout& view) {
        Affine inner = follow(v, part_of(view, axes, false), position, box);
        inner.add(follow(v, part_of(view, axes, true), number, box), 1);
        return inner;
      });
    }
  });
}

}  // namespace lanewise::detail::tensor
