#include "compute/foreign/spirv/tools.hpp"

#include <memory>
#include <spirv-tools/optimizer.hpp>

#include "compute/foreign/spirv/limits.hpp"
#include "core/report.hpp"

namespace lanewise::detail::foreign::spirv {
namespace {

/// Keeps the first error.
spvtools::MessageConsumer note_in(std::string& reason) {
  return [&reason](spv_message_level_t level, const char*, const spv_position_t&,
                   const char* message) {
    if (level > SPV_MSG_ERROR || !reason.empty()) return;
    reason = message;
    reason.erase(reason.find_last_not_of(" \n") + 1);
  };
}

spv_result_t add_parsed(void* list, const spv_parsed_instruction_t* parsed) {
  const std::size_t first = 1 + (parsed->type_id != 0) + (parsed->result_id != 0);
  Instruction it{static_cast<spv::Op>(parsed->opcode),
                 parsed->type_id,
                 parsed->result_id,
                 {parsed->words + first, parsed->words + parsed->num_words}};
  for (const spv_parsed_operand_t& operand : std::span(parsed->operands, parsed->num_operands)) {
    if (operand.type == SPV_OPERAND_TYPE_ID || operand.type == SPV_OPERAND_TYPE_SCOPE_ID ||
        operand.type == SPV_OPERAND_TYPE_MEMORY_SEMANTICS_ID) {
      it.id_places.push_back(static_cast<std::uint16_t>(operand.offset - first));
    }
  }
  static_cast<std::vector<Instruction>*>(list)->push_back(std::move(it));
  return SPV_SUCCESS;
}

}  // namespace

std::optional<std::string> find_fault(Words words) {
  constexpr Word version_1_6 = 0x00010600;
  // Vulkan 1.3 would also refuse the older way of declaring storage buffers, which is still common.
  spvtools::SpirvTools tools(words[1] >= version_1_6 ? SPV_ENV_VULKAN_1_3 : SPV_ENV_VULKAN_1_2);
  std::string reason;
  tools.SetMessageConsumer(note_in(reason));
  spvtools::ValidatorOptions options;
  options.SetScalarBlockLayout(true);
  options.SetWorkgroupScalarBlockLayout(true);
  options.SetAllowLocalSizeId(true);
  options.SetUniversalLimit(spv_validator_limit_max_control_flow_nesting_depth, most_depth);
  if (tools.Validate(words.data(), words.size(), options)) return std::nullopt;
  return reason;
}

std::vector<Instruction> parse(Words words, const std::string& subject) {
  const spvtools::Context context(SPV_ENV_UNIVERSAL_1_6);
  std::vector<Instruction> list;
  if (spvBinaryParse(context.CContext(), &list, words.data(), words.size(), nullptr, add_parsed,
                     nullptr) != SPV_SUCCESS) {
    throw Unsupported(subject + " is not well formed once it is rewritten.",
                      "check it with a newer spirv-val.");
  }
  return list;
}

void optimise(Module& module, std::initializer_list<const char*> passes) {
  spvtools::Optimizer optimizer(SPV_ENV_UNIVERSAL_1_6);
  std::string reason;
  optimizer.SetMessageConsumer(note_in(reason));
  for (const char* pass : passes) {
    if (!optimizer.RegisterPassFromFlag(std::string("--") + pass))
      internal_error(fmt::format("SPIRV-Tools has no pass {}", pass));
  }
  spvtools::OptimizerOptions options;
  options.set_run_validator(false);
  const std::vector<Word> before = module.words();
  std::vector<Word> after;
  if (!optimizer.Run(before.data(), before.size(), &after, options)) {
    throw Unsupported(fmt::format("{} cannot be rewritten for WebGPU: {}", module.subject, reason),
                      "simplify what the message names.");
  }
  module = Module(after, module.subject);
}

std::string name_of(spv::Op op) { return std::string("Op") + spvOpcodeString(op); }

}  // namespace lanewise::detail::foreign::spirv
