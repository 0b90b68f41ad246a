// What SPIR-V can say and GLSL's compiler never does. tests/python/test_glsl*.py have the rest.
#include <fmt/core.h>

#include <bit>
#include <climits>
#include <cmath>
#include <spirv-tools/libspirv.hpp>

#include "webgpu/on_webgpu.hpp"

namespace {

LANEWISE_WEBGPU_SUITE(SpirvMeaning);

using Ints = std::vector<int>;

/// The body has the ints %a and %b, the same bits as the uints %ua and %ub and the floats %x and
/// %y, and sets the int %r.
struct Program {
  std::string body;
  std::string declarations = {};
  std::string preamble = "OpExecutionMode %main LocalSize 1 1 1";
  std::string functions = {};
  spv_target_env version = SPV_ENV_UNIVERSAL_1_3;

  std::vector<std::uint32_t> words() const {
    const std::string text = fmt::format(
        R"(OpCapability Shader OpCapability Int64 OpCapability VariablePointers
           OpExtension "SPV_KHR_storage_buffer_storage_class" OpExtension "SPV_KHR_variable_pointers"
           %std = OpExtInstImport "GLSL.std.450" OpMemoryModel Logical GLSL450
           OpEntryPoint GLCompute %main "main" %group {} {}
           OpDecorate %group BuiltIn WorkgroupId OpDecorate %rows ArrayStride 12
           OpDecorate %Block Block OpMemberDecorate %Block 0 Offset 0 OpMemberDecorate %Row 0 Offset 0
           OpMemberDecorate %Row 1 Offset 4 OpMemberDecorate %Row 2 Offset 8
           OpDecorate %data DescriptorSet 0 OpDecorate %data Binding 0
           %void = OpTypeVoid %signature = OpTypeFunction %void %bool = OpTypeBool
           %int = OpTypeInt 32 1 %uint = OpTypeInt 32 0 %long = OpTypeInt 64 1 %float = OpTypeFloat 32
           %uvec3 = OpTypeVector %uint 3 %Row = OpTypeStruct %int %int %int
           %rows = OpTypeRuntimeArray %Row %Block = OpTypeStruct %rows
           %to_Block = OpTypePointer StorageBuffer %Block %to_int = OpTypePointer StorageBuffer %int
           %to_uvec3 = OpTypePointer Input %uvec3 %data = OpVariable %to_Block StorageBuffer
           %group = OpVariable %to_uvec3 Input
           %c0 = OpConstant %int 0 %c1 = OpConstant %int 1 %c2 = OpConstant %int 2 {}
           %main = OpFunction %void None %signature %start = OpLabel
           %place = OpLoad %uvec3 %group %i = OpCompositeExtract %uint %place 0
           %to_a = OpAccessChain %to_int %data %c0 %i %c0 %a = OpLoad %int %to_a
           %to_b = OpAccessChain %to_int %data %c0 %i %c1 %b = OpLoad %int %to_b
           %ua = OpBitcast %uint %a %ub = OpBitcast %uint %b
           %x = OpBitcast %float %a %y = OpBitcast %float %b {}
           %to_r = OpAccessChain %to_int %data %c0 %i %c2 OpStore %to_r %r OpReturn OpFunctionEnd {})",
        version >= SPV_ENV_UNIVERSAL_1_4 ? "%data" : "", preamble, declarations, body, functions);
    std::vector<std::uint32_t> binary;
    EXPECT_TRUE(spvtools::SpirvTools(version).Assemble(text, &binary)) << text;
    return binary;
  }
};

Ints run(const lw::Device& device, const lw::Shader& shader, const Ints& a, const Ints& b) {
  Ints rows;
  for (std::size_t k = 0; k < a.size(); ++k) rows.insert(rows.end(), {a[k], b[k % b.size()], 0});
  const lw::Buffer<int> data(device, rows);
  shader.launch(a.size(), {{0, data}});
  rows = data.read();
  Ints results;
  for (std::size_t k = 2; k < rows.size(); k += 3) results.push_back(rows[k]);
  return results;
}

