// What is particular to WebGPU: words, bindings, limits, batches and staging.
#include <algorithm>
#include <bit>
#include <cmath>
#include <random>
#include <thread>

#include "webgpu/on_webgpu.hpp"

namespace {

LANEWISE_WEBGPU_SUITE(WebGpu);

TEST_P(WebGpu, CopiesBytesAtAnyOffsetWithoutTouchingTheirNeighbours) {
  constexpr std::size_t size = 2048;
  std::mt19937 random(1);
  std::vector<std::uint8_t> expected(size);
  const lw::Buffer<std::uint8_t> buffer(device(), size);
  const lw::Kernel leaves_zeros = [](lw::Out<std::uint8_t>) {};
  for (int round = 0; round < 200; ++round) {
    const std::size_t count = 1 + random() % (round % 2 == 0 ? 9 : 700);
    const std::size_t to = random() % (size - count);
    const std::size_t from = random() % (size - count);
    std::vector<std::uint8_t> values(count);
    if (round % 5 < 2) {
      std::ranges::generate(values, std::ref(random));
      buffer.slice(to, to + count).write(values);
    } else if (round % 5 < 4) {
      std::copy_n(&expected[from], count, values.begin());
      buffer.slice(to, to + count).write(buffer.slice(from, from + count));
    } else {
      leaves_zeros.launch(1, buffer.slice(to, to + count));
    }
    std::ranges::copy(values, &expected[to]);
    ASSERT_EQ(buffer.slice(from, from + count).read(),
              std::vector(&expected[from], &expected[from] + count));
  }
  EXPECT_EQ(buffer.read(), expected);
}

TEST_P(WebGpu, MovesMoreThanItsStagingBuffersHold) {
  std::vector<std::uint8_t> values((45 << 20) + 3);
  for (std::size_t k = 0; k < values.size(); ++k) values[k] = k % 251;
  const lw::Buffer<std::uint8_t> buffer(device(), values.size() + 1, lw::uninitialized);
  const auto odd = buffer.slice(1, buffer.size());
  odd.write(values);
  const auto pending = odd.read_async();
  EXPECT_TRUE(odd.read() == values);
  EXPECT_TRUE(pending.get() == values);
}

TEST_P(WebGpu, KeepsTheOrderOfCopiesThroughPinnedMemory) {
  const lw::Buffer<int> source(device(), counting(100));
  const lw::Buffer<int> target(device(), 100);
  const lw::PinnedBuffer<int> between(device(), 100);
  source.read_into(between);
  target.write(between);
  EXPECT_EQ(target.read(), counting(100));
}

TEST_P(WebGpu, EachLaunchOfALongBatchSeesItsOwnScalars) {
  const lw::Kernel put = [](lw::I32 at, lw::InOut<int> x) { x[at] = at; };
  const lw::Buffer<int> x(device(), 3000);
  for (int k = 0; k < 3000; ++k) put.launch(1, k, x);
  EXPECT_EQ(x.read(), counting(3000));
}

TEST_P(WebGpu, ValuesThatOverflowThePushConstantsGoByAUniformBuffer) {
  using Block = lw::Mat<float, 4, 4>;
  using Value = lw::Var<Block>;
  const lw::Kernel total = [](Value a, Value b, Value c, Value d, Value e, lw::Out<float> sum) {
    lw::F32 all = 0.0f;
    for (const Value* block : {&a, &b, &c, &d, &e}) {
      for (int k = 0; k < 16; ++k) all += (*block)(k / 4, k % 4);
    }
    sum[0] = all;
  };
  Block block;
  for (int k = 0; k < 16; ++k) block(k / 4, k % 4) = static_cast<float>(k);
  const lw::Buffer<float> sum(device(), 1);
  total.launch(1, block, block, block, block, block, sum);
  EXPECT_EQ(sum.read()[0], 5 * 120);
  EXPECT_NE(total.source(device()).find("var<uniform>"), std::string::npos);
}

TEST_P(WebGpu, OneBufferServesAsAnInputAnAtomicAndAnOutput) {
  const lw::Kernel mixed = [](lw::In<int> x, lw::InOut<int> least, lw::InOut<int> copy) {
    lw::atomic_min(least[0], -x[lw::index()]);
    copy[lw::index()] = x[lw::index()];
  };
  const lw::Buffer<int> all(device(), counting(201));
  mixed.launch(100, all.slice(1, 101), all.slice(0, 1), all.slice(101, 201));
  EXPECT_EQ(all.slice(0, 1).read()[0], -100);
  EXPECT_EQ(all.slice(101, 201).read(), counting(100, 1));
}

TEST_P(WebGpu, RunsMoreGroupsThanOneAxisAllows) {
  const lw::Kernel number({.group = {1}}, [](lw::Out<int> x) { x[lw::index()] = lw::index(); });
  const lw::Buffer<int> x(device(), 70'001);
  number.launch(x.size(), x);
  EXPECT_EQ(x.read(), counting(x.size()));
}

TEST_P(WebGpu, ALongLoopGivesItsResultOrAFault) {
  constexpr std::uint32_t turns = 100'000;
  const lw::Kernel churn = [](lw::U32 count, lw::Out<std::uint32_t> x) {
    lw::U32 state = 1;
    for (const auto k : lw::range(count)) state = state * 3 + k;
    x[0] = state;
  };
  std::uint32_t expected = 1;
  for (std::uint32_t k = 0; k < turns; ++k) expected = expected * 3 + k;
  const lw::Buffer<std::uint32_t> x(device(), 1);
  churn.launch(1, turns, x);
  try {
    EXPECT_EQ(x.read()[0], expected);
  } catch (const lw::KernelFault& fault) {
    EXPECT_FALSE(device().info().is_gpu);
    EXPECT_NE(std::string(fault.what()).find("ended a loop early"), std::string::npos);
  }
}

TEST_P(WebGpu, DriversDoNotReassociateFloats) {
  const lw::Kernel round_by_adding = [](lw::InOut<float> x) {
    x[lw::index()] = (x[lw::index()] + 0x1.8p23f) - 0x1.8p23f;
  };
  const lw::Buffer<float> x(device(), std::vector{0.25f, 2.5f, -7.75f});
  round_by_adding.launch(3, x);
  EXPECT_EQ(x.read(), (std::vector{0.0f, 2.0f, -8.0f}));
}

TEST_P(WebGpu, CompilesAnIndexThatIsALongWayFromItsScalars) {
  const auto mix = [](auto word) {
    for (int round = 0; round < 40; ++round) word = (word ^ (word >> 7)) * 12345U;
    return word >> 30;
  };
  const lw::Kernel look_up = [&](lw::U32 seed, lw::F32 a, lw::In<int> x, lw::Out<int> y) {
    y[lw::index()] = x[mix(seed)] + 10 * x[lw::cast<int>(3 * lw::erf(lw::exp(a)))];
  };
  // erf(exp(0.5)) is 0.98.
  EXPECT_EQ(look_up.run<int>(1, 5U, 0.5f, counting(4))[0], 20 + static_cast<int>(mix(5U)));
}

TEST_P(WebGpu, RoundsFloat64AsTheHostDoes) {
  LANEWISE_NEEDS(lw::float64);
  const lw::Kernel round_four_ways = [](lw::In<double> x, lw::Out<double, 2> y) {
    const auto i = lw::index();
    y(i, 0) = lw::floor(x[i]);
    y(i, 1) = lw::ceil(x[i]);
    y(i, 2) = lw::trunc(x[i]);
    y(i, 3) = lw::rint(x[i]);
  };
  std::vector<double> x;
  for (const double size : {0.0, 0.25, 0.5, 2.0, 2.5, 3.5, 3.75, 1e9 + 0.5, 0x1p52 - 0.5, 1e300})
    x.insert(x.end(), {size, -size});
  const std::vector y = round_four_ways.run<double>({.lanes = x.size(), .out = {{x.size(), 4}}}, x);
  for (std::size_t k = 0; k < y.size(); ++k) {
    const double from = x[k / 4];
    const double expected[] = {std::floor(from), std::ceil(from), std::trunc(from),
                               std::rint(from)};
    EXPECT_EQ(std::bit_cast<std::uint64_t>(y[k]), std::bit_cast<std::uint64_t>(expected[k % 4]))
        << from << " gives " << y[k];
  }
}

TEST_P(WebGpu, RefusesWhatItLacksAndStaysUsable) {
  const std::uint64_t limit = device().info().limits.buffer_bytes;
  EXPECT_TRUE(throws<lw::OutOfMemory>([&] { lw::Buffer<std::uint8_t>(device(), limit + 1); },
                                      {std::to_string(limit + 1), std::to_string(limit)}));
  const lw::Kernel wide = [](lw::InOut<std::int64_t> x) { lw::atomic_add(x[0], 1); };
  EXPECT_TRUE(throws<lw::Unsupported>(
      [&] { wide.launch(1, lw::Buffer<std::int64_t>(device(), 1)); }, {"int64"}));
  EXPECT_EQ(lw::Buffer<int>(device(), counting(3)).read(), counting(3));
}

TEST_P(WebGpu, TimesWorkWithEvents) {
  const lw::Kernel add = [](lw::InOut<float> x) { x[lw::index()] += 1.0f; };
  const lw::Buffer<float> x(device(), 1 << 20);
  add.launch(x.size(), x);
  device().synchronize();
  const auto began = std::chrono::steady_clock::now();
  const lw::Event start = lw::Event::record(device());
  for (int k = 0; k < 4; ++k) add.launch(x.size(), x);
  const double seconds = lw::Event::record(device()).seconds_since(start);
  EXPECT_GT(seconds, 1e-6);
  EXPECT_LE(seconds,
            std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count());
}

TEST_P(WebGpu, ThreadsCompileLaunchAndReadAtOnce) {
  std::vector<std::jthread> threads;
  for (int step = 1; step <= 4; ++step) {
    threads.emplace_back([this, step] {
      const lw::Stream stream(device());
      const auto scope = stream.use();
      const lw::Kernel add = [step](lw::InOut<int> x) { x[lw::index()] += step; };
      for (int round = 0; round < 50; ++round) {
        const lw::Buffer<int> x(device(), counting(64, round));
        add.launch(64, x);
        ASSERT_EQ(x.read(), counting(64, round + step));
      }
    });
  }
}

}  // namespace
