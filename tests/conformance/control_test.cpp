// Variables, branches and loops.
#include <limits>

#include "support/devices.hpp"
#include "support/expect.hpp"

namespace lanewise::tests {
namespace {

LANEWISE_DEVICE_SUITE(Control);

TEST_P(Control, VariablesAreValues) {
  const Kernel kernel = [](InOut<int> y, Out<int> out) {
    auto i = lw::index();
    auto old = y[i];
    y[i] += 10;
    auto copy = old;
    copy *= 2;
    old += 1;
    y[i]++;
    I32 other = 100;
    if_(i == 1, [&] { std::swap(copy, other); });
    out[i] = old + 10 * copy + 10000 * other;
  };
  const auto [y, out] = kernel.run<int, int>(2, std::vector{1, 2});
  EXPECT_EQ(y, (std::vector{12, 13}));
  EXPECT_EQ(out, (std::vector{1000022, 41003}));
}

TEST_P(Control, BlocksMayCaptureByCopy) {
  const Kernel kernel = [](Out<int> out) {
    auto i = lw::index();
    if_(i < 2, [=] { out[i] = i + 1; }).else_([=] { out[i] = -i; });
  };
  EXPECT_EQ(kernel.run<int>(4), (std::vector{1, 2, -2, -3}));
}

TEST_P(Control, RangesCountLikePythonsAndNeverWrap) {
  constexpr int most = std::numeric_limits<int>::max();
  const Kernel kernel = [](In<int, 2> bounds, Out<int> count, Out<int> last) {
    auto i = lw::index();
    for (auto k : range(bounds(i, 0), bounds(i, 1), bounds(i, 2))) {
      count[i] += 1;
      last[i] = k;
      k = 0;  // A copy: the loop does not notice.
    }
  };
  const std::vector bounds{0, 10, 3, 10,       0,    -4, 5,     5,    1,
                           7, 2,  1, most - 5, most, 4,  -most, most, most};
  const auto [count, last] = kernel.run<int, int>(6, HostView(bounds, {6, 3}));
  EXPECT_EQ(count, (std::vector{4, 3, 0, 0, 2, 2}));
  EXPECT_EQ(last, (std::vector{9, 2, 0, 0, most - 1, 0}));
  const std::vector stuck{0, 10, 0};
  LANEWISE_EXPECT_ERROR(KernelFault, (kernel.run<int, int>(1, HostView(stuck, {1, 3}))), "step");
}

TEST_P(Control, DivergentLoopsMatchAHostLoop) {
  const Kernel collatz = [](Out<int> steps) {
    I32 n = lw::index() + 1;
    I32 count = 0;
    while_([&] { return n != 1; },
           [&] {
             n = select(n % 2 == 0, n / 2, 3 * n + 1);
             ++count;
           });
    steps[lw::index()] = count;
  };
  EXPECT_EQ(collatz.run<int>(200), tabulate<int>(200, [](int k) {
              int count = 0;
              for (int n = k + 1; n != 1; ++count) n = n % 2 == 0 ? n / 2 : 3 * n + 1;
              return count;
            }));
}

TEST_P(Control, BreakContinueAndReturnLeaveTheRightBlocks) {
  const Kernel kernel = [](Out<int> out) {
    auto i = lw::index();
    for (auto a : range(6)) {
      if_(a == i % 5, [] { continue_(); });
      for (auto b : range(6)) {
        if_(b > a, [] { break_(); });
        if_(a * b == i, [] { return_(); });
        out[i] += a + b;
      }
    }
    out[i] += 1000;
  };
  EXPECT_EQ(kernel.run<int>(40), tabulate<int>(40, [](int i) {
              int sum = 0;
              for (int a = 0; a < 6; ++a) {
                if (a == i % 5) continue;
                for (int b = 0; b <= a; ++b) {
                  if (a * b == i) return sum;
                  sum += a + b;
                }
              }
              return sum + 1000;
            }));
}

TEST_P(Control, LoadsThatCppWouldSkipDoNotFault) {
  for (const Bounds bounds : {Bounds::report, Bounds::unchecked}) {
    const Kernel kernel({.bounds = bounds}, [](In<int> x, In<int> order, Out<int> out) {
      auto i = lw::index();
      const I32 n = x.shape();
      const Bool positive = i < n && x[i] > 0;
      const Bool beyond = i >= n || x[order[i]] == 0;
      const I32 before = select(i > 0 && i <= n, 2 * x[i - 1] + 1, select(i == 0, x[i], -1));
      const auto pair = select(i < n, Vec{I32(1), I32(2)} * x[order[i]], Vec{0, 0});
      out[i] = positive + 2 * cast<int>(beyond) + 10 * before + 1000 * pair.y;
    });
    EXPECT_EQ(kernel.run<int>(5, std::vector{3, 0, 5}, std::vector{1, 2, 0}),
              (std::vector{33, 10070, 6011, 112, -8}));
  }
}

TEST_P(Control, ALoadIsNotMovedPastAStore) {
  const Kernel kernel = [](InOut<int> x, Out<int> out) {
    auto i = lw::index();
    auto old = x[i];
    auto guarded = select(i < 2, x[i + 2], 0);
    x[i] = 0;
    out[i] = select(i >= 0, old + guarded, -1);
  };
  EXPECT_EQ(std::get<1>(kernel.run<int, int>(2, std::vector{1, 2, 30, 40})), (std::vector{31, 42}));
}

TEST_P(Control, PrintFormatsValuesAtTheNextWait) {
  const Kernel kernel = [](F32 x) {
    if_(lw::index() == 2, [&] {
      print("lane {} {{x}}={:.2f} {} {:#x} {}", lw::index(), x, x > 1, cast<std::uint8_t>(255),
            cast<std::int8_t>(-3));
      print("100%s");
    });
  };
  testing::internal::CaptureStdout();
  kernel.launch(5, 1.5f);
  device().synchronize();
  device().synchronize();
  EXPECT_EQ(testing::internal::GetCapturedStdout(), "lane 2 {x}=1.50 true 0xff -3\n100%s\n");
}

TEST_P(Control, TooMuchPrintingIsCutShortWithAWarning) {
  testing::internal::CaptureStdout();
  testing::internal::CaptureStderr();
  Kernel([] { print("{}", lw::index() % 10); }).launch(300000);
  device().synchronize();
  const std::size_t lines = testing::internal::GetCapturedStdout().size() / 2;
  EXPECT_NE(testing::internal::GetCapturedStderr().find("dropped"), std::string::npos);
  EXPECT_GT(lines, 250000U);
  EXPECT_LT(lines, 300000U);
}

}  // namespace
}  // namespace lanewise::tests
