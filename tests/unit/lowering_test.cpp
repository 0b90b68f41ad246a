// That the passes do their job. Results alone would not show it if they stopped.
#include <bit>
#include <cstdlib>

#include "backends/cuda/cuda.hpp"
#include "runtime/launch/kernel_state.hpp"
#include "support/devices.hpp"
#include "support/expect.hpp"

namespace lanewise::tests {
namespace {

class Lowering : public testing::Test {
 protected:
  int count_in(const Kernel& kernel, const std::string& word) const {
    const std::string source = kernel.source(device);
    int count = 0;
    for (std::size_t at = source.find(word); at != std::string::npos;
         at = source.find(word, at + 1))
      ++count;
    return count;
  }
  bool has_checks(const Kernel& kernel) const { return count_in(kernel, "kernel_id") != 0; }

  Device device = open_interpreter(detail::cuda_target());
  Scope scope = device.use();
};

TEST_F(Lowering, AlignedRowsGetWideAccessesAndOthersSeveralLanesAThread) {
  const Kernel add = [](InOut<float> a, In<float> b) { a[lw::index()] += b[lw::index()]; };
  const Buffer<float> a(device, 1001);
  add.launch(1000, a, Buffer<float>(device, 1000));
  EXPECT_EQ(count_in(add, "read_vector"), 2);
  EXPECT_EQ(count_in(add, "write_vector"), 1);
  add.launch(1000, a.slice(1, 1001), Buffer<float>(device, 1000));
  EXPECT_EQ(count_in(add, "_vector"), 0);
  EXPECT_EQ(count_in(add, "lanes=4"), 1);
}

TEST_F(Lowering, AShiftedStencilIsProvedAndAligned) {
  const Kernel heat = [](In<float, 2> u, InOut<float, 2> next) {
    auto [i, j] = lw::index<2>();
    next(i + 1, j + 1) =
        u(i, j + 1) + u(i + 2, j + 1) + u(i + 1, j) + u(i + 1, j + 1) + u(i + 1, j + 2);
  };
  heat.launch({6, 62}, Buffer<float>(device, {8, 64}), Buffer<float>(device, {8, 64}));
  EXPECT_FALSE(has_checks(heat));
  EXPECT_EQ(count_in(heat, "read_vector"), 3);
  EXPECT_EQ(count_in(heat, "write_vector"), 1);
}

TEST_F(Lowering, GuardsLoopsAndTypesProveAccesses) {
  const Kernel kernel = [](In<std::uint8_t> x, In<int> table, InOut<int> out) {
    auto i = lw::index();
    const I32 left = i - 1;
    if_(i >= out.shape(), [] { return_(); });
    if_(i > 0, [&] { out[i] += x[left]; });
    for (auto k : range(i, x.shape(), 7))
      out[i] += table[x[k]] + table[k % 256] + table[clamp(out[i], 0, 255)];
    out[i] += x.at(i + 3, Boundary::periodic());
  };
  kernel.run<int>(64, std::vector<std::uint8_t>(50), std::vector<int>(256), std::vector<int>(40));
  EXPECT_FALSE(has_checks(kernel));
  kernel.run<int>(64, std::vector<std::uint8_t>(50), std::vector<int>(255), std::vector<int>(40));
  EXPECT_TRUE(has_checks(kernel));
}

TEST_F(Lowering, AnOutThatIsWrittenInFullIsNotCleared) {
  const auto pieces_of_work = [&](const Kernel& kernel, const Shape& lanes) {
    const Buffer<int> out(device, {5, 7});
    const std::uint64_t before = device.state().default_stream().submitted;
    kernel.launch(lanes, out);
    return device.state().default_stream().submitted - before;
  };
  const Kernel guarded = [](Out<int, 2> out) {
    auto [i, j] = lw::index<2>();
    if_(j >= out.shape(0) || i >= out.shape(1), [] { return_(); });
    auto branch = [&, row = j, column = i](int value) {
      return [&, row, column, value] { out(row, column) = value; };
    };
    if_(i % 2 == 0, branch(1)).else_(branch(2));
  };
  EXPECT_EQ(pieces_of_work(guarded, {8, 8}), 1U);
  EXPECT_EQ(pieces_of_work(guarded, {6, 8}), 2U);
}

TEST_F(Lowering, StridedAndLoopedStoresAlsoFillAnOut) {
  const auto is_cleared = [&](const Kernel& kernel, const Shape& lanes) {
    const Buffer<int> out(device, {3, 12});
    const std::uint64_t before = device.state().default_stream().submitted;
    kernel.launch(lanes, out);
    return device.state().default_stream().submitted - before == 2;
  };
  EXPECT_FALSE(is_cleared(Kernel({.group = {8}},
                                 [](Out<int, 2> out) {
                                   for (auto c : range(local_index(), out.shape(1), 8))
                                     out(group_index(), c) = 1;
                                 }),
                          24));
  EXPECT_FALSE(is_cleared(
      [](Out<int, 2> out) {
        for (int k = 0; k < 12; ++k) out(k / 4, 4 * lw::index() + k % 4) = k;
      },
      3));
  EXPECT_FALSE(is_cleared(
      [](Out<int, 2> out) {
        auto [i, j] = lw::index<2>();
        out(2 - i, j) = 0;
        for (auto k : range(j)) out(2 - i, j) += k;
      },
      {3, 12}));
}

/// The changes that only a large launch gets. A device of one group makes a modest launch large.
class LargeLaunches : public Lowering {
 protected:
  LargeLaunches() { device.state().backend->target.resident_groups = 1; }
};

TEST_F(LargeLaunches, AProductsLanesShareTheirLoadsAndAStreamsDoNot) {
  const Kernel product = [](In<float, 2> a, In<float, 2> b, Out<float, 2> c) {
    auto [i, j] = lw::index<2>();
    F32 sum = 0.0f;
    for (auto k : range(a.shape(1))) sum += a(i, k) * b(k, j);
    c(i, j) = sum;
  };
  const Buffer<float> c(device, {32, 256});
  product.launch({32, 256}, Buffer<float>(device, {32, 8}), Buffer<float>(device, {8, 256}), c);
  EXPECT_EQ(count_in(product, "lanes=4,4") + count_in(product, "lanes=8,4"), 1);
  const Kernel add = [](In<float> row, InOut<float, 2> m) {
    auto [i, j] = lw::index<2>();
    m(i, j) += row[j];
  };
  add.launch({32, 256}, Buffer<float>(device, 256), c);
  EXPECT_EQ(count_in(add, "lanes=1,4"), 1);
}

TEST_F(LargeLaunches, GathersGetLargeGroupsAndPixelsThatDivergeGetPatches) {
  const Kernel chase = [](In<int> next, Out<int> out) {
    I32 at = lw::index();
    while_([&] { return at > 0; }, [&] { at = next[at]; });
    out[lw::index()] = at + 1;
  };
  EXPECT_EQ(chase.run<int>(1000, std::vector<int>(1000)), std::vector<int>(1000, 1));
  EXPECT_EQ(count_in(chase, "threads=512"), 1);
  const Kernel halve = [](Out<int, 2> steps) {
    auto [i, j] = lw::index<2>();
    I32 count = 0;
    while_([&] { return (i + j) >> count != 0; }, [&] { ++count; });
    steps(i, j) = count;
  };
  const std::vector<int> steps = halve.run<int>({37, 21});
  for (unsigned k = 0; k < steps.size(); ++k) ASSERT_EQ(steps[k], std::bit_width(k / 21 + k % 21));
  EXPECT_EQ(count_in(halve, "row_threads=8"), 1);
}

TEST_F(LargeLaunches, AtomicsMeetInRegistersAndSharedMemory) {
  const Kernel kernel = [](In<int> x, InOut<int> total, InOut<int> counts) {
    atomic_add(total[0], x[lw::index()]);
    atomic_add(counts[x[lw::index()] & 15], 1);
  };
  const Buffer<int> total(device, 1), counts(device, 16);
  kernel.launch(4096, Buffer<int>(device, iota<int>(4096)), total, counts);
  EXPECT_EQ(total.read()[0], 4096 * 4095 / 2);
  EXPECT_EQ(counts.read(), std::vector<int>(16, 256));
  EXPECT_EQ(count_in(kernel, "shares_groups"), 1);
  EXPECT_EQ(count_in(kernel, "update a2"), 1);  // That of the shared copy.
  EXPECT_GT(count_in(kernel, "shuffle"), 0);
}

TEST_F(Lowering, NewSizesValuesAndEqualKernelsDoNotCompileAgain) {
  const auto make = [] { return Kernel([](I32 a, InOut<int> x) { x[lw::index()] += a; }); };
  const Kernel kernel = make();
  for (int n = 1; n < 3000; n += 97) kernel.launch(n, n, Buffer<int>(device, n));
  make().launch(5, 1, Buffer<int>(device, 5));
  EXPECT_EQ(device.state().code.compilations(), 1);
}

TEST(Dumping, ShowsTheProgramAfterEachPass) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto dump = [] {
    setenv("LANEWISE_DUMP_IR", "1", 1);
    Kernel([](Out<int> out) {
      out[lw::index()] = 1;
    }).source(open_interpreter(detail::cuda_target()));
    std::exit(0);
  };
  EXPECT_EXIT(dump(), testing::ExitedWithCode(0),
              "after recording.*store a0.*after merge_accesses.*write");
}

}  // namespace
}  // namespace lanewise::tests
