#include <spirv-tools/libspirv.h>

#include "webgpu/on_webgpu.hpp"

namespace {

LANEWISE_WEBGPU_SUITE(Spirv);

/// `y[i] = x[i] * FACTOR`, in the SPIR-V 1.0 that GLSL compilers give.
constexpr std::string_view multiply_text = R"(
OpCapability Shader
OpMemoryModel Logical GLSL450
OpEntryPoint GLCompute %main "multiply" %position
OpExecutionMode %main LocalSize 1 1 1
OpName %x "x"
OpName %y "y"
OpName %factor "FACTOR"
OpDecorate %position BuiltIn GlobalInvocationId
OpDecorate %factor SpecId 3
OpDecorate %ints ArrayStride 4
OpDecorate %In BufferBlock
OpMemberDecorate %In 0 Offset 0
OpMemberDecorate %In 0 NonWritable
OpDecorate %Out BufferBlock
OpMemberDecorate %Out 0 Offset 0
OpMemberDecorate %Out 0 NonReadable
OpDecorate %x DescriptorSet 0
OpDecorate %x Binding 0
OpDecorate %y DescriptorSet 0
OpDecorate %y Binding 1
%void = OpTypeVoid
%signature = OpTypeFunction %void
%int = OpTypeInt 32 1
%uint = OpTypeInt 32 0
%uvec3 = OpTypeVector %uint 3
%ints = OpTypeRuntimeArray %int
%In = OpTypeStruct %ints
%Out = OpTypeStruct %ints
%to_uvec3 = OpTypePointer Input %uvec3
%to_In = OpTypePointer Uniform %In
%to_Out = OpTypePointer Uniform %Out
%to_int = OpTypePointer Uniform %int
%zero = OpConstant %int 0
%factor = OpSpecConstant %int 2
%position = OpVariable %to_uvec3 Input
%x = OpVariable %to_In Uniform
%y = OpVariable %to_Out Uniform
%main = OpFunction %void None %signature
%start = OpLabel
%at = OpLoad %uvec3 %position
%i = OpCompositeExtract %uint %at 0
%from = OpAccessChain %to_int %x %zero %i
%value = OpLoad %int %from
%product = OpIMul %int %value %factor
%to = OpAccessChain %to_int %y %zero %i
OpStore %to %product
OpReturn
OpFunctionEnd
)";

std::vector<std::uint32_t> assemble() {
  spv_context context = spvContextCreate(SPV_ENV_UNIVERSAL_1_0);
  spv_binary binary = nullptr;
  EXPECT_EQ(spvTextToBinary(context, multiply_text.data(), multiply_text.size(), &binary, nullptr),
            SPV_SUCCESS);
  std::vector<std::uint32_t> words(binary->code, binary->code + binary->wordCount);
  spvBinaryDestroy(binary);
  spvContextDestroy(context);
  return words;
}

TEST_P(Spirv, TakesConstantsByNameOrId) {
  const auto run = [&](const lw::ShaderOptions& options) {
    const lw::Buffer<int> y(device(), 3);
    lw::Shader::spirv(assemble(), options).launch(3, {{0, counting(3, 1)}, {1, y}});
    return y.read();
  };
  EXPECT_EQ(run({}), (std::vector{2, 4, 6}));
  EXPECT_EQ(run({.constants = {{3, -5}}}), (std::vector{-5, -10, -15}));
  EXPECT_EQ(run({.entry = "multiply", .constants = {{"FACTOR", 7}}}), (std::vector{7, 14, 21}));
}

TEST_P(Spirv, NamesTheBindingThatIsWrong) {
  const lw::Shader shader = lw::Shader::spirv(assemble());
  const lw::Buffer<int> x(device(), 3);
  EXPECT_TRUE(throws<lw::ValueError>([&] { shader.launch(3, {{0, x}}); },
                                     {"SPIR-V shader \"multiply\"", "binding 1 (\"y\")"}));
  EXPECT_TRUE(throws<lw::ValueError>([&] { shader.launch(3, {{0, x}, {1, counting(3)}}); },
                                     {"\"y\"", "writable"}));
  EXPECT_TRUE(throws<lw::ValueError>([] { lw::Shader::spirv(assemble(), {.constants = {{4, 1}}}); },
                                     {"FACTOR (id 3)"}));
}

TEST_P(Spirv, DamagedModulesThrowOrRun) {
  const std::vector<std::uint32_t> whole = assemble();
  const lw::Buffer<int> x(device(), 8);
  const lw::Buffer<int> y(device(), 8);
  for (std::size_t k = 0; k < whole.size(); ++k) {
    EXPECT_THROW(lw::Shader::spirv(std::span(whole).first(k)), lw::CompileError);
    for (const std::uint32_t flipped : {1U, 4U, 0x10000U}) {
      std::vector<std::uint32_t> words = whole;
      words[k] ^= flipped;
      try {
        lw::Shader::spirv(words).launch(1, {{0, x}, {1, y}});
      } catch (const lw::Error& error) {
        ASSERT_EQ(std::string(error.what()).find("internal error"), std::string::npos) << k;
      }
    }
  }
}

}  // namespace
