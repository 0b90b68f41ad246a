// Kernels that are refused when they are recorded.
#include <optional>

#include "support/devices.hpp"
#include "support/expect.hpp"

namespace lanewise::tests {
namespace {

template <class Function>
testing::AssertionResult refused(const KernelOptions& options, const Function& function,
                                 const std::vector<std::string>& words) {
  return throws<CompileError>([&] { const Kernel kernel(options, function); }, words);
}

TEST(Recording, ANativeBreakOrReturnOutOfARangeNamesTheRightSpelling) {
  const std::string line = "recording_test.cpp:" + std::to_string(__LINE__ + 2);
  const auto breaks = [](InOut<int> x) {
    for (auto k : range(4)) {
      x[k] = 1;
      break;
    }
  };
  EXPECT_TRUE(refused({}, breaks, {line, "lw::break_"}));
  EXPECT_TRUE(refused({},
                      [] {
                        for ([[maybe_unused]] auto k : range(4)) return;
                      },
                      {"lw::break_"}));
  EXPECT_TRUE(refused({}, [] { break_(); }, {"outside", "lw::range"}));
  EXPECT_TRUE(refused({},
                      [] {
                        for ([[maybe_unused]] auto k : range(0, 4, 0)) continue;
                      },
                      {"step"}));
}

TEST(Recording, BarriersMustBeUniformAndHaveAGroupSize) {
  const KernelOptions grouped{.group = {32}};
  EXPECT_TRUE(refused({}, [] { barrier(); }, {".group"}));
  EXPECT_TRUE(refused({}, [] { const Shared<int> tile(4); }, {".group"}));
  EXPECT_TRUE(
      refused(grouped, [] { if_(local_index() < 4, [] { barrier(); }); }, {"barrier", "differ"}));
  EXPECT_TRUE(refused(grouped,
                      [] {
                        for ([[maybe_unused]] auto k : range(lw::index())) barrier();
                      },
                      {"barrier"}));
  EXPECT_TRUE(refused(grouped,
                      [](In<int> x) {
                        if_(x[lw::index()] == 0, [] { return_(); });
                        barrier();
                      },
                      {"barrier", "return_"}));
  EXPECT_TRUE(refused(grouped,
                      [] {
                        I32 limit = 3;
                        for (auto k : range(5)) {
                          barrier();
                          if_(k == limit, [] { break_(); });
                          if_(local_index() == 0, [&] { limit = 4; });
                        }
                      },
                      {"barrier"}));
  EXPECT_TRUE(refused(
      {}, [](InOut<int> x) { if_(lw::index() < 5, [&] { x[0] = subgroup_sum(lw::index()); }); },
      {"subgroup", "lw::select"}));
}

TEST(Recording, ValuesStayInTheirBlockAndTheirKernel) {
  std::optional<I32> escaped;
  EXPECT_TRUE(refused({},
                      [&](InOut<int> x) {
                        if_(lw::index() == 0, [&] { escaped.emplace(1); });
                        x[0] = *escaped;
                      },
                      {"after that block"}));
  EXPECT_TRUE(refused({}, [&](InOut<int> x) { x[0] = *escaped; }, {"another kernel"}));
  LANEWISE_EXPECT_ERROR(CompileError, F32(1.0f), "outside a kernel");
  EXPECT_TRUE(refused({}, [] { (lw::index() + 1) = 2; }, {"temporary"}));
}

TEST(Recording, ImpossibleNumbersAndShapesAreRefused) {
  EXPECT_TRUE(refused({}, [](InOut<std::uint8_t> x) { x[0] = 300; }, {"300", "uint8"}));
  EXPECT_TRUE(refused({}, [](InOut<unsigned> x) { x[0] = -1; }, {"-1", "uint32"}));
  EXPECT_TRUE(refused({.group = {4, 4}}, [] { lw::index(); }, {"index<2>"}));
  EXPECT_TRUE(refused({}, [](In<int, 2> m) { m.shape(2); }, {"no axis 2"}));
  EXPECT_TRUE(refused({}, [] { const Local<int, 2> own(4); }, {"rank 2", "(4)"}));
  EXPECT_TRUE(refused({}, [] { print("{} {}", lw::index()); }, {"format"}));
  LANEWISE_EXPECT_ERROR(ValueError, Kernel({.group = {0}}, [] {}), "(0)");
  LANEWISE_EXPECT_ERROR(ValueError, Kernel([] { Vec<F32, 3>{}[3]; }), "component 3");
}

void nest() { if_(lw::index() > 0, nest); }

TEST(Recording, EndlessRecursionIsRefusedAndTheNextKernelWorks) {
  EXPECT_TRUE(refused({}, nest, {"201 deep"}));
  const auto on = Device("reference").use();
  EXPECT_EQ(Kernel([](Out<int> out) { out[0] = 3; }).run<int>(1), std::vector{3});
}

}  // namespace
}  // namespace lanewise::tests
