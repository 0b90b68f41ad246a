#include "lanewise/tensor/pointers.hpp"

#include "core/report.hpp"
#include "core/system.hpp"
#include "platform/dlpack_devices.hpp"
#include "runtime/device/adopted_queue.hpp"
#include "runtime/device/backlog.hpp"
#include "runtime/work/borrowed_arrays.hpp"
#include "tensor/graph/storage.hpp"
#include "tensor/interop/pointer_import.hpp"

namespace lanewise {
namespace detail {
namespace {

Layout layout_of(const Shape& shape, const Shape& strides, const ElementType& element,
                 bool is_buffer) {
  if (strides.rank() != 0 && strides.rank() != shape.rank()) {
    throw ValueError(fmt::format("a pointer is given the shape {} and the strides {}.",
                                 to_string(shape), to_string(strides)),
                     "give a stride for each axis, or none.");
  }
  const Layout layout =
      borrowed_layout(shape, strides.rank() != 0 ? strides.begin() : nullptr, element.size);
  if (!is_buffer || layout.is_contiguous()) return layout;
  throw ValueError(
      fmt::format("a buffer is contiguous, but is given the shape {} and the strides {}.",
                  to_string(shape), to_string(strides)),
      "wrap numbers as a tensor, or give the buffer a shape that includes the gaps.");
}

/// Where the device sees `origin`. A kernel would end the process, or lose the device, on a bad
/// one.
std::uint64_t checked_origin(DeviceState& device, std::uint64_t origin, const ElementType& element,
                             const Layout& layout) {
  if (origin == 0 || origin % element.alignment() != 0) {
    throw ValueError(
        fmt::format("an array of {} is given the address {:#x}.", element.name, origin),
        fmt::format("give one that is not null, and is a multiple of {}.", element.alignment()));
  }
  const std::uint64_t before = layout.offset * element.size;
  const std::uint64_t bytes = (layout.last() + 1) * element.size;
  if (auto* const check = dynamic_cast<AddressCheck*>(device.backend.get()))
    return check->reach(origin - before, bytes) + before;
  if (!device.backend->runs_on_host ||
      (os::may_read_at(origin - before) && os::may_read_at(origin - before + bytes - 1)))
    return origin;
  throw ValueError(fmt::format("{} cannot read {} bytes from the address {:#x}.", device.info.name,
                               bytes, origin - before),
                   "give the device that holds the memory, and the array's real shape.");
}

}  // namespace

ArrayRef array_at(const Device& device, const void* origin, const ElementType& element,
                  const Shape& shape, const PointerOptions& options, bool writable, bool is_buffer,
                  const std::shared_ptr<Peer>& peer) {
  DeviceState& state = device.state();
  state.require_usable();
  if (dlpack::place_of(device).type == dlpack::Place::webgpu) {
    throw Unsupported(fmt::format("the memory of {} has no addresses.", device.name()),
                      "copy the data to it, or use the device \"cpu\" for the host's memory.");
  }
  const Layout layout = layout_of(shape, options.strides, element, is_buffer);
  // A deleter may free memory, which no program may do while it captures a graph.
  if (!captured_handle(state)) state.pool.borrowed.give_back();

  struct Lender {
    ~Lender() {
      if (deleter) deleter(pointer);
    }
    std::shared_ptr<Peer> peer;
    void* pointer = nullptr;
    std::function<void(void*)> deleter;
  };
  const auto lender = std::make_shared<Lender>();
  ArrayRef array;
  if (layout.is_empty()) {
    array = allocate_array(state, element, shape);
  } else {
    const std::uint64_t seen =
        checked_origin(state, reinterpret_cast<std::uintptr_t>(origin), element, layout);
    array = borrow_array(state, element, seen, layout, lender, writable);
    array.allocation->peer = (lender->peer = peer).get();
    note_arrival(array);
  }
  lender->pointer = const_cast<void*>(origin);
  lender->deleter = options.deleter;  // Only now that nothing can refuse it.
  return array;
}

ArrayRef array_at(const Device& device, const void* origin, const ElementType& element,
                  const Shape& shape, const PointerOptions& options, bool writable,
                  bool is_buffer) {
  return array_at(device, origin, element, shape, options, writable, is_buffer, nullptr);
}

void* address_of_array(const ArrayRef& array) {
  if (array.layout.is_empty()) return nullptr;
  Allocation& allocation = *array.allocation;
  if (captured_handle(allocation.device)) {
    // The graph cannot wait for other streams.
    allocation.is_shared = true;
    before_write(allocation);
    wait_until_idle(allocation.device, *allocation.block);
  } else {
    share_array(array);
  }
  const Place origin = origin_of(array);
  return reinterpret_cast<void*>(origin.memory->address + origin.offset);
}

}  // namespace detail

Tensor from_pointer(const Device& device, void* origin, DType type, const Shape& shape,
                    const PointerOptions& options) {
  return detail::Storage::wrap(
      detail::array_at(device, origin, detail::scalar_element(type), shape, options, true, false));
}

Tensor from_pointer(const Device& device, const void* origin, DType type, const Shape& shape,
                    const PointerOptions& options) {
  return detail::Storage::wrap(
      detail::array_at(device, origin, detail::scalar_element(type), shape, options, false, false));
}

}  // namespace lanewise
