// Kernels and stencils that have been through a file. tests/python/test_export.py has many more.
#include <cmath>

#include "support/devices.hpp"
#include "support/expect.hpp"
#include "support/folder.hpp"

namespace lanewise::tests {

struct Sample {
  std::int16_t count;
  float value;
};
LANEWISE_STRUCT(Sample, count, value);

namespace {

LANEWISE_DEVICE_SUITE(Libraries);

Library through_a_file(const std::vector<Exported>& contents) {
  const ScratchFolder folder;
  export_kernels(folder.path + "/test.lwk", contents);
  return Library::load(folder.path + "/test.lwk");
}

TEST_P(Libraries, HoldStructsAndScansOfSeveralValues) {
  const Kernel from_cpp(
      {.name = "from_cpp", .group = {32}, .as_written = true},
      [](In<Sample> samples, Out<float, 2> out) {
        auto i = index();
        auto sample = samples[i];
        out(i, 0) = cast<float>(sample.count % 3);
        out(i, 1) = round(sample.value);
        out(i, 2) =
            select((sample.count > 0 && sample.value > 0) || sample.count == -5, 1.0f, 0.0f);
        const auto scans = group_scan(ScanBy::sum, {Value(sample.value), Value(F32(1))}, 1);
        out(i, 3) = cast<float>(scans[0].inclusive);
        out(i, 4) = cast<float>(scans[1].total);
      });
  std::vector<Sample> samples;
  std::vector<float> expected;
  float sum = 0;
  for (std::int16_t count = -16; count < 16; ++count) {
    const float value = static_cast<float>(count) + 6.5f;
    samples.push_back({count, value});
    expected.insert(expected.end(), {static_cast<float>(count % 3), std::round(value),
                                     count > 0 || count == -5 ? 1.0f : 0.0f, sum += value, 32});
  }
  const Kernel loaded = through_a_file({{"k", from_cpp}}).kernel("k");
  EXPECT_EQ(loaded.run<float>({.lanes = 32, .out = {{32, 5}}}, samples), expected);
}

TEST_P(Libraries, KeepTheCheckOfAComponentInAKernelAsWritten) {
  const Kernel pick({.as_written = true}, [](Out<int> out) {
    const Var<Vec<int, 2>> pair(7, 9);
    out[index()] = pair[index()];
  });
  const Kernel loaded = through_a_file({{"pick", pick}}).kernel("pick");
  EXPECT_EQ(loaded.run<int>(2), (std::vector{7, 9}));
  LANEWISE_EXPECT_ERROR(KernelFault, loaded.run<int>(3), "library_test.cpp", "sequence of 2 items");
}

TEST_P(Libraries, HoldStencils) {
  const Stencil shift = [](Near<int> u, I32 more) { return u(-1) + more; };
  const Library library = through_a_file({{"shift", shift}});
  const Grid grid({.shape = 4, .halo = 1, .dtype = int32, .boundary = Boundary::periodic()});
  grid.scatter(iota<int>(4));
  library.stencil("shift").advance(3, grid, 10);
  EXPECT_EQ(grid.gather<int>(), (std::vector{31, 32, 33, 30}));
  LANEWISE_EXPECT_ERROR(ValueError, library.kernel("shift"), "no kernel \"shift\"", "call stencil");
}

}  // namespace
}  // namespace lanewise::tests
