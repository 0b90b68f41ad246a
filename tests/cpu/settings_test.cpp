// Each case runs in a new process, because a process reads its settings once.
#include <gtest/gtest.h>
#include <sched.h>

#include <cstdlib>
#include <filesystem>
#include <lanewise/lanewise.hpp>
#include <thread>

namespace lw = lanewise;

namespace {

class CpuSettings : public testing::Test {
 protected:
  void SetUp() override { GTEST_FLAG_SET(death_test_style, "threadsafe"); }

  /// Runs a large launch, then prints the error or the number of threads that it started.
  [[noreturn]] static void launch_with(const char* variable, const char* value) {
    const auto threads = [] {
      return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {});
    };
    unsetenv("LANEWISE_THREADS");
    if (variable != nullptr) setenv(variable, value, 1);
    std::thread([] {}).join();  // Sanitizers start a thread of their own with the first one.
    try {
      lw::Buffer<int> x(lw::Device("cpu"), 1 << 20, lw::uninitialized);
      const auto before = threads();
      const lw::Kernel fill = [](lw::InOut<int> data) { data[lw::index()] = 1; };
      fill.launch(1 << 20, x);
      std::fprintf(stderr, "%td workers\n", threads() - before);
    } catch (const lw::Error& error) {
      std::fprintf(stderr, "%s\n", error.what());
    }
    std::exit(0);
  }

  static void keep_to_one_core() {
    cpu_set_t cores;
    CPU_ZERO(&cores);
    CPU_SET(sched_getcpu(), &cores);
    sched_setaffinity(0, sizeof cores, &cores);
  }

  [[noreturn]] static void choose_without_llvm() {
    unsetenv("LANEWISE_DEVICE");
    setenv("LANEWISE_LLVM", "libLLVM-none.so", 1);
    const lw::DeviceInfo info = lw::default_device().info();
    std::fprintf(stderr, "chose %s\n", info.is_gpu ? "a GPU" : info.name.c_str());
    std::exit(0);
  }
};

#define EXPECT_PRINTS(statement, pattern) \
  EXPECT_EXIT(statement, testing::ExitedWithCode(0), pattern)

TEST_F(CpuSettings, ThreadsFollowTheVariableOrTheAffinityMask) {
  EXPECT_PRINTS(launch_with("LANEWISE_THREADS", "4"), "^3 workers");
  EXPECT_PRINTS((keep_to_one_core(), launch_with(nullptr, nullptr)), "^0 workers");
}

TEST_F(CpuSettings, BadValuesAreErrors) {
  EXPECT_PRINTS(launch_with("LANEWISE_THREADS", "0"), "LANEWISE_THREADS.*Fix:");
  EXPECT_PRINTS(launch_with("LANEWISE_THREADS", "100000"), "the limit is 4096.*Fix:");
  EXPECT_PRINTS(launch_with("LANEWISE_CPU_ISA", "mmx"), "LANEWISE_CPU_ISA.*Fix:");
}

TEST_F(CpuSettings, WithoutLlvmTheErrorSaysHowToGetIt) {
  EXPECT_PRINTS(launch_with("LANEWISE_LLVM", "libLLVM-none.so"), "not available.*Fix: install");
  EXPECT_PRINTS(launch_with("LANEWISE_LLVM", "libm.so.6"), "lacks the function.*Fix: install");
  EXPECT_PRINTS(choose_without_llvm(), "Fix: install.*chose reference|chose a GPU");
}

}  // namespace
