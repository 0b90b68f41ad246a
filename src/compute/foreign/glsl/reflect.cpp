// Reads GLSL as SPIR-V, after giving OpenGL's declarations their own slots.
#include "compute/foreign/reflect.hpp"

#include "compute/foreign/glsl/compile.hpp"
#include "compute/foreign/spirv/builder.hpp"
#include "compute/foreign/spirv/reflect.hpp"
#include "compute/foreign/spirv/resources.hpp"
#include "core/stack.hpp"

namespace lanewise::detail::foreign {
namespace {

using namespace spirv;
using namespace spv;

std::string block_name(const Module& module, Id variable) {
  return module.name(element_of(module, variable));
}

void name_resources(Module& module, const std::set<std::string>& unnumbered) {
  for (const Instruction& it : module.declarations) {
    if (!is_resource(it) || it[0] == StorageClassPushConstant) continue;
    const std::string block = block_name(module, it.id);
    if (block == glsl::uniforms_block) {
      module.decorate(it.id, DecorationDescriptorSet, packed_set);
      module.set_name(it.id, "uniforms");
    } else if (unnumbered.contains(block.empty() ? module.name(it.id) : block)) {
      module.decorate(it.id, DecorationDescriptorSet, named_set);
    }
  }
}

/// glslang forgets the counters' offsets, and numbers their block like a storage buffer. So each
/// counter becomes a buffer of its own, which goes by its name.
void split_counters(Module& module) {
  std::map<Id, std::vector<Id>> counters;
  for (const Instruction& it : module.declarations) {
    if (is_resource(it) && block_name(module, it.id).starts_with(glsl::counters_block))
      counters[it.id] = {};
  }
  if (counters.empty()) return;
  for (auto& [old, variables] : counters) {
    const Id block = module.pointee(old);
    module.decorate(old, DecorationDescriptorSet, named_set);
    for (Word k = 0; k < module.part_count(block); ++k) {
      const Id own =
          module.declare({OpTypeStruct, 0, module.new_id(), {module.part_type(block, k)}});
      module.decorate(own, DecorationBlock);
      module.decorate(own, DecorationOffset, 0, 0);
      const Id variable = variables.emplace_back(module.variable(StorageClassStorageBuffer, own));
      module.decorate(variable, DecorationDescriptorSet, named_set);
      module.decorate(variable, DecorationBinding, 0);
      module.set_name(variable, module.name(block, k));
    }
  }
  Builder(module).rewrite([&](Instruction& it) {
    if (it.is_chain() && counters.contains(it[0])) {
      it.operands[0] = counters[it[0]].at(module.bits(it[1]).value_or(0));
      it.operands[1] = module.word(0);
    }
    return std::nullopt;
  });
}

}  // namespace

void reflect_glsl(ForeignShader& shader, const ShaderOptions& options) {
  const glsl::Compiled compiled = glsl::compile(shader, options);
  with_stack(stack_to_compile(sizeof(Word) * compiled.words.size()), [&] {
    Module module = read_module(compiled.words, shader);
    name_resources(module, compiled.unnumbered);
    split_counters(module);
    reflect_module(std::move(module), shader);
  });
}

}  // namespace lanewise::detail::foreign
