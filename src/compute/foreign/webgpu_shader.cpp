#include "compute/foreign/webgpu_shader.hpp"

#include <algorithm>
#include <list>

#include "compute/foreign/matching.hpp"
#include "compute/texture_state.hpp"
#include "core/float_mode.hpp"
#include "core/report.hpp"
#include "lanewise/compute/kernel.hpp"
#include "lanewise/lang/language.hpp"
#include "runtime/work/submit.hpp"
#include "runtime/work/transfers.hpp"
#include "runtime/work/waits.hpp"

namespace lanewise::detail::foreign {
namespace {

using Kind = ForeignShader::Kind;
using View = ForeignShader::View;

/// WebGPU runs nothing for an indirect count past its limit, and says nothing either.
void check_on_device(const ArrayRef& counts, std::int64_t limit) {
  const auto body = [](In<std::uint32_t> given, U32 most) {
    check(given[index()] <= most,
          "a shader's indirect count is more than the device allows on an axis, so it did not run");
  };
  static const Kernel& checker = *new Kernel({.name = "workgroup counts"}, body);
  checker.launch(3, Buffer<std::uint32_t>(counts).reshape(3), limit);
}

void check_loops(const ArrayRef& report) {
  const auto body = [](In<std::uint32_t> cut) {
    check(cut[index()] == 0U,
          "this driver ends a shader's loops once a lane has made 65,535 turns in all, and it did. "
          "Split the work over lanes or launches, or install a newer Mesa");
  };
  static const Kernel& checker = *new Kernel({.name = "a shader's loops"}, body);
  checker.launch(1, Buffer<std::uint32_t>(report));
}

bool can_view(const TextureLayout& layout, View view) {
  const auto [x, y, z] = layout.size;
  switch (view) {
    case View::line: return layout.axes == 1;
    case View::plane: return layout.axes == 2;
    case View::volume: return layout.axes == 3 && !layout.layered;
    case View::layers: return layout.axes == 2 || layout.layered;
    case View::cube: return layout.layered && x == y && z == 6;
    case View::cubes: return layout.layered && x == y && z % 6 == 0;
  }
  return false;
}

}  // namespace

struct WebGpuShader::Launch {
  const ArrayRef& keep(ArrayRef array) { return kept.emplace_back(std::move(array)); }
  void add_buffer(const ArrayRef& array, bool writes) {
    dispatch.slots.push_back({origin_of(array), bytes_in(array)});
    touches.push_back({&array.allocation, writes, true});
  }

