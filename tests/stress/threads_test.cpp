// Sixteen threads on shared devices, streams, kernels and pending tensors. The preset "tsan" also
// finds the races that give no wrong result. LANEWISE_STRESS_ROUNDS makes the tests longer.
#include <algorithm>
#include <barrier>
#include <numeric>
#include <random>
#include <thread>

#include "core/background.hpp"
#include "core/process.hpp"
#include "runtime/device/device_state.hpp"
#include "support/devices.hpp"
#include "support/expect.hpp"

namespace lanewise::tests {
namespace {

LANEWISE_DEVICE_SUITE(Threads);

constexpr int thread_count = 16;

int rounds() { return static_cast<int>(detail::environment_integer("LANEWISE_STRESS_ROUNDS", 20)); }

/// Calls `work(thread)` on each thread, all at once.
template <class Work>
void on_all_threads(const Device& device, const Work& work) {
  std::barrier start(thread_count);
  std::vector<std::jthread> threads;
  threads.reserve(thread_count);
  for (int thread = 0; thread < thread_count; ++thread) {
    threads.emplace_back([&, thread] {
      const Scope scope = device.use();
      start.arrive_and_wait();
      EXPECT_NO_THROW(work(thread));
    });
  }
}

template <class T>
bool is_uniform(const std::vector<T>& values) {
  return std::ranges::count(values, values[0]) == std::ssize(values);
}

TEST_P(Threads, UpdatesFromSharedStreamsAllArriveAndNoReadSeesHalfOfOne) {
  const int size = is_interpreted() ? 300 : 1200000;
  const Buffer<int> x(device(), size);
  const Kernel add = [](I32 amount, InOut<int> y) { y[lw::index()] += amount; };
  const Graph graph = Graph::record(device(), [&] { add.launch(size, 1, x); });
  const std::vector streams{Stream(device()), Stream(device()), Stream(device())};
  on_all_threads(device(), [&](int thread) {
    for (int round = 0; round < rounds(); ++round) {
      const int turn = thread + round;
      const Scope scope = turn % 5 == 4 ? Stream(device()).use() : streams[turn % 3].use();
      turn % 2 == 0 ? add.launch(size, 1, x) : graph.launch();
      if (turn % 4 == 0) {
        ASSERT_TRUE(is_uniform(turn % 8 == 0 ? x.read_async().get() : x.read()));
      }
      if (turn % 7 == 0) streams[0].wait(Event::record(device()));
    }
  });
  EXPECT_TRUE(x.read() == std::vector(size, thread_count * rounds()));
}

TEST_P(Threads, HotVariantsArriveWhileAllThreadsLaunchWithValuesOfTheirOwn) {
  double& threshold = device().state().backend->target.hot_operations;
  const double usual = std::exchange(threshold, 1);
  const auto body = [](I32 divisor, Out<int> y) { y[lw::index()] = 1000 / divisor; };
  const Kernel shared = body;
  on_all_threads(device(), [&](int thread) {
    const Buffer<int> y(device(), 100);
    const Kernel own = body;  // It may die while its variant is being compiled.
    for (int round = 0; round < rounds(); ++round) {
      const int divisor = 1 + (thread + round / 4) % 7;
      (thread % 4 == 0 ? own : shared).launch(100, divisor, y);
      ASSERT_EQ(y.read(), std::vector(100, 1000 / divisor));
    }
  });
  detail::wait_for_background();
  threshold = usual;
}

TEST_P(Threads, APendingTensorKeepsItsValuesWhileAllThreadsWriteItsSource) {
  for (int round = 0; round < rounds(); ++round) {
    const Buffer<int> memory = buffer(iota<int>(thread_count));
    const Tensor a = asarray(memory);
    std::vector<Tensor> pending;
    pending.reserve(thread_count);
    for (int k = 0; k < thread_count; ++k) pending.push_back(a * 3 + k);
    const Kernel erase = [](InOut<int> y) { y[0] = -1; };
    on_all_threads(device(), [&](int thread) {
      const Buffer<int> own = memory.slice(thread, thread + 1);
      if (thread % 4 == 0) own.write(std::vector{-1});
      if (thread % 4 == 1) erase.launch(1, own);
      if (thread % 4 == 2) a(thread).assign(-1);
      if (thread % 4 == 3) own.write(Buffer<int>(device(), std::vector{-1}));
      ASSERT_EQ(pending[thread].to_vector<int>(),
                tabulate<int>(thread_count, [&](int k) { return 3 * k + thread; }));
    });
    ASSERT_EQ(memory.read(), std::vector(thread_count, -1));
  }
}

TEST_P(Threads, SharedExpressionsAndAlgorithmsGiveEveryThreadItsOwnResult) {
  constexpr int size = 300;
  const Tensor shared = flip(arange(size)) * 2;
  const Tensor totals = zeros(thread_count, int32);
  const Device other("reference");
  on_all_threads(device(), [&](int thread) {
    std::mt19937 engine(thread);
    const Scope scope = thread % 2 == 0 ? Stream(device()).use() : device().use();
    for (int round = 0; round < rounds(); ++round) {
      const Tensor own = shared + thread;
      const int total = size * (size - 1 + thread);
      const auto ascending = tabulate<int>(size, [&](int k) { return 2 * k + thread; });
      switch (engine() % 7) {
        case 0: ASSERT_EQ(sum(own, {.dtype = int32}).item<int>(), total); break;
        case 1: ASSERT_EQ(sort(own).to_vector<int>(), ascending); break;
        case 2: ASSERT_EQ(cumulative_sum(own, {.dtype = int32})(-1).item<int>(), total); break;
        case 3: ASSERT_EQ(flip(own.to(other)).to_vector<int>(), ascending); break;
        case 4: device().release_cached_memory(); break;
        case 5: device().synchronize(); break;
        default:
          ASSERT_EQ(Kernel([&](Out<int> out) {
                      out[lw::index()] = 2 * lw::index() + thread;
                    }).run<int>(size),
                    ascending);
      }
      scatter_add(totals, asarray(std::vector{thread}), 1);
      totals += min(own) - thread + 1;
    }
  });
  EXPECT_EQ(totals.to_vector<int>(), std::vector(thread_count, (thread_count + 1) * rounds()));
}

TEST_P(Threads, EachTakesItsOwnDerivativeOfSharedKernelsAndPendingTensors) {
  constexpr int size = 40;
  const Tensor weights = astype(arange(size), float32) + 1;
  const Kernel square = [](In<float> x, Out<float> y) {
    y[lw::index()] = x[lw::index()] * x[lw::index()];
  };
  const auto f = [&](const Tensor& x) {
    const Tensor y = zeros(size);
    square.launch(size, x * weights, y);
    return sum(y);
  };
  on_all_threads(device(), [&](int thread) {
    const Scope scope = thread % 2 == 0 ? Stream(device()).use() : device().use();
    const Tensor x = full({size}, static_cast<float>(thread));
    const auto slopes =
        tabulate<float>(size, [&](int k) { return 2 * thread * (k + 1) * (k + 1); });
    for (int round = 0; round < rounds(); ++round) {
      switch ((thread + round) % 4) {
        case 0: ASSERT_EQ(grad(f)(x).to_vector<float>(), slopes); break;
        case 1: ASSERT_EQ(grad(checkpoint(f))(x).to_vector<float>(), slopes); break;
        case 2:
          ASSERT_EQ(jvp(f, std::tuple(x), std::tuple(ones(size))).second.item<float>(),
                    std::reduce(slopes.begin(), slopes.end()));
          break;
        default: ASSERT_EQ(sum(x * weights).item<float>(), thread * size * (size + 1) / 2);
      }
    }
  });
}

TEST_P(Threads, AFaultReachesOnlyTheStreamThatCausedIt) {
  const Kernel poke = [](I32 at, InOut<int> x) { x[at] += 1; };
  on_all_threads(device(), [&](int thread) {
    const Stream stream(device());
    const Scope scope = stream.use();
    const Buffer<int> x(device(), 100);
    for (int round = 0; round < rounds(); ++round) {
      poke.launch(1, 0, x);
      if (thread % 2 == 0) {
        poke.launch(1, 100 + thread, x);
        LANEWISE_EXPECT_ERROR(KernelFault, stream.synchronize(),
                              "index (" + std::to_string(100 + thread) + ")");
      }
      ASSERT_EQ(x.read()[0], round + 1);
    }
  });
}

}  // namespace
}  // namespace lanewise::tests
