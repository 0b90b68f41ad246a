// Finding LLVM, and linking what it compiles. CMake runs these with the oldest LLVM too.
#include <sys/mman.h>

#include <algorithm>
#include <cmath>

#include "backends/cpu/compiler.hpp"
#include "backends/cpu/llvm_api.hpp"
#include "support/devices.hpp"
#include "support/new_process.hpp"

namespace lanewise::tests {
namespace {

TEST(Llvm, IsKeptFromTheHalfComparisonsThatItGetsWrong) {
  const Device needs_llvm("cpu");
  const auto compiled = [](const char* features) {
    return detail::cpu::compile(
        "define <32 x i1> @less(<32 x half> %a, <32 x half> %b) {\n"
        "  %c = fcmp olt <32 x half> %a, %b\n"
        "  ret <32 x i1> %c\n}\n",
        {"x86_64-pc-linux-gnu", "sapphirerapids", features});
  };
  EXPECT_TRUE(compiled("+avx512fp16") == compiled("-avx512fp16"));
}

TEST(Llvm, IsLookedForUnderTheNamesOfLaterReleases) {
  const std::vector<std::string> names = detail::cpu::llvm_sonames();
  for (const char* name : {"libLLVM-17.so", "libLLVM.so.22.1", "libLLVM.so.23.1"})
    EXPECT_EQ(std::ranges::count(names, name), 1) << name;
}

using Linking = DeviceTest;
INSTANTIATE_TEST_SUITE_P(, Linking, testing::Values("cpu"));

/// Leaves the process so that each page that it maps next is 3 GiB from the one before.
bool scatter_free_pages() {
  constexpr std::size_t page = 4096, region = std::size_t{3} << 30;
  const auto map = [](std::size_t bytes) {
    return static_cast<char*>(
        mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
  };
  char* const start = map(200 * region);
  if (start == MAP_FAILED) return false;
  // Fills the holes that there were.
  for (char* next = map(page); next > start && next != MAP_FAILED;) next = map(page);
  for (std::size_t k = 0; k < 200; ++k) munmap(start + k * region + page, page);
  return true;
}

TEST_P(Linking, KernelsReachTheirConstantsAndTheCLibraryAmongDistantHoles) {
  in_new_process([] {
    ASSERT_TRUE(scatter_free_pages());
    for (int k = 1; k <= 6; ++k) {
      const Kernel kernel = [k](Out<float> y) {
        Local<float> table(200);  // `memset` clears it.
        table[lw::index()] = lw::cast<float>(lw::index()) / static_cast<float>(k);
        y[lw::index()] = lw::exp(table[1] + table[lw::index() + 1]);
      };
      EXPECT_NEAR(kernel.run<float>(2)[1], std::exp(1.0 / k), 1e-6);
    }
  });
}

}  // namespace
}  // namespace lanewise::tests
