#include "tensor/graph/storage.hpp"

namespace lanewise::detail {

Storage::~Storage() {
  // In a forked child, a thread that no longer exists may hold the lock.
  if (node == nullptr || device.is_forked()) return;
  const auto lock = graph.lock();
  graph.drop_handle(node);
}

Tensor Storage::wrap(const ArrayRef& memory) {
  DeviceState& device = memory.allocation->device;
  device.require_usable();
  auto storage =
      std::make_shared<Storage>(tensor::live_graph(device), memory.element->fields[0].type);
  {
    const auto lock = storage->graph.lock();
    storage->node = storage->graph.add_stored(memory);
  }
  return {std::move(storage), memory.layout, memory.writable, memory.element->is_complex};
}

bool Storage::is_pending() const {
  const auto lock = graph.lock();
  return !node->is_stored();
}

}  // namespace lanewise::detail
