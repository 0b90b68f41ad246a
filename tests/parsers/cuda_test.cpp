#include "parsers/expectations.hpp"

namespace parsers {
namespace {

std::string read_cuda(const std::string& source) { return outcome(Language::cuda, source); }

TEST(Cuda, SeedsDeclareWhatTheySay) {
  const std::vector<std::string> seeds = cuda.seeds();
  EXPECT_EQ(read_cuda(seeds[0]), "scale: 0.0 x read 0; 0.1 y write 0; shared 0");
  EXPECT_EQ(read_cuda(seeds[1]),
            "second: 0.0 p read 0; 0.1 rows write 0; 0.2 out write 0; shared 0");
}

TEST(Cuda, OnlyANameIsAnEntryPoint) {
  for (const char* source : {"__global__ void *(int* x) {}", "__global__ \"a b\"(int* x) {}"})
    EXPECT_EQ(read_cuda(source), "CUDA shader has no compute entry point.");
}

TEST(Cuda, AnUnfinishedFunctionDoesNotHideTheNext) {
  EXPECT_EQ(read_cuda("#if A\n__global__ void f(int* a,\n#else\n__global__ void f(const int* a,\n"
                      "#endif\nint* b) {}"),
            "f: 0.0 a read 0; 0.1 b write 0; shared 0");
}

TEST(Cuda, ManyDeclarationsTakeLinearTime) {
  for (const char* pattern : {"__global__ void f{0}(int* x);", "__global__ ", "__global__ ( "}) {
    EXPECT_TRUE(takes_linear_time(Language::cuda, 8000, [&](int n) {
      return repeated(pattern, n) + "__global__ void main(int* x) {}";
    })) << pattern;
  }
}

}  // namespace
}  // namespace parsers