  DeviceState& device;
  Adaptation adaptation;
  ForeignDispatch dispatch = {};
  std::vector<Touch> touches = {};
  std::list<ArrayRef> kept = {};
};

std::span<const std::string_view> WebGpuShader::backends() const {
  static constexpr std::string_view only[] = {"webgpu"};
  return only;
}

std::optional<ShaderState::Declared> WebGpuShader::declared(DeviceState& /*device*/,
                                                            const BindingKey& key) {
  for (const std::vector<Slot>* slots : {&shader.slots, &shader.unused_slots}) {
    for (const Slot& slot : *slots) {
      const bool used = slots == &shader.slots;
      if (names(key, slot)) return Declared{slot.describe(), used, slot.writes, slot.types};
    }
  }
  return std::nullopt;
}

const WebGpuShader::Compiled& WebGpuShader::code_for(DeviceState& device,
                                                     const Adaptation& adaptation) {
  const std::lock_guard lock(mutex_);
  Compiled& compiled = codes_[{&device, adaptation}];
  if (compiled.code != nullptr) return compiled;
  const DefaultFloatMode mode;
  ForeignShader adapted = shader;
  (shader.language == ForeignShader::Language::wgsl ? adapt_wgsl : adapt_spirv)(adapted,
                                                                                adaptation);
  auto format = adaptation.formats.begin();
  for (std::size_t k = 0; k < shader.slots.size(); ++k) {
    if (shader.slots[k].kind == Kind::storage_texture && shader.slots[k].format == nullptr)
      adapted.slots[k].format = *format++;
  }
  return compiled = {device.code.get(adapted), adapted.watches_loops, adapted.lock_words};
}

void WebGpuShader::place(std::span<std::byte> target, const Namer& name, TypeSet types,
                         const BoundData& data) const {
  const std::optional<DType> type = types.only();
  if (data.number && type && std::ssize(target) == size_of(*type)) {
    // GLSL's blocks hold a bool as a word.
    const Number number =
        data.number->type == bool_ ? Number(int32, data.number->bits) : *data.number;
    return store_bits(target.data(), *type, fit_number(name, *type, number));
  }
  if (data.array || data.texture || data.sampler) {
    throw TypeError(fmt::format("{}: {} is not given host data.", describe(), name()),
                    "give a number, or an array or a struct on the host.");
  }
  check_type(name, types, data);
  // A matrix or an array may bring the padding at its end.
  const std::size_t padded = target.size() > 16 ? (target.size() + 15) / 16 * 16 : target.size();
  if (data.bytes().size() != target.size() && data.bytes().size() != padded) {
    throw ValueError(fmt::format("{}: {} has {} bytes, but is given {}.", describe(), name(),
                                 target.size(), data.bytes().size()),
                     "follow the shader's layout, whose rules may pad it beyond the host's size.");
  }
  std::ranges::copy(data.bytes().first(target.size()), target.begin());
}

std::vector<std::byte> WebGpuShader::pack_members(const Slot& slot,
                                                  ShaderArguments arguments) const {
  std::vector<std::byte> block(slot.least_bytes);
  for (const ForeignShader::Member& member : slot.members) {
    const auto name = [&] { return fmt::format("\"{}\"", member.name); };
    const auto given = std::ranges::find_if(arguments, [&](const ShaderArgument& argument) {
      return argument.key().name == member.name;
    });
    if (given == arguments.end()) {
      throw ValueError(fmt::format("{}: nothing is given for {}.", describe(), name()),
                       "give it by name, like the others beside it.");
    }
    place(std::span(block).subspan(member.offset, member.bytes), name, member.types, given->data());
  }
  return block;
}

void WebGpuShader::check_size(const Slot& slot, std::size_t bytes) const {
  if (bytes >= slot.least_bytes) return;
  throw ValueError(
      fmt::format("{}: {} needs at least {} bytes, but is given {}.", describe(), slot.describe(),
                  slot.least_bytes, bytes),
      "bind more data; the shader's own layout rules may pad a struct beyond the host's size.");
}

void WebGpuShader::bind_buffer(Launch& launch, const Slot& slot, const BoundData& data) const {
  const Namer name = [&] { return slot.describe(); };
  if (data.array && !data.array->layout.is_contiguous()) {
    throw ValueError(fmt::format("{}: {} is given a view with the strides {}.", describe(), name(),
                                 to_string(data.array->layout.strides)),
                     "pass a contiguous copy.");
  }
  const std::optional<DType> type = slot.types.only();
  BoundData number;
  if (data.number && type && std::cmp_equal(slot.least_bytes, size_of(*type))) {
    number.owned.resize(slot.least_bytes);
    place(number.owned, name, slot.types, data);
  } else {
    check_type(name, slot.types, data);
  }
  if (!data.array) {
    launch.keep(copy_to_device(launch.device, number.owned.empty() ? data : number));
    launch.kept.back().writable = false;
  }
  const ArrayRef& array = data.array ? *data.array : launch.kept.back();
  check_array(launch.device, name, array, slot.writes);
  check_size(slot, bytes_in(array));
  launch.add_buffer(array, slot.writes);
}

void WebGpuShader::bind_texture(Launch& launch, const Slot& slot, const BoundData& data) const {
  const TextureState& texture = *data.texture;
  const TextureFormat& format = *texture.layout.format;
  const auto name = [&] { return describe() + ": " + slot.describe(); };
  const std::string& device = launch.device.info.name;
  if (&texture.device != &launch.device) {
    throw ValueError(fmt::format("{} is on {}, but the launch is on {}.", name(),
                                 texture.device.info.name, device),
                     "put all the buffers and textures on one device.");
  }
  if (!can_view(texture.layout, slot.view)) {
    constexpr const char* wanted[] = {"one axis", "two axes",          "three axes and no layers",
                                      "layers",   "six square layers", "square layers, in sixes"};
    throw ValueError(fmt::format("{} is given a texture of {}.", name(), texture.describe()),
                     fmt::format("give one with {}.", wanted[static_cast<int>(slot.view)]));
  }
  if (slot.format != nullptr ? slot.format != &format : !slot.types.contains(format.read)) {
    throw TypeError(
        fmt::format("{} holds {}, but is given a texture of {}.", name(),
                    slot.format != nullptr ? std::string(slot.format->name) : slot.types.describe(),
                    format.name),
        "make the texture in a format that the shader declares.");
  }
  const bool stored = slot.kind == Kind::storage_texture;
  if (stored ? !texture.texels->storable : !texture.texels->filterable && shader.has_sampler()) {
    throw Unsupported(fmt::format("{} is a texture of {}, which {} cannot {}.", name(), format.name,
                                  device, stored ? "use for storage" : "filter"),
                      "use rgba8unorm or rgba16float.");
  }
  if (stored && slot.format == nullptr) launch.adaptation.formats.push_back(&format);
  if (slot.counts_layers) launch.adaptation.layers.push_back(texture.layout.size[2]);
  launch.dispatch.slots.push_back({.texture = texture.texels});
  launch.touches.push_back({&texture.stand_in, slot.writes, true});
}

void WebGpuShader::bind(Launch& launch, ShaderArguments arguments) const {
  const std::vector<const BoundData*> given = match_arguments(shader, arguments);
  launch.dispatch.slots.reserve(given.size() + 1);
  launch.touches.reserve(given.size() + 2);
  for (std::size_t k = 0; k < given.size(); ++k) {
    const Slot& slot = shader.slots[k];
    if (slot.kind == Kind::push_constants) {
      std::vector<std::byte>& pushed = launch.dispatch.pushed;
      if (given[k] == nullptr) {
        pushed = pack_members(slot, arguments);
      } else {
        // The padding at its end may be left out.
        const std::uint64_t end = slot.members.empty()
                                      ? slot.least_bytes
                                      : slot.members.back().offset + slot.members.back().bytes;
        pushed.resize(std::clamp<std::uint64_t>(given[k]->number ? 0 : given[k]->bytes().size(),
                                                std::min(end, slot.least_bytes), slot.least_bytes));
        place(pushed, [&] { return slot.describe(); }, slot.types, *given[k]);
      }
      pushed.resize((slot.least_bytes + 3) / 4 * 4);
      launch.dispatch.slots.emplace_back();
    } else if (given[k] == nullptr) {
      bind_buffer(launch, slot, {.owned = pack_members(slot, arguments)});
    } else if (slot.kind == Kind::sampler) {
      launch.dispatch.slots.push_back({.sampler = *given[k]->sampler});
    } else if (slot.is_texture()) {
      bind_texture(launch, slot, *given[k]);
    } else {
      bind_buffer(launch, slot, *given[k]);
    }
  }
}

bool WebGpuShader::launch_plainly(const Xyz& groups, std::span<const PlainArgument> arguments) {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  const auto& [counts, indirect] = groups.groups();
  if (!lock || plain_.code == nullptr || arguments.size() != shader.slots.size() || indirect ||
      std::ranges::count(counts, 0) != 0 || is_recording()) {
    return false;
  }
  DeviceState& device = *plain_.device;
  plain_.touches.clear();
  for (std::size_t k = 0; k < arguments.size(); ++k) {
    const ArrayRef* array = arguments[k].array;
    const Slot& slot = shader.slots[k];
    const auto shares = [&](const Touch& touch) { return *touch.allocation == array->allocation; };
    if (array == nullptr || arguments[k].binding != slot.binding ||
        array->element != plain_.elements[k] || &array->allocation->device != &device ||
        array->allocation->block->kind != MemoryKind::device || (slot.writes && !array->writable) ||
        !array->layout.is_contiguous() || std::ranges::any_of(plain_.touches, shares)) {
      return false;
    }
    ForeignDispatch::Bound& bound = plain_.dispatch.slots[k];
    bound.place = origin_of(*array);
    bound.bytes = bytes_in(*array);
    if (bound.bytes < slot.least_bytes) return false;
    plain_.touches.push_back({&array->allocation, slot.writes, true});
  }
  device.require_usable();
  throw_arrived_fault(device);
  check_counts(device, counts);
  std::ranges::copy(counts, plain_.dispatch.groups);
  submit(
      device, plain_.touches, shader.entry,
      [this](Queue& queue) { queue.launch_foreign(*plain_.code, plain_.dispatch); }, "kernel");
  return true;
}

void WebGpuShader::remember_if_plain(DeviceState& device, const Compiled& compiled,
                                     ShaderArguments arguments) {
  if (compiled.watches_loops || arguments.size() != shader.slots.size()) return;
  for (std::size_t k = 0; k < arguments.size(); ++k) {
    const BindingKey& key = arguments[k].key();
    if (!arguments[k].data().array || key.group != 0 || !names(key, shader.slots[k])) return;
  }
  const std::lock_guard lock(mutex_);
  plain_.device = &device;
  plain_.code = compiled.code.get();
  plain_.dispatch.slots.resize(arguments.size());
  plain_.elements.clear();
  for (const ShaderArgument& argument : arguments)
    plain_.elements.push_back(argument.data().array->element);
}

void WebGpuShader::launch(DeviceState& device, const Xyz& groups, ShaderArguments arguments) {
  if (!device.info.name.starts_with(backends()[0])) refuse_device(device);
  device.require_usable();
  throw_arrived_fault(device);
  Launch launch{device, {.watch_loops = device.backend->target.cuts_loops}};
  bind(launch, arguments);
  const Compiled& compiled = code_for(device, launch.adaptation);
  remember_if_plain(device, compiled, arguments);

  const auto& [counts, indirect] = groups.groups();
  check_counts(device, counts);
  if (std::ranges::count(counts, 0) != 0) return;
  std::ranges::copy(counts, launch.dispatch.groups);
  if (indirect) {
    check_counts(device, *indirect);
    check_on_device(*indirect, device.backend->target.max_grid[0]);
    launch.dispatch.counts = origin_of(*indirect);
    launch.touches.push_back({&indirect->allocation, false});
  }
  if (compiled.watches_loops) {
    const Buffer<std::uint32_t> zeros(Device(device), 2 + compiled.lock_words);
    launch.add_buffer(launch.keep(zeros.array()), true);
  }
  const auto work = [code = compiled.code, dispatch = std::move(launch.dispatch)](Queue& queue) {
    queue.launch_foreign(*code, dispatch);
  };
  submit(device, launch.touches, shader.entry, work, "kernel");
  if (compiled.watches_loops) check_loops(launch.kept.back());
}

}  // namespace lanewise::detail::foreign
