// QR by panels. A group factors each, and its reflections reach the other columns together, as
// I - V T V^H, in two matrix products. A very tall matrix is first cut into a batch of shorter
// ones, since one group would otherwise walk all its rows.
#include <algorithm>

#include "linalg/large/large.hpp"
#include "linalg/routines/reflections.hpp"
#include "linalg/team/launch.hpp"
#include "tensor/graph/counts.hpp"

namespace lanewise::detail::dense {
namespace {

constexpr int reflections_per_panel = 32;

void triangulate_panel(Team& team, const Work& work) {
  triangulate(team, work.out[0], work.out[1],
              team.matrix(1, reflections_per_panel, work.out[0].type));
}

/// The product of a panel's reflections is I - `v` `weighted`.
struct Panel {
  std::int64_t begin;
  Tensor v, weighted;
};

Panel make_panel(const Tensor& a, std::int64_t begin, std::int64_t width, bool portable) {
  const Tensor columns = block(a, {begin}, {begin, begin + width});
  const Tensor taus = matrices_for(a, 1, width, part_type(a.dtype()));
  run_in_groups({"qr", triangulate_panel, {}, {columns, taus}}, rows_of(a) > 1024 ? 1024 : 256);
  const Tensor v = eval(where(diagonal_mask(columns), 1, tril(columns)));
  // The inverse of T is 1 / tau on the diagonal, and V^H V above it.
  const Tensor weighted = eval(row_major_copy(matrix_transpose(taus) * adjoint(v)));
  solve_triangle(matmul(weighted, v, {.portable = portable}), weighted, true, true, portable);
  return {begin, v, weighted};
}

Tensors qr_by_panels(const Tensor& given, Vectors vectors, bool portable) {
  const MatmulOptions options{.portable = portable};
  const Tensor a = row_major_copy(given);
  const std::int64_t m = rows_of(a), n = columns_of(a), count = std::min(m, n);
  std::vector<Panel> panels;
  for (std::int64_t begin = 0; begin < count; begin += reflections_per_panel) {
    const std::int64_t width = std::min<std::int64_t>(reflections_per_panel, count - begin);
    const Panel panel = make_panel(a, begin, width, portable);
    const Tensor rest = block(a, {begin}, {begin + width});
    if (rest.size() != 0)
      rest -= matmul(adjoint(panel.weighted), matmul(adjoint(panel.v), rest, options), options);
    if (vectors != Vectors::none) panels.push_back(panel);
  }
  const std::int64_t k = vectors == Vectors::full ? m : count;
  const Tensor r = triu(block(a, {0, k}, {}));
  if (vectors == Vectors::none) return {{}, r};
  const Tensor q = row_major_copy(identities_for(a, m, k));
  for (; !panels.empty(); panels.pop_back()) {
    const Panel& panel = panels.back();
    const Tensor rest = block(q, {panel.begin}, {panel.begin});
    rest -= matmul(panel.v, matmul(panel.weighted, rest, options), options);
  }
  return with_positive_diagonal(q, r);
}

/// The pieces' triangles, stacked, have the whole's R.
Tensors qr_in_pieces(const Tensor& a, std::int64_t pieces, Vectors vectors, bool portable) {
  const std::int64_t count = count_of(a), m = rows_of(a), n = columns_of(a);
  // Rows of zeros fill the last piece. They are too few to hold a pivot, so Q has zeros there too.
  const std::int64_t height = tensor::divide_up(m, pieces);
  const Tensor filling = zeros({count, pieces * height - m, n}, a.dtype(), a.device());
  const Tensors own =
      large_qr(reshape(concat({a, filling}, 1), {count * pieces, height, n}), vectors, portable);
  Tensors joint = large_qr(reshape(own[1], {count, pieces * n, n}), vectors, portable);
  if (vectors == Vectors::none) return joint;
  const Tensor q =
      matmul(own[0], reshape(joint[0], {count * pieces, n, n}), {.portable = portable});
  return {row_major_copy(block(reshape(q, {count, pieces * height, n}), {0, m}, {})), joint[1]};
}

}  // namespace

Tensors large_qr(const Tensor& a, Vectors vectors, bool portable) {
  const std::int64_t pieces =
      std::min<std::int64_t>(rows_of(a) / std::max<std::int64_t>(1024, 4 * columns_of(a)), 512);
  if (pieces < 2 || vectors == Vectors::full) return qr_by_panels(a, vectors, portable);
  return qr_in_pieces(a, pieces, vectors, portable);
}

}  // namespace lanewise::detail::dense
