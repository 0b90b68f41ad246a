// Suites that run only on the first WebGPU adapter.
#pragma once

#include <numeric>

#include "support/devices.hpp"
#include "support/expect.hpp"

using lanewise::tests::throws;

#define LANEWISE_WEBGPU_SUITE(Suite)                           \
  using Suite = ::lanewise::tests::DeviceTest;                 \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::Values("webgpu"), \
                           [](const auto& each) { return each.param; })

template <class T = int>
std::vector<T> counting(std::size_t count, T first = 0) {
  std::vector<T> values(count);
  std::iota(values.begin(), values.end(), first);
  return values;
}