Ints run(const lw::Device& device, const Program& program, const Ints& a, const Ints& b = {0}) {
  return run(device, lw::Shader::spirv(program.words()), a, b);
}

int bits(float value) { return std::bit_cast<int>(value); }

TEST_P(SpirvMeaning, AnOperationSaysHowItReadsItsIntegers) {
  const auto unsigned_result = [](const std::string& operation) {
    return "%u = " + operation + " %r = OpBitcast %int %u";
  };
  const std::pair<std::string, Ints> cases[] = {
      {"%r = OpSRem %int %ua %b", {-1, 1}},
      {"%r = OpSMod %int %a %ub", {1, -1}},
      {unsigned_result("OpSDiv %uint %ua %ub"), {-3, -3}},
      {unsigned_result("OpSNegate %uint %ua"), {7, -7}},
      {"%r = OpShiftRightLogical %int %a %c1", {INT_MAX - 3, 3}},
      {unsigned_result("OpShiftRightArithmetic %uint %ua %c1"), {-4, 3}},
      {"%r = OpBitFieldUExtract %int %a %c2 %c2", {2, 1}},
      {unsigned_result("OpBitFieldSExtract %uint %ua %c2 %c2"), {-2, 1}},
      {"%r = OpExtInst %int %std UMin %a %b", {2, 7}},
      {"%r = OpExtInst %int %std SMax %ua %ub", {2, 7}},
      {"%r = OpExtInst %int %std SAbs %ua", {7, 7}},
      {"%r = OpExtInst %int %std FindUMsb %a", {31, 2}},
      {"%f = OpConvertSToF %float %ua " + unsigned_result("OpConvertFToS %uint %f"), {-7, 7}},
      {"%f = OpConvertUToF %float %a %r = OpBitcast %int %f", {bits(0x1p32F), bits(7)}},
      {"%w = OpSConvert %long %ua %h = OpShiftRightArithmetic %long %w %c2 "
       "%g = OpShiftRightLogical %long %h %c2 %r = OpSConvert %int %g",
       {-1, 0}},
      {"%old = OpAtomicUMax %int %to_a %c1 %c0 %b %r = OpAtomicLoad %int %to_a %c1 %c0", {-7, -2}},
      {"%old = OpAtomicIDecrement %int %to_a %c1 %c0 %r = OpLoad %int %to_a", {-8, 6}},
      {"OpCopyMemory %to_a %to_b %r = OpLoad %int %to_a", {2, -2}},
  };
  for (const auto& [body, expected] : cases)
    EXPECT_EQ(run(device(), {body}, {-7, 7}, {2, -2}), expected) << body;
}

TEST_P(SpirvMeaning, ComparisonsAreOrderedOrNot) {
  const Ints x = {bits(NAN), bits(1), bits(2), bits(3)};
  const std::pair<const char*, Ints> cases[] = {
      {"Equal", {0, 0, 1, 0}},       {"NotEqual", {0, 1, 0, 1}},
      {"LessThan", {0, 1, 0, 0}},    {"LessThanEqual", {0, 1, 1, 0}},
      {"GreaterThan", {0, 0, 0, 1}}, {"GreaterThanEqual", {0, 0, 1, 1}}};
  for (auto [name, expected] : cases) {
    for (const char* order : {"Ord", "Unord"}) {
      const std::string body =
          fmt::format("%t = OpF{}{} %bool %x %y %r = OpSelect %int %t %c1 %c0", order, name);
      EXPECT_EQ(run(device(), {body}, x, {bits(2)}), expected) << body;
      expected[0] = 1;
    }
  }
}

