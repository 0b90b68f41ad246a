// What a launch refuses before a driver sees it.
#include "support/devices.hpp"
#include "support/expect.hpp"

namespace lanewise::tests {
namespace {

LANEWISE_DEVICE_SUITE(Arguments);

Kernel make_scale() {
  return {{.name = "scale", .parameters = {"factor", "x", "y"}},
          [](I32 factor, In<int> x, Out<int> y) { y[lw::index()] = factor * x[lw::index()]; }};
}

TEST_P(Arguments, WrongCountsKindsTypesAndRanksAreRefusedAndNothingIsLost) {
  const Kernel scale = make_scale();
  const auto x = buffer<int>({1, 2, 3, 4});
  const auto y = buffer<int>({5, 6, 7, 8});
  LANEWISE_EXPECT_ERROR(TypeError, scale.launch(4, 2, x), "\"scale\"", "takes 3", "2 were given");
  LANEWISE_EXPECT_ERROR(TypeError, scale.launch(4, 2, 3, y), "\"x\"", "single value");
  LANEWISE_EXPECT_ERROR(TypeError, scale.launch(4, 2, std::vector{1}, y), "\"x\"", "run");
  LANEWISE_EXPECT_ERROR(TypeError, scale.launch(4, 2, Buffer<float>(device(), 4), y), "int32",
                        "float32");
  LANEWISE_EXPECT_ERROR(TypeError, scale.launch(4, 2, x.reshape({2, 2}), y), "rank 1", "(2, 2)");
  LANEWISE_EXPECT_ERROR(TypeError, scale.launch(4, 2.5f, x, y), "\"factor\"", "float32");
  LANEWISE_EXPECT_ERROR(TypeError, scale.launch(4, x, x, y), "one value", "(4)");
  LANEWISE_EXPECT_ERROR(ValueError, scale.launch(4, 1LL << 40, x, y), "1099511627776");
  LANEWISE_EXPECT_ERROR(ValueError, scale.launch(4, 2, x, y.read_only()), "\"y\"", "read-only");
  LANEWISE_EXPECT_ERROR(ValueError, scale.launch(2, 2, y.slice(0, 2), y.slice(1, 3)),
                        "\"x\" overlaps \"y\"");
  const Device other = open_device(GetParam() == "reference" ? "lowered" : "reference");
  LANEWISE_EXPECT_ERROR(ValueError, scale.launch(4, 2, Buffer<int>(other, 4), y), other.name(),
                        device().name());
  EXPECT_EQ(y.read(), (std::vector{5, 6, 7, 8}));
}

TEST_P(Arguments, RunChecksItsResultTypesAndShapes) {
  const Kernel scale = make_scale();
  const std::vector x{1, 2};
  LANEWISE_EXPECT_ERROR(TypeError, scale.run<float>(2, 3, x), "<int32>", "<float32>");
  LANEWISE_EXPECT_ERROR(TypeError, (scale.run<int, int>(2, 3, x)), "<int32, int32>");
  LANEWISE_EXPECT_ERROR(TypeError, scale.run<int>(2, 3, x, x), "takes 2", "Out");
  LANEWISE_EXPECT_ERROR(ValueError, scale.run<int>({.lanes = 2, .out = {{2}, {2}}}, 3, x), "1 Out",
                        "2 shapes");
  LANEWISE_EXPECT_ERROR(ValueError, (HostView(x, {3, 1})), "(3, 1)");
}

TEST_P(Arguments, BadLaunchSizesAreRefused) {
  const Kernel scale = make_scale();
  const Buffer<int> x(device(), 4);
  const Buffer<int> y(device(), 4);
  LANEWISE_EXPECT_ERROR(ValueError, scale.launch(-1, 2, x, y), "negative");
  LANEWISE_EXPECT_ERROR(ValueError, scale.launch(x.size() - 5, 2, x, y), "18446744073709551615");
  LANEWISE_EXPECT_ERROR(ValueError, scale.launch({2, 2}, 2, x, y), "rank 1", "2 sizes");
  LANEWISE_EXPECT_ERROR(ValueError, scale.launch({1LL << 40, 1LL << 40}, 2, x, y), "2^63");
  LANEWISE_EXPECT_ERROR(ValueError, scale.launch(1LL << 32, 2, x, y), "4294967296", "index64");
  LANEWISE_EXPECT_ERROR(ValueError, scale.launch(Groups{1}, 2, x, y), "no group size");
  LANEWISE_EXPECT_ERROR(ValueError, scale.launch(Indirect{x}, 2, x, y), "4 sizes");
  const Kernel together({.group = {64}}, [] { barrier(); });
  LANEWISE_EXPECT_ERROR(ValueError, together.launch(100), "(100)", "(64)");
  LANEWISE_EXPECT_ERROR(ValueError, together.launch(Groups{1LL << 60}), "2^63");
}

TEST_P(Arguments, KernelsPastTheDevicesLimitsAreRefusedWithBothNumbers) {
  const DeviceLimits limits = device().info().limits;
  LANEWISE_EXPECT_ERROR(Unsupported, Kernel({.group = {4096}}, [] {}).launch(4096), "4096",
                        std::to_string(limits.group_lanes));
  const Kernel tiles({.group = {32}}, [&] {
    Shared<std::uint8_t> a(limits.shared_bytes - 16);
    Shared<float> b(8);
  });
  LANEWISE_EXPECT_ERROR(Unsupported, tiles.launch(32), std::to_string(limits.shared_bytes + 16),
                        std::to_string(limits.shared_bytes));
  LANEWISE_EXPECT_ERROR(Unsupported, Kernel([] { Local<float> big(1 << 20); }).launch(1), "4194304",
                        "Local");
}

TEST_P(Arguments, NamesAndMessagesStayText) {
  const std::string text = "*/ \" \\ {} %s\n#error x";
  const Kernel kernel({.name = text, .parameters = {text}},
                      [&](In<int> x) { check(x[0] == 0, text); });
  EXPECT_EQ(kernel.source(device()).find("#error"), std::string::npos);
  LANEWISE_EXPECT_ERROR(KernelFault, kernel.run<>(1, std::vector{1}), "lane (0): " + text);
}

}  // namespace
}  // namespace lanewise::tests
