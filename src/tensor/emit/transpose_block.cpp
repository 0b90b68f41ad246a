// Each step exchanges one bit of the line's number with that bit of the lane's.
#include "tensor/emit/transpose_block.hpp"

#include <algorithm>

namespace lanewise::detail::tensor {
namespace {

/// The lines in registers at once.
constexpr int most_lines = 4;

void exchange(Value& low, Value& high, int bit) {
  const Value lane = subgroup_lane();
  const Value is_low = (lane & bit) == 0;
  const Value next = select(is_low, low, subgroup_shuffle(high, lane ^ bit));
  high = select(is_low, subgroup_shuffle(low, lane ^ bit), high);
  low = next;
}

}  // namespace

void transpose_block(const AnyArray& array, const Value& first, int stride, int lanes) {
  for (int apart = 1; apart < lanes; apart *= most_lines) {
    const int count = std::min(most_lines, lanes / apart);
    for (const Value& k : range(first.like(lanes / count))) {
      const Value start = first + ((k & -apart) * count + (k & (apart - 1))) * stride;
      const auto place = [&](int line) { return Position{start + line * apart * stride}; };
      std::vector<Value> lines(count);
      for (int line = 0; line < count; ++line) lines[line] = array[place(line)];
      for (int bit = 1; bit < count; bit *= 2) {
        for (int line = 0; line < count; ++line) {
          if ((line & bit) == 0) exchange(lines[line], lines[line + bit], bit * apart);
        }
      }
      for (int line = 0; line < count; ++line) array[place(line)] = lines[line];
    }
  }
}

}  // namespace lanewise::detail::tensor
