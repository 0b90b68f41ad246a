#include "tensor/schedule/lower.hpp"

#include <algorithm>
#include <bit>
#include <map>
#include <set>
#include <unordered_map>

#include "lanewise/runtime/kernel_key.hpp"
#include "passes/facts.hpp"

namespace lanewise::detail::tensor {
namespace {

using Role = Axis::Role;

/// The axes after these stand for a gather's indices here, and later serve the tiling.
constexpr int most_own_axes = max_axes - max_rank;
constexpr std::size_t most_steps = 700;
constexpr double most_code = 2000;
/// A kernel takes another root only while it stays below this.
constexpr double most_shared_code = 500;
/// A root that takes no more than this is computed again where its own kernel reads its neighbours.
constexpr double slight_work = 12;

/// Ends an attempt. With a split, another is made.
struct Obstacle {
  int vertex = -1;
  Split split = {};
};

/// The axes of a reduction's view that it keeps, or those that it reduces; the rest have size 1.
Layout part_of(Layout view, const Shape& reduced, bool takes_reduced) {
  for (int axis = 0; axis < view.shape.rank(); ++axis) {
    if ((std::ranges::count(reduced, axis) != 0) != takes_reduced) view.shape[axis] = 1;
  }
  if (takes_reduced) view.offset = 0;
  return view;
}

/// Gives each element of a reduction's operand its row-major position in that part.
Layout numbering(const Shape& shape, const Shape& reduced, bool takes_reduced) {
  const Shape part = part_of({shape, shape}, reduced, takes_reduced).shape;
  Layout layout{shape, Layout::contiguous(part).strides};
  for (int axis = 0; axis < shape.rank(); ++axis) layout.strides[axis] *= part[axis] != 1 ? 1 : 0;
  return layout;
}

class Lowering {
 public:
  Lowering(const LoweringSource& source, std::span<const int> roots,
           const std::vector<std::int64_t>& domain, AxisSet expanded)
      : source_(source),
        graph_(source.graph),
        roots_(roots),
        domain_(domain),
        expanded_(expanded),
        whole_(Box::of(domain)),
        everywhere_(Affine::row_major(domain)) {
    for (const std::int64_t size : domain) body_.axes.push_back({size});
  }

  Body run() {
    for (const int root : roots_) place(root);
    for (box_ = first_box(); true;) {
      for (const int root : roots_) store(root);
      if (!advance()) break;
    }
    for (int axis = 0; axis < std::ssize(domain_); ++axis) {
      if ((expanded_ & only(axis)) != 0) body_.axes[axis] = {1, Role::none};
    }
    body_.annotate();
    require_short_code();
    if (graph_[roots_.back()].kind() == Kind::write) require_no_overlap();
    return std::move(body_);
  }

  Body run_operands() {
    const int transform = std::exchange(roots_, {})[0];
    const Vertex& vertex = graph_[transform];
    box_ = whole_;
    for (int k = 0; k < vertex.input_count; ++k) {
      const int value = read(transform, vertex.first_input + k, everywhere_, box_);
      body_.stores.push_back({transform, body_.add(Place{everywhere_}), value});
    }
    body_.annotate();
    return std::move(body_);
  }

  Body run_results() {
    transform_ = roots_[0];
    box_ = whole_;
    const std::int64_t elements = body_.size_of(Role::kept);
    for (const int root : roots_) {
      const std::int64_t parts = graph_[root].size() / elements;
      if (graph_[root].kind() == Kind::reduce || graph_[root].kind() == Kind::write || parts > 2 ||
          graph_[root].size() % elements != 0)
        throw Obstacle{};
      placed_[root] = {{}, true};
      for (Affine index = position_among(parts); index.start < parts; ++index.start) {
        const int value = value_of(root, index, box_);
        body_.stores.push_back({root, body_.add(Place{index}), value});
      }
    }
    body_.annotate();
    return std::move(body_);
  }

 private:
  struct Root {
    Affine position;
    bool is_full;
  };

  /// Of the first among this many numbers for each index.
  Affine position_among(std::int64_t parts) const {
    Affine position;
    position.add(everywhere_, parts);
    return position;
  }

