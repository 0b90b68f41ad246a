// WebGPU adapters that are other than this machine's, or that fail, under the real wgpu-native.
#ifdef LANEWISE_HAS_WEBGPU
#include <dlfcn.h>
#include <link.h>

#include <csignal>

#include "backends/webgpu/adapter.hpp"
#include "stress/sabotage.hpp"
#include "support/devices.hpp"
#include "support/expect.hpp"
#include "support/new_process.hpp"

namespace lanewise::tests {
namespace {

using Adapters = DeviceTest;
INSTANTIATE_TEST_SUITE_P(, Adapters, testing::Values("webgpu"),
                         [](const auto& each) { return each.param; });

TEST_P(Adapters, AGpuWithMesasVendorNumberMayHaveWideSubgroups) {
  in_new_process([] {
    using namespace detail::webgpu;
    intercept(api().AdapterGetInfo, [](auto real, WGPUAdapter adapter, WGPUAdapterInfo* about) {
      const auto status = real(adapter, about);
      about->vendorID = 0x10005;
      about->adapterType = WGPUAdapterType_IntegratedGPU;
      return status;
    });
    const Adapter apple = find_adapters().front();
    EXPECT_TRUE(apple.info.is_gpu);
    EXPECT_GE(apple.target.max_subgroup_size, 32);
  });
}

TEST_P(Adapters, AnAbortOfTheHostsOwnStillEndsTheProcess) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT((buffer<int>({1}).read(), std::abort()), testing::KilledBySignal(SIGABRT), "");
}

/// In a process that has not loaded Vulkan yet.
void lose_device_in(const char* calls) {
  ASSERT_NE(dlopen(LANEWISE_FAILING_VULKAN, RTLD_LAZY), nullptr);
  const Device device("webgpu");
  const Kernel increment = [](InOut<int> x) { x[0] += 1; };
  const Buffer<int> x(device, 1);
  increment.launch(1, x);
  EXPECT_EQ(x.read(), std::vector{1});
  // While lavapipe compiles this, a wait has to poll.
  Kernel([](InOut<int> y) { y[0] *= 3; }).launch(1, x);
  Event::record(device).done();
  setenv("FAILING_VULKAN_CALLS", calls, 1);
  LANEWISE_EXPECT_ERROR(DeviceError, (device.synchronize(), x.read()), "is lost");
  LANEWISE_EXPECT_ERROR(DeviceError, Buffer<int>(device, 1000).read(), "is lost");
  EXPECT_EQ(increment.run<int>(1, Buffer<int>(Device("reference"), 1)), std::vector{1});
}

TEST(LostAdapter, ThrowsAndTheProcessGoesOn) {
  if (std::getenv("FAILING_VULKAN_LOADER") == nullptr) {  // The new processes inherit it.
    try {
      const Device present("webgpu");
    } catch (const DeviceError& error) {
      GTEST_SKIP() << error.what();
    }
    link_map* loader = nullptr;
    dlinfo(dlopen("libvulkan.so.1", RTLD_LAZY), RTLD_DI_LINKMAP, static_cast<void*>(&loader));
    setenv("FAILING_VULKAN_LOADER", loader->l_name, 1);
  }
  for (const char* calls : {"vkQueueSubmit", "vkGet"})
    in_new_process([&] { lose_device_in(calls); });
  unsetenv("FAILING_VULKAN_LOADER");
}

}  // namespace
}  // namespace lanewise::tests
#endif
