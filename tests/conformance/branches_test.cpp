// `else_if` and `switch_`, against the same statements in plain C++.
#include "support/devices.hpp"
#include "support/expect.hpp"

namespace lanewise::tests {
namespace {

LANEWISE_DEVICE_SUITE(Branches);

TEST_P(Branches, ElseIfTakesTheFirstArmThatHolds) {
  const Kernel kernel = [](Out<int> out) {
    const auto i = lw::index();
    I32 result = -1;
    if_(i % 6 == 0, [&] { result = 6; })
        .else_if(i % 3 == 0, [=] { out[i] = 300; })
        .else_if(i % 2 == 0,
                 [&] { if_(i < 10, [&] { result = 2; }).else_if(i < 20, [&] { return_(); }); })
        .else_([=, &result] { result = i; });
    out[i] += result;
  };
  EXPECT_EQ(kernel.run<int>(40), tabulate<int>(40, [](int i) {
              if (i % 6 == 0) return 6;
              if (i % 3 == 0) return 299;
              if (i % 2 == 0) return i < 10 ? 2 : i < 20 ? 0 : -1;
              return i;
            }));
}

TEST_P(Branches, OnlyTheLanesThatReachAConditionEvaluateIt) {
  const Kernel kernel = [](In<int> x, InOut<int> visits, Out<int> out) {
    const auto i = lw::index();
    I32 steps = 0;
    if_(i >= x.shape(), [&] { out[i] = -1; })
        .else_if(x[i] < 0, [&] { out[i] = -2; })
        .else_if(atomic_add(visits[x[i]], 1) < 0 || ++steps == x[i], [&] { out[i] = -3; })
        .else_([&] { out[i] = 100; });
    out[i] += 1000 * steps;
  };
  const auto [visits, out] = kernel.run<int, int>(6, std::vector{0, -7, 1, 0}, std::vector{0, 0});
  EXPECT_EQ(visits, (std::vector{2, 1}));
  EXPECT_EQ(out, (std::vector{1100, -2, 997, 1100, -1, -1}));
}

TEST_P(Branches, AHostLoopMayLengthenAChain) {
  const Kernel kernel = [](Out<int> out) {
    const auto i = lw::index();
    auto chain = if_(i < 1, [&] { out[i] = 1; });
    for (int k = 2; k < 20; ++k) chain = std::move(chain).else_if(i < k * k, [&] { out[i] = k; });
  };
  EXPECT_EQ(kernel.run<int>(400), tabulate<int>(400, [](int i) {
              int k = 1;
              while (i >= k * k) ++k;
              return k < 20 ? k : 0;
            }));
}

TEST_P(Branches, SwitchRunsOneCaseAndReadsItsValueOnce) {
  const Kernel kernel = [](Out<int> out) {
    const auto i = lw::index();
    I32 total = 0;
    for (const auto k : range(i)) {
      I32 state = k - 2;
      switch_(state)
          .case_(-1, [&] { state = 0; })
          .case_(0, [&] { continue_(); })
          .case_({2, 4, 5},
                 [&] {
                   for (const auto n : range(9))
                     if_(n == 3, [&] { break_(); }).else_([&] { ++state; });
                 })
          .case_(3, [] {})
          .default_([&] { state *= 100; });
      total += state + 1;
    }
    out[i] = total;
  };
  EXPECT_EQ(kernel.run<int>(12), tabulate<int>(12, [](int i) {
              int total = 0;
              for (int k = 0; k < i; ++k) {
                int state = k - 2;
                switch (state) {
                  case -1: state = 0; break;
                  case 0: continue;
                  case 2:
                  case 4:
                  case 5: state += 3; break;
                  case 3: break;
                  default: state *= 100;
                }
                total += state + 1;
              }
              return total;
            }));
}

TEST_P(Branches, SwitchNeedsNeitherADefaultNorACase) {
  const Kernel kernel = [](In<std::uint8_t> x, Out<int> out) {
    const auto i = lw::index();
    switch_(x[i]).case_(255, [&] { out[i] = 1; }).case_('a', [&] { out[i] = 2; });
    switch_(x[i]).default_([&] { out[i] += 10; });
  };
  EXPECT_EQ(kernel.run<int>(3, std::vector<std::uint8_t>{255, 0, 'a'}), (std::vector{11, 10, 12}));
}

TEST_P(Branches, ChainsThatWouldMisleadAreRefused) {
  const auto record = [](auto body) {
    return Kernel([&](InOut<std::uint8_t> x) { body(x, [&] { x[1] = 1; }); });
  };
  const auto twice = [](auto x, auto store) { switch_(x[0]).case_(1, store).case_({2, 1}, store); };
  LANEWISE_EXPECT_ERROR(CompileError, record(twice), "branches_test.cpp", "the case 1 twice");
  const auto never = [](auto x, auto store) { switch_(x[0]).case_(-1, store); };
  LANEWISE_EXPECT_ERROR(CompileError, record(never), "the case -1", "uint8");
  const auto leaves = [](auto x, auto /*store*/) {
    for (const auto k : range(4)) switch_(x[k]).case_(0, [&] { if_(k > 1, [] { break_(); }); });
  };
  LANEWISE_EXPECT_ERROR(CompileError, record(leaves), "break_ is in a case");
  const auto empty = [](auto x, auto store) { if_(x[0] == 0, store).else_if(x[0] == 1, [] {}); };
  LANEWISE_EXPECT_ERROR(CompileError, record(empty), "records no statement");
  const auto elsewhere = [](auto x, auto store) {
    auto chain = if_(x[0] == 0, store);
    if_(x[2] == 0, [&] { std::move(chain).else_if(x[0] == 1, store); });
  };
  LANEWISE_EXPECT_ERROR(CompileError, record(elsewhere), "apart from its chain");
  const auto late = [](auto x, auto store) {
    auto chain = if_(x[0] == 0, store).else_if(x[0] == 1, store);
    store();
    std::move(chain).else_(store);
  };
  LANEWISE_EXPECT_ERROR(CompileError, record(late), "does not directly follow");
}

}  // namespace
}  // namespace lanewise::tests
