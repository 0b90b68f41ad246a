#include "fft/kernels/exchange.hpp"

#include <algorithm>
#include <array>

namespace lanewise::detail::fourier {
namespace {

constexpr int bytes_in_all_banks = 128;

/// The turns that one access of the group's first threads takes. `element_of` is given a thread's
/// number in its line.
template <class ElementOf>
int turns_of(const PassForm& form, const Exchange& exchange, bool is_across,
             const ElementOf& element_of) {
  const int banks = bytes_in_all_banks / (2 * size_of(form.type));
  const int threads = form.in_registers.threads, lines = form.in_registers.lines;
  const int count = std::min(threads * lines, 256);
  int turns = 0;
  for (int first = 0; first < count; first += banks) {
    std::array<int, 16> hits{};
    for (int lane = first; lane < std::min(first + banks, count); ++lane) {
      const int line = is_across ? lane % lines : lane / threads;
      const int k = element_of(is_across ? lane / lines : lane % threads);
      ++hits[(line * exchange.pitch + k + k / exchange.block * exchange.pad) % banks];
    }
    turns += std::ranges::max(hits);
  }
  return turns;
}

}  // namespace

// It tries every padding that fits.
Exchange plan_exchange(const PassForm& form, int length, int done, int radix, bool writes_across,
                       bool reads_across) {
  const int block = done * radix;
  Exchange best{};
  int fewest = -1;
  for (int pad = 0; pad < 16; ++pad) {
    const int least = length + length / block * pad;
    for (int pitch = least; pitch < std::min(least + 16, room_for_line(length) + 1); ++pitch) {
      const Exchange tried{block, pad, pitch};
      const int turns =
          turns_of(form, tried, writes_across, [&](int j) { return j / done * block + j % done; }) +
          turns_of(form, tried, reads_across, [](int j) { return j; });
      if (fewest >= 0 && turns >= fewest) continue;
      best = tried;
      fewest = turns;
    }
  }
  return best;
}

}  // namespace lanewise::detail::fourier
