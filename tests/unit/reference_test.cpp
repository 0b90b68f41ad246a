// The mistakes that only the `reference` device finds.
#include "support/devices.hpp"
#include "support/expect.hpp"

namespace lanewise::tests {
namespace {

class Reference : public testing::Test {
 protected:
  Device device{"reference"};
  Scope scope = device.use();
};

TEST_F(Reference, AMissingBarrierIsARaceWithBothLinesAndBothLanes) {
  const int line = __LINE__;
  const Kernel kernel({.group = {4}}, [](Out<int> out) {
    Shared<int> tile(4);
    tile[local_index()] = 1 + local_index();
    out[lw::index()] = tile[3 - local_index()];
  });
  LANEWISE_EXPECT_ERROR(KernelFault, kernel.run<int>(4), "data race", "index (3)", "lane (0)",
                        "lane (3)", "reference_test.cpp:" + std::to_string(line + 3),
                        "reference_test.cpp:" + std::to_string(line + 4));
}

TEST_F(Reference, RacesAreFoundBetweenGroupsAndThroughOverlappingArguments) {
  const Kernel groups({.group = {1}}, [](InOut<int> x) {
    barrier();
    x[0] += 1;
  });
  LANEWISE_EXPECT_ERROR(KernelFault, groups.run<int>(2, std::vector{0}), "data race");
  const Buffer<int> x(device, iota<int>(5));
  Kernel([](In<int> from, InOut<int> to) {
    to[lw::index()] = from[lw::index()];
  }).launch(4, x.slice(0, 4), x.slice(1, 5));
  LANEWISE_EXPECT_ERROR(KernelFault, device.synchronize(), "data race");
  const Kernel mixed = [](InOut<int> total, Out<int> seen) {
    atomic_add(total[0], 1);
    if_(lw::index() == 1, [&] { seen[1] = total[0]; });
  };
  LANEWISE_EXPECT_ERROR(KernelFault, (mixed.run<int, int>(2, std::vector{0})), "data race");
}

TEST_F(Reference, LanesMayWriteTheSameValue) {
  EXPECT_EQ(Kernel([](InOut<int> flag) { flag[0] = 1; }).run<int>(500, std::vector{0}),
            std::vector{1});
  LANEWISE_EXPECT_ERROR(KernelFault, Kernel([](InOut<int> flag) {
                                       flag[0] = lw::index();
                                     }).run<int>(2, std::vector{0}),
                        "data race");
}

TEST_F(Reference, ReadsOfUninitialisedMemoryAreFound) {
  const Kernel copy = [](In<int> x, Out<int> out) { out[lw::index()] = x[lw::index()]; };
  Buffer<int>(device, 3).size();  // Its memory is reused below.
  const Buffer<int> partial(device, 3, uninitialized);
  partial.slice(0, 2).write(std::vector{1, 2});
  const Buffer<int> copied(device, 3);
  copied.write(partial);
  EXPECT_EQ(copy.run<int>(2, partial), (std::vector{1, 2}));
  LANEWISE_EXPECT_ERROR(KernelFault, copy.run<int>(3, copied), "uninitialised", "index (2)",
                        "argument 1");
  const Kernel shared({.group = {2}}, [](Out<int> out) {
    Shared<int> tile(2, uninitialized);
    if_(lw::index() < 3, [&] { tile[local_index()] = 1; });
    out[lw::index()] = tile[local_index()];
  });
  LANEWISE_EXPECT_ERROR(KernelFault, shared.run<int>(4), "uninitialised", "Shared", "lane (3)");
  LANEWISE_EXPECT_ERROR(KernelFault, Kernel([](Out<int> out) {
                                       out[0] = Local<int>(2, uninitialized)[1];
                                     }).run<int>(1),
                        "uninitialised", "Local");
}

TEST_F(Reference, UncheckedKernelsAreCheckedAllTheSame) {
  LANEWISE_EXPECT_ERROR(
      KernelFault,
      Kernel({.bounds = Bounds::unchecked}, [](Out<int> out) { out[1] = 1; }).run<int>(1),
      "index (1)");
}

}  // namespace
}  // namespace lanewise::tests
