#include "gradient/marks.hpp"

#include "tensor/graph/storage.hpp"

namespace lanewise::detail::gradient {
namespace {

using State = Level::State;
using Marks = std::shared_ptr<const Mark>;

/// Calls `use(node)` under the graph's lock.
template <class Use>
auto with_node(const Tensor& x, const Use& use) {
  Storage& storage = *x.storage();
  storage.device.require_usable();
  const auto lock = storage.graph.lock();
  return use(*storage.node);
}

Marks& marks_on(tensor::Node& node) { return node.is_stored() ? node.allocation->mark : node.mark; }

bool is_foreign(const Level& level) {
  return level.thread != std::this_thread::get_id() && level.state != State::closed;
}

bool any_follows(const Mark* mark) {
  for (; mark != nullptr; mark = mark->next.get()) {
    const Level& level = *mark->variable->level;
    if (level.state == State::open || level.state == State::sealed || is_foreign(level))
      return true;
  }
  return false;
}

/// It also leaves out those of closed levels.
Marks without(const Marks& marks, const Level& level) {
  if (marks == nullptr) return nullptr;
  Marks rest = without(marks->next, level);
  const Level& own = *marks->variable->level;
  if (&own == &level || own.state == State::closed) return rest;
  return std::make_shared<Mark>(Mark{marks->variable, std::move(rest)});
}

std::int64_t size_of_memory(const Tensor& x) {
  return with_node(x, [](const tensor::Node& node) {
    if (!node.is_stored()) return node.shape.size();
    return static_cast<std::int64_t>(node.allocation->bytes / size_of(node.type));
  });
}

}  // namespace

bool is_followed(const Tensor& x) {
  return with_node(x, [](tensor::Node& node) { return any_follows(marks_on(node).get()); });
}

bool is_followed(const Allocation& allocation) {
  const auto lock = tensor::live_graph(allocation.device).lock();
  return any_follows(allocation.mark.get());
}

void require_within_reach(const Tensor& x) {
  const Marks marks = with_node(x, [](tensor::Node& node) { return marks_on(node); });
  for (const Mark* mark = marks.get(); mark != nullptr; mark = mark->next.get()) {
    const Level& level = *mark->variable->level;
    if (is_foreign(level)) {
      throw NotDifferentiable(
          "a value that depends on the differentiated arguments is used on another thread.",
          "compute on the thread that takes the derivative, or hand over stop_gradient(x).");
    }
    if (level.state == State::sealed) {
      throw NotDifferentiable(
          "a function under custom_vjp uses a value that depends on the differentiated arguments, "
          "but is not one of its own arguments.",
          "pass that value as an argument, and give its cotangent in the backward rule.");
    }
  }
}

std::shared_ptr<Variable> variable_of(const Tensor& x, const Level& level) {
  return with_node(x, [&](tensor::Node& node) -> std::shared_ptr<Variable> {
    for (const Mark* mark = marks_on(node).get(); mark != nullptr; mark = mark->next.get()) {
      if (mark->variable->level.get() == &level) return mark->variable;
    }
    return nullptr;
  });
}

std::shared_ptr<Variable> new_variable(const Tensor& x, const std::shared_ptr<Level>& level) {
  return std::make_shared<Variable>(
      Variable{level, x.storage()->device, x.dtype(), size_of_memory(x)});
}

void mark(const Tensor& x, const std::shared_ptr<Variable>& variable) {
  with_node(x, [&](tensor::Node& node) {
    Marks& marks = marks_on(node);
    marks = std::make_shared<Mark>(Mark{variable, without(marks, *variable->level)});
  });
}

void unmark(const Tensor& x, const Level& level) {
  with_node(x, [&](tensor::Node& node) { marks_on(node) = without(marks_on(node), level); });
}

const void* identity_of(const Tensor& x) {
  return with_node(x, [](const tensor::Node& node) -> const void* {
    if (node.is_stored()) return node.allocation.get();
    return &node;
  });
}

Tensor memory_of(const Tensor& x) {
  const Layout all = Layout::contiguous(size_of_memory(x));
  const std::shared_ptr<Allocation> allocation =
      with_node(x, [](const tensor::Node& node) { return node.allocation; });
  if (allocation == nullptr) return {x.storage(), all, true};
  return Storage::wrap({allocation, &scalar_element(x.dtype()), all});
}

bool is_alone(const Tensor& x) {
  const Storage& storage = *x.storage();
  if (x.storage().use_count() > 1 || storage.is_element || !x.layout().is_contiguous())
    return false;
  return with_node(x, [&](const tensor::Node& node) {
    if (node.handles > 1 || node.bytes() != x.size() * size_of(x.dtype())) return false;
    return !node.is_stored() ||
           (node.allocation.use_count() == 1 && !tensor::is_exposed(*node.allocation));
  });
}

bool is_exposed(const Tensor& x) {
  return with_node(x, [](const tensor::Node& node) {
    return node.is_stored() && tensor::is_exposed(*node.allocation);
  });
}

}  // namespace lanewise::detail::gradient
