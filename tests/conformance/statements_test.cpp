// No statement is dropped in silence: each works as it is written, or is refused with its line.
#include <array>

#include "support/devices.hpp"
#include "support/expect.hpp"

namespace lanewise::tests {
namespace {

LANEWISE_DEVICE_SUITE(Statements);

using Int3 = Vec<int, 3>;
using Ints = std::vector<int>;

#define EXPECT_REFUSED(words, ...)                                                     \
  LANEWISE_EXPECT_ERROR(CompileError,                                                  \
                        Kernel([]([[maybe_unused]] InOut<Int3> points, InOut<int> y) { \
                          [[maybe_unused]] const I32 i = lw::index();                  \
                          y[0] = 1;                                                    \
                          __VA_ARGS__;                                                 \
                        }),                                                            \
                        "statements_test.cpp:" + std::to_string(__LINE__), words)

// NOLINTNEXTLINE(performance-unnecessary-value-param): the copy is the mistake.
void bump(Vec<I32, 3> v, const Vec<I32, 3>& by) { v += by; }

TEST_P(Statements, ACopyThatIsChangedAndNeverUsedIsRefused) {
  EXPECT_REFUSED("never used", auto p = points[0]; p.x = 5);
  EXPECT_REFUSED("never used", auto p = points[0]; p[i] = 5; p *= 2);
  EXPECT_REFUSED("never used", auto p = points[0]; if_(p.x > 1, [&] { p.x = 1; }));
  EXPECT_REFUSED("never used", auto t = y[i]; for (auto k : range(3)) t += k);
  EXPECT_REFUSED("never used", F64 t = y[i]; t = 5);
  EXPECT_REFUSED("never used", bump(points[0], points[1]));
  EXPECT_REFUSED("never used", Vec<I32, 3> v{i, 1, 2}; bump(v, v); points[0] = v);
  LANEWISE_EXPECT_ERROR(CompileError, Kernel([](I32 total, In<int> x) { total += x[0]; }),
                        "argument 1", "never used");
}

TEST_P(Statements, CopiesThatAreUsedAndFieldsThatAreNotAreAccepted) {
  struct Hit {
    I32 distance, id;
  };
  struct Sums {
    I32 wanted, unread;
  };
  const Kernel kernel = [](In<int> x, In<Int3> points, Out<int> out) {
    auto p = points[0];
    p.z = 9;
    out[0] = p.x;

    Hit best{x[0] + 100, x[0]};
    for (auto k : range(x.shape())) {
      if_(x[k] < best.distance, [&] {
        best.distance = x[k];
        best.id = k;
      });
    }
    out[1] = best.distance;

    std::array<I32, 3> three{x[0], x[1], x[2]};
    for (const int k : {0, 1, 0}) {
      const I32 least = min(three[k], three[k + 1]);
      three[k + 1] = max(three[k], three[k + 1]);
      three[k] = least;
    }
    out[2] = three[1];

    auto power = x[0];
    for (int k = 3; k < 5; ++k) {
      out[k] = power;
      power *= x[0];
    }
    auto total = x[1];
    total += x[2];
    out[5] = Sums{power * 0 + 1, total}.wanted;
  };
  EXPECT_EQ(kernel.run<int>({.lanes = 1, .out = {{6}}}, Ints{5, 2, 8}, std::vector{Int3{4, 0, 0}}),
            (Ints{4, 2, 5, 5, 25, 1}));
}

TEST_P(Statements, AReferenceToAnElementStores) {
  const Kernel kernel = [](InOut<int> y, InOut<Int3> points) {
    auto&& r = y[0];
    r = 5;
    y[0] += 1;
    r *= 2;
    y[1] = r;
    [](auto&& value) { ++value; }(y[2]);
    auto&& p = points[0];
    p.y = 7;
    p += Int3{1, 1, 1};
    const auto& old = y[3];
    y[3] = 0;
    y[4] = old;
  };
  const auto [y, points] =
      kernel.run<int, Int3>(1, Ints{0, 0, 3, 4, 0}, std::vector{Int3{1, 2, 3}});
  EXPECT_EQ(y, (Ints{12, 12, 4, 0, 4}));
  EXPECT_EQ(points[0], (Int3{2, 8, 4}));
}

TEST_P(Statements, AnIfWithoutStatementsIsRefused) {
  EXPECT_REFUSED("lw::return_", if_(i > 0, [&] { return; }));
  EXPECT_REFUSED("lw::return_", int n = 0; if_(i > 0, [&] { ++n; }).else_([=] { auto t = i; }));
  const Kernel kernel = [](Out<int> out) {
    if_(lw::index() > 0, [] {}).else_([&] { out[0] = 1; });
  };
  EXPECT_EQ(kernel.run<int>(2), (Ints{1, 0}));
}

TEST_P(Statements, TheRightSideOfALogicalOperatorHasEffectsOnlyWhereCppWouldRunIt) {
  const Kernel kernel = [](In<int> x, InOut<int> counts, Out<Int3> out) {
    const I32 i = lw::index();
    I32 n = -1;
    const Bool both = x[i] > 0 && (n = x[i] + 1) > 2;
    const auto count = [&](int k) {
      atomic_add(counts[k], 1);
      return Bool(true);
    };
    const Bool positive = x[i] > 0;
    const Bool either = positive || (i > 0 && count(0)) || count(1);
    const auto next_is_positive = [&] {
      Bool found = false;
      if_(x[i + 1] > 0, [&] { found = true; });
      return found;
    };
    out[i] = {n, cast<int>(both) + cast<int>(either), cast<int>(i < 3 && next_is_positive())};
  };
  const auto [counts, out] = kernel.run<int, Int3>(4, Ints{0, 1, -3, 2}, Ints{0, 0});
  EXPECT_EQ(counts, (Ints{1, 1}));
  EXPECT_EQ(out, (std::vector<Int3>{{-1, 1, 1}, {2, 1, 0}, {-1, 1, 1}, {3, 2, 0}}));
}

I32 take(const InOut<int>& y) {
  I32 old = y[1];
  y[1] = 0;
  return old;
}

TEST_P(Statements, ASideEffectInAnArmOfSelectIsRefused) {
  EXPECT_REFUSED("side effect", y[1] = select(i > 0, atomic_add(y[0], 1), 0));
  EXPECT_REFUSED("side effect", I32 n = 0; y[1] = select(i > 0, 0, n = 5));
  EXPECT_REFUSED("side effect", I32 n = 0; const Bool c = i > 0; y[n] = select(c, n++, 0));
  EXPECT_REFUSED("side effect", y[2] = select(i > 0, take(y), i + 1));
  EXPECT_REFUSED("side effect", points[1] = select(i > 0, points[take(y)], points[0]));
  const Kernel kernel = [](InOut<int> y) {
    const Vec<I32, 2> v{10, 20};
    const I32 old = atomic_add(y[0], 1);
    y[1] = select(atomic_add(y[0], 1) == 3, old, -1);
    y[2] = select(old < 2, v[old] + random::integers(0, old - 2, 1, 2), 4);
  };
  EXPECT_EQ(kernel.run<int>(1, Ints{2, 0, 0}), (Ints{4, 2, 4}));
}

TEST_P(Statements, ALoopThatCanNeverEndIsRefused) {
  EXPECT_REFUSED("never end", I32 n = 0; while_([=] { return n < 3; }, [&] { n += 1; }));
  EXPECT_REFUSED("never end", I32 n = i; while_([=] { return n < 3; }, [&] { y[n++] = 1; }));
  EXPECT_REFUSED("never end", U8 n = 0; while_([&] { return n < 256; }, [&] { y[n++] = 1; }));
  EXPECT_REFUSED("never end", while_([&] { return i < y.shape(); }, [&] { y[i] += 1; }));
}

TEST_P(Statements, ALaneChoosesTheComponentThatItReadsOrWrites) {
  using Square = Mat<int, 2, 2>;
  const Kernel kernel = [](Out<Int3> vectors, Out<Square> matrices, InOut<Int3> shared) {
    const I32 k = lw::index();
    Vec<I32, 3> v;
    v[k] = 1;
    v[k] += k;
    Mat<I32, 2, 2> m;
    m(k / 2, k % 2) = v[k];
    m[1 - k / 2][k % 2] = 7;
    vectors[k] = v;
    matrices[k] = m;
    shared[0][k] = k + 1;  // Each lane writes only its own component.
    atomic_add(shared[1][k / 2], 1);
  };
  const auto [vectors, matrices, shared] = kernel.run<Int3, Square, Int3>(3, std::vector<Int3>(2));
  EXPECT_EQ(vectors, (std::vector<Int3>{{1, 0, 0}, {0, 2, 0}, {0, 0, 3}}));
  EXPECT_EQ(shared, (std::vector<Int3>{{1, 2, 3}, {2, 1, 0}}));
  for (int k = 0; k < 3; ++k) {
    EXPECT_EQ(matrices[k](k / 2, k % 2), k + 1);
    EXPECT_EQ(matrices[k](1 - k / 2, k % 2), 7);
    EXPECT_EQ(matrices[k](0, 1 - k % 2), 0);
  }
  LANEWISE_EXPECT_ERROR(KernelFault, (kernel.run<Int3, Square, Int3>(4, std::vector<Int3>(2))),
                        "outside a sequence of 3");
}

}  // namespace
}  // namespace lanewise::tests
