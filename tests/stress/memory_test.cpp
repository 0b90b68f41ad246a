// Long runs in flat memory, and running out of it. LANEWISE_STRESS_OPERATIONS sets the length.
#include <malloc.h>
#include <sys/resource.h>
#include <unistd.h>

#include <fstream>
#include <random>

#include "core/library.hpp"
#include "core/process.hpp"
#include "support/devices.hpp"
#include "support/expect.hpp"

namespace lanewise::tests {
namespace {

LANEWISE_DEVICE_SUITE(Memory);

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
constexpr bool has_own_allocator = true;
#else
constexpr bool has_own_allocator = false;
#endif

/// The process's address space, or the part of it that is in memory.
std::int64_t process_bytes(bool resident) {
  std::int64_t pages[2] = {};
  std::ifstream("/proc/self/statm") >> pages[0] >> pages[1];
  return pages[resident ? 1 : 0] * sysconf(_SC_PAGESIZE);
}

/// Random operations of every kind, on sizes that keep changing.
class Mixture {
 public:
  explicit Mixture(const Device& device) : device_(device) {}

  void step() {
    const int n = 64 * (1 + static_cast<int>(engine_() % 40)) + 1;
    const Buffer<int> part = counts_.slice(0, n);
    switch (engine_() % 16) {
      case 0: ASSERT_EQ(Buffer<int>(device_, iota<int>(n)).read_async().get()[n - 1], n - 1); break;
      case 1: ASSERT_EQ(sum(asarray(part) * 0 + 2, {.dtype = int32}).item<int>(), 2 * n); break;
      case 2: chain_ = eval(chain_) + 1, ++links_; break;
      case 3: (void)(asarray(part) + constant_(0)); break;  // Never computed.
      case 4: on_new_stream(n); break;
      case 5:
        Graph::record(device_, [&] { increment_.launch(n, counts_); }).launch(), ++counted_;
        break;
      case 6: ASSERT_EQ(fresh_kernel().run<int>(n)[n - 1], n - 1); break;
      case 7: LANEWISE_EXPECT_ERROR(ValueError, part.write(iota<int>(n + 1)), "elements"); break;
      case 8: ASSERT_EQ(cumulative_max(arange(n))(-1).item<int>(), n - 1); break;
      case 9: ASSERT_EQ(PinnedBuffer<int>(device_, n).span()[n - 1], 0); break;
      case 10: Event::record(device_); break;
      case 11: fault(); break;
      case 12:
        if (!device_.name().starts_with("webgpu")) eval(from_dlpack(to_dlpack(zeros(n))) + 1);
        break;
      default: increment_.launch(n, counts_), ++counted_;
    }
  }

  void check() const {
    EXPECT_EQ(counts_.read()[0], counted_);
    EXPECT_EQ(chain_.to_vector<int>(), std::vector(10, links_));
  }

 private:
  static Kernel fresh_kernel() {
    return [](Out<int> out) { out[lw::index()] = lw::index(); };
  }

  void on_new_stream(int n) {
    const Scope scope = Stream(device_).use();
    increment_.launch(n, counts_);
    ++counted_;
  }

  void fault() {
    increment_.launch(2, Buffer<int>(device_, 1));
    LANEWISE_EXPECT_ERROR(KernelFault, device_.synchronize(), "index (1)");
  }

  Device device_;
  std::mt19937 engine_{1};
  Kernel increment_ = [](InOut<int> x) { x[lw::index()] += 1; };
  Buffer<int> counts_{device_, 4000};
  Tensor constant_ = asarray(iota<int>(10));
  Tensor chain_ = zeros(10, int32);
  int counted_ = 0, links_ = 0;
};

struct Footprint {
  explicit Footprint(const Device& device) {
    device.synchronize();
    const MemoryStats stats = device.memory_stats();
    pool = static_cast<std::int64_t>(stats.in_use + stats.cached + stats.pinned);
    const struct mallinfo2 held = mallinfo2();
    heap = static_cast<std::int64_t>(held.uordblks + held.hblkhd);
    int (*ask_cuda)(std::size_t*, std::size_t*) = nullptr;
    detail::Library("LANEWISE_CUDA_DRIVER", {"libcuda.so.1"}).require(ask_cuda, "cuMemGetInfo_v2");
    std::size_t free = 0;
    std::size_t total = 0;
    if (ask_cuda != nullptr && ask_cuda(&free, &total) == 0)
      gpu = static_cast<std::int64_t>(total - free);
  }