TEST_P(SpirvMeaning, FloatsTakeTheirSignsAndSkipNan) {
  const auto on = [&](const std::string& operation, float x, float y) {
    const Program program{"%f = " + operation + " %r = OpBitcast %int %f"};
    return std::bit_cast<float>(run(device(), program, {bits(x)}, {bits(y)})[0]);
  };
  EXPECT_EQ(on("OpFRem %float %x %y", -7, 4), -3);
  EXPECT_EQ(on("OpFMod %float %x %y", -7, 4), 1);
  EXPECT_EQ(on("OpExtInst %float %std NMin %x %y", NAN, 4), 4);
  EXPECT_EQ(on("OpExtInst %float %std NMax %x %y", -4, NAN), -4);
  EXPECT_EQ(on("OpQuantizeToF16 %float %x", 1 + 0x1p-12F, 0), 1);
  EXPECT_EQ(on("OpQuantizeToF16 %float %x", 0x1p-16F, 0), 0);
}

TEST_P(SpirvMeaning, PhisChangeTogetherInALoopThatStartsWhereAnotherEnds) {
  const Program program{R"(
      OpBranch %one %one = OpLabel %k = OpPhi %int %c0 %start %k1 %one %k1 = OpIAdd %int %k %c1
      %more = OpSLessThan %bool %k1 %a OpLoopMerge %two %one None OpBranchConditional %more %one %two
      %two = OpLabel %p = OpPhi %int %c1 %one %q %two %q = OpPhi %int %b %one %p %two
      %n = OpPhi %int %k %one %n1 %two %n1 = OpISub %int %n %c1 %goes = OpSGreaterThan %bool %n %c0
      OpLoopMerge %end %two None OpBranchConditional %goes %two %end
      %end = OpLabel %r = OpCopyObject %int %p)"};
  EXPECT_EQ(run(device(), program, {1, 2, 3, 4}, {9}), (Ints{1, 9, 1, 9}));
}

TEST_P(SpirvMeaning, ACaseMayLeaveTheLoopAroundItsSwitch) {
  const Program program{R"(
      OpBranch %loop %loop = OpLabel %k = OpPhi %int %a %start %next %again
      %goes = OpSLessThan %bool %k %b OpLoopMerge %end %again None OpBranchConditional %goes %choose %end
      %choose = OpLabel OpSelectionMerge %chosen None OpSwitch %k %chosen 3 %out 5 %maybe
      %out = OpLabel %negated = OpSNegate %int %k OpBranch %end
      %maybe = OpLabel %stays = OpIEqual %bool %a %k OpBranchConditional %stays %chosen %end
      %chosen = OpLabel OpBranch %again %again = OpLabel %next = OpIAdd %int %k %c1 OpBranch %loop
      %end = OpLabel %r = OpPhi %int %k %loop %negated %out %c0 %maybe)"};
  EXPECT_EQ(run(device(), program, {1, 4, 5}, {9}), (Ints{-3, 0, 9}));
}

TEST_P(SpirvMeaning, ASwitchMayTakeSixtyFourBits) {
  const Program program{R"(
      %w = OpSConvert %long %a OpSelectionMerge %end None OpSwitch %w %end 4294967297 %far -1 %near
      %far = OpLabel OpBranch %end %near = OpLabel OpBranch %end
      %end = OpLabel %r = OpPhi %int %c0 %start %c1 %far %c2 %near)"};
  EXPECT_EQ(run(device(), program, {1, -1}), (Ints{0, 2}));
}

TEST_P(SpirvMeaning, AFunctionTakesAPointerToAMemberAndStartsItsVariablesAnew) {
  const Program program{.body = R"(
      OpBranch %loop %loop = OpLabel %k = OpPhi %int %c0 %start %next %again
      OpLoopMerge %end %again None OpBranch %inside
      %inside = OpLabel %called = OpFunctionCall %void %bump %to_a OpBranch %again
      %again = OpLabel %next = OpIAdd %int %k %c1 %goes = OpSLessThan %bool %next %b
      OpBranchConditional %goes %loop %end %end = OpLabel %r = OpLoad %int %to_a)",
                        .declarations = R"(
      %takes = OpTypeFunction %void %to_int %to_own = OpTypePointer Function %int)",
                        .functions = R"(
      %bump = OpFunction %void None %takes %p = OpFunctionParameter %to_int %first = OpLabel
      %own = OpVariable %to_own Function %c2 %step = OpLoad %int %own OpStore %own %c0
      %old = OpLoad %int %p %new = OpIAdd %int %old %step OpStore %p %new OpReturn OpFunctionEnd)"};
  EXPECT_EQ(run(device(), program, {10}, {3}), Ints{16});
}

