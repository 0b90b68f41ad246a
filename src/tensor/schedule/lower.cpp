#include "tensor/schedule/lower.hpp"

#include <algorithm>
#include <bit>

#include "passes/facts.hpp"

namespace lanewise::detail::tensor {
namespace {

using Role = Axis::Role;

constexpr double most_code = 2000;
/// A kernel takes another root only while it stays below this.
constexpr double most_shared_code = 500;

class RootLowering : Lowering {
 public:
  RootLowering(const LoweringSource& source, std::span<const int> roots,
               const std::vector<std::int64_t>& domain, AxisSet expanded)
      : Lowering(source, roots, domain), domain_(domain), expanded_(expanded) {}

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

 private:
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

  /// Finds which of a root's elements goes with each index of the kernel.
  void place(int root) {
    const Vertex& vertex = graph_[root];
    const bool reduces = vertex.kind() == Kind::reduce;
    const Shape& space = reduces ? graph_.inputs_of(root)[0].view.shape : vertex.shape;
    const std::int64_t kept = body_.size_of(Role::kept);
    if (space.size() != kept * body_.size_of(Role::reduced)) {
      if (reduces || space.size() != kept) throw Obstacle{};
      placed_[root] = Affine::row_major(domain_, ~reduced_);
      return;
    }
    if (!reduces) {
      placed_[root] = everywhere_;
      full_.insert(root);
      return;
    }
    const Shape& axes = vertex.operation.axes;
    const AxisSet own = follow(root, numbering(space, axes, true), everywhere_, whole_).axes();
    if (reduced_ != 0 && own != reduced_) throw Obstacle{};
    reduced_ = own;
    if (!body_.order) body_.order = fixed_order_of(graph_, root);
    for (int axis = 0; axis < std::ssize(domain_); ++axis) {
      if ((own & only(axis)) != 0) body_.axes[axis].role = Role::reduced;
    }
    placed_[root] = follow(root, numbering(space, axes, false), everywhere_, whole_);
  }

  void store(int root) {
    const Affine position = placed_.at(root).value();
    const std::span<const Input> inputs = graph_.inputs_of(root);
    const bool writes = graph_[root].kind() == Kind::write;
    const int array = writes ? inputs[0].vertex : root;
    const Affine index =
        writes ? follow(root, inputs[0].view, position, box_) : position.within(box_);
    const int value = writes ? read(root, graph_[root].first_input + 1, position, box_)
                             : value_of(root, index, box_);
    use_array(array);
    body_.stores.push_back({array, body_.add(Place{index}), value, full_.contains(root)});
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

  const std::vector<std::int64_t>& domain_;
  AxisSet expanded_;
  std::set<int> full_;  // The roots with an element for each index of the kernel.
};

}  // namespace

Lowered lower(const LoweringSource& source, std::span<const int> roots,
              std::vector<std::int64_t> domain, AxisSet expanded) {
  if (domain.empty()) {
    const Vertex& first = source.graph[roots[0]];
    const bool reduces = first.kind() == Kind::reduce;
    domain = domain_of(reduces ? source.graph.inputs_of(roots[0])[0].view.shape : first.shape);
  }
  return lower_with(std::move(domain), expanded == 0, [&](const auto& split) {
    return RootLowering(source, roots, split, expanded).run();
  });
}

}  // namespace lanewise::detail::tensor
