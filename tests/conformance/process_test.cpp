// Forks, exits and threads, each in a process of its own.
#include <sys/wait.h>
#include <unistd.h>

#include <thread>

#include "support/devices.hpp"
#include "support/expect.hpp"

namespace lanewise::tests {
namespace {

LANEWISE_DEVICE_SUITE(Process);

void start_children_afresh() { GTEST_FLAG_SET(death_test_style, "threadsafe"); }

TEST_P(Process, AForkedChildGetsAnErrorThatNamesFork) {
  std::optional<Buffer<int>> x = buffer<int>({1});
  const Kernel increment = [](InOut<int> y) { y[0] += 1; };
  increment.launch(1, *x);
  const pid_t child = fork();
  if (child == 0) {
    alarm(30);
    const bool refused = throws<DeviceError>([&] { increment.launch(1, *x); }, {"fork"}) &&
                         throws<DeviceError>([&] { x->read(); }, {"fork"}) &&
                         throws<DeviceError>([&] { Buffer<int>(device(), 1).size(); }, {"fork"});
    x.reset();
    _exit(refused ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_EQ(x->read(), std::vector{2});
}

TEST_P(Process, AFaultThatNothingCollectedIsPrintedAndFailsTheProcess) {
  start_children_afresh();
  const auto fault_and_exit = [&] {
    static const Stream stream(device());
    static const Buffer<int> x(device(), 2);
    const auto on = stream.use();
    Kernel({.name = "forgotten"}, [](InOut<int> y) { y[5] = 1; }).launch(1, x);
    std::exit(0);
  };
  EXPECT_EXIT(fault_and_exit(), testing::ExitedWithCode(1), "\"forgotten\".*index \\(5\\)");
}

TEST_P(Process, AProgramMayUseOnlyAWorkerThreadAndNoWritableHome) {
  start_children_afresh();
  const auto work_and_exit = [&] {
    unsetenv("LANEWISE_CACHE_DIR");
    unsetenv("XDG_CACHE_HOME");
    setenv("HOME", "/proc/self/nowhere", 1);
    bool right = false;
    std::thread([&] {
      const auto on = device().use();
      right = Kernel([](Out<int> out) { out[lw::index()] = 17 * lw::index(); }).run<int>(3) ==
              std::vector{0, 17, 34};
    }).join();
    std::exit(right ? 0 : 1);
  };
  EXPECT_EXIT(work_and_exit(), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace lanewise::tests
