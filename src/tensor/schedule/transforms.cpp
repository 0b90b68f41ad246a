#include "tensor/schedule/transforms.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "core/report.hpp"
#include "tensor/schedule/arrangement.hpp"
#include "tensor/schedule/parameters.hpp"

namespace lanewise::detail::tensor {
namespace {

using Role = Axis::Role;

/// A GPU's thread has a copy of an end's code for each of its 16 or 32 elements.
constexpr double most_end_code = 64;
/// A pass binds up to three tables, or a temporary array and two.
constexpr int own_arrays = 3;

std::set<int> loaded_by(const Body& body) {
  std::set<int> arrays;
  for (const Step& step : body.steps) {
    if (step.kind == StepKind::load) arrays.insert(step.item);
  }
  return arrays;
}

/// Loops and checked indices are left to kernels of their own.
bool suits_an_end(const Lowered& lowered, const Machine& machine) {
  const std::optional<Body>& body = lowered.body;
  return body && body->axes_in(Role::inner).empty() &&
         body->code(machine, most_end_code) <= most_end_code &&
         std::ranges::count(body->steps, StepKind::locate, &Step::kind) == 0;
}

/// Where the parts of each element lie one after another in one array, if they do.
std::optional<std::int64_t> plain_start(const Body& body, int parts, bool are_results) {
  if (std::ssize(body.stores) != parts || std::ssize(body.steps) != parts) return std::nullopt;
  std::vector<std::int64_t> sizes;
  for (const Axis& axis : body.axes) sizes.push_back(axis.size);
  Affine expected;
  expected.add(Affine::row_major(sizes), parts);
  const auto place_of = [&](const Store& store) {
    return are_results ? store.place : body.steps[store.value].place;
  };
  for (int part = 0; part < parts; ++part) {
    const Store& store = body.stores[part];
    const Step& step = body.steps[store.value];
    const bool only_moves = are_results
                                ? step.kind == StepKind::position && step.item == part + 1 &&
                                      store.array == body.stores[0].array
                                : step.kind == StepKind::load && step.item == body.steps[0].item;
    if (!only_moves) return std::nullopt;
    expected.start = body.places[place_of(body.stores[0])].index.start + part;
    if (body.places[place_of(store)].index != expected) return std::nullopt;
  }
  return expected.start + 1 - parts;
}

/// Makes one axis of those before an axis of `shape`, one of its own, and one of those after.
std::array<int, 3> gather_axes(Body& body, const Shape& shape, int axis) {
  constexpr std::array roles{Role::kept, Role::reduced, Role::inner};  // Only to tell them apart.
  const std::int64_t after = Layout::contiguous(shape).strides[axis];
  Affine order;
  std::int64_t stride = 1;
  for (int k = static_cast<int>(body.axes.size()) - 1; k >= 0; stride *= body.axes[k--].size) {
    body.axes[k].role = roles[stride < after ? 2 : stride < after * shape[axis] ? 1 : 0];
    order.by[k] = stride;
  }
  std::array<int, 3> axes{};
  for (std::size_t k = 0; k < roles.size(); ++k) {
    std::vector<int> list = arrange(body, roles[k], order);
    join_axes(body, list, 0);
    axes[k] = list[0];
  }
  for (const int each : axes) body.axes[each].role = Role::kept;
  return axes;
}

bool lies_across(const Body& body, int along) {
  double balance = 0;
  for (const Access& access : body.accesses()) {
    const Affine& index = body.places[access.place].index;
    const std::vector<int>& digits = body.axes[along].digits;
    const std::int64_t own = std::abs(
        index.by[along] != 0 || digits.empty() ? index.by[along] : index.by[digits.back()]);
    const bool has_closer = std::ranges::any_of(
        index.by, [&](std::int64_t stride) { return stride != 0 && std::abs(stride) < own; });
    balance += has_closer && own * access.element_bytes >= 32 ? access.bytes : -access.bytes;
  }
  return balance > 0;
}

class EndPlanner {
 public:
  EndPlanner(const std::vector<ArrayInfo>& arrays, const Machine& machine, Launch& whole)
      : arrays_(arrays), machine_(machine), whole_(whole) {}

