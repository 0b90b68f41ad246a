#include "compute/shader_state.hpp"

#include <algorithm>

#include "core/process.hpp"
#include "core/report.hpp"
#include "lanewise/compute/kernel.hpp"
#include "lanewise/lang/language.hpp"
#include "runtime/arguments.hpp"
#include "runtime/submit.hpp"
#include "runtime/transfers.hpp"

namespace lanewise::detail {
namespace {

using Slot = ForeignShader::Slot;

bool is_cuda(const ForeignShader& shader) {
  return shader.language == ForeignShader::Language::cuda;
}
const char* backend_for(const ForeignShader& shader) { return is_cuda(shader) ? "cuda" : "webgpu"; }
bool is_written(const Slot& slot) { return slot.usage == ForeignShader::Usage::write; }
BindingKey key_of(const Slot& slot) { return {slot.group, slot.binding}; }

/// Bytes may stand for anything, and an integer for the one of its size with the other sign.
/// Shaders pack the types that their language lacks into uint32.
bool contradicts(const ElementType& element, TypeSet declared) {
  if (declared.is_empty() || element == scalar_element(uint8)) return false;
  return std::ranges::none_of(element.fields, [&](const Field& field) {
    const int size = size_of(field.type);
    if (size < 4 && declared.contains(uint32)) return true;
    return is_integer(field.type) ? declared.contains(signed_of_size(size)) ||
                                        declared.contains(unsigned_of_size(size))
                                  : declared.contains(field.type);
  });
}

std::string describe(TypeSet types) {
  std::string text;
  for (int k = 0; k < dtype_count; ++k) {
    if (types.contains(static_cast<DType>(k)))
      text += fmt::format("{}{}", text.empty() ? "" : " and ", to_string(static_cast<DType>(k)));
  }
  return text;
}

/// WebGPU runs nothing for an indirect count past its limit, and says nothing either.
void check_on_device(const ArrayRef& counts, std::int64_t limit) {
  static const Kernel& checker = *new Kernel({.name = "workgroup counts"}, [](In<std::uint32_t>
                                                                                  given,
                                                                              U32 most) {
    check(given[index()] <= most,
          "a shader's indirect count is more than the device allows on an axis, so it did not run");
  });
  checker.launch(3, Buffer<std::uint32_t>(counts).reshape(3), limit);
}

}  // namespace

DeviceState* device_of(const std::vector<ShaderArgument>& arguments) {
  for (const ShaderArgument& argument : arguments) {
    if (argument.data().array) return &argument.data().array->allocation->device;
  }
  return nullptr;
}

ArrayRef copy_to_device(DeviceState& device, const BoundData& data) {
  ArrayRef array = allocate_array(device, scalar_element(uint8),
                                  data.array ? bytes_in(*data.array) : data.bytes().size());
  if (data.array) {
    copy_buffer(array, view_as(*data.array, scalar_element(uint8)));
  } else {
    upload_array(array, data.bytes().data());
  }
  return array;
}

std::string describe(BindingKey key) { return Slot{key.group, key.binding, ""}.describe(); }

DeviceState& ShaderState::choose_device(const std::vector<ShaderArgument>& arguments) const {
  if (DeviceState* device = device_of(arguments)) return *device;
  const DeviceState* chosen = ThreadChoice::default_device();
  const std::string name = chosen != nullptr ? chosen->info.name : environment("LANEWISE_DEVICE");
  return Device(name.starts_with(backend_for(shader)) ? name : backend_for(shader)).state();
}

const Slot* ShaderState::find_slot(BindingKey key) const {
  for (const std::vector<Slot>* slots : {&shader.slots, &shader.unused_slots}) {
    const auto found = std::ranges::find(*slots, key, key_of);
    if (found != slots->end()) return &*found;
  }
  return nullptr;
}

std::vector<const ArrayRef*> ShaderState::match(const DeviceState& device,
                                                const std::vector<BoundArray>& arrays) const {
  for (const BoundArray& bound : arrays) {
    if (std::ranges::count(arrays, bound.key, &BoundArray::key) == 1) continue;
    throw ValueError(fmt::format("{}: {} is given twice.", shader.describe(), describe(bound.key)),
                     "give it once.");
  }
  std::vector<const ArrayRef*> matched;
  for (const Slot& slot : shader.slots) {
    const auto found = std::ranges::find(arrays, key_of(slot), &BoundArray::key);
    if (found == arrays.end()) {
      throw ValueError(
          fmt::format("{}: nothing is given for {}.", shader.describe(), slot.describe()),
          "bind a buffer to it.");
    }
    check_array(device, slot, found->array);
    matched.push_back(&found->array);
  }
  if (!is_cuda(shader)) check_overlaps(matched);
  return matched;
}

void ShaderState::check_array(const DeviceState& device, const Slot& slot,
                              const ArrayRef& array) const {
  const auto name = [&] { return shader.describe() + ": " + slot.describe(); };
  if (&array.allocation->device != &device) {
    throw ValueError(fmt::format("{} is on {}, but the launch is on {}.", name(),
                                 array.allocation->device.info.name, device.info.name),
                     "put all the buffers on one device.");
  }
  if (array.allocation->block->kind == MemoryKind::pinned && !device.backend->maps_pinned) {
    throw Unsupported(fmt::format("{} is pinned memory, which shaders on {} cannot reach.", name(),
                                  device.info.name),
                      "copy it into an lw::Buffer with write.");
  }
  if (is_written(slot) && !array.writable) {
    throw ValueError(name() + " is declared writable, but is given host data or a read-only view.",
                     "bind a writable lw::Buffer, or declare the binding read-only.");
  }
  check_type(slot, *array.element);
  if (bytes_in(array) < slot.least_bytes) {
    throw ValueError(
        fmt::format("{} needs at least {} bytes, but is given {}.", name(), slot.least_bytes,
                    bytes_in(array)),
        "bind more data; the shader's own layout rules may pad a struct beyond the host's size.");
  }
}

void ShaderState::check_type(const Slot& slot, const ElementType& element) const {
  if (!contradicts(element, slot.types)) return;
  throw TypeError(fmt::format("{}: {} holds {}, but is given {}.", shader.describe(),
                              slot.describe(), describe(slot.types), element.name),
                  "convert the data, or pass it as bytes (uint8) if its bits are meant.");
}

void ShaderState::check_given_type(const ShaderArgument& argument) const {
  const BoundData& data = argument.data();
  const Slot* slot = find_slot(argument.key());
  if (slot != nullptr && (data.array || data.type))
    check_type(*slot, data.array ? *data.array->element : scalar_element(*data.type));
}

void ShaderState::check_overlaps(const std::vector<const ArrayRef*>& matched) const {
  for (std::size_t later = 0; later < matched.size(); ++later) {
    for (std::size_t earlier = 0; earlier < later; ++earlier) {
      if (!is_written(shader.slots[earlier]) && !is_written(shader.slots[later])) continue;
      if (!share_bytes(*matched[earlier], *matched[later])) continue;
      throw ValueError(
          fmt::format("{}: {} overlaps {}, and one of them is written.", shader.describe(),
                      shader.slots[earlier].describe(), shader.slots[later].describe()),
          "bind separate memory, or use one writable binding for both.");
    }
  }
}

void ShaderState::check_counts(const DeviceState& device,
                               const std::array<std::int64_t, 3>& counts) const {
  for (int axis = 0; axis < 3; ++axis) {
    const std::int64_t limit = device.backend->target.max_grid[axis];
    if (counts[axis] >= 0 && counts[axis] <= limit) continue;
    const std::string problem = fmt::format("{} is launched with {} workgroups in {}",
                                            shader.describe(), counts[axis], "xyz"[axis]);
    if (counts[axis] < 0) throw ValueError(problem + ".", "give counts of 0 or more.");
    throw Unsupported(fmt::format("{}, and {} allows {}.", problem, device.info.name, limit),
                      "use larger workgroups, or spread them over x, y and z.");
  }
}

void ShaderState::check_counts(const DeviceState& device, const ArrayRef& counts) const {
  if (counts.layout.shape.size() == 3 && &counts.allocation->device == &device) return;
  throw ValueError(fmt::format("{} is launched on {}, and its counts are {} numbers on {}.",
                               shader.describe(), device.info.name, counts.layout.shape.size(),
                               counts.allocation->device.info.name),
                   "give three counts, on the device of the buffers.");
}

std::shared_ptr<Code> ShaderState::code_for(DeviceState& device) {
  const std::lock_guard lock(mutex_);
  std::shared_ptr<Code>& code = codes_[&device];
  if (code == nullptr) code = device.code.get(shader);
  if (code != nullptr) return code;
  throw Unsupported(fmt::format("{} cannot run on {}.", shader.describe(), device.info.name),
                    fmt::format("put its buffers on a {} device, or write it as an lw::Kernel.",
                                backend_for(shader)));
}

void ShaderState::launch(DeviceState& device, const Xyz& groups,
                         const std::vector<BoundArray>& arrays) {
  device.require_usable();
  throw_arrived_fault(device);
  const std::shared_ptr<Code> code = code_for(device);
  const std::vector<const ArrayRef*> matched = match(device, arrays);
  ForeignDispatch dispatch;
  std::vector<Touch> touches;
  for (std::size_t k = 0; k < matched.size(); ++k) {
    dispatch.buffers.push_back({origin_of(*matched[k]), bytes_in(*matched[k])});
    touches.push_back({&matched[k]->allocation, is_written(shader.slots[k]), true});
  }

  std::array<std::int64_t, 3> counts = groups.groups().counts;
  if (const std::optional<ArrayRef>& indirect = groups.groups().on_device) {
    check_counts(device, *indirect);
    if (is_cuda(shader)) {  // CUDA has no indirect launch.
      std::ranges::copy(Buffer<std::uint32_t>(*indirect).read(), counts.begin());
    } else {
      check_on_device(*indirect, device.backend->target.max_grid[0]);
      dispatch.counts = origin_of(*indirect);
      touches.push_back({&indirect->allocation, false});
    }
  }
  check_counts(device, counts);
  if (std::ranges::count(counts, 0) != 0) return;
  std::ranges::copy(counts, dispatch.groups);

  const auto work = [code, dispatch = std::move(dispatch)](Queue& queue) {
    queue.launch_foreign(*code, dispatch);
  };
  launch_among_peers(device, touches,
                     [&] { submit(device, touches, shader.entry, work, "kernel"); });
}

}  // namespace lanewise::detail
