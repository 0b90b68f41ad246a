#include "compute/foreign/spirv/reflect.hpp"

#include <algorithm>
#include <cstring>
#include <set>

#include "compute/foreign/reflect.hpp"
#include "compute/foreign/spirv/limits.hpp"
#include "compute/foreign/spirv/passes.hpp"
#include "compute/foreign/spirv/tools.hpp"
#include "core/report.hpp"
#include "core/stack.hpp"

namespace lanewise::detail::foreign {
namespace spirv {

using namespace spv;

namespace {

using Slot = ForeignShader::Slot;

void keep_one_entry(Module& module, ForeignShader& shader) {
  std::vector<std::string> names;
  for (const Instruction& it : module.preamble) {
    if (it.op == OpEntryPoint && it[0] == ExecutionModelGLCompute) names.push_back(it.text_at(2));
  }
  choose_entry(shader, names);
  module.subject = shader.describe();
  std::erase_if(module.preamble, [&](const Instruction& it) {
    return it.op == OpEntryPoint &&
           (it[0] != ExecutionModelGLCompute || it.text_at(2) != shader.entry);
  });
  const Id entry = module.entry_point()[1];
  std::erase_if(module.preamble, [&](const Instruction& it) {
    return (it.op == OpExecutionMode || it.op == OpExecutionModeId) && it[0] != entry;
  });
}

/// Debugging information and `debugPrintfEXT` mean nothing to the result.
void drop_remarks(Module& module) {
  std::set<Id> sets;
  for (const Instruction& it : module.preamble) {
    if (it.op == OpExtInstImport &&
        (it.text_at(0).starts_with("NonSemantic.") || it.text_at(0).ends_with("DebugInfo.100"))) {
      sets.insert(it.id);
    }
  }
  const auto is_remark = [&](const Instruction& it) {
    return it.op == OpExtInst && sets.contains(it[0]);
  };
  std::erase_if(module.code, is_remark);
  module.redeclare([&](const Instruction& it) { return !is_remark(it); });
}

std::vector<Slot> all_slots(const Module& module) {
  std::vector<Slot> slots;
  for (const Instruction& it : module.declarations) {
    // Only a variable that is used must have a binding.
    if (!is_resource(it) ||
        (it[0] != StorageClassPushConstant && !module.decoration(it.id, DecorationBinding))) {
      continue;
    }
    for (Slot& slot : declared_slots(module, it.id)) slots.push_back(std::move(slot));
    check_length(module, slots.size());
  }
  return slots;
}

}  // namespace

Module read_module(Words words, const ForeignShader& shader) {
  const std::string subject = shader.describe();
  check_types(words.subspan(header_words), subject);
  if (const std::optional<std::string> fault = find_fault(words)) {
    throw CompileError(fmt::format("{} is not valid: {}", subject, *fault),
                       "compile it for Vulkan, and check it with spirv-val.");
  }
  Module module(words, subject);
  if (std::ranges::count(module.decorations, OpDecorationGroup, &Instruction::op) != 0)
    optimise(module, {"flatten-decorations"});
  return module;
}

void reflect_module(Module module, ForeignShader& shader) {
  keep_one_entry(module, shader);
  drop_remarks(module);
  specialise(module, shader);
  std::vector<Slot> declared = all_slots(module);
  prune(module);
  if (const std::optional<std::string> fault = find_fault(module.words())) {
    throw ValueError(fmt::format("{} is not valid with its constants: {}", module.subject, *fault),
                     "give constants that leave each array a length that fits its place.");
  }
  if (std::ranges::any_of(module.preamble, [](const Instruction& it) {
        return it.op == OpExtension && it.text_at(0).starts_with("SPV_AMD_shader_");
      })) {
    optimise(module, {"amd-ext-to-khr"});
  }
  check_support(module);
  check_calls(module);
  simplify(module);

  std::set<std::tuple<int, int, ForeignShader::Kind, std::string>> used;
  for (Resource& resource : find_resources(module)) {
    const Slot& slot = shader.slots.emplace_back(std::move(resource.slot));
    used.emplace(slot.group, slot.binding, slot.kind, slot.name);
  }
  for (Slot& slot : declared) {
    if (!used.contains({slot.group, slot.binding, slot.kind, slot.name}))
      shader.unused_slots.push_back(std::move(slot));
  }
  sort_slots(shader);
  shader.shared_bytes = shared_bytes(module);
  const std::vector<Word> words = module.words();
  shader.source.assign(reinterpret_cast<const char*>(words.data()), sizeof(Word) * words.size());
}

}  // namespace spirv

void reflect_spirv(ForeignShader& shader) {
  using namespace spirv;
  std::vector<Word> words(shader.source.size() / sizeof(Word));
  if (!words.empty()) std::memcpy(words.data(), shader.source.data(), words.size() * sizeof(Word));
  if (!words.empty() && words[0] == __builtin_bswap32(MagicNumber)) {
    for (Word& word : words) word = __builtin_bswap32(word);
  }
  if (words.size() < header_words || words[0] != MagicNumber) {
    throw CompileError(fmt::format("{} does not start with SPIR-V's header.", shader.describe()),
                       "pass the whole binary module, as 32-bit words.");
  }
  with_stack(stack_to_compile(shader.source.size()), [&] {
    Module module = read_module(words, shader);
    for (const Instruction& it : module.decorations) {
      if (it.op == OpDecorate && it[1] == DecorationDescriptorSet)
        to_int(module, it[2], "descriptor set");
    }
    reflect_module(std::move(module), shader);
  });
}

}  // namespace lanewise::detail::foreign