  int part_of_transform(const Affine& position, const Box& box) {
    const std::int64_t parts = graph_[transform_].size() / body_.size_of(Role::kept);
    for (Affine own = position_among(parts); own.start < parts; ++own.start) {
      if (own.within(box) != position) continue;
      return add({.kind = StepKind::position,
                  .type = graph_[transform_].type,
                  .item = static_cast<int>(own.start) + 1},
                 everywhere_);
    }
    throw Obstacle{};
  }

  Box first_box() const {
    Box box = whole_;
    for (int axis = 0; axis < max_axes; ++axis) {
      if ((expanded_ & only(axis)) != 0) box.high[axis] = 0;
    }
    return box;
  }

  bool advance() {
    for (int axis = std::ssize(domain_) - 1; axis >= 0; --axis) {
      if ((expanded_ & only(axis)) == 0) continue;
      box_.low[axis] = box_.high[axis] = (box_.low[axis] + 1) % domain_[axis];
      if (box_.low[axis] != 0) return true;
    }
    return false;
  }

  Affine follow(int vertex, const Layout& view, const Affine& position, const Box& box) const {
    Split remedy;
    if (const std::optional<Affine> result = through(view, position, box, remedy)) return *result;
    throw Obstacle{vertex, remedy};
  }

  /// Finds which of a root's elements goes with each index of the kernel.
  void place(int root) {
    const Vertex& vertex = graph_[root];
    const bool reduces = vertex.kind() == Kind::reduce;
    const Shape& space = reduces ? graph_.inputs_of(root)[0].view.shape : vertex.shape;
    const std::int64_t kept = body_.size_of(Role::kept);
    if (space.size() != kept * body_.size_of(Role::reduced)) {
      if (reduces || space.size() != kept) throw Obstacle{};
      placed_[root] = {Affine::row_major(domain_, ~reduced_), false};
      return;
    }
    placed_[root] = {everywhere_, true};
    if (!reduces) return;
    const Shape& axes = vertex.operation.axes;
    const AxisSet own = follow(root, numbering(space, axes, true), everywhere_, whole_).axes();
    if (reduced_ != 0 && own != reduced_) throw Obstacle{};
    reduced_ = own;
    for (int axis = 0; axis < std::ssize(domain_); ++axis) {
      if ((own & only(axis)) != 0) body_.axes[axis].role = Role::reduced;
    }
    placed_[root] = {follow(root, numbering(space, axes, false), everywhere_, whole_), false};
  }

  void store(int root) {
    const auto [position, is_full] = placed_.at(root);
    const std::span<const Input> inputs = graph_.inputs_of(root);
    const bool writes = graph_[root].kind() == Kind::write;
    const int array = writes ? inputs[0].vertex : root;
    const Affine index =
        writes ? follow(root, inputs[0].view, position, box_) : position.within(box_);
    const int value = writes ? read(root, graph_[root].first_input + 1, position, box_)
                             : value_of(root, index, box_);
    use_array(array);
    body_.stores.push_back({array, body_.add(Place{index}), value, is_full});
  }

  /// A lane may read what it writes itself, and nothing else that is written.
  void require_no_overlap() const {
    const std::span<const Input> inputs = graph_.inputs_of(roots_.back());
    const int target = inputs[0].vertex;
    const Box box = body_.box();
    const auto is_harmless = [&](const Step& load) {
      const Place& place = body_.places[load.place];
      if (place.picked.rank() != 0) return false;
      if (std::ranges::any_of(body_.stores, [&](const Store& each) {
            return each.array == target && body_.places[each.place].index == place.index;
          }))
        return true;
      if (std::popcount(place.index.axes()) > max_rank) return false;
      Layout view{{}, {}, place.index.start};
      for (int axis = 0; axis < max_axes; ++axis) {
        if (place.index.by[axis] == 0) continue;
        view.shape.push_back(box.high[axis] + 1);
        view.strides.push_back(place.index.by[axis]);
      }
      return !may_overlap(inputs[0].view, 1, view, 1, 0);
    };
    for (const Step& step : body_.steps) {
      if (step.kind == StepKind::load &&
          (graph_[step.item].overlaps_target || (step.item == target && !is_harmless(step))))
        throw Obstacle{inputs[1].vertex};
    }
  }

