// The cases that putting lanes in vectors makes hard: ragged ends, groups that do not fill
// vectors, and state that must survive a barrier.
#include <gtest/gtest.h>

#include <algorithm>
#include <lanewise/lanewise.hpp>
#include <numeric>

namespace lw = lanewise;

namespace {

class Cpu : public ::testing::Test {
 protected:
  void SetUp() override {
    for (const lw::DeviceInfo& info : lw::devices()) {
      if (info.name == "cpu" && !info.available) GTEST_SKIP() << info.reason;
    }
  }
  static lw::Device device() { return lw::Device("cpu"); }

  template <class T>
  static std::vector<T> counting(int count) {
    std::vector<T> values(count);
    std::iota(values.begin(), values.end(), T{1});
    return values;
  }

  template <class T>
  static void expect_exact_ends() {
    const lw::Kernel twice = [](lw::InOut<T> x) { x[lw::index()] *= 2; };
    for (int count = 1; count < 70; ++count) {
      std::vector<T> expected = counting<T>(80);
      lw::Buffer<T> x(device(), expected);
      twice.launch(count, x.slice(3, 3 + count));
      for (int k = 3; k < 3 + count; ++k) expected[k] *= 2;
      ASSERT_EQ(x.read(), expected) << count;
    }
  }
};

TEST_F(Cpu, TouchesNothingPastTheLastLane) {
  expect_exact_ends<std::uint8_t>();
  expect_exact_ends<std::int16_t>();
  expect_exact_ends<float>();
  expect_exact_ends<double>();
}

TEST_F(Cpu, TransposesAndReversesAcrossThreads) {
  constexpr int rows = 301, columns = 523;
  const lw::Kernel turn = [&](lw::In<int> from, lw::InOut<int> to) {
    const auto [i, j] = lw::index<2>();
    to[i * columns + (columns - 1 - j)] = from[j * rows + i];
  };
  lw::Buffer<int> to(device(), rows * columns);
  turn.launch({rows, columns}, lw::Buffer<int>(device(), counting<int>(rows * columns)), to);
  const std::vector<int> result = to.read();
  for (int k = 0; k < rows * columns; ++k) {
    ASSERT_EQ(result[k], (columns - 1 - k % columns) * rows + k / columns + 1) << k;
  }
}

TEST_F(Cpu, ManyIrregularAccessesShareTheirCode) {
  constexpr int count = 75, taps = 20;
  const lw::Kernel kernel = [&](lw::In<int> from, lw::InOut<int> to) {
    const auto i = lw::index();
    for (int tap = 0; tap < taps; ++tap) {
      to[tap * count + i * 7 % count] = from[lw::min(i + tap, count - 1)];
    }
  };
  lw::Buffer<int> to(device(), count * taps);
  kernel.launch(count, lw::Buffer<int>(device(), counting<int>(count)), to);
  const std::vector<int> result = to.read();
  for (int k = 0; k < count * taps; ++k) {
    const int tap = k / count, i = k % count;
    ASSERT_EQ(result[tap * count + i * 7 % count], std::min(i + tap, count - 1) + 1) << k;
  }
}

TEST_F(Cpu, LanesPastTheEndDoNotDivideByZero) {
  const lw::Kernel divide = [](lw::Out<std::int64_t> x) {
    x[lw::index()] = std::int64_t{1000} / lw::cast<std::int64_t>(3 - lw::index());
  };
  lw::Buffer<std::int64_t> x(device(), 3);
  divide.launch(3, x);
  EXPECT_EQ(x.read(), (std::vector<std::int64_t>{333, 500, 1000}));
}

TEST_F(Cpu, SubgroupsAndBarriersWorkInGroupsOfAnyShape) {
  const int width = device().info().limits.subgroup_size;
  for (const lw::Shape& group :
       {lw::Shape{16, 16}, {8, 8}, {3, 5}, {1, 48}, {48, 1}, {2, 64}, {1, 1}}) {
    const int columns = static_cast<int>(group[1]);
    const int size = static_cast<int>(group.size());
    for (const bool subgroups : {false, true}) {
      const lw::Kernel kernel({.group = group}, [&](lw::InOut<int> x) {
        const auto [row, column] = lw::local_index<2>();
        const auto own = row * columns + column;
        const auto start = lw::group_index<2>()[0] * size;
        lw::Shared<int> tile(size, lw::uninitialized);
        tile[own] =
            subgroups ? lw::subgroup_inclusive_sum(x[start + own]) : lw::I32(x[start + own]);
        lw::barrier();
        x[start + own] = tile[size - 1 - own];
      });
      std::vector<int> expected = counting<int>(3 * size);
      lw::Buffer<int> x(device(), expected);
      kernel.launch({3 * group[0], group[1]}, x);
      for (int k = 0; k < 3 * size; ++k) {
        if (subgroups && k % size % width != 0) expected[k] += expected[k - 1];
      }
      for (auto first = expected.begin(); first != expected.end(); first += size)
        std::reverse(first, first + size);
      EXPECT_EQ(x.read(), expected) << to_string(group) << subgroups;
    }
  }
}

TEST_F(Cpu, VariablesAndLocalArraysSurviveBarriersInLoops) {
  constexpr int size = 40, rounds = 5;
  const lw::Kernel kernel({.group = {size}}, [&](lw::InOut<int> x, lw::I32 count) {
    const auto own = lw::local_index();
    lw::Shared<int> ring(size, lw::uninitialized);
    lw::Local<int> history(3);
    lw::I32 value = x[own];
    const lw::Bool odd = value % 2 == 1;
    for (auto round : lw::range(count)) {
      ring[own] = value;
      lw::barrier();
      lw::if_(odd, [&] { value += ring[(own + 1) % size]; });
      history[(own + round) % 3] += value;
      lw::barrier();
    }
    x[own] = history[0] - history[2];
  });
  std::vector<int> values = counting<int>(size);
  lw::Buffer<int> x(device(), values);
  kernel.launch(size, x, rounds);

  std::vector<int> expected(size);
  for (int round = 0; round < rounds; ++round) {
    const std::vector<int> ring = values;
    for (int own = 0; own < size; ++own) {
      if (own % 2 == 0) values[own] += ring[(own + 1) % size];
      expected[own] += (1 - (own + round) % 3) * values[own];
    }
  }
  EXPECT_EQ(x.read(), expected);
}

TEST_F(Cpu, OneCounterGivesEachLaneItsOwnTicket) {
  constexpr int count = 300001;
  const lw::Kernel draw = [](lw::InOut<int> counter, lw::InOut<int> owners) {
    const auto i = lw::index();
    lw::if_(i % 3 == 0, [&] { owners[lw::atomic_add(counter[0], 1)] = i / 3 + 1; });
  };
  lw::Buffer<int> counter(device(), 1);
  lw::Buffer<int> owners(device(), count / 3 + 1);
  draw.launch(count, counter, owners);
  std::vector<int> result = owners.read();
  std::ranges::sort(result);
  EXPECT_EQ(result, counting<int>(count / 3 + 1));
}

}  // namespace