TEST_P(SpirvMeaning, APointerThatIsChosenAsItRunsIsRefused) {
  const Program program{
      "%t = OpIEqual %bool %a %b %p = OpSelect %to_int %t %to_a %to_b %r = OpLoad %int %p"};
  EXPECT_TRUE(throws<lw::Unsupported>([&] { run(device(), program, {1}); }, {"chosen as it runs"}));
}

TEST_P(SpirvMeaning, TheNewestVersionSelectsAndCopiesStructsAndSizesGroupsByIds) {
  const Program program{
      .body = R"(%row = OpCompositeConstruct %Row %a %b %c2 %own = OpCopyLogical %Own %row
                 %t = OpSLessThan %bool %a %b %chosen = OpSelect %Own %t %own %other
                 %part = OpCompositeExtract %int %chosen 1 %old = OpAtomicIAdd %int %to_b %c1 %c0 %part
                 OpControlBarrier %c2 %c2 %ordered %r = OpAtomicLoad %int %to_b %c1 %c0)",
      .declarations = R"(%Own = OpTypeStruct %int %int %int %n = OpSpecConstant %int 1
                         %ordered = OpConstant %int 72 %lanes = OpSpecConstantOp %int IMul %n %c2
                         %zeros = OpConstantNull %Own
                         %other = OpSpecConstantOp %Own CompositeInsert %n %zeros 1)",
      .preamble = "OpExecutionModeId %main LocalSizeId %lanes %c1 %c1 OpDecorate %n SpecId 0",
      .version = SPV_ENV_UNIVERSAL_1_6};
  const lw::Shader shader = lw::Shader::spirv(program.words(), {.constants = {{0, 3}}});
  EXPECT_EQ(run(device(), shader, {100}, {1}), Ints{1 + 6 * 3});
}

TEST_P(SpirvMeaning, EveryVersionAndByteOrderRunsBesideOtherEntryPoints) {
  Program program{
      .body = "%r = OpIAdd %int %a %b",
      .preamble = R"(OpEntryPoint Fragment %shade "main" OpEntryPoint GLCompute %idle "idle"
                                 OpExecutionMode %shade OriginUpperLeft
                                 OpExecutionMode %idle LocalSize 2 1 1
                                 OpExecutionMode %main LocalSize 1 1 1)",
      .functions = R"(%shade = OpFunction %void None %signature %s = OpLabel OpKill
                                  OpFunctionEnd %idle = OpFunction %void None %signature
                                  %t = OpLabel OpReturn OpFunctionEnd)"};
  for (const spv_target_env version :
       {SPV_ENV_UNIVERSAL_1_0, SPV_ENV_UNIVERSAL_1_1, SPV_ENV_UNIVERSAL_1_2, SPV_ENV_UNIVERSAL_1_3,
        SPV_ENV_UNIVERSAL_1_4, SPV_ENV_UNIVERSAL_1_5, SPV_ENV_UNIVERSAL_1_6}) {
    program.version = version;
    std::vector<std::uint32_t> words = program.words();
    EXPECT_EQ(run(device(), lw::Shader::spirv(words), {2}, {3}), Ints{5});
    for (std::uint32_t& word : words) word = __builtin_bswap32(word);
    EXPECT_EQ(run(device(), lw::Shader::spirv(words), {2}, {3}), Ints{5});
  }
}

}  // namespace
