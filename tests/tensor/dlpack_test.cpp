// DLPack in C++. tests/python/test_dlpack.py checks the structs' layout against other libraries.
#include "support/devices.hpp"
#include "support/expect.hpp"

namespace lanewise::tests {
namespace {

LANEWISE_DEVICE_SUITE(DLPack);

TEST_P(DLPack, BothSidesOfARoundTripShareTheElements) {
  const Tensor x = asarray(iota<int>(6), {2, 3});
  if (GetParam() == "webgpu") {
    LANEWISE_EXPECT_ERROR(Unsupported, to_dlpack(x), "no address");
    return;
  }
  const Tensor before = x + 10;
  const Tensor turned = from_dlpack(to_dlpack(flip(x.T(), 0)));
  const Tensor after = x + 20;
  turned(0).assign(-1);
  EXPECT_EQ(turned.device(), device());
  EXPECT_EQ(x.to_vector<int>(), (std::vector{0, 1, -1, 3, 4, -1}));
  EXPECT_EQ(before.to_vector<int>(), (std::vector{10, 11, 12, 13, 14, 15}));
  EXPECT_EQ(after.to_vector<int>(), (std::vector{20, 21, 22, 23, 24, 25}));
}

TEST_P(DLPack, OverlapIsFoundAcrossImports) {
  if (GetParam() == "webgpu") GTEST_SKIP() << "its memory has no address";
  const Tensor x = asarray(iota<int>(1000));
  const auto part = [&](Slice slice) { return from_dlpack(to_dlpack_unversioned(x(slice))); };
  part({1}) += part({{}, -1});
  EXPECT_EQ(x.to_vector<int>(), tabulate<int>(1000, [](int k) { return std::max(2 * k - 1, 0); }));
  const Kernel copy = [](In<int> from, Out<int> to) { to[index()] = from[index()]; };
  LANEWISE_EXPECT_ERROR(ValueError, copy.launch(2, part({0, 2}), part({1, 3})), "overlaps");
}

TEST_P(DLPack, TheProducersMemoryLivesUntilItsWorkEnds) {
  if (GetParam() == "webgpu") GTEST_SKIP() << "its memory has no address";
  device().synchronize();
  const std::uint64_t held = device().memory_stats().in_use;
  {
    const Tensor shared = from_dlpack(to_dlpack(broadcast_to(full(1, 7), 3)));
    EXPECT_GT(device().memory_stats().in_use, held);
    LANEWISE_EXPECT_ERROR(ValueError, shared.assign(0), "read-only");
    LANEWISE_EXPECT_ERROR(Unsupported, to_dlpack_unversioned(shared), "read-only");
    EXPECT_EQ(sum(shared, {.dtype = int32}).item<int>(), 21);
  }
  device().synchronize();
  EXPECT_EQ(device().memory_stats().in_use, held);
}

}  // namespace
}  // namespace lanewise::tests
