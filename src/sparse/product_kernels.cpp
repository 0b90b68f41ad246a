#include "sparse/product_kernels.hpp"

#include "lanewise/compute/generic.hpp"
#include "lanewise/tensor/creation.hpp"
#include "lanewise/tensor/manipulation.hpp"
#include "tensor/operands/kernels.hpp"

namespace lanewise::detail::sparse {
namespace {

using tensor::Position;
using tensor::run_kernel;

Value times(const Value& first, const Value& second, Absorbing zeros) {
  Value product = cast(first * second, first.dtype());  // The cast keeps it from being fused.
  if (zeros.first) product = select(first == 0, 0, product);
  if (zeros.second) product = select(second == 0, 0, product);
  return product;
}

Position in_row(Position position, const Value& row) {
  position[0] = row;
  return position;
}

/// `position` is the piece, and then the column if there is one.
void store_piece(const Position& position, const Value& sum, const AnyArray& targets,
                 const AnyArray& partials, const AnyArray& y) {
  if (!targets) return y[position] = sum;
  const Value target = targets[position[0]];
  if (!partials) return y[in_row(position, target)] = sum;
  if_(target >= 0, [&] { y[in_row(position, target)] = sum; }).else_([&] {
    partials[in_row(position, ~target)] = sum;
  });
}

/// A lane for each piece and column. After the first round there are no values and no columns, and
/// `x` has the partial sums.
void sum_pieces(const AnyLanes& lanes, const AnyArray& starts, const AnyArray& values,
                const AnyArray& columns, const AnyArray& x, Absorbing zeros,
                const AnyArray& targets, const AnyArray& partials, const AnyArray& y) {
  const Position at = lanes.position();
  Value sum(y.dtype(), 0);
  for (const Value k : range(starts[at[0]], starts[at[0] + 1]))
    sum += values ? times(values[k], x[in_row(at, columns[k])], zeros) : x[in_row(at, k)];
  store_piece(at, sum, targets, partials, y);
}

/// A group for each window. Neighbouring lanes load neighbouring entries, whatever rows those are
/// in, and leave their products in shared memory. Then each lane adds up a piece.
void sum_windows(const AnyLanes& lanes, const AnyArray& windows, const AnyArray& starts,
                 const AnyArray& values, const AnyArray& columns, const AnyArray& x,
                 Absorbing zeros, const AnyArray& targets, const AnyArray& partials,
                 const AnyArray& y) {
  // The cache is better spent on `x`, whose elements are gathered many times.
  for (const AnyArray& array : {values, columns, starts, targets}) {
    if (array) array.mark_streamed();
  }
  // Without the gaps, the pieces of a long row would all start in one bank.
  const auto spread = [](const auto& k) { return k + (k >> 5); };
  const AnyArray terms = shared_array(y.dtype(), {spread(window_terms)}, uninitialized);
  const Value window = lanes.group_index(), lane = lanes.local_index();
  const Value first_piece = windows(window, 0), end_piece = windows(window + 1, 0);
  const Value first_term = windows(window, 1), last_term = max(windows(window + 1, 1) - 1, 0);

  // No load is under a branch, so that all are in flight at once. Spare lanes repeat the last.
  const Value own = first_piece + lane, near = min(own, cast(starts.shape() - 2, int32));
  const Value own_begin = starts[near], own_end = starts[near + 1];
  std::vector<Value> factors, places;
  for (int k = 0; k < window_terms; k += window_lanes) {
    const Value entry = min(first_term + lane + k, last_term);
    places.push_back(columns[entry]);
    factors.push_back(values[entry]);
  }
  for (std::size_t k = 0; k < factors.size(); ++k)
    factors[k] = times(factors[k], x[places[k]], zeros);
  for (int k = 0; k < std::ssize(factors); ++k) terms[spread(lane + k * window_lanes)] = factors[k];
  barrier();

  const auto add_up = [&](const Value& piece, const Value& begin, const Value& end) {
    Value sum(y.dtype(), 0);
    for (const Value k : range(begin - first_term, end - first_term)) sum += terms[spread(k)];
    store_piece({piece}, sum, targets, partials, y);
  };
  if_(own < end_piece, [&] { add_up(own, own_begin, own_end); });
  for (const Value piece : range(own + window_lanes, end_piece, window_lanes))
    add_up(piece, starts[piece], starts[piece + 1]);
}

void dot_rows(const AnyLanes& lanes, const AnyArray& rows, const AnyArray& columns,
              const AnyArray& left, const AnyArray& right, Absorbing zeros, const AnyArray& dots) {
  const Value entry = lanes.index(), row = rows[entry], column = columns[entry];
  if (left.rank() == 1) return dots[entry] = times(left[row], right[column], zeros);
  Value sum(dots.dtype(), 0);
  for (const Value k : range(left.shape(1))) sum += times(left(row, k), right(column, k), zeros);
  dots[entry] = sum;
}

/// Launched as a user's kernel, a loop of gathers gets the compiler's schedules: on `cpu`, scalar
/// code, which is several times faster than vectors whose lanes wait for the longest row.
GenericOptions gathering(std::string_view name) {
  return {.name = name, .bounds = Bounds::unchecked};
}

/// Rows are read in any order, so each should be in one place.
Tensor with_packed_rows(const Tensor& x) {
  return x.rank() == 2 && x.strides()[1] > 1 ? contiguous(x) : x;
}

}  // namespace

Tensor multiply_rows(const Pattern& pattern, const Tensor& values, const Tensor& x,
                     Absorbing zeros) {
  const auto with_rows = [&](std::int64_t rows) {
    Shape shape = x.shape();
    shape[0] = rows;
    return shape;
  };
  const Tensor y = empty(with_rows(pattern.shape[0]), x.dtype(), x.device());
  const std::optional<Tensor>& windows = pattern.partition.windows;
  Tensor source = with_packed_rows(x);
  for (const Round& round : pattern.partition.rounds) {
    const bool is_first = &round == pattern.partition.rounds.data();
    const auto in_first = [&](const Tensor& array) {
      return as_in(is_first ? array.evaluated() : ArrayRef());
    };
    std::optional<Tensor> partials;
    if (round.partial_count != 0)
      partials = empty(with_rows(round.partial_count), x.dtype(), x.device());
    if (is_first && windows && x.rank() == 1) {
      run_kernel({"sparse product", {window_lanes}}, windows->shape()[0] - 1, sum_windows,
                 as_in(*windows), as_in(round.starts), as_in(values), as_in(pattern.columns),
                 as_in(source), fixed(zeros), as_in(round.targets), as_inout(partials),
                 as_inout(y));
    } else {
      launch_generic(gathering(is_first ? "sparse product" : "long rows"),
                     with_rows(round.piece_count()), sum_pieces, as_in(round.starts),
                     in_first(values), in_first(pattern.columns), as_in(source), fixed(zeros),
                     as_in(round.targets), as_inout(partials), as_inout(y));
    }
    if (partials) source = *partials;
  }
  return y;
}

Tensor multiply_at_entries(const Pattern& pattern, const Tensor& left, const Tensor& right,
                           Absorbing zeros) {
  const Tensor dots = empty(pattern.columns.shape(), left.dtype(), left.device());
  launch_generic(gathering("products at entries"), dots.shape(), dot_rows,
                 as_in(pattern.entry_rows()), as_in(pattern.columns), as_in(with_packed_rows(left)),
                 as_in(with_packed_rows(right)), fixed(zeros), as_inout(dots));
  return dots;
}

}  // namespace lanewise::detail::sparse
