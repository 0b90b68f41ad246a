#include <gtest/gtest.h>

#include "compute/cuda/includes.hpp"
#include "compute/cuda/probe.hpp"
#include "parsers/harness.hpp"

namespace parsers {
namespace {

using namespace lanewise::detail::cuda_source;
using Names = std::vector<std::string>;

TEST(Cuda, SeedsTellWhatTheySay) {
  for (const std::string& seed : cuda.seeds()) {
    const Symbols symbols = read_symbols(seed);
    EXPECT_EQ(probed_kernel(symbols), "_Z1fiPKf");
    const std::vector<Type> types = probed_types(symbols);
    ASSERT_EQ(types.size(), 2);
    EXPECT_EQ(types[0].scalars.only(), lanewise::int32);
    EXPECT_EQ(types[1].spelling, "float const*");
    EXPECT_TRUE(types[1].is_const && types[1].kind == Type::Kind::pointer);
  }
}

TEST(Cuda, CapitalsInANameAreNotReferences) {
  const std::vector<std::string_view> kernels = {"_Z6AXES_2PfPiS0_", "_Z6AXES_2PfPiS_"};
  EXPECT_EQ(kernel_in("_Z1mIXadL_Z6AXES_2PfPiS0_EEEvv", kernels), kernels[1]);
  EXPECT_EQ(kernel_in("_Z1mIXadL_Z6AXES_2PfPiS1_EEEvv", kernels), kernels[0]);
  EXPECT_EQ(kernel_in("_Z1mIXadL_Z5otherPfEEEvv", kernels), "");
}

TEST(Cuda, EverySpellingOfAnIncludeIsFollowed) {
  const IncludedNames found = included_names(
      "#include\"a\"\r  #\tinclude <b/c.h>\n#inc\\\r\nlude <d>\n#/**/include_next <e>\n"
      "#if defined(__has_include) && __has_include( \"f\" )\n// we include all, # include too\n"
      "#ifdef __has_include\nint included;");
  EXPECT_EQ(found.names, (Names{"a", "b/c.h", "d", "e", "f"}));
  EXPECT_FALSE(found.has_computed);
  for (const char* text : {"#include A", "x\n # include /**/ <a>", "#if __has_include(A)"})
    EXPECT_TRUE(included_names(text).has_computed) << text;
}

}  // namespace
}  // namespace parsers
