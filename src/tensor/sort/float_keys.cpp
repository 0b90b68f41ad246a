#include "tensor/sort/float_keys.hpp"

#include "lanewise/tensor/creation.hpp"
#include "lanewise/tensor/elementwise.hpp"
#include "lanewise/tensor/reductions.hpp"
#include "tensor/sort/segments.hpp"

namespace lanewise::detail::tensor {
namespace {

void convert_kernel(const AnyLanes& launch, Order order, bool to_keys, const AnyArray& source,
                    const AnyArray& target) {
  const Position at = launch.position();
  target[at] = to_keys ? order.key_of(source[at]) : order.pattern_of(source[at]);
}

void ties_kernel(const AnyLanes& launch, Order order, const AnyArray& source,
                 const AnyArray& target, const AnyArray& has_minus_zero) {
  const Value row = launch.group_index(0);
  const Value length = target.shape(1);
  const auto key_at = [&](const Value& place) { return order.key_of(target(row, place)); };
  for (const Bits tied : {Bits{0}, order.last_pattern()}) {
    const Value key = order.key_of(cast(tied, order.pattern_type()));
    Value next = row.like(0);
    Value end = length - 1;
    while_([&] { return next != end; },
           [&] {
             const Value middle = (next + end) >> 1;
             if_(key_at(middle) < key, [&] { next = middle + 1; }).else_([&] { end = middle; });
           });
    const Value is_tied = key_at(next) == key;
    if_(tied == 0 && has_minus_zero ? is_tied & has_minus_zero[row] : is_tied, [&] {
      for (const Value& place : range(length)) {
        const Value pattern = source(row, place);
        if_(order.key_of(pattern) == key, [&] {
          target(row, next) = pattern;
          next += 1;
        });
      }
    });
  }
}

}  // namespace

void restore_ties(Order order, const Tensor& patterns, const Tensor& result) {
  // Zeros are common, and right already unless one is negative. All threads can look for that.
  const Bits minus_zero = Bits{1} << (bits_of(order.type) - 1);
  std::optional<Tensor> has_minus_zero;
  if (patterns.shape()[1] > longest_row_for_one_lane)
    has_minus_zero = any(patterns == minus_zero, {.axis = 1});
  run_kernel({"restore ties", 1}, patterns.shape()[0], ties_kernel, fixed(order), as_in(patterns),
             as_inout(result), as_in(has_minus_zero));
}

Tensor keys_of(Order order, const Tensor& patterns) {
  Tensor keys = empty(patterns.shape(), patterns.dtype(), patterns.device());
  run_kernel({"keys of floats"}, patterns.shape(), convert_kernel, fixed(order), fixed(true),
             as_in(patterns), as_inout(keys));
  return keys;
}

void floats_of(Order order, const Tensor& keys, const Tensor& result) {
  run_kernel({"floats of keys"}, keys.shape(), convert_kernel, fixed(order), fixed(false),
             as_in(keys), as_inout(result));
}

}  // namespace lanewise::detail::tensor
