// A thread whose compiler never returns must hold up nobody else.
#include <gtest/gtest.h>

#include <future>
#include <semaphore>
#include <thread>

#include "backends/host/host_queue.hpp"
#include "lanewise/lanewise.hpp"
#include "runtime/device/device_state.hpp"
#include "support/interpreting_backend.hpp"

namespace lanewise::tests {
namespace {

thread_local bool compiles_slowly = false;
std::binary_semaphore has_started(0), may_end(0);

class SlowBackend : public InterpretingBackend {
 public:
  SlowBackend() : InterpretingBackend(detail::Target()) {}

  std::string compile(const std::string& source) override {
    if (std::exchange(compiles_slowly, false)) {
      has_started.release();
      may_end.acquire();
    }
    return source;
  }
};

/// Runs `quick` while `slow` is in the compiler.
void while_compiling(const std::function<void()>& slow, const std::function<void()>& quick) {
  const std::jthread compiling([&] {
    compiles_slowly = true;
    slow();
  });
  has_started.acquire();
  std::future<void> other = std::async(std::launch::async, quick);
  EXPECT_EQ(other.wait_for(std::chrono::seconds(20)), std::future_status::ready);
  may_end.release();
  other.get();
}

TEST(CompilingThreads, HoldUpNeitherTensorsNorAnotherVariantOfTheirKernel) {
  const Device device(detail::DeviceState::open({{.name = "slow",
                                                  .description = "test",
                                                  .available = true,
                                                  .limits = detail::host_limits(32)},
                                                 [] { return std::make_unique<SlowBackend>(); }}));
  const Tensor x = asarray(std::vector{1, 2, 3, 4}, device);
  while_compiling([&] { EXPECT_EQ(sum(x * x, {.dtype = int32}).item<int>(), 30); },
                  [&] { EXPECT_EQ((x + 1).to_vector<int>(), (std::vector{2, 3, 4, 5})); });

  const Kernel increment = [](InOut<int> y) { y[lanewise::index()] += 1; };
  increment.launch(4, x);
  const Tensor spaced = asarray(std::vector{0, 0, 0, 0}, device);
  while_compiling([&] { increment.launch(2, spaced(Slice{0, 4, 2})); },
                  [&] { increment.launch(4, x); });
  EXPECT_EQ(concat({x, spaced}).to_vector<int>(), (std::vector{3, 4, 5, 6, 1, 0, 1, 0}));
}

}  // namespace
}  // namespace lanewise::tests
