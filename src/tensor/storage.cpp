#include "tensor/storage.hpp"

#include <algorithm>
#include <optional>

#include "core/process.hpp"
#include "runtime/submit.hpp"
#include "tensor/elementwise_kernels.hpp"
#include "tensor/single_step.hpp"

namespace lanewise::detail {
namespace {

/// It bounds the compile time, and the inputs that a chain of updates keeps alive.
constexpr int most_steps = 48;

/// WebGPU promises 8 bindings, and a reduction writes two.
int most_arrays(const DeviceState& device) {
  return device.backend->target.binds_allocations ? 6 : 12;
}

thread_local int never_stored = 0;

bool changes_unseen(const Allocation& allocation) {
  return allocation.is_shared || allocation.block->kind == MemoryKind::pinned;
}

}  // namespace

std::unique_lock<std::recursive_mutex> lock_tensors(DeviceState& device) {
  device.require_usable();
  return std::unique_lock(device.deferred_mutex);
}

NeverStored::NeverStored(DeviceState& device) : lock_(lock_tensors(device)) { ++never_stored; }
NeverStored::~NeverStored() { --never_stored; }

Storage::Storage(const ArrayRef& memory)
    : Deferred(memory.allocation->device),
      type(memory.element->fields[0].type),
      allocation(memory.allocation) {}

Storage::Storage(DeviceState& owner, DType its_type, const Shape& its_shape,
                 Expression its_expression)
    : Deferred(owner),
      type(its_type),
      shape(its_shape),
      expression(std::move(its_expression)),
      cost_(fit(expression, owner)),
      recorded_(active_recording(owner) != nullptr) {}

Tensor Storage::wrap(const ArrayRef& memory) {
  return {std::make_shared<Storage>(memory), memory.layout, memory.writable};
}

Cost Storage::fit(const Expression& expression, const DeviceState& device) {
  while (true) {
    Cost total{1, 0};
    Storage* largest = nullptr;
    for (const TensorOperand& operand : expression.operands) {
      if (operand.is_number) continue;
      Storage& part = *operand.tensor.storage();
      // Pending work may have to be stored first, and is then one array.
      total.arrays += part.is_pending() ? std::max(part.cost_.arrays, 1) : 1;
      if (!part.is_pending()) continue;
      total.steps += part.cost_.steps;
      if (largest == nullptr || part.cost_.steps > largest->cost_.steps) largest = &part;
    }
    if (largest == nullptr || (total.steps <= most_steps && total.arrays <= most_arrays(device)))
      return total;
    largest->start();
  }
}

Tensor Storage::make(DeviceState& device, DType type, const Shape& shape, Expression expression) {
  static const bool fuses = environment_integer("LANEWISE_FUSE", 1) != 0;
  const auto lock = lock_tensors(device);
  const Layout layout = Layout::contiguous(shape);
  const auto storage = std::make_shared<Storage>(device, type, shape, std::move(expression));
  // Unordered work must go to its stream now. What cannot be allocated is refused now too.
  bool defers = fuses && ThreadChoice::route(device).ordered;
  for (const TensorOperand& operand : storage->expression.operands) {
    if (operand.is_number) continue;
    Storage& source = *operand.tensor.storage();
    if (!source.is_pending() && !storage->recorded_) require_written(*source.allocation);
    (source.is_pending() ? source.readers_ : source.allocation->readers).add(storage);
    defers = defers && (source.is_pending() || !changes_unseen(*source.allocation));
  }
  const bool fits =
      static_cast<std::uint64_t>(shape.size()) <= device.info.limits.buffer_bytes / size_of(type);
  if (defers && (fits || never_stored != 0)) {
    note_deferred(storage);
  } else {
    storage->start();
  }
  return {storage, layout, true};
}

void Storage::start() {
  if (!is_pending()) return;
  // Work that was asked for before a recording began is not part of the graph.
  std::optional<RecordingScope> paused;
  if (!recorded_) paused.emplace(nullptr);
  const ArrayRef result = allocate_array(device, scalar_element(type), shape);
  if (!recorded_) result.allocation->birth = {};
  if (!result.layout.is_empty() && !tensor::run_single_step(expression, result))
    tensor::run_elementwise(tensor::fuse(expression, shape, type), result);
  allocation = result.allocation;
  expression.operands.clear();
  for (std::weak_ptr<Deferred>& reader : readers_.take())
    allocation->readers.add(std::move(reader));
}

}  // namespace lanewise::detail
