#include "parsers/expectations.hpp"

namespace parsers {
namespace {

std::string read_spirv(const std::string& input) { return outcome(Language::spirv, input); }

/// A module that uses a workgroup variable of the type %tN. %t0 is a 32-bit integer.
std::string with_shared(const std::string& types, int last, const std::string& annotations = "") {
  return spirv_module(annotations,
                      fmt::format("%t0 = OpTypeInt 32 1 {} %to = OpTypePointer Workgroup %t{} "
                                  "%v = OpVariable %to Workgroup",
                                  types, last),
                      "%copy = OpCopyObject %to %v");
}

/// A module with buffers of the struct %B, called %v1 and so on, of which it uses none.
std::string with_buffers(const std::string& annotations, int count, int members = 1) {
  std::string offsets;
  for (int k = 0; k < members; ++k)
    offsets += fmt::format(" OpMemberDecorate %B {} Offset {}", k, 4 * k);
  return spirv_module(annotations + " OpDecorate %B Block" + offsets,
                      "%B = OpTypeStruct" + repeated(" %uint", members) +
                          " %to = OpTypePointer StorageBuffer %B" +
                          repeated(" %v{0} = OpVariable %to StorageBuffer", count));
}

TEST(Spirv, SeedsDeclareWhatTheySay) {
  const std::vector<std::string> seeds = spirv.seeds();
  EXPECT_EQ(read_spirv(seeds[0]),
            "main: 0.0 x read 4; 1.1 Out write 4; unused 0.2 Out read 0; shared 0");
  EXPECT_EQ(read_spirv(seeds[1]), "main: 0.0  uniform 48; shared 208");
  EXPECT_EQ(read_spirv(seeds[2]), "main: 0.0  uniform 48; shared 608");
}

TEST(Spirv, NumbersPast31BitsAreRefused) {
  const auto at = [](const char* group, const char* binding) {
    return read_spirv(with_buffers(
        fmt::format("OpDecorate %v1 DescriptorSet {} OpDecorate %v1 Binding {}", group, binding),
        1));
  };
  EXPECT_EQ(at("1", "2147483647"), "main: unused 1.2147483647  write 0; shared 0");
  EXPECT_EQ(at("0", "2147483648"), "SPIR-V shader \"main\" has the binding 2147483648.");
  EXPECT_EQ(at("4294967295", "0"), "SPIR-V shader \"main\" has the descriptor set 4294967295.");
  EXPECT_EQ(
      read_spirv(spirv_module("OpDecorate %c SpecId 4294967295", "%c = OpSpecConstant %uint 1")),
      "SPIR-V shader has the constant id 4294967295.");
}

TEST(Spirv, AnUnusedBufferWithoutABindingIsNotBindingZero) {
  EXPECT_EQ(read_spirv(with_buffers("OpDecorate %v1 NonWritable OpDecorate %v2 Binding 3", 2)),
            "main: unused 0.3  write 0; shared 0");
}

TEST(Spirv, AnArrayLengthKeepsItsHighWord) {
  EXPECT_EQ(read_spirv(with_shared("%long = OpTypeInt 64 0 %n = OpConstant %long 4294967297 "
                                   "%t1 = OpTypeArray %t0 %n",
                                   1)),
            "main: shared 4294967296");
}

TEST(Spirv, DeepTypesAreRefused) {
  const auto nested = [](int depth) {
    return read_spirv(with_shared(repeated(" %t{0} = OpTypeArray %t{1} %one", depth), depth));
  };
  EXPECT_EQ(nested(255), "main: shared 4");  // The pointer to it is a level too.
  for (const int depth : {256, 100000})
    EXPECT_EQ(nested(depth), "SPIR-V shader nests types more than 256 deep.");
}

TEST(Spirv, TypesThatWouldStallTheValidatorAreRefused) {
  const auto doubled = [](int depth) {
    return read_spirv(with_shared(repeated(" %t{0} = OpTypeStruct %t{1} %t{1}", depth), depth));
  };
  EXPECT_EQ(doubled(12), "main: shared 16384");
  const std::string refusal =
      "SPIR-V shader has types and values of more than 1048576 members in all, counting nested "
      "ones.";
  EXPECT_EQ(doubled(60), refusal);
  const std::string arrays =
      repeated(" %a{0} = OpTypeArray %t{1} %n %t{0} = OpTypeStruct %a{0}", 20);
  EXPECT_EQ(read_spirv(with_shared("%n = OpConstant %uint 5" + arrays, 20,
                                   repeated(" OpDecorate %a{0} ArrayStride 20", 20))),
            refusal);
  EXPECT_EQ(read_spirv(with_buffers("", 4000, 4000)), refusal);
}

TEST(Spirv, ALongTypeNameIsNotCopiedToEveryVariable) {
  const std::string input = with_buffers("OpName %B \"" + std::string(200000, 'n') + "\"" +
                                             repeated(" OpDecorate %v{0} Binding {0}", 100),
                                         100);
  const ForeignShader shader = reflect(unread_shader(Language::spirv, input));
  ASSERT_EQ(shader.unused_slots.size(), 100U);
  EXPECT_EQ(shader.unused_slots[99].name, std::string(256, 'n'));
}

TEST(Spirv, CallsThatWouldStallTheDriverAreRefused) {
  const auto calling = [](std::string_view calls, int depth) {
    const std::string function =
        " OpReturn OpFunctionEnd %f{1} = OpFunction %void None %signature"
        " %start{0} = OpLabel";
    return read_spirv(spirv_module("", "",
                                   "%call = OpFunctionCall %void %f0" +
                                       repeated(function + std::string(calls), depth) +
                                       fmt::format(fmt::runtime(function), 0, depth)));
  };
  const std::string once = " %a{0} = OpFunctionCall %void %f{0}";
  EXPECT_EQ(calling(once, 200), "main: shared 0");
  EXPECT_EQ(calling(once, 300), "SPIR-V shader \"main\" nests calls more than 256 deep.");
  EXPECT_EQ(calling(once + " %b{0} = OpFunctionCall %void %f{0}", 60),
            "SPIR-V shader \"main\" has more than 1048576 instructions, once its calls and its "
            "copies of arrays are written out.");
}

TEST(Spirv, ManyConstantsTakeLinearTime) {
  EXPECT_TRUE(takes_linear_time(Language::spirv, 8000, [](int n) {
    return "//!" + repeated(" {0}=1", n) + "\n" +
           spirv_module(repeated(" OpDecorate %c{0} SpecId {0}", n),
                        repeated(" %c{0} = OpSpecConstant %uint 2", n));
  }));
}

}  // namespace
}  // namespace parsers
