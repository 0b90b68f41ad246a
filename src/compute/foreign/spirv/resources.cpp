#include "compute/foreign/spirv/resources.hpp"

#include <algorithm>
#include <set>

#include "compute/foreign/spirv/origins.hpp"
#include "core/report.hpp"

namespace lanewise::detail::foreign::spirv {

using namespace spv;

namespace {

using Kind = ForeignShader::Kind;
using Slot = ForeignShader::Slot;
using View = ForeignShader::View;

constexpr std::size_t longest_type_name = 256;  // Each unnamed variable of the type gets a copy.
constexpr std::size_t most_elements = 256;      // Of an array of bindings.

/// By the values of `spv::ImageFormat`.
constexpr std::string_view format_names[] = {
    "",           "rgba32float", "rgba16float",   "r32float",   "rgba8unorm",  "rgba8snorm",
    "rg32float",  "rg16float",   "rg11b10ufloat", "r16float",   "rgba16unorm", "rgb10a2unorm",
    "rg16unorm",  "rg8unorm",    "r16unorm",      "r8unorm",    "rgba16snorm", "rg16snorm",
    "rg8snorm",   "r16snorm",    "r8snorm",       "rgba32sint", "rgba16sint",  "rgba8sint",
    "r32sint",    "rg32sint",    "rg16sint",      "rg8sint",    "r16sint",     "r8sint",
    "rgba32uint", "rgba16uint",  "rgba8uint",     "r32uint",    "rgb10a2uint", "rg32uint",
    "rg16uint",   "rg8uint",     "r16uint",       "r8uint"};

bool is_read_only(const Module& module, Id variable, Id block) {
  bool all = module[block].op == OpTypeStruct;
  for (Word member = 0; member < module.part_count(block); ++member)
    all = all && module.decoration(block, DecorationNonWritable, member);
  return all || module.decoration(variable, DecorationNonWritable);
}

void describe_texture(const Module& module, const Instruction& image, Slot& slot) {
  const bool stored = image[5] == 2;
  slot.kind = stored ? Kind::storage_texture : Kind::sampled_texture;
  slot.writes = slot.writes && stored;
  slot.types = module.scalar(image[0]);
  if (stored && image[6] < std::size(format_names))
    slot.format = find_texture_format(format_names[image[6]]);
  const bool layered = image[3] != 0;
  const View cube = stored ? View::layers : layered ? View::cubes : View::cube;
  slot.view = image[1] == Dim2D     ? (layered ? View::layers : View::plane)
              : image[1] == Dim3D   ? View::volume
              : image[1] == DimCube ? cube
                                    : View::line;
}

void list_fields(const Module& module, Layout& layout, const Placed& whole, std::uint64_t start,
                 std::vector<Field>& fields) {
  constexpr std::uint64_t known = ForeignShader::known_bytes;
  const Instruction& type = module[whole.type];
  if (type.op == OpTypeInt || type.op == OpTypeFloat)
    return fields.push_back({module.scalar(whole.type), static_cast<int>(start)});
  if (!type.is_in(OpTypeVector, OpTypeMatrix) && !type.is_in(OpTypeArray, OpTypeStruct)) return;
  const std::uint64_t count = type.op == OpTypeRuntimeArray ? known : module.part_count(whole.type);
  for (std::uint64_t k = 0; k < std::min(count, known) && fields.size() < known; ++k) {
    const std::uint64_t offset = start + layout.offset(whole, k);
    const Placed part = layout.part(whole, k);
    if (offset < known && layout.extent(part).bytes != 0)
      list_fields(module, layout, part, offset, fields);
  }
}

void measure(const Module& module, Layout& layout, Id variable, Slot& slot) {
  const Placed block{module.pointee(variable)};
  const Layout::Extent extent = layout.extent(block);
  const bool packed = rule_of(module, variable) == Layout::Rule::packed;
  const bool native = !packed && layout.is_native(block, space_of(module, variable));
  // The others are read as words, and a uniform's words come in fours.
  const std::uint64_t unit = slot.kind == Kind::uniform ? 16 : 1;
  slot.least_bytes = native ? extent.padded() : Layout::Extent{extent.bytes, unit}.padded();
  slot.types = extent.types;
  list_fields(module, layout, block, 0, slot.fields);
  if (slot.kind != Kind::push_constants && !packed) return;
  if (!packed) slot.least_bytes = extent.padded();
  for (Word k = 0; k < module.part_count(block.type); ++k) {
    const Placed member = layout.part(block, k);
    slot.members.push_back({module.name(block.type, k), layout.offset(block, k),
                            layout.extent(member).bytes, layout.extent(member).types});
  }
  std::ranges::sort(slot.members, {}, &ForeignShader::Member::offset);
  if (std::ranges::count(slot.members, "", &ForeignShader::Member::name) != 0) slot.members.clear();
}

/// What the code does with the variables of textures.
struct Uses {
  explicit Uses(const Module& module) {
    const Origins origins(module);
    for (const Instruction& it : module.code) {
      if (it.op == OpImageRead) read.insert(origins[it[0]].variable);
      if (it.is_in(OpImageQuerySizeLod, OpImageQuerySize) && module.components(it.type) == 3)
        measured.insert(origins[it[0]].variable);
      if (it.op == OpImageWrite) written.insert(origins[it[0]].variable);
      if (it.is_in(OpImageSampleExplicitLod, OpImageGather) && it.op != OpImageFetch &&
          origins[it[0]].sampler == 0) {
        sampled.insert(origins[it[0]].variable);
      }
    }
  }
  std::set<Id> read, written, sampled, measured;
};

void add_view(Resource& buffer, const Slot& view, Id variable) {
  buffer.variables.push_back(variable);
  buffer.slot.writes |= view.writes;
  buffer.slot.types |= view.types;
  buffer.slot.fields.clear();
  buffer.slot.least_bytes = std::max(buffer.slot.least_bytes, view.least_bytes);
  if (view.kind == Kind::uniform)
    buffer.slot.least_bytes = Layout::Extent{buffer.slot.least_bytes, 16}.padded();
}

}  // namespace

Id element_of(const Module& module, Id variable) {
  Id type = module.pointee(variable);
  while (module[type].is_in(OpTypeArray, OpTypeRuntimeArray)) type = module[type][0];
  return type;
}

bool is_resource(const Instruction& it) {
  return it.op == OpVariable &&
         (it[0] == StorageClassUniformConstant || it[0] == StorageClassUniform ||
          it[0] == StorageClassStorageBuffer || it[0] == StorageClassPushConstant);
}

std::string name_of_resource(const Module& module, Id variable) {
  std::string name = module.name(variable);
  if (name.empty()) name = module.name(element_of(module, variable)).substr(0, longest_type_name);
  if (!name.empty() || element_of(module, variable) == module.pointee(variable)) return name;
  return fmt::format("{}.{}", module.decoration(variable, DecorationDescriptorSet).value_or(0),
                     module.decoration(variable, DecorationBinding).value_or(0));
}

Word space_of(const Module& module, Id variable) {
  const Word space = module[module.type_of(variable)][0];
  return space == StorageClassUniform &&
                 module.decoration(element_of(module, variable), DecorationBufferBlock)
             ? Word{StorageClassStorageBuffer}
             : space;
}

Layout::Rule rule_of(const Module& module, Id variable) {
  const bool packed = space_of(module, variable) == StorageClassWorkgroup
                          ? !shares_blocks(module, variable)
                          : module.decoration(variable, DecorationDescriptorSet) == packed_set;
  return packed ? Layout::Rule::packed : Layout::Rule::declared;
}

bool shares_blocks(const Module& module, Id variable) {
  return module.decoration(module.pointee(variable), DecorationBlock).has_value();
}

std::vector<Slot> declared_slots(const Module& module, Id variable) {
  const Word space = space_of(module, variable);
  const Word set = module.decoration(variable, DecorationDescriptorSet).value_or(0);
  const std::optional<Word> binding = module.decoration(variable, DecorationBinding);
  const Instruction& type = module[element_of(module, variable)];
  Slot slot{.binding = ForeignShader::unnumbered, .name = name_of_resource(module, variable)};
  if (binding && set < named_set && type.id == module.pointee(variable)) {
    slot.group = static_cast<int>(set);
    slot.binding = to_int(module, *binding, "binding");
  }
  slot.kind = space == StorageClassStorageBuffer  ? Kind::storage
              : space == StorageClassUniform      ? Kind::uniform
              : space == StorageClassPushConstant ? Kind::push_constants
                                                  : Kind::sampler;
  slot.writes = (slot.kind == Kind::storage || type.op == OpTypeImage) &&
                !is_read_only(module, variable, type.id);
  if (type.op == OpTypeImage) describe_texture(module, type, slot);
  if (type.op == OpTypeSampledImage) describe_texture(module, module[type[0]], slot);
  if (type.op == OpTypeStruct && (slot.kind == Kind::push_constants || set == packed_set)) {
    for (Word k = 0; k < type.operands.size(); ++k)
      slot.members.push_back({module.name(type.id, k)});
  }

  std::vector slots = {slot};
  for (Id array = module.pointee(variable); array != type.id; array = module[array][0]) {
    if (module.part_count(array) > most_elements / slots.size())
      module.refuse(fmt::format("an array of more than {} bindings", most_elements), "use fewer.");
    std::vector<Slot> elements;
    for (const Slot& outer : slots) {
      for (Word k = 0; k < module.part_count(array); ++k)
        elements.emplace_back(outer).name += fmt::format("[{}]", k);
    }
    slots = std::move(elements);
  }
  return slots;
}

std::vector<Resource> find_resources(const Module& module) {
  const Uses uses(module);
  Layout declared(module, Layout::Rule::declared);
  Layout packed(module, Layout::Rule::packed);
  std::vector<Resource> resources;
  std::map<std::tuple<int, int, Kind>, std::size_t> buffers;
  for (const Instruction& it : module.declarations) {
    if (!is_resource(it)) continue;
    const Id type = module.pointee(it.id);
    const bool is_buffer = it[0] != StorageClassUniformConstant;
    if (is_buffer ? module[type].op != OpTypeStruct : !is_handle(module, type)) {
      module.refuse(fmt::format("\"{}\", an array of bindings that cannot be taken apart",
                                name_of_resource(module, it.id)),
                    "give it a length and index it, or declare each binding by itself.");
    }
    Slot slot = declared_slots(module, it.id).at(0);
    slot.members.clear();
    if (is_buffer) {
      measure(module, rule_of(module, it.id) == Layout::Rule::packed ? packed : declared, it.id,
              slot);
      const auto [place, is_new] =
          buffers.emplace(std::tuple(slot.group, slot.binding, slot.kind), resources.size());
      if (!is_new && slot.binding != ForeignShader::unnumbered) {
        add_view(resources[place->second], slot, it.id);
        continue;
      }
    } else if (slot.kind == Kind::storage_texture) {
      slot.writes = uses.written.contains(it.id);
      slot.reads = uses.read.contains(it.id) || !slot.writes;
    }
    slot.counts_layers = uses.measured.contains(it.id) && slot.view != View::volume;
    resources.push_back({slot, {it.id}});
    if (uses.sampled.contains(it.id))
      resources.push_back({{slot.group, slot.binding, slot.name, Kind::sampler}, {it.id}});
  }
  return resources;
}

std::uint64_t shared_bytes(const Module& module) {
  Layout own(module, Layout::Rule::wgsl);
  Layout declared(module, Layout::Rule::declared);
  std::uint64_t bytes = 0;
  for (const Instruction& it : module.declarations) {
    if (it.op != OpVariable || it[0] != StorageClassWorkgroup) continue;
    const Placed type{module.pointee(it.id)};
    bytes = shares_blocks(module, it.id) ? std::max(bytes, declared.extent(type).padded())
            : module.is_plain(type.type) ? bytes + own.extent(type).bytes
                                         : bytes + own.extent(type).padded();
  }
  return bytes;
}

std::optional<ImageFormat> image_format_of(const TextureFormat& format) {
  const auto* const found = std::ranges::find(format_names, format.name);
  if (found == std::end(format_names)) return std::nullopt;
  return static_cast<ImageFormat>(found - format_names);
}

int to_int(const Module& module, Word number, const char* what) {
  if (number < 1U << 31) return static_cast<int>(number);
  throw Unsupported(fmt::format("{} has the {} {}.", module.subject, what, number),
                    "use a number below 2^31.");
}

}  // namespace lanewise::detail::foreign::spirv
