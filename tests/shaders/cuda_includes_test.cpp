// Include folders, and the cache that must notice every change in them.
#include "backends/cuda/foreign_compilers.hpp"
#include "compute/cuda/program.hpp"
#include "support/expect.hpp"
#include "support/folder.hpp"

namespace lanewise::tests {
namespace {

using namespace detail;

class CudaIncludes : public testing::Test {
 protected:
  void SetUp() override {
    const cuda::Compiler nvrtc = cuda::load_nvrtc();
    if (!nvrtc.error.empty()) GTEST_SKIP() << nvrtc.error;
    compilers = cuda::foreign_compilers(nvrtc, 80);
    compilers[0].compile = [this, real = compilers[0].compile](const auto&... arguments) {
      ++runs;
      return real(arguments...);
    };
    for (const char* name : {"/first/", second}) root.place_for(name);
  }

  /// The size of `T`, as the compiler sees it after these lines.
  std::uint64_t size_after(const std::string& lines) {
    const cuda_source::Source source(
        lines + "\n__global__ void f(T x) {}",
        {.entry = "f", .include = {root.path + "/first", root.path + second}});
    return build(source, compilers)->parameters.at(0).size;
  }
  void write_second(const std::string& name, const std::string& text) const {
    root.write(second + name, text);
  }

  static constexpr const char* second = "/the $econd, 'odd' one/";
  ScratchFolder root;
  std::vector<CudaCompiler> compilers;
  int runs = 0;
};

TEST_F(CudaIncludes, AnEditedAddedOrShadowingHeaderIsNeverStale) {
  const std::string lines = "#include <outer.h>";
  write_second("outer.h", "#include \"deep/inner.h\"");
  write_second("deep/inner.h", "#include \"../../beside.h\"");
  root.write("/beside.h", "typedef char T;");
  EXPECT_EQ(size_after(lines), 1);
  root.write("/beside.h", "typedef long T;");
  EXPECT_EQ(size_after(lines), 8);
  root.write("/first/outer.h",
             "#if __has_include(<extra.h>)\ntypedef int T;\n#else\ntypedef short T;\n#endif");
  EXPECT_EQ(size_after(lines), 2);
  write_second("extra.h", "");
  EXPECT_EQ(size_after(lines), 4);
  write_second("unrelated.h", "");
  EXPECT_EQ(size_after(lines), 4);
  EXPECT_EQ(runs, 4);
}

TEST_F(CudaIncludes, AHeaderThatAMacroNamesIsNeverStale) {
  const std::string lines = "#define NAME <chosen.h>\n#include NAME";
  write_second("chosen.h", "typedef char T;");
  EXPECT_EQ(size_after(lines), 1);
  write_second("chosen.h", "typedef long T;");
  EXPECT_EQ(size_after(lines), 8);
}

TEST_F(CudaIncludes, AUsersHeaderReplacesAStandardOne) {
  write_second("math.h", "typedef short T;");
  EXPECT_EQ(size_after("#include \"math.h\""), 2);
}

TEST_F(CudaIncludes, NvccSearchesTheSameFolders) {
  if (compilers.size() == 1) GTEST_SKIP() << "nvcc is not installed";
  write_second("host.h", "#include <string>\ntypedef short T;");
  EXPECT_EQ(size_after("#include \"host.h\""), 2);
  write_second("host.h", "#include <string>\ntypedef wrong T;");
  LANEWISE_EXPECT_ERROR(CompileError, size_after("#include \"host.h\""), second, "wrong");
}

TEST_F(CudaIncludes, ASecondProcessDoesNotCompile) {
  write_second("kept.h", "typedef short T;");
  GTEST_FLAG_SET(death_test_style, "fast");
  EXPECT_EXIT(_exit(size_after("#include <kept.h>") + runs), testing::ExitedWithCode(3), "");
  EXPECT_EQ(size_after("#include <kept.h>"), 2);
  EXPECT_EQ(runs, 0);
}

TEST_F(CudaIncludes, AConstantMayBeUsedOnlyInAHeader) {
  root.write("/first/sized.h", "struct T { char bytes[SIZE]; };");
  const cuda_source::Source source("#include <sized.h>\n__global__ void f(T x) {}",
                                   {.constants = {{"SIZE", 7}}, .include = {root.path + "/first"}});
  EXPECT_EQ(build(source, compilers)->parameters.at(0).size, 7);
}

}  // namespace
}  // namespace lanewise::tests
