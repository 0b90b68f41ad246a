// Handles that end in any order, on any thread, and at exit.
#include <dlfcn.h>

#include <algorithm>
#include <any>
#include <random>
#include <thread>

#include "core/process.hpp"
#include "support/devices.hpp"
#include "support/expect.hpp"

namespace lanewise::tests {
namespace {

LANEWISE_DEVICE_SUITE(Lifetimes);

/// One handle of every kind, with their work still under way, in a random order.
std::vector<std::any> busy_handles(const Device& device, const Buffer<int>& result, int seed) {
  const Stream stream(device);
  const Scope scope = stream.use();
  const Kernel add = [](In<int> x, InOut<int> y) { y[lw::index()] += x[x[lw::index()]]; };
  const PinnedBuffer<int> pinned(device, 100);
  std::ranges::fill(pinned.span(), 1);
  const Buffer<int> x(device, 100, uninitialized);
  x.write(pinned);
  const Graph graph = Graph::record(device, [&] { add.launch(100, x, result); });
  graph.launch();
  add.launch(100, x, result);
  const Tensor pending = asarray(x) + 1;
  const Grid grid(device, {.shape = {8, 8}, .halo = {1, 1}, .boundary = Boundary::periodic()});
  const Stencil shift = [](Near<float> u) { return u(0, 1); };
  shift.advance(2, grid);
  std::vector<std::any> handles = {stream,        add,   pinned,         x,
                                   x.slice(1, 2), graph, pending,        pending * 2,
                                   grid,          shift, x.read_async(), stream.record()};
  std::shuffle(handles.begin(), handles.end(), std::mt19937(seed));
  return handles;
}

TEST_P(Lifetimes, WorkFinishesAndMemoryReturnsWhateverTheOrder) {
  const auto rounds = static_cast<int>(detail::environment_integer("LANEWISE_STRESS_ROUNDS", 20));
  const Buffer<int> result(device(), 100);
  const std::uint64_t before = device().memory_stats().in_use;
  for (int seed = 0; seed < rounds; ++seed) {
    for (std::any& handle : busy_handles(device(), result, seed)) {
      seed % 2 == 0 ? handle.reset() : std::thread([&] { handle.reset(); }).join();
      // Memory that was freed too early would now be overwritten.
      buffer(std::vector(100, -1));
    }
    ASSERT_EQ(result.read(), std::vector(100, 2 * seed + 2));
    ASSERT_EQ(device().memory_stats().in_use, before);
  }
}

TEST_P(Lifetimes, ScopesMayEndInAnyOrderAndOnAnyThread) {
  const Device other("reference");
  std::unique_ptr<Scope> first(new Scope(other.use()));
  std::unique_ptr<Scope> second(new Scope(Stream(device()).use()));
  std::unique_ptr<Scope> third(new Scope(other.use()));
  first.reset();
  EXPECT_EQ(default_device(), other);
  std::thread([&] { third.reset(); }).join();
  EXPECT_EQ(default_device(), device());
  std::thread([&] { second.reset(); }).join();
  EXPECT_EQ(buffer<int>({7}).read(), std::vector{7});
  std::thread([&] { first.reset(new Scope(other.use())); }).join();
  first.reset();
  EXPECT_EQ(default_device(), device());
}

/// Made before any device was opened, and so destroyed after their exit handlers have run.
std::vector<std::any> early_statics;

TEST_P(Lifetimes, HandlesMayOutliveMainAndTheirThreads) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  // Once a GPU's driver may have shut down, its handles are abandoned on purpose.
  if (GetParam() != "cpu") setenv("LSAN_OPTIONS", "detect_leaks=0", 1);
  const auto leave_busy = [&] {
    static const Buffer<int> result(device(), 100);
    early_statics = busy_handles(device(), result, 1);
    static const std::vector<std::any> late_statics = busy_handles(device(), result, 2);
    const auto keep_for_thread = [&] {
      thread_local std::vector<std::any> handles;
      handles = busy_handles(device(), result, 3);
    };
    std::thread(keep_for_thread).join();
    keep_for_thread();
    std::exit(result.read() == std::vector(100, 8) ? 0 : 1);
  };
  EXPECT_EXIT(leave_busy(), testing::ExitedWithCode(0), "");
}

/// Stands in for NVIDIA's Vulkan driver, whose exit handler closes a library that its threads use.
constexpr const char* library_in_use = "libBrokenLocale.so.1";
void* closed_at_exit = nullptr;
[[maybe_unused]] const int closes_at_exit = std::atexit([] {
  if (closed_at_exit == nullptr) return;
  dlclose(closed_at_exit);
  std::_Exit(dlopen(library_in_use, RTLD_LAZY | RTLD_NOLOAD) != nullptr ? 0 : 1);
});

TEST_P(Lifetimes, ADriversCodeStaysLoadedAtExit) {
  if (GetParam() != "webgpu") GTEST_SKIP() << "only a Vulkan driver is known to need it";
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto leave = [] {
    closed_at_exit = dlopen(library_in_use, RTLD_LAZY);
    std::exit(2);
  };
  EXPECT_EXIT(leave(), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace lanewise::tests
