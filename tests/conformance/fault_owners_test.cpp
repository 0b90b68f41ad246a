// A fault belongs to the thread that launched it, and to the arrays that the launch wrote.
#include <future>

#include "runtime/launch/kernel_state.hpp"
#include "support/devices.hpp"
#include "support/expect.hpp"

namespace lanewise::tests {
namespace {

LANEWISE_DEVICE_SUITE(FaultOwners);

const Kernel& gather() {
  static const Kernel kernel({.name = "gather"}, [](In<int> at, In<int> x, Out<int> a, Out<int> b) {
    a[0] = x[at[0]];
    b[0] = 7;
  });
  return kernel;
}

struct Results {
  /// It faults unless `position` is 0.
  Results(const Device& device, int position) : a(device, 1), b(device, 1) {
    const Buffer<int> at(device, std::vector{position});
    gather().launch(1, at, at, a, b);
  }
  Buffer<int> a, b;
};

template <class Work>
void on_another_thread(const Work& work) {
  std::async(std::launch::async, work).get();
}

TEST_P(FaultOwners, EachArrayThrowsAtItsFirstReadAndTheLauncherOnce) {
  const Buffer<int> unrelated(device(), 1);
  const Results results(device(), 5);
  on_another_thread([&] {
    EXPECT_NO_THROW(unrelated.read());
    EXPECT_NO_THROW(device().synchronize());
    EXPECT_NO_THROW(Results(device(), 0).a.read());
    LANEWISE_EXPECT_ERROR(KernelFault, results.a.read(), "index (5)");
    EXPECT_EQ(results.a.read(), std::vector{0});
  });
  LANEWISE_EXPECT_ERROR(KernelFault, unrelated.read(), "index (5)");
  EXPECT_NO_THROW(device().synchronize());
  LANEWISE_EXPECT_ERROR(KernelFault, results.b.read_async().get(), "index (5)");
  EXPECT_EQ(results.b.read(), std::vector{7});
}

TEST_P(FaultOwners, SynchronizeClearsItEverywhere) {
  const Results results(device(), 5);
  LANEWISE_EXPECT_ERROR(KernelFault, device().synchronize(), "index (5)");
  on_another_thread([&] { EXPECT_EQ(results.b.read(), std::vector{7}); });
  EXPECT_EQ(results.a.read(), std::vector{0});
}

TEST_P(FaultOwners, TheNextLaunchThrowsAFaultThatHasArrivedAndDoesNotRun) {
  const Kernel increment = [](InOut<int> x) { x[0] += 1; };
  const Buffer<int> count(device(), 1);
  const Results results(device(), 5);
  on_another_thread([&] { device().synchronize(); });
  LANEWISE_EXPECT_ERROR(KernelFault, increment.launch(1, count), "index (5)");
  increment.launch(1, count);
  EXPECT_EQ(count.read(), std::vector{1});
}

TEST_P(FaultOwners, EveryFaultAmongManyLaunchesReachesItsOwnResultsAndNoOthers) {
  // The library's own launches do not throw, so all are in flight together.
  const Tensor x = arange(0, 4);
  const int count = is_interpreted() ? 40 : 2500;
  std::vector<Tensor> results;
  results.reserve(count);
  const Tensor good = asarray(std::vector{1});
  on_another_thread([&] {
    for (int k = 0; k < count; ++k) {
      const bool is_bad = k == 3 || k == count - 20;
      results.push_back(eval(take(x, is_bad ? asarray(std::vector{10 + k}, device()) : good) + 1));
    }
  });
  for (int k = count - 1; k >= 0; --k) {
    if (k == 3 || k == count - 20) {
      LANEWISE_EXPECT_ERROR(KernelFault, results[k].item<int>(),
                            "index (" + std::to_string(10 + k));
    } else {
      ASSERT_EQ(results[k].item<int>(), 2);
    }
  }
}

TEST_P(FaultOwners, AGraphsFaultBelongsToTheLaunchThatHadIt) {
  const Buffer<int> at(device(), 1);
  const Buffer<int> a(device(), 1);
  const Buffer<int> b(device(), 1);
  const Graph graph = Graph::record(device(), [&] { gather().launch(1, at, at, a, b); });
  for (const int position : {0, 4, 0, 6}) {
    at.write(std::vector{position});
    graph.launch();
    if (position != 0) {
      LANEWISE_EXPECT_ERROR(KernelFault, device().synchronize(),
                            "index (" + std::to_string(position));
    }
    EXPECT_EQ(b.read(), std::vector{7});
  }
}

TEST_P(FaultOwners, AKernelsNamesEndWithItsLastLaunch) {
  std::weak_ptr<const detail::KernelNames> names;
  const Buffer<int> x(device(), 1);
  {
    const Kernel kernel = [](InOut<int> y) { y[y[0]] = 0; };
    names = kernel.state().names();
    kernel.launch(1, x);
  }
  device().synchronize();
  EXPECT_TRUE(names.expired());
}

}  // namespace
}  // namespace lanewise::tests
