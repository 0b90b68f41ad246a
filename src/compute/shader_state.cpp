#include "compute/shader_state.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "compute/texture_state.hpp"
#include "core/process.hpp"
#include "core/report.hpp"
#include "runtime/device/scopes.hpp"
#include "runtime/variants/arguments.hpp"
#include "runtime/work/transfers.hpp"

namespace lanewise::detail {

DeviceState* device_of(ShaderArguments arguments) {
  for (const ShaderArgument& argument : arguments) {
    if (argument.data().array) return &argument.data().array->allocation->device;
    if (argument.data().texture) return &argument.data().texture->device;
  }
  return nullptr;
}

const ElementType* element_in(const BoundData& data) {
  return data.array ? data.array->element : data.type ? &scalar_element(*data.type) : data.record;
}

ArrayRef copy_to_device(DeviceState& device, const BoundData& data) {
  if (data.texture || data.sampler || (data.array && !data.array->layout.is_contiguous())) {
    throw TypeError("a texture, a sampler or a strided view is given where a buffer is copied.",
                    "give contiguous data there.");
  }
  ArrayRef array = allocate_array(device, scalar_element(uint8),
                                  data.array ? bytes_in(*data.array) : data.bytes().size());
  if (data.array) {
    copy_buffer(array, view_as(*data.array, scalar_element(uint8)));
  } else {
    upload_array(array, data.bytes().data());
  }
  return array;
}

std::string describe(const BindingKey& key) {
  if (!key.name.empty()) return fmt::format("\"{}\"", key.name);
  return ForeignShader::Slot{key.group, key.binding, ""}.describe();
}

Device device_among(std::span<const std::string_view> backends) {
  const DeviceState* chosen = ThreadChoice::default_device();
  const std::string name = chosen != nullptr ? chosen->info.name : environment("LANEWISE_DEVICE");
  for (const std::string_view backend : backends) {
    if (name.starts_with(backend)) return Device(name);
  }
  if (backends.size() > 1) {
    for (const DeviceInfo& info : devices()) {
      const auto is_its = [&](std::string_view backend) { return info.name.starts_with(backend); };
      if (info.available && std::ranges::any_of(backends, is_its)) return Device(info.name);
    }
  }
  return Device(std::string(backends[0]));  // It throws the reason if that is missing.
}

DeviceState& ShaderState::choose_device(ShaderArguments arguments) const {
  DeviceState* const given = device_of(arguments);
  return given != nullptr ? *given : device_among(backends()).state();
}

void ShaderState::check_array(const DeviceState& device, const Namer& binding,
                              const ArrayRef& array, bool written) const {
  const auto name = [&] { return describe() + ": " + binding(); };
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
  if (written && !array.writable) {
    throw ValueError(name() + " is declared writable, but is given host data or a read-only view.",
                     "bind a writable lw::Buffer, or declare the binding read-only.");
  }
}

void ShaderState::check_type(const Namer& binding, TypeSet types, const BoundData& data) const {
  const ElementType* element = element_in(data);
  if (element == nullptr || !types.contradicts(*element)) return;
  throw TypeError(fmt::format("{}: {} holds {}, but is given {}.", describe(), binding(),
                              types.describe(), element->name),
                  "convert the data, or pass it as bytes (uint8) if its bits are meant.");
}

void ShaderState::check_input(DeviceState& device, const ShaderArgument& argument) {
  if (const std::optional<Declared> found = declared(device, argument.key()))
    check_type([&] { return found->description; }, found->types, argument.data());
}

Bits ShaderState::fit_number(const Namer& binding, DType type, Number number) const {
  if (number.type == type) return number.bits;
  if (fits(number, type) && !(is_float(type) && becomes_infinite(number, type)))
    return convert(number, type);
  const std::string problem = fmt::format("{}: {} is {}, and is given {}.", describe(), binding(),
                                          to_string(type), to_string(number));
  if (converts_implicitly(number.type, type))
    throw ValueError(problem, "give a number that the type can hold, or declare a wider type.");
  throw TypeError(problem, type == bool_ ? "give true or false." : "give an integer.");
}

void ShaderState::check_counts(const DeviceState& device,
                               const std::array<std::int64_t, 3>& counts) const {
  for (int axis = 0; axis < 3; ++axis) {
    const std::int64_t limit = device.backend->target.max_grid[axis];
    if (counts[axis] >= 0 && counts[axis] <= limit) continue;
    const std::string problem = fmt::format("{} is launched with {} workgroups in {}", describe(),
                                            counts[axis], "xyz"[axis]);
    if (counts[axis] < 0) throw ValueError(problem + ".", "give counts of 0 or more.");
    throw Unsupported(fmt::format("{}, and {} allows {}.", problem, device.info.name, limit),
                      "use larger workgroups, or spread them over x, y and z.");
  }
}

void ShaderState::check_counts(const DeviceState& device, const ArrayRef& counts) const {
  if (counts.layout.shape.size() == 3 && &counts.allocation->device == &device) return;
  throw ValueError(fmt::format("{} is launched on {}, and its counts are {} numbers on {}.",
                               describe(), device.info.name, counts.layout.shape.size(),
                               counts.allocation->device.info.name),
                   "give three counts, on the device of the buffers.");
}

void ShaderState::refuse_if_reproducible() const {
  if (!is_reproducible()) return;
  throw Unsupported(
      describe() + " cannot be reproducible: Lanewise does not choose its arithmetic.",
      "write it as an lw::Kernel, or run it outside the scope.");
}

void ShaderState::refuse_device(const DeviceState& device) const {
  throw Unsupported(fmt::format("{} cannot run on {}.", describe(), device.info.name),
                    fmt::format("put its buffers on a {} device, or write it as an lw::Kernel.",
                                fmt::join(backends(), " or ")));
}

}  // namespace lanewise::detail