  End plan(Body body, const Shape& shape, int axis, int parts, bool are_results) {
    End end{.form = {}, .launch = {}, .plain_from = plain_start(body, parts, are_results)};
    if (end.plain_from && !are_results &&
        (*end.plain_from % 2 != 0 || !arrays_[body.steps[0].item].is_aligned))
      end.plain_from.reset();
    const auto [before, along, after] = gather_axes(body, shape, axis);
    std::vector<int> steps(parts, -1);
    for (int k = 0; are_results && k < std::ssize(body.steps); ++k) {
      const Step& step = body.steps[k];
      if (step.kind == StepKind::position && step.item != 0) steps[step.item - 1] = k;
    }
    if (!are_results) {
      std::ranges::transform(body.stores, steps.begin(), &Store::value);
      body.stores.clear();
    }
    end.lies_across = lies_across(body, along);
    count(body, are_results ? "after" : "before");
    parametrise({std::move(body), {.style = Style::end, .is_gpu = machine_.is_gpu()}}, arrays_,
                machine_, end.launch);
    end.form = {std::move(end.launch.form), before, along, after, std::move(steps)};
    whole_.read.insert(whole_.read.end(), end.launch.read.begin(), end.launch.read.end());
    return end;
  }

 private:
  void count(const Body& body, const char* side) {
    std::map<int, double> read;
    for (const Access& access : body.accesses())
      (access.step < 0 ? whole_.bytes_written : read[access.array]) += access.bytes;
    for (const auto& [array, bytes] : read) {
      whole_.bytes_read +=
          std::min(bytes, static_cast<double>(arrays_[array].size) * size_of(arrays_[array].type));
    }
    if (const auto steps = std::ranges::count(body.steps, StepKind::compute, &Step::kind))
      whole_.summary += fmt::format(", {} operation{} {}", steps, steps == 1 ? "" : "s", side);
  }

  const std::vector<ArrayInfo>& arrays_;
  const Machine& machine_;
  Launch& whole_;
};

}  // namespace

std::vector<int> TransformBodies::inputs() const {
  std::set<int> all = loaded_by(operands);
  all.merge(loaded_by(results));
  return {all.begin(), all.end()};
}

std::optional<TransformBodies> lower_transform(const LoweringSource& source,
                                               std::span<const int> roots, int& obstacle) {
  const auto is_pending = [&](int v) {
    return v >= 0 && source.graph[v].kind() != Kind::stored && source.root_since[v] > source.moment;
  };
  Lowered operands = lower_operands(source, roots[0]);
  const std::ptrdiff_t room = source.machine.most_arrays() - own_arrays -
                              (operands.body ? std::ssize(loaded_by(*operands.body)) : 0);
  if (!suits_an_end(operands, source.machine) || room < 1) {
    obstacle = operands.obstacle;
    for (const Input& input : source.graph.inputs_of(roots[0])) {
      if (!is_pending(obstacle)) obstacle = input.vertex;
    }
    return std::nullopt;
  }
  Lowered results = lower_results(source, roots);
  // The transform's own value is seldom stored beside others, but that is not known yet.
  if (!suits_an_end(results, source.machine) ||
      std::ssize(loaded_by(*results.body)) + std::ssize(roots) > room)
    return std::nullopt;
  return TransformBodies{*std::move(operands.body), *std::move(results.body)};
}

void plan_transform(const Graph& graph, int transform, TransformBodies bodies,
                    const std::vector<ArrayInfo>& arrays, const Machine& machine, Launch& launch) {
  const Vertex& vertex = graph[transform];
  const Operation& operation = vertex.operation;
  const Shape& axes = operation.axes;
  const Shape& shape = graph.inputs_of(transform)[0].view.shape;
  const Shape result = operation.transform.result_shape(shape, axes);
  EndPlanner planner(arrays, machine, launch);
  End operands = planner.plan(std::move(bodies.operands), shape, static_cast<int>(axes[0]),
                              vertex.input_count, false);
  End results =
      planner.plan(std::move(bodies.results), result, static_cast<int>(axes[axes.rank() - 1]),
                   static_cast<int>(vertex.size() / result.size()), true);
  launch.written = results.launch.written;
  for (const int array : launch.written) launch.results.push_back({array});
  launch.transform = std::make_shared<const PlannedTransform>(
      PlannedTransform{operation, vertex.type, shape, std::move(operands), std::move(results)});
}

}  // namespace lanewise::detail::tensor
