// eigh and svd by Jacobi's method across the device: a launch for each round, in which a group
// rotates each pair of rows.
#include "lanewise/tensor/indexing.hpp"
#include "linalg/large/large.hpp"
#include "linalg/large/progress.hpp"
#include "linalg/routines/rotations.hpp"
#include "linalg/team/launch.hpp"
#include "linalg/vendor.hpp"
#include "tensor/graph/counts.hpp"

namespace lanewise::detail::dense {
namespace {

constexpr int round_lanes = 128;
constexpr int rows_per_group = 8;

/// The arguments of a round's kernels. `x` is a square matrix, and perhaps the vectors beside it.
struct Round {
  explicit Round(const Work& work)
      : is_active(work.in[0](0, 0).re != 0),
        x(work.out[0]),
        table(work.out[1]),
        marks(work.out[2]),
        number(work.numbers[0]),
        sweep(work.numbers[1]) {}

  Value is_active;
  const Matrix &x, &table, &marks;
  const Index &number, &sweep;
};

template <Turn (*FindTurn)(Team&, const Matrix&, const Pair&)>
void rotate_pair(Team& team, const Work& work) {
  const Round round(work);
  if_(round.is_active, [&] {
    const Pair pair = pair_in(round.number, work.part, round.x.rows);
    const Turn turn = FindTurn(team, round.x, pair);
    team.once([&] {
      turn.store(round.table, work.part);
      if_(turn.matters, [&] { round.marks.set(0, work.part, {round.sweep.value()}); });
    });
    if_(magnitude(turn.sine) != 0, [&] {
      team.each(round.x.columns, [&](const Index& j) { turn.rotate_rows(round.x, pair, j); });
    });
  });
}

Turn diagonal_turn(Team& /*team*/, const Matrix& x, const Pair& pair) {
  return turn_to_diagonal(x, pair);
}

Turn orthogonal_turn(Team& team, const Matrix& x, const Pair& pair) {
  const auto inner = [&](const Index& p, const Index& q, Value Entry::* part) {
    return team.fold(Fold::sum, constant(x.type, 0).re, x.rows,
                     [&](const Index& j) -> Value { return (x(p, j) * conjugate(x(q, j))).*part; });
  };
  const Value first = inner(pair.p, pair.p, &Entry::re);
  const Value second = inner(pair.q, pair.q, &Entry::re);
  Entry across{inner(pair.p, pair.q, &Entry::re)};
  if (is_complex(x.type)) across.im = inner(pair.p, pair.q, &Entry::im);
  return turn_to_orthogonal(first, second, across, x.rows);
}

void rotate_columns(Team& team, const Work& work) {
  const Round round(work);
  const Index first = work.part.value() * rows_per_group;
  if_(round.is_active, [&] {
    team.each({first, least_of(first + rows_per_group, round.x.rows)}, round.table.columns,
              [&](const Index& i, const Index& k) {
                Turn::load(round.table, k)
                    .rotate_columns(round.x, pair_in(round.number, k, round.x.rows), i);
              });
  });
}

/// Gives the rotated matrices, and beside them `start` times the same rotations.
Tensor converge(const char* name, const Tensor& a, bool is_hermitian,
                const std::optional<Tensor>& start) {
  const std::int64_t n = rows_of(a), pairs = n / 2;
  Tensor x = start ? concat({a, *start}, 2) : row_major_copy(a);
  const Tensor marks = zeros({count_of(a), 1, pairs}, int32, a.device());
  const Tensors state{x, matrices_for(a, 4, pairs), marks};
  Tensor is_active = ones({count_of(a), 1, 1}, int32, a.device());
  Progress progress;
  for (int sweep = 1; sweep <= most_sweeps; ++sweep) {
    Job rows{name,
             is_hermitian ? rotate_pair<diagonal_turn> : rotate_pair<orthogonal_turn>,
             {is_active},
             state};
    Job columns{name, rotate_columns, {is_active}, state};
    for (std::int64_t round = 0; round < n - 1 + n % 2; ++round) {
      rows.numbers = columns.numbers = {round, sweep};
      run_in_groups(rows, round_lanes, pairs);
      if (is_hermitian) run_in_groups(columns, round_lanes, tensor::divide_up(n, rows_per_group));
    }
    is_active = eval(astype(max(marks, {.axis = 2, .keepdims = true}) == sweep, int32));
    progress.note(is_active);
    if (progress.is_known_to_be_done()) break;
  }
  require_zero(name, is_active, Failure::not_converged, {x});
  return x;
}

/// The conjugates of rows, as columns in an order.
Tensor as_columns(const Tensor& rows, const Tensor& order) {
  return adjoint(take_along_axis(rows, matrix_transpose(order), 1));
}

/// The values, U and V of a triangle.
Tensors svd_of_triangle(const Tensor& r, bool has_vectors, bool portable) {
  const std::int64_t n = rows_of(r);
  // A library's eigenvectors of R R^H are as good as most of the sweeps. The rest restore the
  // accuracy that the product has lost.
  const std::optional<Tensors> guess =
      portable ? std::nullopt : Vendor(matmul(r, adjoint(r)), 4).eigh(true);
  const Tensor start = guess ? adjoint((*guess)[1]) : identities_for(r, n, n);
  const Tensor x = converge("svd", guess ? matmul(start, r) : r, false,
                            has_vectors ? std::optional(start) : std::nullopt);
  const Tensor rows = block(x, {}, {0, n});
  const Tensor lengths = eval(matrix_transpose(vector_norm(rows, {.axis = 2, .keepdims = true})));
  const Tensor order = ascending_order(-lengths);
  const Tensor values = take_along_axis(lengths, order, 2);
  if (!has_vectors) return {values};
  return {values, as_columns(block(x, {}, {n}), order),
          factor_qr(as_columns(rows, order), Vectors::reduced, portable)[0]};
}

}  // namespace

Tensors large_eigh(const Tensor& a, bool has_vectors) {
  const std::int64_t n = rows_of(a);
  const Scaled scaled(hermitian_from_lower(a), "eigh");
  const Tensor x = converge("eigh", scaled.matrices, true,
                            has_vectors ? std::optional(identities_for(a, n, n)) : std::nullopt);
  const Tensor diagonal = real(diagonal_row(x));
  const Tensor order = ascending_order(diagonal);
  const Tensor values = take_along_axis(diagonal, order, 2) / scaled.scale;
  if (!has_vectors) return {values};
  return {values, with_fixed_phases(as_columns(block(x, {}, {n}), order))};
}

// QR comes first. It makes the matrix square, and the rows of R need fewer sweeps than its columns.
Tensors large_svd(const Tensor& a, Vectors vectors, bool portable) {
  const std::int64_t m = rows_of(a), n = columns_of(a);
  const bool has_vectors = vectors != Vectors::none;
  const Scaled scaled(a, "svd");
  const Tensors qr = has_vectors ? factor_qr(scaled.matrices, vectors, portable)
                                 : large_qr(scaled.matrices, vectors, portable);
  const Tensor r = block(qr[1], {0, n}, {});
  Tensors small = m > n ? factor_svd(r, std::min(vectors, Vectors::reduced), portable)
                        : svd_of_triangle(r, has_vectors, portable);
  const Tensor values = small[0] / scaled.scale;
  if (!has_vectors) return {values};
  Tensor u = matmul(block(qr[0], {}, {0, n}), small[1], {.portable = portable});
  if (columns_of(qr[0]) > n) u = concat({u, block(qr[0], {}, {n})}, 2);
  return svd_with_fixed_phases(values, u, m > n ? adjoint(small[2]) : small[2]);
}

}  // namespace lanewise::detail::dense