  void require_short_code() const {
    const bool is_shared = roots_.size() > 1 && expanded_ == 0;
    // Joining must not undo the cuts in a long chain, so its limit falls faster than theirs.
    const double share = source_.machine.code_share(body_.elements());
    const double most = is_shared ? most_shared_code * share * share : most_code;
    if (body_.code(source_.machine, most) > most && (roots_.size() > 1 || !steps_within_.empty()))
      give_up_on_size();
  }

  /// The largest part so far that could be a kernel of its own.
  [[noreturn]] void give_up_on_size() const {
    const auto rank = [&](const std::pair<const int, std::size_t>& part) {
      return std::pair(!source_.cones[part.first].is_vast && part.second > 1, part.second);
    };
    const auto largest = std::ranges::max_element(steps_within_, {}, rank);
    throw Obstacle{largest != steps_within_.end() ? largest->first : innermost_};
  }

  void use_array(int array) {
    arrays_.insert(array);
    // One is left for the states between two passes.
    if (std::ssize(arrays_) + (reduced_ != 0 ? 1 : 0) > source_.machine.most_arrays() &&
        (roots_.size() > 1 || !steps_within_.empty() || innermost_ >= 0))
      give_up_on_size();
  }

  /// Equal steps are one.
  int add(Step step, const std::optional<Affine>& index = {}) {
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

  int converted(int step, DType type) {
    if (body_.steps[step].type == type) return step;
    return add({.kind = StepKind::compute, .type = type, .operands = {step}, .operand_type = type});
  }

  int read(int reader, int input, const Affine& position, const Box& box) {
    const Input& given = graph_.inputs[input];
    if (given.is_number())
      return add({.kind = StepKind::number, .type = given.type, .item = input});
    return value_of(given.vertex, follow(reader, given.view, position, box), box);
  }

  int value_of(int vertex, const Affine& position, const Box& box) {
    if (vertex == transform_) return part_of_transform(position, box);
    const auto own = placed_.find(vertex);
    if (own == placed_.end() &&
        (graph_[vertex].kind() == Kind::stored || source_.root_since[vertex] <= source_.moment)) {
      use_array(vertex);
      return add({.kind = StepKind::load, .type = graph_[vertex].type, .item = vertex}, position);
    }
    const bool is_elsewhere =
        own != placed_.end() && transform_ < 0 && own->second.position.within(box) != position;
    if (is_elsewhere && (is_recomputing_ || graph_[vertex].kind() != Kind::map ||
                         source_.cones[vertex].work > slight_work))
      throw Obstacle{};
    const bool is_across = own != placed_.end() && graph_[vertex].kind() == Kind::reduce;

    const std::size_t count = picks_.empty() || is_across ? body_.axes.size() : max_axes;
    const Box& known_box = is_across ? box_ : box;
    KernelKey key;
    key.add(vertex, std::span(known_box.low).first(count), std::span(known_box.high).first(count));
    if (!is_across) key.add(std::span(position.by).first(count), position.start, picks_);
    if (const auto found = known_values_.find(std::string(key.bytes()));
        found != known_values_.end())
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

  int compute(int v, const Affine& position, const Box& box) {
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

  int join(int v, const Affine& position, const Box& box) {
    Split remedy;
    const std::vector<Piece> pieces = pieces_of(graph_, v, position, box, remedy);
    if (pieces.empty()) throw Obstacle{v, remedy};
    int later = -1;
    std::int64_t later_length = 0;
    for (auto piece = pieces.rbegin(); piece != pieces.rend(); later_length += piece++->length) {
      const int value =
          converted(value_of(graph_.inputs[piece->input].vertex, piece->position, piece->box),
                    graph_[v].type);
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
  int gather(int v, const Affine& position, Box box) {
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
                            picks_.begin() + static_cast<std::ptrdiff_t>(outer_picks),
                            picks_.end());
    picks_.resize(outer_picks);
    return add(std::move(checked));
  }

  /// `add_elements` is given a function to call for each element: with its number, its box, and
  /// what finds its position in a view.
  template <class AddElements>
  int reduce(int v, int axis, const AddElements& add_elements) {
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

  int reduce_across(int v) {
    const Layout numbers =
        numbering(graph_.inputs_of(v)[0].view.shape, graph_[v].operation.axes, true);
    return reduce(v, Step::across, [&](const auto& add_element) {
      add_element(follow(v, numbers, everywhere_, box_), box_,
                  [&](const Layout& view) { return follow(v, view, everywhere_, box_); });
    });
  }

  /// Within one lane.
  int reduce_within(int v, const Affine& position, Box box) {
    const Shape& axes = graph_[v].operation.axes;
    const std::int64_t count = count_of(graph_, v);
    int axis = Step::listed;
    if (!is_listed(graph_, v, source_.cones[v])) {
      const auto [entry, is_new] = inner_axes_.try_emplace(v, body_.axes.size());
      if (is_new && entry->second >= most_own_axes) throw Obstacle{v};
      if (is_new) body_.axes.push_back({count, Role::inner});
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

  const LoweringSource& source_;
  const Graph& graph_;
  std::span<const int> roots_;
  const std::vector<std::int64_t>& domain_;
  AxisSet expanded_;
  Box whole_;
  Affine everywhere_;
  Box box_;  // With one index on each expanded axis.
  AxisSet reduced_ = 0;

  Body body_;
  std::map<int, Root> placed_;
  std::map<int, int> inner_axes_;
  std::set<int> arrays_;
  std::unordered_map<std::string, int> known_steps_, known_values_;
  std::vector<bool> can_fault_;
  std::vector<int> picks_;  // The steps that give the indices of the axes after `most_own_axes`.
  std::map<int, std::size_t> steps_within_;
  int innermost_ = -1;  // The vertex that is being computed, unless it is a root.
  int transform_ = -1;  // The one whose results are being lowered.
  int depth_ = 0;
  bool is_recomputing_ = false;
};

std::vector<std::int64_t> domain_of(const Shape& shape) {
  std::vector<std::int64_t> domain(shape.begin(), shape.end());
  std::erase(domain, 1);
  return domain;
}

/// Splits axes until `run` succeeds, or that cannot help.
Lowered lower_with(Body (Lowering::*run)(), const LoweringSource& source,
                   std::span<const int> roots, std::vector<std::int64_t> domain, AxisSet expanded) {
  while (true) {
    try {
      return {(Lowering(source, roots, domain, expanded).*run)(), domain};
    } catch (const Obstacle& obstacle) {
      const auto [axis, inner] = obstacle.split;
      if (axis < 0 || axis >= std::ssize(domain) || domain[axis] % inner != 0 || expanded != 0 ||
          std::ssize(domain) >= most_own_axes - 2)
        return {.body = {}, .domain = {}, .obstacle = obstacle.vertex};
      domain[axis] /= inner;
      domain.insert(domain.begin() + axis + 1, inner);
    }
  }
}

}  // namespace

Lowered lower(const LoweringSource& source, std::span<const int> roots,
              std::vector<std::int64_t> domain, AxisSet expanded) {
  if (domain.empty()) {
    const Vertex& first = source.graph[roots[0]];
    const bool reduces = first.kind() == Kind::reduce;
    domain = domain_of(reduces ? source.graph.inputs_of(roots[0])[0].view.shape : first.shape);
  }
  return lower_with(&Lowering::run, source, roots, std::move(domain), expanded);
}

Lowered lower_operands(const LoweringSource& source, int transform) {
  return lower_with(&Lowering::run_operands, source, {&transform, 1},
                    domain_of(source.graph.inputs_of(transform)[0].view.shape), 0);
}

Lowered lower_results(const LoweringSource& source, std::span<const int> roots) {
  const Operation& operation = source.graph[roots[0]].operation;
  const Shape& operand = source.graph.inputs_of(roots[0])[0].view.shape;
  return lower_with(&Lowering::run_results, source, roots,
                    domain_of(operation.transform.result_shape(operand, operation.axes)), 0);
}

}  // namespace lanewise::detail::tensor
