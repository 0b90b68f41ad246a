// Numbers and memory of the host, beside tensors.
#include <cmath>
#include <numeric>

#include "support/devices.hpp"
#include "support/expect.hpp"

namespace lanewise::tests {
namespace {

LANEWISE_DEVICE_SUITE(Host);

TEST_P(Host, IntegersRefuseNumbersThatTheyCannotHold) {
  const Tensor x = asarray(std::vector{1, 2});
  for (const double value : {std::nan(""), -HUGE_VAL, 0x1p31, -0x1p31 - 1}) {
    LANEWISE_EXPECT_ERROR(ValueError, x(0).assign(value), "assign", "int32");
    LANEWISE_EXPECT_ERROR(ValueError, full(2, value, int32), "full", "int32");
    LANEWISE_EXPECT_ERROR(ValueError, scatter(x, x > 1, value), "int32");
    LANEWISE_EXPECT_ERROR(ValueError, linspace(0, value, 2, {.dtype = int32}), "int32");
  }
  LANEWISE_EXPECT_ERROR(ValueError, arange(0, 300, 0.5, uint8), "299.5", "uint8");
  LANEWISE_EXPECT_ERROR(ValueError, pow(x, -1), "fractions");
  x(0).assign(-0x1p31 - 0.5);
  EXPECT_EQ(x.to_vector<int>(), (std::vector{INT32_MIN, 2}));
}

TEST_P(Host, ClipPromotesToHoldItsLimits) {
  const Tensor bytes = asarray(std::vector<std::uint8_t>{0, 3});
  EXPECT_EQ(clip(bytes, asarray(std::vector{300, -1})).to_vector<int>(), (std::vector{300, 3}));
  LANEWISE_EXPECT_ERROR(ValueError, clip(bytes, 300, 400), "clip", "300", "uint8");
  LANEWISE_NEEDS(float64);
  EXPECT_EQ(clip(bytes, 0.5, 2.5).to_vector<double>(), (std::vector{0.5, 2.5}));
}

TEST_P(Host, AnItemIsRefusedBeyondTheRangeOfItsType) {
  EXPECT_EQ(full({}, -2.5, float32).item<int>(), -2);
  LANEWISE_EXPECT_ERROR(ValueError, full({}, 3e9, float32).item<int>(), "item", "int32");
  LANEWISE_EXPECT_ERROR(ValueError, full({}, NAN, float32).item<int>(), "nan");
  LANEWISE_EXPECT_ERROR(ValueError, full({}, -1, int32).item<std::uint64_t>(), "-1");
  LANEWISE_NEEDS(float64);
  LANEWISE_EXPECT_ERROR(ValueError, full({}, 1e300, float64).item<float>(), "float32");
}

TEST_P(Host, ATemporaryIsWrittenOnlyIfItIsAView) {
  const Tensor x = zeros(2, int32);
  LANEWISE_EXPECT_ERROR(ValueError, gather(x, x < 1) += 1, "scatter");
  LANEWISE_EXPECT_ERROR(ValueError, gather(x, x < 1).assign(1), "lost");
  x(0) += 1;
  asarray(x.buffer<int>())(1).assign(2);
  EXPECT_EQ(x.to_vector<int>(), (std::vector{1, 2}));
}

TEST_P(Host, AnOverlappingTransferActsAsIfItsSourceWereCopiedFirst) {
  constexpr int n = 1 << 21;
  const PinnedBuffer<int> memory(device(), n);
  const Tensor x = asarray(memory);
  const auto shifts = [&](const auto& copy) {
    const std::span<int> host = memory.span();
    std::iota(host.data(), host.data() + n, 0);
    const std::vector<int> before(host.begin(), host.end() - 1);
    copy(host.first(n - 1), host.subspan(1));
    return std::equal(before.begin(), before.end(), memory.span().data() + 1);
  };
  using Span = std::span<int>;
  EXPECT_TRUE(shifts([&](Span from, Span) { x(Slice{1}).write(from); }));
  EXPECT_TRUE(shifts([&](Span, Span to) { x(Slice{0, -1}).read_into(to); }));
  EXPECT_TRUE(shifts([&](Span from, Span) { x(Slice{1}).buffer<int>().write(from); }));
  EXPECT_TRUE(shifts([&](Span, Span to) { x(Slice{0, -1}).buffer<int>().read_into(to); }));
}

}  // namespace
}  // namespace lanewise::tests