  std::int64_t pool = 0, heap = 0, gpu = 0;
  std::int64_t resident = process_bytes(true);
};

TEST_P(Memory, StaysFlatOverManyMixedOperations) {
  const std::int64_t count = detail::environment_integer("LANEWISE_STRESS_OPERATIONS", 4000);
  Mixture mixture(device());
  const auto run = [&](std::int64_t steps) {
    for (std::int64_t k = 0; k < steps && !HasFailure(); ++k) mixture.step();
    mixture.check();
    return Footprint(device());
  };
  const Footprint warm = run(std::max<std::int64_t>(count / 10, 4000));
  const Footprint end = run(count);
  std::printf("Growth in bytes: pool %ld, heap %ld, resident %ld, whole GPU %ld.\n",
              end.pool - warm.pool, end.heap - warm.heap, end.resident - warm.resident,
              end.gpu - warm.gpu);
  EXPECT_LT(end.pool - warm.pool, 100 << 10);
  if (has_own_allocator) return;
  EXPECT_LT(end.heap - warm.heap, 1 << 20);
  EXPECT_LT(end.resident - warm.resident, 32 << 20);
}

/// Fills the device to the brim, so that even the driver's own small needs fail.
void exhaust_and_recover(const Device& device, std::int64_t largest) {
  const Tensor kept = asarray(iota<int>(1000));
  const Tensor rows = eval(contiguous(broadcast_to(kept, {16000, 1000})));
  const Tensor pending = rows + 1;
  std::vector<Buffer<char>> held;
  const auto fill = [&] {
    for (std::int64_t size = largest; size >= (device.name() == "cuda:0" ? 1 : 16) << 20;
         size /= 2) {
      LANEWISE_EXPECT_ERROR(
          OutOfMemory,
          [&] {
            while (true) held.emplace_back(device, size, uninitialized);
          }(),
          "already holds");
    }
  };
  fill();
  EXPECT_EQ(device.memory_stats().cached, 0U);
  // The write must first store what is pending, and there is no room for that.
  LANEWISE_EXPECT_ERROR(OutOfMemory, rows(-1).write(std::vector<int>(1000)), "already holds");
  held.clear();  // Into the pool, where no block has the size that is needed next.
  EXPECT_EQ(pending(-1).to_vector<int>(), tabulate<int>(1000, [](int k) { return k + 1; }));
  if (device.info().is_gpu) {
    fill();
    held.clear();
  }
  const Scope scope = Stream(device).use();
  const Kernel deep = [](In<int> x, Out<int> out) {
    Local<int> table(1000);
    table[x[lw::index()]] = lw::index();
    out[lw::index()] = table[x[lw::index()]];
  };
  EXPECT_EQ(deep.run<int>(1000, kept), iota<int>(1000));
  device.release_cached_memory();
}

TEST_P(Memory, RunningOutEmptiesThePoolThenThrowsAndLosesNothing) {
  if (GetParam() == "cuda" || GetParam() == "hip") return exhaust_and_recover(device(), 4LL << 30);
  if (device().info().is_gpu) GTEST_SKIP() << "its driver may go on to fill the host's memory";
  if (is_interpreted() || has_own_allocator) GTEST_SKIP() << "it needs memory beside its arrays";
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto within_a_limit = [&] {
    sum(arange(1 << 20)).item<double>();  // The compiler and the threads start.
    const rlim_t room = process_bytes(false) + (600 << 20);
    const rlimit limit{room, room};
    setrlimit(RLIMIT_AS, &limit);
    exhaust_and_recover(device(), 32 << 20);
    std::exit(HasFailure() ? 1 : 0);
  };
  EXPECT_EXIT(within_a_limit(), testing::ExitedWithCode(0), "");
}

/// WebGPU's driver may go on to fill the host's memory. So this device takes nearly all of the
/// card's, and WebGPU asks for a few GiB more than is left.
TEST_P(Memory, RunningOutLosesNothingOfWebGpuOnTheSameCard) {
  if (GetParam() != "cuda" && GetParam() != "hip") GTEST_SKIP() << "it cannot fill a card";
  std::optional<Device> webgpu;
  try {
    webgpu = Device("webgpu");
  } catch (const DeviceError& error) {
    GTEST_SKIP() << error.what();
  }
  const Scope scope = webgpu->use();
  const Buffer<int> kept(*webgpu, iota<int>(1000));
  std::vector<Buffer<char>> ballast;
  const auto fill = [&] {
    while (true) ballast.emplace_back(device(), 512 << 20, uninitialized);
  };
  LANEWISE_EXPECT_ERROR(OutOfMemory, fill(), "already holds");
  ballast.pop_back();
  device().release_cached_memory();

  constexpr int size = 1 << 25;
  std::vector<Tensor> held;
  try {
    for (int k = 0; k < 32; ++k) held.push_back(eval(zeros(size, int32) + k));
  } catch (const OutOfMemory&) {
    EXPECT_EQ(webgpu->memory_stats().cached, 0U);
  }
  webgpu->synchronize();
  std::printf("WebGPU gave %zu of 32 buffers.\n", held.size());
  ballast.clear();
  device().release_cached_memory();
  for (int k = 0; k < std::ssize(held); ++k) EXPECT_TRUE(all(held[k] == k).item<bool>());
  EXPECT_EQ(kept.read(), iota<int>(1000));
  held.clear();
  webgpu->release_cached_memory();
}

}  // namespace
}  // namespace lanewise::tests
