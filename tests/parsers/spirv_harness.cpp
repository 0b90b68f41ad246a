#include "parsers/spirv_harness.hpp"

#include <fmt/core.h>
#include <spirv-tools/libspirv.h>

#include <cstring>
#include <memory>

#include "compute/foreign/reflect.hpp"
#include "compute/foreign/spirv/module.hpp"

namespace parsers {
namespace {

bool check_spirv(std::string_view input) {
  const std::optional<ForeignShader> shader = reflect_and_check(Language::spirv, input);
  return shader && adapts(*shader);
}

std::vector<std::string> spirv_seeds() {
  const std::string buffers = spirv_module(
      R"(OpName %x "x" OpName %Out "Out"
         OpDecorate %ints ArrayStride 4 OpDecorate %In BufferBlock OpDecorate %Out Block
         OpMemberDecorate %In 0 Offset 0 OpMemberDecorate %In 0 NonWritable
         OpMemberDecorate %Out 0 Offset 0 OpMemberDecorate %Out 0 NonReadable
         OpDecorate %x DescriptorSet 0 OpDecorate %x Binding 0
         OpDecorate %y DescriptorSet 1 OpDecorate %y Binding 1
         OpDecorate %z DescriptorSet 0 OpDecorate %z Binding 2 OpDecorate %z NonWritable)",
      R"(%ints = OpTypeRuntimeArray %uint %In = OpTypeStruct %ints %Out = OpTypeStruct %ints
         %to_In = OpTypePointer Uniform %In %to_Out = OpTypePointer StorageBuffer %Out
         %to_old = OpTypePointer Uniform %uint %to_new = OpTypePointer StorageBuffer %uint
         %zero = OpConstant %uint 0 %x = OpVariable %to_In Uniform
         %y = OpVariable %to_Out StorageBuffer %z = OpVariable %to_Out StorageBuffer)",
      R"(%from = OpAccessChain %to_old %x %zero %one %value = OpLoad %uint %from
         %to = OpInBoundsAccessChain %to_new %y %zero %one OpStore %to %value
         OpCopyMemory %to %from %length = OpArrayLength %uint %x 0
         %old = OpAtomicIAdd %uint %to %one %zero %length)");
  const std::string sizes = spirv_module(
      R"(OpName %n "N" OpDecorate %n SpecId 3 OpDecorate %gain SpecId 4 OpDecorate %U Block
         OpMemberDecorate %U 0 Offset 0 OpMemberDecorate %U 1 Offset 16
         OpMemberDecorate %U 1 ColMajor OpMemberDecorate %U 1 MatrixStride 16
         OpDecorate %u DescriptorSet 0 OpDecorate %u Binding 0)",
      R"(%float = OpTypeFloat 32 %bool = OpTypeBool %vec3 = OpTypeVector %float 3
         %mat = OpTypeMatrix %vec3 2 %long = OpTypeInt 64 0 %five = OpConstant %long 5
         %n = OpSpecConstant %uint 2 %gain = OpSpecConstant %float 1.5
         %row = OpTypeArray %vec3 %n %rows = OpTypeArray %row %five
         %Tile = OpTypeStruct %bool %rows %mat %U = OpTypeStruct %float %mat
         %to_Tile = OpTypePointer Workgroup %Tile %to_U = OpTypePointer Uniform %U
         %tile = OpVariable %to_Tile Workgroup %u = OpVariable %to_U Uniform)",
      R"(%called = OpFunctionCall %void %helper OpReturn OpFunctionEnd
         %helper = OpFunction %void None %signature %inside = OpLabel
         %a = OpLoad %Tile %tile %b = OpCopyObject %to_U %u)");
  const std::string flow = spirv_module(
      "", R"(%bool = OpTypeBool %byte = OpTypeInt 8 1 %n = OpSpecConstantOp %uint IAdd %one %one)",
      R"(OpBranch %loop %loop = OpLabel %k = OpPhi %uint %n %start %next %again
         OpLoopMerge %end %again None OpBranch %choose %choose = OpLabel
         OpSelectionMerge %chosen None OpSwitch %k %other 1 %first 2 %second
         %first = OpLabel OpBranch %other %other = OpLabel OpBranch %second
         %second = OpLabel %small = OpSConvert %byte %k %rest = OpSMod %byte %small %small
         %done = OpSLessThan %bool %rest %small OpBranchConditional %done %end %chosen
         %chosen = OpLabel OpBranch %again
         %again = OpLabel %next = OpIAdd %uint %k %one OpBranch %loop %end = OpLabel)");
  return {buffers, sizes, flow, "//! main N=7 4=2\n" + sizes};
}

}  // namespace

bool adapts(ForeignShader shader) {
  using namespace lanewise::detail;
  foreign::Adaptation adaptation{.watch_loops = true};
  for (const ForeignShader::Slot& slot : shader.slots) {
    if (slot.kind == ForeignShader::Kind::storage_texture && slot.format == nullptr)
      adaptation.formats.push_back(find_texture_format("rgba8unorm"));
    if (slot.counts_layers) adaptation.layers.push_back(6);
  }
  if (!accepts([&] { foreign::adapt_spirv(shader, adaptation); })) return false;
  require(shader.constants.empty(), "no constant is left to the driver");
  std::vector<std::uint32_t> words(shader.source.size() / 4);
  std::memcpy(words.data(), shader.source.data(), shader.source.size());
  const foreign::spirv::Module module(words, "");
  std::vector<bool> taken(shader.slots.size() + (shader.watches_loops ? 1 : 0));
  for (const auto& declaration : module.declarations) {
    const auto binding = module.decoration(declaration.id, spv::DecorationBinding);
    if (!binding) continue;
    require(module.decoration(declaration.id, spv::DecorationDescriptorSet) == 0 &&
                *binding < taken.size() && !taken[*binding],
            "each variable has the binding of one slot");
    taken[*binding] = true;
  }
  return true;
}

std::string spirv_module(std::string_view annotations, std::string_view declarations,
                         std::string_view body) {
  const std::string text = fmt::format(
      R"(OpCapability Shader OpCapability Int64 OpCapability Int8
         OpMemoryModel Logical GLSL450
         OpEntryPoint GLCompute %main "main" OpExecutionMode %main LocalSize 1 1 1 {}
         %void = OpTypeVoid %signature = OpTypeFunction %void
         %uint = OpTypeInt 32 0 %one = OpConstant %uint 1 {}
         %main = OpFunction %void None %signature %start = OpLabel {} OpReturn OpFunctionEnd)",
      annotations, declarations, body);
  const std::unique_ptr<spv_context_t, decltype(&spvContextDestroy)> context(
      spvContextCreate(SPV_ENV_UNIVERSAL_1_3), spvContextDestroy);
  spv_binary made = nullptr;
  spvTextToBinary(context.get(), text.data(), text.size(), &made, nullptr);
  const std::unique_ptr<spv_binary_t, decltype(&spvBinaryDestroy)> binary(made, spvBinaryDestroy);
  require(binary != nullptr, "the module assembles");
  return {reinterpret_cast<const char*>(binary->code), sizeof(std::uint32_t) * binary->wordCount};
}

const Harness spirv = {"spirv", check_spirv, spirv_seeds};

}  // namespace parsers
