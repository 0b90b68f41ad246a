#include "lanewise/tensor/sorting.hpp"

#include <algorithm>
#include <utility>

#include "core/report.hpp"
#include "lanewise/tensor/creation.hpp"
#include "lanewise/tensor/elementwise.hpp"
#include "lanewise/tensor/indexing.hpp"
#include "lanewise/tensor/manipulation.hpp"
#include "tensor/complex/complex.hpp"
#include "tensor/index/selection.hpp"
#include "tensor/operands/observer.hpp"
#include "tensor/sort/buckets.hpp"
#include "tensor/sort/float_keys.hpp"
#include "tensor/sort/network.hpp"
#include "tensor/sort/radix.hpp"
#include "tensor/sort/side_by_side.hpp"

namespace lanewise {
namespace {

using namespace detail;
using namespace detail::tensor;

/// Up to this length, comparing all pairs is quicker than a radix sort's passes.
constexpr std::int64_t short_row = 128;

/// A lane for each element counts those that belong before it.
void rank_kernel(const AnyLanes& launch, Order order, const AnyArray& source,
                 const AnyArray& target, bool positions) {
  const Value row = launch.index(0);
  const Value place = launch.index(1);
  const Value pattern = source(row, place);
  const Value own = order.key_of(pattern);
  Value rank = place.like(0);
  for (const Value& k : range(source.shape(1))) {
    const Value other = order.key_of(source(row, k));
    rank += cast((other < own) | ((other == own) & (k < place)), k.dtype());
  }
  target(row, rank) = positions ? place : pattern;
}

void sort_short_rows(Order order, const Tensor& patterns, const Tensor& result, bool positions) {
  run_kernel({"rank sort"}, patterns.shape(), rank_kernel, fixed(order), as_in(patterns),
             as_inout(result), fixed(positions));
}

void move_by_digit(const RadixPass& pass) {
  const Device device = pass.patterns.device();
  const bool in_groups = is_on_gpu(pass.patterns) && usual_group(device) >= RadixPass::digits &&
                         device.info().limits.shared_bytes >= least_shared_for_radix;
  in_groups ? move_in_groups(pass) : void(move_serially(pass));
}

void sort_by_digits(Order order, const Tensor& patterns, const Tensor& result, bool positions) {
  const Device device = patterns.device();
  RadixPass pass{order, 0, patterns, {}, {}, {}};
  for (; pass.shift < bits_of(order.type); pass.shift += RadixPass::digit_bits) {
    const int left = (bits_of(order.type) - pass.shift) / RadixPass::digit_bits;
    const auto spare = [&](DType type) { return empty(patterns.shape(), type, device); };
    if (!positions) {
      // The result's memory serves every other pass.
      pass.moved_patterns = left % 2 == 1 ? result : spare(result.dtype());
    } else if (left == 1) {
      pass.moved_positions = result;
    } else {
      pass.moved_patterns = spare(patterns.dtype());
      pass.moved_positions = spare(position_type(patterns.shape()[1]));
    }
    move_by_digit(pass);
    pass.patterns = std::exchange(pass.moved_patterns, {}).value_or(Tensor());
    pass.positions = std::exchange(pass.moved_positions, {});
  }
}

void sort_on_processor(Order order, const Tensor& patterns, const Tensor& result, bool positions) {
  const auto sorted = [&] {
    return positions
               ? Elements{empty(patterns.shape(), patterns.dtype(), patterns.device()), result}
               : Elements{result, {}};
  };
  const std::int64_t length = patterns.shape()[1];
  const std::int64_t size = size_of(order.type);
  const std::int64_t by_network = positions ? 0 : network_capacity(patterns);
  if (length <= std::max(by_network, longest_row_for_one_lane)) {
    sort_each_row(order, patterns, sorted());
  } else if (by_network != 0 || (size >= 4 && length * size >= least_bytes_for_buckets)) {
    sort_in_buckets(order, patterns, sorted());
  } else {
    sort_by_digits(order, patterns, result, positions);
  }
}

void sort_long_rows(Order order, const Tensor& patterns, const Tensor& result, bool positions) {
  if (is_on_gpu(patterns)) return sort_by_digits(order, patterns, result, positions);
  if (!is_float(order.type) || is_half(order.type))
    return sort_on_processor(order, patterns, result, positions);
  const auto sort_keys = [&](const Tensor& sorted) {
    sort_on_processor({order.pattern_type()}, keys_of(order, patterns), sorted, positions);
  };
  if (positions) return sort_keys(result);
  if (patterns.shape()[1] <= RadixPass::digits * network_capacity_in_buffer(patterns)) {
    sort_on_processor(order, patterns, result, false);  // A network finds each key only once.
  } else {
    const Tensor keys = empty(result.shape(), result.dtype(), result.device());
    sort_keys(keys);
    floats_of(order, keys, result);
  }
  restore_ties(order, patterns, result);
}

Tensor arrange(const Tensor& x, const SortOptions& options, bool positions, const char* action) {
  const int axis = detail::resolve(options.axis, x.rank(), action)[0];
  require_real(x.dtype(), action);
  const DType type = positions ? int64 : x.dtype();
  if (x.size() == 0) return empty(x.shape(), type, x.device());
  if (!positions && observer_of(x)) {
    Selection permutation = select_along(x, arrange(x, options, true, action), axis);
    permutation.may_repeat = false;
    return read_selected(permutation, Gather::take_along_axis);
  }
  const Unobserved unobserved;
  const Order order{x.dtype(), options.descending};
  const Tensor turned = matrix_transpose(around_axis(x, axis));
  const Tensor rows =
      reinterpreted(contiguous(reshape(turned, {-1, x.shape()[axis]})), order.pattern_type());
  const Tensor result = empty(rows.shape(), type, x.device());
  (can_sort_side_by_side(order, rows, positions) ? sort_side_by_side
   : x.shape()[axis] <= short_row                ? sort_short_rows
                                                 : sort_long_rows)(
      order, rows, positions ? result : reinterpreted(result, order.pattern_type()), positions);
  return reshape(contiguous(matrix_transpose(reshape(result, turned.shape()))), x.shape());
}

}  // namespace

Tensor sort(const Tensor& x, const SortOptions& options) {
  return arrange(x, options, false, "sort");
}

Tensor argsort(const Tensor& x, const SortOptions& options) {
  return arrange(x, options, true, "argsort");
}

SortedKeys sort_keys(const Tensor& keys, int bits) {
  if ((keys.dtype() != uint32 && keys.dtype() != int32) || keys.rank() != 1) {
    throw TypeError(fmt::format("sort_keys is given {} of the shape {}.", to_string(keys.dtype()),
                                to_string(keys.shape())),
                    "give it int32 or uint32 with one axis, or use argsort.");
  }
  if (bits < 1 || bits > 32 || position_type(keys.size()) != int32) {
    throw ValueError(fmt::format("sort_keys is given {} keys of {} bits.", keys.size(), bits),
                     "give it at most 2^30 keys of 1 to 32 bits, or use argsort.");
  }
  const auto spare = [&](DType type) { return empty({1, keys.size()}, type, keys.device()); };
  if (keys.size() == 0) return {spare(keys.dtype())(0), spare(int32)(0)};
  const Unobserved unobserved;
  RadixPass pass{{uint32}, 0, reinterpreted(contiguous(keys), uint32)(newaxis), {}, {}, {}};
  for (; pass.shift < bits; pass.shift += RadixPass::digit_bits) {
    pass.moved_patterns = spare(uint32);
    pass.moved_positions = spare(int32);
    move_by_digit(pass);
    pass.patterns = *pass.moved_patterns;
    pass.positions = pass.moved_positions;
  }
  const SortedKeys sorted{reinterpreted(pass.patterns, keys.dtype())(0), pass.positions.value()(0)};
  // It is last, and names the results, so that a fault belongs to them.
  const auto require_range = [](const AnyLanes& launch, const AnyArray& given, const Value& most,
                                const AnyArray&, const AnyArray&) {
    check(cast(given[launch.index()], uint32) <= most,
          "the key at this lane's position is negative, or has more bits than sort_keys was told");
  };
  const unsigned most = ~0U >> std::max(32 - bits, keys.dtype() == int32 ? 1 : 0);
  if (most != ~0U) {
    run_kernel({"sort_keys"}, keys.shape(), require_range, as_in(keys), most, as_inout(sorted.keys),
               as_inout(sorted.order));
  }
  return sorted;
}

TopK top_k(const Tensor& x, Extent k, const TopKOptions& options) {
  const int axis = detail::resolve(options.axis, x.rank(), "top_k")[0];
  if (k.value < 0 || k.value > x.shape()[axis]) {
    throw ValueError(fmt::format("top_k is asked for {} elements on axis {} of the shape {}.",
                                 k.value, axis, to_string(x.shape())),
                     "ask for 0 up to the size of that axis.");
  }
  const Tensor order = arrange(x, {axis, options.largest}, true, "top_k");
  const Tensor first = moveaxis(moveaxis(order, axis, 0)(Slice{0, k}), 0, axis);
  const Tensor indices = eval(astype(first, int64));
  return {take_along_axis(x, indices, axis), indices};
}

}  // namespace lanewise
