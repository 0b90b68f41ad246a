// Listing and choosing devices.
#include <thread>

#include "support/devices.hpp"
#include "support/expect.hpp"

namespace lanewise::tests {
namespace {

TEST(Devices, EachIsAvailableOrSaysWhyNotAndNoneFallsBack) {
  for (const DeviceInfo& info : devices()) {
    if (info.available) {
      EXPECT_EQ(Device(info.name).name(), info.name);
    } else {
      EXPECT_FALSE(info.reason.empty() || info.fix.empty()) << info.name;
      LANEWISE_EXPECT_ERROR(DeviceError, Device(info.name), info.reason, info.fix);
    }
  }
  LANEWISE_EXPECT_ERROR(ValueError, Device("gpu"), "\"gpu\"", "cuda", "reference");
  LANEWISE_EXPECT_ERROR(DeviceError, Device("reference:1"), "reference:1");
  LANEWISE_EXPECT_ERROR(DeviceError, Device("cuda:99"), "cuda");
}

TEST(Devices, AScopeHoldsOnItsOwnThreadUntilItEnds) {
  const Device usual = default_device();
  const Device other = open_interpreter({});
  {
    const auto scope = other.use();
    EXPECT_EQ(default_device(), other);
    std::thread([&] { EXPECT_EQ(default_device(), usual); }).join();
  }
  EXPECT_EQ(default_device(), usual);
}

TEST(Devices, TheEnvironmentNamesTheDefault) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto choose = [] {
    setenv("LANEWISE_DEVICE", "abacus", 1);
    const bool refused = throws<ValueError>(default_device, {"abacus"});
    setenv("LANEWISE_DEVICE", "reference", 1);
    std::exit(refused && default_device().name() == "reference" ? 0 : 1);
  };
  EXPECT_EXIT(choose(), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace lanewise::tests
