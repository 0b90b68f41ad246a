// Cholesky, LU and triangular solves, by halving. Nearly all the work is then in matrix products,
// and groups do the narrow blocks that are left.
#include "linalg/large/large.hpp"
#include "linalg/routines/elimination.hpp"
#include "linalg/routines/routines.hpp"
#include "tensor/graph/counts.hpp"

namespace lanewise::detail::dense {
namespace {

using tensor::divide_up;

constexpr int block_side = 32;
constexpr int panel_width = 16;

/// About half, in whole blocks.
std::int64_t first_half(std::int64_t size, int unit) { return divide_up(size, 2 * unit) * unit; }

void subtract_product(const Tensor& target, const Tensor& a, const Tensor& b, bool portable) {
  target -= matmul(a, b, {.portable = portable});
}

/// The columns that this group takes, of `width` at most.
Span columns_of_part(const Work& work, const Index& columns, int width) {
  const Index first = work.part.value() * width;
  return {first, least_of(first + width, columns)};
}

void solve_block(Team& team, const Work& work) {
  const Matrix x =
      work.out[0].block(work.out[0].rows, columns_of_part(work, work.out[0].columns, block_side));
  const Index n(x.rows.value(), block_side);
  const Matrix own = team.matrix(n, {x.columns.value(), block_side}, x.type);
  team.copy(own, x);
  substitute(team, work.in[0], own, work.settings.is_upper, work.settings.is_unit);
  team.copy(x, own);
}

void factor_in_place(const Tensor& a, bool portable) {
  if (rows_of(a) <= block_side)
    return run_in_shared_memory({"cholesky", cholesky_routine, {a}, {a}});
  const Slice first{0, first_half(rows_of(a), block_side)}, second{first.stop};
  const Tensor below = block(a, second, first);
  factor_in_place(block(a, first, first), portable);
  solve_triangle(conjugated(block(a, first, first)), matrix_transpose(below), false, false,
                 portable);
  subtract_product(block(a, second, second), below, adjoint(below), portable);
  factor_in_place(block(a, second, second), portable);
}

// These two take the matrix and the pivots, and the numbers of a panel's columns.

void factor_panel(Team& team, const Work& work) {
  const Matrix &a = work.out[0], &pivots = work.out[1];
  const Index &begin = work.numbers[0], &end = work.numbers[1];
  eliminate(team, a.block({begin, a.rows}, {begin, end}), end - begin,
            [&](const Index& step, const Index& row) {
              team.once([&] { pivots.set(0, begin + step, {(begin + row + 1).value()}); });
            });
}

constexpr int exchange_lanes = 128;

void exchange_rows(Team& team, const Work& work) {
  const Matrix &a = work.out[0], &pivots = work.in[0];
  const Index &begin = work.numbers[0], &end = work.numbers[1];
  team.each(columns_of_part(work, a.columns, exchange_lanes), [&](const Index& j) {
    if_((j.value() < begin.value()) | (j.value() >= end.value()), [&] {
      team.loop({begin, end}, [&](const Index& k) {
        const Index row = pivots(0, k).re - 1;
        const Entry upper = a(k, j);
        const Entry lower = a(row, j);
        a.set(row, j, upper);
        a.set(k, j, lower);
      });
    });
  });
}

void eliminate_columns(const Lu& lu, std::int64_t begin, std::int64_t end, bool portable) {
  const Tensor& a = lu.factors;
  if (end - begin <= panel_width) {
    run_in_groups({"lu", factor_panel, {}, {a, lu.pivots}, {}, {begin, end}},
                  rows_of(a) > 512 ? 1024 : 256);
    return run_in_groups({"lu", exchange_rows, {lu.pivots}, {a}, {}, {begin, end}}, exchange_lanes,
                         divide_up(columns_of(a), exchange_lanes));
  }
  const std::int64_t middle = begin + first_half(end - begin, panel_width);
  const Slice first{begin, middle}, second{middle, end}, rest{middle};
  eliminate_columns(lu, begin, middle, portable);
  solve_triangle(block(a, first, first), block(a, first, second), false, true, portable);
  subtract_product(block(a, rest, second), block(a, rest, first), block(a, first, second),
                   portable);
  eliminate_columns(lu, middle, end, portable);
}

}  // namespace

void solve_triangle(const Tensor& t, const Tensor& x, bool is_upper, bool is_unit, bool portable) {
  if (rows_of(t) <= block_side) {
    return run_in_groups(
        {"substitute", solve_block, {t}, {x}, {.is_upper = is_upper, .is_unit = is_unit}}, 256,
        divide_up(columns_of(x), block_side));
  }
  const Slice top{0, first_half(rows_of(t), block_side)}, bottom{top.stop};
  const Slice &first = is_upper ? bottom : top, &second = is_upper ? top : bottom;
  solve_triangle(block(t, first, first), block(x, first, {}), is_upper, is_unit, portable);
  subtract_product(block(x, second, {}), block(t, second, first), block(x, first, {}), portable);
  solve_triangle(block(t, second, second), block(x, second, {}), is_upper, is_unit, portable);
}

Tensor large_cholesky(const Tensor& a, bool portable) {
  const Tensor lower = row_major_copy(a);
  factor_in_place(lower, portable);
  return tril(lower);
}

Lu large_lu(const Tensor& a, bool portable) {
  Lu lu{a, matrices_for(a, 1, rows_of(a), int32)};
  eliminate_columns(lu, 0, rows_of(a), portable);
  return lu;
}

Tensor large_solve(const char* name, const Tensor& a, const std::optional<Tensor>& b,
                   Failure failure, bool portable) {
  const std::int64_t n = rows_of(a);
  const Tensor both = large_lu(concat({a, b ? *b : identities_for(a, n, n)}, 2), portable).factors;
  const Tensor factors = block(both, {}, {0, n}), x = row_major_copy(block(both, {}, {n}));
  require_diagonal(name, factors, failure);
  solve_triangle(factors, x, false, true, portable);
  solve_triangle(factors, x, true, false, portable);
  return x;
}

}  // namespace lanewise::detail::dense
