// Counts random bytes, and checks the counts against a host loop.
#include "histogram.hpp"

#include <cstdio>
#include <random>

int main() try {
  using namespace histogram;
  std::mt19937 engine(1);
  std::vector<std::uint8_t> data(100003);
  std::vector<unsigned> expected(bins);
  for (std::uint8_t& value : data) {
    value = static_cast<std::uint8_t>(engine() % 128 + engine() % 129);
    ++expected[value];
  }

  const std::vector<unsigned> counts =
      make_kernel().run<unsigned>({.lanes = lw::Groups{32}, .out = {{bins}}}, data);

  std::printf("%zu bytes on %s: %s\n", data.size(), lw::default_device().name().c_str(),
              counts == expected ? "right" : "wrong");
  return counts == expected ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
