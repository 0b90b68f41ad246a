// The devices that tests run on.
#pragma once

#include <gtest/gtest.h>

#include <lanewise/lanewise.hpp>
#include <optional>
#include <string>
#include <vector>

#include "passes/target.hpp"

namespace lw = lanewise;

namespace lanewise::tests {

/// Every backend, and "lowered": the interpreter on code fully lowered for CUDA, which NVRTC also
/// compiles where it is installed. That checks the GPU passes without a GPU.
std::vector<std::string> device_names();

/// Throws `DeviceError` if it is not available.
Device open_device(const std::string& name);

/// A new device that interprets code lowered for `target`.
Device open_interpreter(const detail::Target& target);

/// A test that runs once for each device, which is the default device meanwhile.
class DeviceTest : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override;
  void TearDown() override;

  Device device() const { return *device_; }
  bool has(DType type) const;
  /// Whether floats have the same bits as on `reference`.
  bool has_exact_floats() const { return !GetParam().starts_with("webgpu"); }
  /// Whether large launches would take too long.
  bool is_interpreted() const {
    return GetParam() == "reference" || GetParam().starts_with("lowered");
  }

  template <class T>
  Buffer<T> buffer(const std::vector<T>& values) const {
    return Buffer<T>(device(), values);
  }

 private:
  std::optional<Device> device_;
  std::unique_ptr<Scope> scope_;
};

}  // namespace lanewise::tests

/// Declares a suite, whose tests are then written with `TEST_P(Suite, Name)`.
#define LANEWISE_DEVICE_SUITE(Suite)                                                      \
  using Suite = ::lanewise::tests::DeviceTest;                                            \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::ValuesIn(::lanewise::tests::device_names()), \
                           [](const auto& each) { return each.param; })

#define LANEWISE_NEEDS(type) \
  if (!has(type)) GTEST_SKIP() << "this device lacks " << ::lanewise::to_string(type)
