// Plain kernels, with every change that the passes can make to them, against plain loops.
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <map>
#include <random>

#include "core/background.hpp"
#include "runtime/device/device_state.hpp"
#include "support/devices.hpp"
#include "support/expect.hpp"

namespace lanewise::tests {
namespace {

/// Runs each check as a small launch gets it, and as a large one does.
class Schedules : public DeviceTest {
 protected:
  template <class Check>
  void both_ways(const Check& check) {
    for (const bool is_eager : {false, true}) {
      SCOPED_TRACE(is_eager ? "eager" : "as usual");
      target().is_eager = is_eager;
      check();
    }
  }
  detail::Target& target() const { return device().state().backend->target; }

  void TearDown() override {
    if (!IsSkipped()) target().is_eager = false;
    DeviceTest::TearDown();
  }
};

INSTANTIATE_TEST_SUITE_P(, Schedules, testing::ValuesIn(device_names()),
                         [](const auto& each) { return each.param; });

TEST_P(Schedules, CombinedAtomicsGiveEachElementItsOwnTotal) {
  constexpr int rows = 9, columns = 301;
  both_ways([&] {
    const Kernel kernel = [](In<int, 2> m, InOut<float> all, InOut<float> by_row,
                             InOut<int> by_column, InOut<int> extremes) {
      auto [i, j] = lw::index<2>();
      atomic_add(all[0], cast<float>(m(i, j)));
      if_(j % 3 != 0, [&, i = i, j = j] { atomic_add(by_row[i], cast<float>(m(i, j))); });
      atomic_add(by_column[j], m(i, j));
      atomic_min(extremes[0], m(i, j));
      atomic_max(extremes[1], m(i, j));
    };
    const Kernel stepping = [](In<int, 2> m, InOut<int> by_step) {
      auto [i, j] = lw::index<2>();
      for (auto k : range(by_step.shape() * 20)) atomic_add(by_step[k / 20], m(i, j) & k);
    };
    const auto values = tabulate<int>(rows * columns, [](int k) { return k * 37 % 101 - 40; });
    std::vector<float> all{5}, by_row(rows);
    std::vector<int> by_column(columns), by_step(4);
    for (int k = 0; k < rows * columns; ++k) {
      all[0] += static_cast<float>(values[k]);
      by_row[k / columns] += static_cast<float>(k % columns % 3 != 0 ? values[k] : 0);
      by_column[k % columns] += values[k];
      for (int step = 0; step < 80; ++step) by_step[step / 20] += values[k] & step;
    }
    const Buffer<int> m = Buffer<int>(device(), values).reshape({rows, columns});
    const Buffer<float> got_all(device(), std::vector{5.0f}), got_rows(device(), rows);
    const Buffer<int> got_columns(device(), columns), extremes(device(), 2), got_steps(device(), 4);
    kernel.launch({rows, columns}, m, got_all, got_rows, got_columns, extremes);
    stepping.launch({rows, columns}, m, got_steps);
    EXPECT_EQ(got_all.read(), all);
    EXPECT_EQ(got_rows.read(), by_row);
    EXPECT_EQ(got_columns.read(), by_column);
    EXPECT_EQ(extremes.read(), (std::vector{-40, 60}));
    EXPECT_EQ(got_steps.read(), by_step);
  });
}

TEST_P(Schedules, GroupsThatAddToTheSameColumnsGiveEachItsTotal) {
  constexpr int columns = 50;
  const int rows = device().info().is_gpu ? 9001 : 70;
  both_ways([&] {
    const Kernel kernel({.group = 32}, [](In<float, 2> m, InOut<float> sums, InOut<float> most) {
      const auto row = group_index();
      for (int first = 0; first < columns; first += 32) {
        const auto column = local_index() + first;
        if_(column < m.shape(1), [&] {
          atomic_add(sums[column], m(row, column));
          atomic_max(most[column], m(row, column));
        });
      }
    });
    const auto values = tabulate<float>(rows * columns, [](int k) { return k * 37 % 1009 - 400; });
    std::vector<float> sums(columns), most(columns);
    for (int k = 0; k < rows * columns; ++k) {
      sums[k % columns] += values[k];
      most[k % columns] = std::max(most[k % columns], values[k]);
    }
    const Buffer<float> got_sums(device(), columns), got_most(device(), columns);
    kernel.launch(Groups(rows), Buffer<float>(device(), values).reshape({rows, columns}), got_sums,
                  got_most);
    EXPECT_EQ(got_sums.read(), sums);
    EXPECT_EQ(got_most.read(), most);
  });
}

TEST_P(Schedules, AtomicsAlongRowsThatOverlapReachEachElement) {
  both_ways([&] {
    const Kernel kernel = [](In<int> starts, InOut<float> sums) {
      auto i = lw::index();
      for (auto k : range(starts[i], starts[i] + i % 15)) atomic_add(sums[k], cast<float>(k - i));
    };
    const auto starts = tabulate<int>(300, [](int k) { return k * 37 % 1985; });
    std::vector<float> expected(5000);
    for (int i = 0; i < 300; ++i) {
      for (int k = starts[i]; k < starts[i] + i % 15; ++k) expected[k] += static_cast<float>(k - i);
    }
    EXPECT_EQ(kernel.run<float>(300, starts, std::vector<float>(5000)), expected);
  });
}

TEST_P(Schedules, ADividendThatIsOftenZeroKeepsItsQuotients) {
  using Limits = std::numeric_limits<float>;
  if (!has_exact_floats()) GTEST_SKIP() << "its division is not exact";
  const Kernel kernel = [](In<float> a, In<float> b, Out<float> quotients) {
    auto i = lw::index();
    quotients[i] = select(a[i] == 5.0f, 0.0f, a[i]) / b[i];
  };
  const std::vector values{0.0f,
                           -0.0f,
                           3.0f,
                           -7.0f,
                           -Limits::denorm_min(),
                           Limits::max(),
                           Limits::infinity(),
                           Limits::quiet_NaN()};
  const auto a = tabulate<float>(64, [&](int k) { return values[k / 8]; });
  const auto b = tabulate<float>(64, [&](int k) { return values[k % 8]; });
  const std::vector<float> got = kernel.run<float>(64, a, b);
  for (int k = 0; k < 64; ++k) {
    const float expected = a[k] / b[k];
    EXPECT_TRUE(std::isnan(expected) ? std::isnan(got[k])
                                     : std::bit_cast<int>(got[k]) == std::bit_cast<int>(expected))
        << a[k] << " / " << b[k] << " gave " << got[k];
  }
}

TEST_P(Schedules, NeighbouringAtomicsKeepSubnormalsAndTheirChecks) {
  const float tiny = has_exact_floats() ? std::numeric_limits<float>::denorm_min() : 0;
  both_ways([&] {
    const Kernel kernel({.bounds = Bounds::quiet}, [&](In<int> cells, InOut<float> grid) {
      auto i = lw::index();
      const F32 last = select(i % 2 == 0, tiny, 0.0f);
      const F32 terms[] = {1.0f, cast<float>(i), -2.0f, last};
      for (int k = 0; k < 4; ++k) atomic_add(grid[4 * cells[i] + k], terms[k]);
    });
    // The array ends in the middle of the last cell.
    std::vector<float> expected(9002);
    const auto cells = tabulate<int>(300, [](int k) { return k % 7 * 375; });
    for (int i = 0; i < 300; ++i) {
      const float terms[] = {1, static_cast<float>(i), -2, i % 2 == 0 ? tiny : 0};
      for (int k = 0; k < 4 && 4 * cells[i] + k < 9002; ++k) expected[4 * cells[i] + k] += terms[k];
    }
    EXPECT_EQ(kernel.run<float>(300, cells, std::vector<float>(9002)), expected);
  });
}

TEST_P(Schedules, AVectorsAtomicsGoToItsComponents) {
  using Vec4 = Vec<float, 4>;
  both_ways([&] {
    const Kernel kernel = [](InOut<Vec4> cells) {
      auto i = lw::index();
      atomic_add(cells[i % 2], Var<Vec4>{1.0f, cast<float>(i), 0.5f, 0.0f});
      atomic_sub(cells[2], 2.0f);
    };
    EXPECT_EQ(kernel.run<Vec4>(100, std::vector<Vec4>(3)),
              (std::vector<Vec4>{{50, 2450, 25, 0}, {50, 2500, 25, 0}, {-200, -200, -200, -200}}));
  });
}

TEST_P(Schedules, DivisionByALaunchsIntegerIsExact) {
  constexpr int lowest = std::numeric_limits<int>::min(), highest = std::numeric_limits<int>::max();
  const std::vector<int> edges{0,       1,           -1,      2,          -2,    3,
                               7,       -7,          10,      641,        65536, 65537,
                               1 << 30, highest - 1, highest, lowest + 1, lowest};
  const Kernel kernel = [](In<int> x, I32 by, Out<int, 2> out) {
    auto i = lw::index();
    const U32 pattern = cast<unsigned>(x[i]), divisor = cast<unsigned>(by);
    const I32 results[] = {x[i] / by,
                           x[i] % by,
                           floor_div(x[i], by),
                           floor_mod(x[i], by),
                           cast<int>(pattern / divisor),
                           cast<int>(pattern % divisor)};
    for (int k = 0; k < 6; ++k) out(i, k) = results[k];
  };
  const Buffer<int> x(device(), edges), out(device(), {std::ssize(edges), 6});
  for (const std::int64_t b : edges) {
    kernel.launch(x.size(), x, static_cast<int>(b), out);
    std::vector<int> expected;
    for (const std::int64_t a : edges) {
      const auto p = static_cast<unsigned>(a), q = static_cast<unsigned>(b);
      const std::int64_t down = b != 0 ? a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0) : 0;
      const auto row =
          b == 0 ? std::vector<std::int64_t>(6)
                 : std::vector<std::int64_t>{a / b, a % b, down, a - down * b, p / q, p % q};
      for (const std::int64_t value : row) expected.push_back(static_cast<int>(value));
    }
    ASSERT_EQ(out.read(), expected) << "by " << b;
  }
}

TEST_P(Schedules, DivisionByASharedFloatRoundsCorrectly) {
  if (!has_exact_floats()) GTEST_SKIP() << "its quotients may be rounded loosely";
  constexpr float infinity = std::numeric_limits<float>::infinity();
  std::vector<float> values{0.0f,    -0.0f,         1,      -3,    0x1p-48f,
                            0x1p48f, 0x1.fffffep0f, 1e-40f, 3e38f, infinity};
  std::mt19937 random(1);
  while (values.size() < 2000) {
    const float fraction =
        std::bit_cast<float>(static_cast<unsigned>(random() & 0x807fffff) | 0x3f800000);
    values.push_back(std::ldexp(fraction, static_cast<int>(random() % 140) - 70));
  }
  const Kernel kernel = [](In<float> x, F32 by, Out<float> out) {
    out[lw::index()] = x[lw::index()] / by;
  };
  const Buffer<float> x(device(), values), out(device(), x.size());
  for (int k = 0; k < 100; ++k) {
    kernel.launch(x.size(), x, values[k], out);
    const std::vector<float> got = out.read();
    for (std::size_t i = 0; i < values.size(); ++i) {
      const float expected = values[i] / values[k];
      ASSERT_TRUE(std::isnan(expected) ? std::isnan(got[i])
                                       : std::bit_cast<int>(got[i]) == std::bit_cast<int>(expected))
          << values[i] << " / " << values[k] << " gives " << got[i];
    }
  }
}

TEST_P(Schedules, AConvolutionAndAProductKeepTheirResultsAtOddSizes) {
  both_ways([&] {
    const Kernel kernel = [](In<int, 2> image, In<int, 2> weights, InOut<int, 2> out) {
      auto [i, j] = lw::index<2>();
      for (auto a : range(weights.shape(0))) {
        for (auto b : range(weights.shape(1)))
          out(i, j) += weights(a, b) * image(clamp(i + a - 1, 0, image.shape(0) - 1),
                                             floor_mod(j + b - 2, image.shape(1)));
      }
    };
    for (const auto& [rows, columns, taps] : {std::array{7, 37, 5}, {8, 64, 8}}) {
      const auto image = tabulate<int>(rows * columns, [](int k) { return k * k % 23; });
      const auto expected =
          tabulate<int>(rows * columns, [&, rows = rows, columns = columns, taps = taps](int k) {
            int sum = 0;
            for (int w = 0; w < 3 * taps; ++w)
              sum += w * image[std::clamp(k / columns + w / taps - 1, 0, rows - 1) * columns +
                               (k + w % taps - 2 + columns) % columns];
            return sum;
          });
      const Buffer<int> out(device(), {rows, columns});
      kernel.launch({rows, columns}, Buffer<int>(device(), image).reshape({rows, columns}),
                    Buffer<int>(device(), iota<int>(3 * taps)).reshape({3, taps}), out);
      EXPECT_EQ(out.read(), expected);
    }
  });
}

TEST_P(Schedules, ALoopThatRunsOffItsArrayNamesTheFirstBadIndex) {
  both_ways([&] {
    const Kernel kernel = [](In<int> starts, In<int> x, Out<int> sums) {
      auto i = lw::index();
      for (auto k : range(starts[i], starts[i + 1])) sums[i] += x[k];
    };
    EXPECT_EQ(kernel.run<int>(4, std::vector{0, 3, 3, 14, 20}, iota<int>(20)),
              (std::vector{3, 0, 88, 99}));
    LANEWISE_EXPECT_ERROR(KernelFault,
                          kernel.run<int>(4, std::vector{0, 3, 3, 14, 27}, iota<int>(20)),
                          "index (20)", "lane (3)");
  });
}

TEST_P(Schedules, AnOutHasZerosWhereverItsStoresLeaveAGap) {
  const auto expect = [&](const Kernel& kernel, const Shape& lanes, const auto& is_stored) {
    for (const int columns : {11, 12, 13}) {
      const Buffer<int> out =
          Buffer<int>(device(), std::vector<int>(3 * columns, 7)).reshape({3, columns});
      kernel.launch(lanes, out);
      EXPECT_EQ(out.read(), tabulate<int>(3 * columns, [&](int k) {
                  return is_stored(k / columns, k % columns);
                }));
    }
  };
  const KernelOptions quiet{.bounds = Bounds::quiet};
  for (const int step : {4, 5}) {
    expect(Kernel({.group = {4}},
                  [&](Out<int, 2> out) {
                    for (auto c : range(local_index(), out.shape(1), step))
                      out(group_index(), c) = 1;
                  }),
           12, [&](int, int c) { return c % step < 4; });
  }
  for (const int count : {2, 3}) {
    expect(Kernel(quiet,
                  [&](Out<int, 2> out) {
                    auto [i, j] = lw::index<2>();
                    for (int k = 0; k < count; ++k) out(i, 3 * j + k) = 1;
                  }),
           {3, 4}, [&](int, int c) { return c < 12 && c % 3 < count; });
  }
  expect(Kernel(quiet, [](Out<int, 2> out) { out(lw::index(), lw::index()) = 1; }), 13,
         [](int r, int c) { return r == c; });
  expect(Kernel([](Out<int, 2> out) {
           for (auto c : range(lw::index(), out.shape(1))) out(lw::index(), c) = 1;
         }),
         3, [](int r, int c) { return c >= r; });
  expect(Kernel([](Out<int, 2> out) {
           for (auto c : range(out.shape(1))) {
             if_(c == 5, [] { break_(); });
             out(lw::index(), c) = 1;
           }
         }),
         3, [](int, int c) { return c < 5; });
  expect(Kernel([](Out<int, 2> out) {
           for (auto c : range(out.shape(1))) if_(c < 12, [&] { out(lw::index(), c) += 1; });
         }),
         3, [](int, int c) { return c < 12; });
}

TEST_P(Schedules, AKernelThatKeepsRunningGetsAHotVariantWithTheSameBits) {
  if (target().passes == 0) GTEST_SKIP() << "it runs no passes";
  const Kernel kernel = [](In<float, 2> m, I32 count, Out<float> sums) {
    F32 sum = 0.0f;
    for (auto k : range(count)) sum += m(lw::index(), k) * 0.1f;
    sums[lw::index()] = sum;
  };
  const Buffer<float> m = Buffer<float>(device(), iota<float>(50 * 12)).reshape({50, 12}),
                      sums(device(), 50);
  const double usual = std::exchange(target().hot_operations, 1);
  std::map<std::string, int> sources;
  for (int count = 5; count <= 12; ++count) {
    kernel.launch(50, m, count, sums);
    const std::vector<float> first = sums.read();
    ++sources[kernel.source(device())];
    kernel.launch(50, m, count, sums);
    detail::wait_for_background();
    kernel.launch(50, m, count, sums);
    EXPECT_EQ(sums.read(), first);
    ++sources[kernel.source(device())];
  }
  target().hot_operations = usual;
  EXPECT_EQ(sources.size(), 1 + 4);  // The general one, and as many as a kernel may have.
}

TEST_P(Schedules, AHotVariantServesOnlyTheValuesThatItWasMadeFor) {
  // None of these parameters reaches an index or a branch as an integer.
  const Kernel kernel = [](I32 divisor, U32 modulus, I32 doubled, Out<int> out) {
    const I32 i = lw::index();
    I32 trips = 0;
    for (auto k : range(cast<int>(cast<float>(doubled) * 0.5f))) trips += k * 0 + 1;
    out[i] = i / divisor + cast<int>(cast<unsigned>(i) % modulus) * 100 + trips * 10000;
  };
  const Buffer<int> out(device(), 64);
  const double usual = std::exchange(target().hot_operations, 1);
  for (const auto [divisor, modulus, doubled] :
       {std::array{7, 5, 4}, {9, 5, 4}, {9, 11, 4}, {9, 11, 6}, {7, 5, 4}, {3, 2, 8}}) {
    for (int launch = 0; launch < 3; ++launch) {
      kernel.launch(64, divisor, modulus, doubled, out);
      EXPECT_EQ(out.read()[63], 63 / divisor + 63 % modulus * 100 + doubled / 2 * 10000);
      detail::wait_for_background();
    }
  }
  target().hot_operations = usual;
}

}  // namespace
}  // namespace lanewise::tests
