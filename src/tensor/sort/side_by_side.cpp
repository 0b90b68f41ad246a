#include "tensor/sort/side_by_side.hpp"

#include "tensor/sort/network.hpp"
#include "tensor/sort/radix.hpp"

namespace lanewise::detail::tensor {
namespace {

constexpr int position_bits = 10;

/// A key has its position in its low bits, if that is wanted.
DType key_type(Order order, bool positions) {
  return bits_of(order.type) + (positions ? position_bits : 0) > 32 ? uint64 : uint32;
}

int capacity_for(std::int64_t length) {
  return std::max(power_to_cover(length, 1 << position_bits), 128);
}

void exchange_all(const AnyArray& keys, const Value& lane, int lanes, const Value& length) {
  const Value levels = bit_width(as_unsigned(length - 1));
  for (const Value& level : range(levels)) {
    const Value run = length.like(1) << (levels - 1 - level);
    for (const Value& step : range(level + 1)) {
      const Value start = select(step == 0, run.like(0), run);
      const Value apart = select(step == 0, run, (length.like(1) << (levels - step)) - run);
      // The places below `end` whose bit `run` is that of `start`.
      const Value end = max(length - apart - start, length.like(0));
      for (const Value& k : range((end >> 1 & -run) + min(end & (2 * run - 1), run))) {
        const Value first = (((k & -run) << 1) + start + (k & (run - 1))) * lanes + lane;
        const Value second = first + apart * lanes;
        const Value a = keys[first], b = keys[second];
        keys[first] = min(a, b);
        keys[second] = max(a, b);
      }
    }
  }
}

void kernel(const AnyLanes& launch, Order order, int capacity, const AnyArray& source,
            const AnyArray& target, bool positions) {
  const auto lanes = static_cast<int>(stated_group().size());
  const DType type = key_type(order, positions);
  const AnyArray keys = shared_array(type, capacity * lanes, uninitialized);
  const Value lane = launch.local_index(), row = launch.index();
  const Value length = cast(source.shape(1), int32);
  // A key does not tell a zero's sign or a NaN's bits.
  Value has_lost = cast(false, bool_);
  for (const Value& k : range(length)) {
    const Value pattern = source(min(row, source.shape(0) - 1), k);
    const Value key = order.key_of(pattern);
    keys[k * lanes + lane] = positions ? cast(key, type) << position_bits | cast(k, type) : key;
    if (!positions && is_float(order.type))
      has_lost = has_lost | (order.pattern_of(key) != cast(pattern, type));
  }
  exchange_all(keys, lane, lanes, length);
  if_(row < source.shape(0), [&] {
    for (const Value& k : range(length)) {
      const Value key = keys[k * lanes + lane];
      target(row, k) = cast(positions ? key & ((1 << position_bits) - 1) : order.pattern_of(key),
                            target.dtype());
    }
    if (positions || !is_float(order.type)) return;
    if_(has_lost, [&] {
      for (const Bits tied : {Bits{0}, order.last_pattern()}) {
        const Value key = order.key_of(cast(tied, order.pattern_type()));
        Value next = length.like(0);
        for (const Value& k : range(length)) next += cast(keys[k * lanes + lane] < key, int32);
        for (const Value& k : range(length)) {
          const Value pattern = source(row, k);
          if_(order.key_of(pattern) == key, [&] {
            target(row, next) = pattern;
            next += 1;
          });
        }
      }
    });
  });
}

}  // namespace

bool can_sort_side_by_side(Order order, const Tensor& patterns, bool positions) {
  const std::int64_t length = patterns.shape()[1];
  const int lanes = network_lanes(patterns), size = size_of(order.type);
  // Past this, a network within the row or counting digits is quicker.
  const std::int64_t longest =
      size < 4 || (!positions && network_capacity(patterns) != 0) ? 128 : 1 << position_bits;
  return !is_on_gpu(patterns) && length > 4 && length <= longest && patterns.shape()[0] >= lanes &&
         (!positions || size < 8) &&
         capacity_for(length) * lanes * 8 <= patterns.device().info().limits.shared_bytes;
}

void sort_side_by_side(Order order, const Tensor& patterns, const Tensor& result, bool positions) {
  const int lanes = network_lanes(patterns);
  const int capacity = capacity_for(patterns.shape()[1]);
  run_kernel({"sort side by side", lanes}, divide_up(patterns.shape()[0], lanes), kernel,
             fixed(order), fixed(capacity), as_in(patterns), as_inout(result), fixed(positions));
}

}  // namespace lanewise::detail::tensor
