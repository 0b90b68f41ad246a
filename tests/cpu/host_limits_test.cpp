// The device keeps to the memory and the cores that it is given, and leaves the rest to the host.
#include <sys/resource.h>

#include <algorithm>
#include <cfenv>
#include <thread>

#include "backends/cpu/openblas.hpp"
#include "core/background.hpp"
#include "core/cgroups.hpp"
#include "core/host_threads.hpp"
#include "core/library.hpp"
#include "support/devices.hpp"
#include "support/expect.hpp"
#include "support/folder.hpp"
#include "support/new_process.hpp"

namespace lanewise::tests {
namespace {

constexpr std::int64_t mebibyte = 1 << 20;

using Bytes = Buffer<std::uint8_t>;

std::int64_t mapped_bytes() {
  std::int64_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  return pages * sysconf(_SC_PAGESIZE);
}

void leave_address_space(std::int64_t bytes) {
  const rlimit limit{static_cast<rlim_t>(mapped_bytes() + bytes), RLIM_INFINITY};
  ASSERT_EQ(setrlimit(RLIMIT_AS, &limit), 0);
}

/// Puts this process in a pretend cgroup, before a device is opened.
struct Container : ScratchFolder {
  Container(const std::string& cpu, std::int64_t memory) {
    write("/proc/self/cgroup", "0::/");
    write("/proc/self/mountinfo", "35 24 0:30 / /sys/fs/cgroup rw - cgroup2 cgroup2 rw");
    write("/sys/fs/cgroup/cpu.max", cpu);
    write("/sys/fs/cgroup/memory.max", std::to_string(memory));
    const_cast<detail::Cgroups&>(detail::Cgroups::own()) = detail::Cgroups(path);
  }
  void use(std::int64_t bytes) const {
    write("/sys/fs/cgroup/memory.current", std::to_string(bytes));
  }
};

class HostLimits : public testing::Test {
 protected:
  void SetUp() override {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    GTEST_SKIP() << "a sanitizer has its own allocator and threads";
#endif
    for (const char* name : {"LANEWISE_THREADS", "OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"})
      unsetenv(name);
  }
};

/// Each sum is 1 to the nearest float.
void expect_right_product() {
  const Tensor a = eval(full({256, 256}, 1e-10f, float32, Device("cpu")));
  a(ellipsis, 0).assign(1.0f);
  const std::vector<float> sums =
      matmul(a, ones(a.shape(), float32, a.device())).to_vector<float>();
  EXPECT_EQ(std::ranges::count(sums, 1.0f), a.size());
}

TEST_F(HostLimits, ThreadsKeepToAQuota) {
  in_new_process([] {
    const Container container("50000 100000", 4096 * mebibyte);
    const Bytes large(Device("cpu"), 16 * mebibyte);
    EXPECT_EQ(std::distance(std::filesystem::directory_iterator("/proc/self/task"), {}), 1);
    detail::on_host_threads(8, [](std::size_t, std::size_t threads) { EXPECT_EQ(threads, 1U); });
    expect_right_product();
    int (*openblas_threads)() = nullptr;
    detail::Library("LANEWISE_OPENBLAS", {"libopenblas.so.0"})
        .require(openblas_threads, "openblas_get_num_threads");
    EXPECT_TRUE(openblas_threads == nullptr || openblas_threads() == 1);
  });
}

TEST_F(HostLimits, NoHelperTakesTheLastAddresses) {
  in_new_process([] {
    leave_address_space(100 * mebibyte);
    detail::on_host_threads(8, [](std::size_t, std::size_t threads) { EXPECT_EQ(threads, 1U); });
    EXPECT_FALSE(detail::start_in_background([] {}));
  });
}

TEST_F(HostLimits, ArraysKeepToWhatACgroupHasLeft) {
  in_new_process([] {
    const Container container("max 100000", 1000 * mebibyte);
    const Device device("cpu");
    EXPECT_EQ(device.info().limits.memory_bytes, 1000U * mebibyte);
    container.use(800 * mebibyte);
    const Bytes first(device, 100 * mebibyte, uninitialized);
    // The cgroup has not seen the first yet, and would kill the process once both are written.
    LANEWISE_EXPECT_ERROR(OutOfMemory, Bytes(device, 100 * mebibyte, uninitialized), "cannot");
    LANEWISE_EXPECT_ERROR(OutOfMemory, first.read(), "host");
    asarray(first).assign(1);
    container.use(900 * mebibyte);
    EXPECT_EQ(Bytes(device, 50 * mebibyte).slice(0, 1).read()[0], 0);
  });
}

TEST_F(HostLimits, CopiesThatDoNotFitAreOutOfMemory) {
  in_new_process([] {
    setenv("LANEWISE_THREADS", "1", 1);  // Each thread's stack takes address space too.
    const Device device("cpu");
    const Bytes bytes(device, 200 * mebibyte, uninitialized);
    const Tensor tensor = asarray(bytes);
    const Kernel nothing = [](InOut<std::uint8_t>) {};
    nothing.launch(1, bytes);
    const Device reference("reference");
    leave_address_space(300 * mebibyte);
    EXPECT_EQ(bytes.read().size(), bytes.size());
    const PendingRead<std::uint8_t> pending = bytes.read_async();
    LANEWISE_EXPECT_ERROR(OutOfMemory, pending.get(), "host");
    LANEWISE_EXPECT_ERROR(OutOfMemory, bytes.read(), "host");
    LANEWISE_EXPECT_ERROR(OutOfMemory, tensor.to(reference), "host");
    LANEWISE_EXPECT_ERROR(
        OutOfMemory, histogram(tensor(Slice{0, 4}), {.bins = 1 << 28, .range = {{0, 1}}}), "host");
  });
}

TEST_F(HostLimits, ThePoolGivesWayToAHostCopy) {
  in_new_process([] {
    const Device device("cpu");
    const Bytes bytes(device, 100 * mebibyte, uninitialized);
    EXPECT_EQ(Bytes(device, 120 * mebibyte, uninitialized).size(), 120U * mebibyte);
    leave_address_space(60 * mebibyte);
    EXPECT_EQ(bytes.read().size(), bytes.size());
  });
}

TEST_F(HostLimits, LoadingAndRunningTheCompilerAreRefusedWithoutRoom) {
  in_new_process([] {
    leave_address_space(20 * mebibyte);
    LANEWISE_EXPECT_ERROR(OutOfMemory, Device("cpu"), "address space");
    leave_address_space(1000 * mebibyte);
    const Scope scope = Device("cpu").use();
    const Kernel kernel = [](Out<int> x) { x[0] = 77; };
    leave_address_space(mebibyte);
    LANEWISE_EXPECT_ERROR(OutOfMemory, kernel.run<int>(1), "host");
    leave_address_space(200 * mebibyte);
    EXPECT_EQ(kernel.run<int>(1), std::vector{77});
  });
}

TEST_F(HostLimits, OpenBlasIsUsedOnceThereIsRoomForIt) {
  in_new_process([] {
    const detail::Gemm gemm{float32, 1, 64, 64, 64, {}, {}, {}};
    leave_address_space(100 * mebibyte);
    EXPECT_EQ(detail::cpu::plan_openblas(gemm), nullptr);
    leave_address_space(std::int64_t{1} << 40);
    const bool is_planned = detail::cpu::plan_openblas(gemm) != nullptr;
    EXPECT_EQ(is_planned, detail::Library("LANEWISE_OPENBLAS", {"libopenblas.so.0"}).ok());
  });
}

TEST_F(HostLimits, AProductNeedsNoRoomForOpenBlas) {
  in_new_process([] {
    eval(ones(1 << 22, float32, Device("cpu")));  // The workers start.
    leave_address_space(150 * mebibyte);
    expect_right_product();
  });
}

TEST_F(HostLimits, AProductIsRightIfTheHostStartedOpenBlasInAnotherMode) {
  in_new_process([] {
    std::fesetround(FE_UPWARD);
    const detail::Library early("LANEWISE_OPENBLAS", {"libopenblas.so.0"});
    std::fesetround(FE_TONEAREST);
    expect_right_product();
  });
}

TEST_F(HostLimits, ThePoolKeepsLargeBlocksOnlyWhileALoopReusesThem) {
  in_new_process([] {
    const Device device("cpu");
    const auto allocate_and_free = [&] {
      std::vector<Bytes> held;
      for (int k = 0; k < 8; ++k)
        held.emplace_back(device, (100 + 2 * k) * mebibyte, uninitialized);
      held.clear();
      return static_cast<std::int64_t>(device.memory_stats().cached);
    };
    EXPECT_LE(allocate_and_free(), 256 * mebibyte);
    EXPECT_EQ(allocate_and_free(), 856 * mebibyte);
    const std::int64_t mapped = mapped_bytes();
    while (mapped_bytes() > mapped - 500 * mebibyte)
      std::this_thread::sleep_for(std::chrono::milliseconds(50));
    EXPECT_LE(device.memory_stats().cached, 256U * mebibyte);
  });
}

}  // namespace
}  // namespace lanewise::tests
