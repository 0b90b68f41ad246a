#include "tensor/defer/defer.hpp"

#include <algorithm>

#include "core/process.hpp"
#include "runtime/device/backlog.hpp"
#include "runtime/work/submit.hpp"
#include "tensor/graph/walks.hpp"
#include "tensor/operands/observer.hpp"
#include "tensor/operands/operands.hpp"
#include "tensor/run/run.hpp"

namespace lanewise::detail::tensor {
namespace {

/// A thread's results are queued once it has about this many pending nodes.
constexpr int usual_backlog = 2000;

thread_local int together = 0;
thread_local bool has_long_backlog = false;

/// Unordered work must go to its stream now.
bool may_wait(DeviceState& device) {
  static const bool fuses = environment_integer("LANEWISE_FUSE", 1) != 0;
  return fuses && ThreadChoice::route(device).ordered;
}

/// A graph reads an older tensor at each replay, whatever that held when it was recorded.
void store_older(std::span<const TensorOperand> operands, std::uint64_t recording) {
  if (recording == 0) return;
  for (const TensorOperand& operand : operands) {
    if (operand.is_number) continue;
    Storage& storage = *operand.tensor.storage();
    run(storage.graph, [&](std::vector<Node*>& wanted) {
      if (storage.node->recording != recording) wanted.push_back(storage.node);
    });
  }
}

Node* add_node(LiveGraph& graph, const Operation& operation, DType type, const Shape& shape,
               std::span<const TensorOperand> operands, std::uint64_t recording) {
  std::vector<Edge> edges;
  edges.reserve(operands.size());
  for (const TensorOperand& operand : operands) {
    if (operand.is_number) {
      edges.push_back({.number = operand.number});
      continue;
    }
    Node* const source = operand.tensor.storage()->node;
    if (source->is_stored() && recording == 0) require_written(*source->allocation);
    edges.push_back({source, operand.tensor.layout()});
  }
  return graph.add(operation, type, shape, std::move(edges), recording);
}

/// Whether to queue this thread's results after a new node. In a loop, the hash of the latest
/// operations is least at one place in each turn. Cutting there gives the same plan every time.
bool is_time_to_queue(const Node& node) {
  Author& author = *node.author;
  const auto code = static_cast<std::uint32_t>(node.operation.function) * 8 +
                    static_cast<std::uint32_t>(node.operation.kind);
  author.history = (author.history << 1) + (code + 1) * 0x9e3779b1U;
  const bool is_least = author.history <= author.least_history;
  author.excused = std::min(author.excused, author.fresh_count);
  const int count = author.fresh_count - author.excused;
  if (is_least || count < usual_backlog / 2) author.least_history = author.history;
  return count >= (is_least ? usual_backlog : 2 * usual_backlog);
}

void shorten_backlog(LiveGraph& graph) {
  if (together != 0 || !std::exchange(has_long_backlog, false)) return;
  const std::uint64_t recording = recording_number(graph.device);
  run(graph, [&](std::vector<Node*>& wanted) {
    if (graph.is_within_a_run()) return;
    find_results(graph, recording, wanted);
    // These are about to be reduced, as like as not.
    std::erase_if(wanted, [](const Node* node) { return node->is_expansion(); });
  });
  const auto lock = graph.lock();
  graph.author()->excused = graph.author()->fresh_count;
}

/// A long reproducible reduction over several axes takes the last one first, if that is long too.
/// Lanes can then follow the memory of any view, which in one row-major run they could not. For
/// other operations it gives nothing.
std::optional<Tensor> defer_in_stages(DeviceState& device, const Operation& operation, DType type,
                                      const Shape& shape, std::span<const TensorOperand> operands) {
  if (!operation.method.has_fixed_order() || operation.takes_states) return std::nullopt;
  Shape rows = operands[0].tensor.shape();
  const std::int64_t count = rows.size() / shape.size();
  Operation first = operation, second = operation;
  first.axes = std::ranges::max(operation.axes);
  const std::int64_t length = std::exchange(rows[static_cast<int>(first.axes[0])], 1);
  if (count <= 1 << 18 || length < 512 || length == count) return std::nullopt;
  second.takes_states = true;
  return as_one_operation([&] {
    const std::vector<Tensor> words = defer_states(device, first, rows, operands);
    std::vector<TensorOperand> states(words.begin(), words.end());
    states.insert(states.end(), operands.begin() + 1, operands.end());
    return defer(device, second, type, shape, states);
  });
}

}  // namespace

bool can_be_replaced(const Node& node, const Layout& view) {
  if (view.offset != 0 || view.shape.size() != node.shape.size() || !view.is_contiguous())
    return false;
  if (!node.is_stored()) return node.recording == 0;
  return node.allocation.use_count() == 1 && !is_exposed(*node.allocation);
}

Together::Together() { ++together; }
Together::~Together() { --together; }

Tensor Together::finish(Tensor result) {
  if (together != 0) return result;
  Storage& storage = *result.storage();
  const bool waits = may_wait(storage.device);
  run(storage.graph, [&](std::vector<Node*>& wanted) {
    if (!waits || storage.node->is_urgent) wanted.push_back(storage.node);
  });
  shorten_backlog(storage.graph);
  return result;
}

int most_pieces(const DeviceState& device) { return machine_of(device).most_arrays() - 2; }

Tensor defer(DeviceState& device, const Operation& operation, DType type, const Shape& shape,
             std::span<const TensorOperand> operands) {
  device.require_usable();
  for (const TensorOperand& operand : operands) require_real(type_of(operand), "this function");
  if (TensorObserver* const following = observer_of_any(operands))
    return following->defer({device, operation, type, shape}, operands);
  // An expression may be larger than any array, as long as it is reduced. These never are.
  const bool is_array = std::ranges::all_of(operands, &TensorOperand::is_number);
  const std::uint64_t most_bytes =
      is_array ? device.info.limits.buffer_bytes : std::uint64_t{1} << 60;
  if (shape.size() == 0 || std::cmp_greater(shape.size(), most_bytes / size_of(type)))
    return Storage::wrap(allocate_array(device, scalar_element(type), shape));
  if (std::optional<Tensor> result = defer_in_stages(device, operation, type, shape, operands))
    return *std::move(result);
  LiveGraph& graph = live_graph(device);
  const std::uint64_t recording = recording_number(device);
  store_older(operands, recording);
  Tensor result(std::make_shared<Storage>(graph, type), Layout::contiguous(shape), true);
  LiveGraph::Lock lock = graph.lock();
  const Node* node = result.storage()->node =
      add_node(graph, operation, type, shape, operands, recording);
  const bool is_urgent = node->is_urgent;
  has_long_backlog |= is_time_to_queue(*node);
  lock.unlock();
  if (is_urgent || !may_wait(device)) return Together::finish(std::move(result));
  shorten_backlog(graph);
  return result;
}

void write(const Tensor& target, const Operation& map, std::vector<TensorOperand> operands) {
  Storage& storage = *target.storage();
  LiveGraph& graph = storage.graph;
  storage.device.require_usable();
  for (TensorObserver* const following : {observer_of(target), observer_of_any(operands)}) {
    if (following != nullptr) return following->write(target, map, std::move(operands));
  }
  const std::uint64_t recording = recording_number(storage.device);
  const bool waits = recording == 0 && may_wait(storage.device);
  store_older(operands, recording);
  const auto add_value = [&] {
    return add_node(graph, map, storage.type, target.shape(), operands, recording);
  };

  LiveGraph::Lock lock = graph.lock();
  if (waits && can_be_replaced(*storage.node, target.layout())) {
    Node* const version = add_value();
    graph.drop_handle(std::exchange(storage.node, version));
    const bool is_urgent = version->is_urgent;
    has_long_backlog |= is_time_to_queue(*version);
    lock.unlock();
    operands.clear();
    if (is_urgent) target.evaluated();
    return shorten_backlog(graph);
  }

  // Writers of one allocation take turns, so that none loses another's update.
  while (!storage.node->is_stored() ||
         frontier_of(graph, *storage.node->allocation).is_claimed_by_another) {
    if (storage.node->is_stored()) {
      graph.wait(lock);
    } else {
      lock.unlock();
      target.evaluated();
      lock.lock();
    }
  }
  // While this lives, no other thread can give the tensor a new version instead.
  const std::shared_ptr<Allocation> memory = storage.node->allocation;
  Claim claim(graph, lock);
  Node* const value = claim.adopt(add_value());
  Node* const writing = claim.adopt(graph.add(
      {Kind::write}, storage.type, target.shape(),
      {{storage.node, target.layout()}, {value, Layout::contiguous(target.shape())}}, recording));
  claim.release(value);
  lock.unlock();
  operands.clear();
  before_write(*memory);
  claim.run([&](std::vector<Node*>& wanted) { wanted.push_back(writing); });
}

std::vector<Tensor> defer_states(DeviceState& device, Operation reduction, const Shape& shape,
                                 std::span<const TensorOperand> operands) {
  std::vector<Tensor> words;
  for (reduction.part = 0; reduction.part < reduction.method.parts; ++reduction.part)
    words.push_back(defer(device, reduction, reduction.method.word(), shape, operands));
  return words;
}

}  // namespace lanewise::detail::tensor
