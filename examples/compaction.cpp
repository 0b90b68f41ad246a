// Keeps the positive values of an array, then launches one lane for each that was kept. The count
// stays on the device, so the host does not wait in between.
#include <algorithm>
#include <cstdio>
#include <lanewise/lanewise.hpp>
#include <random>

namespace lw = lanewise;

int main() try {
  // One atomic for each subgroup reserves the places for all its lanes.
  const lw::Kernel keep_positive = [](lw::In<int> values, lw::InOut<int> kept, lw::Out<int> count) {
    auto value = values[lw::index()];
    auto wanted = lw::cast<int>(value > 0);
    auto total = lw::subgroup_sum(wanted);
    lw::I32 first = 0;
    lw::if_(lw::subgroup_lane() == 0, [&] { first = lw::atomic_add(count[0], total); });
    auto place = lw::subgroup_shuffle(first, 0) + lw::subgroup_exclusive_sum(wanted);
    lw::if_(value > 0, [&] { kept[place] = value; });
  };
  const lw::Kernel square = [](lw::InOut<int> kept) { kept[lw::index()] *= kept[lw::index()]; };

  std::mt19937 engine(1);
  std::vector<int> values(100003);
  std::vector<int> expected;
  for (int& value : values) {
    value = static_cast<int>(engine() % 2001) - 1000;
    if (value > 0) expected.push_back(value * value);
  }

  const lw::Device device = lw::default_device();
  const lw::Buffer<int> kept(device, values.size(), lw::uninitialized);
  const lw::Buffer<int> count(device, 1);
  keep_positive.launch(values.size(), lw::Buffer<int>(device, values), kept, count);
  square.launch(lw::Indirect{count}, kept);

  // Subgroups arrive in any order.
  std::vector<int> got = kept.slice(0, count.read()[0]).read();
  std::sort(got.begin(), got.end());
  std::sort(expected.begin(), expected.end());
  std::printf("kept %zu of %zu on %s: %s\n", got.size(), values.size(), device.name().c_str(),
              got == expected ? "right" : "wrong");
  return got == expected ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
