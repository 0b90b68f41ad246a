#include <algorithm>
#include <cstring>
#include <set>

#include "compute/foreign/reflect.hpp"
#include "compute/foreign/spirv/limits.hpp"
#include "compute/foreign/spirv/locks.hpp"
#include "compute/foreign/spirv/passes.hpp"
#include "compute/foreign/spirv/tools.hpp"
#include "core/report.hpp"
#include "core/stack.hpp"

namespace lanewise::detail::foreign {
namespace spirv {

using namespace spv;

namespace {

using Slot = ForeignShader::Slot;

/// The module's resources in the order of the shader's slots, with what the launch's textures add.
std::vector<Resource> match_slots(const Module& module, const ForeignShader& shader,
                                  const Adaptation& adaptation) {
  const auto key = [](const Slot& slot) {
    return std::tuple(slot.group, slot.binding, slot.kind, slot.name);
  };
  std::multimap<decltype(key({})), Resource> found;
  for (const Resource& resource : find_resources(module))
    found.emplace(key(resource.slot), resource);
  std::vector<Resource> resources;
  std::size_t formats = 0;
  std::size_t counts = 0;
  for (const Slot& slot : shader.slots) {
    resources.push_back(found.extract(found.lower_bound(key(slot))).mapped());
    if (slot.kind == ForeignShader::Kind::storage_texture && slot.format == nullptr)
      resources.back().slot.format = adaptation.formats.at(formats++);
    if (slot.counts_layers) resources.back().layers = adaptation.layers.at(counts++);
  }
  return resources;
}

/// naga lays out a type by its decorations wherever it is, so only those of blocks keep them.
void trim_decorations(Module& module) {
  std::set<Id> in_blocks;
  for (auto it = module.declarations.rbegin(); it != module.declarations.rend(); ++it) {
    if (is_resource(*it)) in_blocks.insert(module.pointee(it->id));
    if (!in_blocks.contains(it->id)) continue;
    for (const std::size_t place : it->id_places) in_blocks.insert((*it)[place]);
  }
  std::erase_if(module.decorations, [&](const Instruction& it) {
    switch (it[it.op == OpDecorate ? 1 : 2]) {
      case DecorationBlock:
      case DecorationBufferBlock:
      case DecorationOffset:
      case DecorationArrayStride:
      case DecorationMatrixStride:
      case DecorationColMajor: return !in_blocks.contains(it[0]);
      case DecorationBuiltIn:
      case DecorationDescriptorSet:
      case DecorationBinding:
      case DecorationNonWritable:
      case DecorationNonReadable:
      case DecorationCoherent:
      case DecorationVolatile:
        return it.op != OpDecorate || module.find(it[0]) == nullptr ||
               (module[it[0]].op != OpVariable) ||
               (it[1] != DecorationBuiltIn && !is_resource(module[it[0]]));
      default: return true;
    }
  });
}

/// naga takes structs that have the same members and name for one, and so confuses their access.
void name_structs(Module& module) {
  module.names.clear();
  for (const Instruction& it : module.declarations) {
    if (it.op == OpTypeStruct)
      module.names.push_back({OpName, 0, 0, with_text({it.id}, fmt::format("S{}", it.id))});
  }
}

/// Leaves a module of SPIR-V 1.3 that is valid, except that it declares only one capability: naga
/// refuses some whose instructions it knows.
void finish(Module& module) {
  module.version = lowered_version;
  prune(module);
  // naga aborts if it needs the type of a layered texture's coordinates, and finds none.
  for (const DType scalar : {int32, float32}) {
    for (const Word count : {2, 3}) module.type(scalar, count);
  }
  trim_decorations(module);
  name_structs(module);
  check_variables(module);
  std::erase_if(module.preamble, [](const Instruction& it) {
    return it.op == OpCapability || it.op == OpExtension;
  });
  std::ranges::find(module.preamble, OpMemoryModel, &Instruction::op)->operands = {
      AddressingModelLogical, MemoryModelGLSL450};

  std::vector<Instruction> needs;
  for (const Word capability :
       {CapabilityFloat16, CapabilityFloat64, CapabilityInt64, CapabilityInt64Atomics,
        CapabilityStorageBuffer16BitAccess, CapabilityUniformAndStorageBuffer16BitAccess,
        CapabilityImage1D, CapabilityImageCubeArray, CapabilityImageQuery,
        CapabilityStorageImageExtendedFormats, CapabilityGroupNonUniformVote,
        CapabilityGroupNonUniformArithmetic, CapabilityGroupNonUniformBallot,
        CapabilityGroupNonUniformShuffle, CapabilityGroupNonUniformShuffleRelative,
        CapabilityGroupNonUniformQuad, CapabilityAtomicFloat32AddEXT, CapabilityShader}) {
    needs.push_back({OpCapability, 0, 0, {capability}});
  }
  needs.push_back({OpExtension, 0, 0, with_text({}, "SPV_EXT_shader_atomic_float_add")});
  module.preamble.insert(module.preamble.begin(), needs.begin(), needs.end());
  if (const std::optional<std::string> fault = find_fault(module.words())) {
    throw Unsupported(fmt::format("{} cannot be rewritten for WebGPU: {}", module.subject, *fault),
                      "simplify what the message names.");
  }
  std::erase_if(module.preamble, [](const Instruction& it) {
    return it.op == OpExtension || (it.op == OpCapability && it[0] != CapabilityShader);
  });
}

void adapt(ForeignShader& shader, const Adaptation& adaptation) {
  std::vector<Word> words(shader.source.size() / sizeof(Word));
  std::memcpy(words.data(), shader.source.data(), shader.source.size());
  Module module(words, shader.describe());
  const std::vector<Resource> resources = match_slots(module, shader, adaptation);
  clear_shared(module);
  lower_math(module);
  lower_images(module, resources);
  const Id spare = lower_memory(module, resources);
  lower_subgroups(module, adaptation.watch_loops);
  const bool watches =
      adaptation.watch_loops && std::ranges::count(module.code, OpLoopMerge, &Instruction::op) != 0;
  if (watches) watch_loops(module, spare != 0 ? spare : declare_spare(module, resources.size()));
  shader.watches_loops = watches || spare != 0;
  shader.lock_words = spare != 0 ? lock_count : 0;
  lower_inputs(module);
  lower_integers(module);
  hide_constants(module);
  lower_control_flow(module);
  finish(module);
  words = module.words();
  shader.source.assign(reinterpret_cast<const char*>(words.data()), sizeof(Word) * words.size());
  shader.constants.clear();
  // Buffers are bound in whole words.
  for (Slot& slot : shader.slots) slot.least_bytes = Layout::Extent{slot.least_bytes, 4}.padded();
}

}  // namespace
}  // namespace spirv

void adapt_spirv(ForeignShader& shader, const Adaptation& adaptation) {
  with_stack(stack_to_compile(shader.source.size()), [&] { spirv::adapt(shader, adaptation); });
}

}  // namespace lanewise::detail::foreign
