// Records the routines in a user's kernel. Those with a fixed number of steps are differentiated as
// they are written.
#include "lanewise/linalg/in_kernels.hpp"

#include <algorithm>

#include "lanewise/derive/in_kernels.hpp"
#include "lang/recorder.hpp"
#include "linalg/derivatives/refinement.hpp"
#include "linalg/routines/routines.hpp"

namespace lanewise::detail {
namespace {

using namespace dense;

class Decomposer {
 public:
  explicit Decomposer(DType type) : type_(promote(type, float32)) { team_->serves_batch = false; }

  Matrix matrix(int rows, int columns) const { return team_->matrix(rows, columns, type_); }
  Matrix matrix(const SmallMatrix& given, bool is_constant) const {
    const Matrix own = matrix(given.rows, given.columns);
    for (int k = 0; k < given.rows * given.columns; ++k) {
      const Value entry(type_, given.entries[k]);
      own.set(k / given.columns, k % given.columns, {is_constant ? stop_gradient(entry) : entry});
    }
    return own;
  }

  std::vector<Matrix> run(Routine routine, const Work& work) const {
    routine(*team_, work);
    return work.out;
  }

  std::vector<Matrix> eigh(const SmallMatrix& a) const {
    const std::vector<Matrix> found = run(
        eigh_routine,
        {{matrix(a, true)}, {matrix(1, a.rows), matrix(a.rows, a.rows)}, {.has_vectors = true}});
    give_eigh_slopes(matrix(a, false), found[0], found[1]);
    return found;
  }

  std::vector<Matrix> svd(const SmallMatrix& a, bool is_full) const {
    const int k = std::min(a.rows, a.columns);
    const bool is_wide = a.rows < a.columns;
    const Matrix s = matrix(1, k), u = matrix(a.rows, a.rows), vh = matrix(a.columns, a.columns);
    run(svd_routine, {{matrix(a, true)}, {s, u, vh}, {true, is_wide, a.rows != a.columns}});
    is_wide ? give_svd_slopes(matrix(a, false).adjoint(), vh.adjoint(), s, u)
            : give_svd_slopes(matrix(a, false), u, s, vh.adjoint());
    if (is_full) return {u, s, vh};
    return {u.block(u.rows, s.columns), s, vh.block(s.columns, vh.columns)};
  }

  std::vector<Matrix> polar(const SmallMatrix& given) const {
    const int n = given.rows;
    const Matrix s = matrix(1, n), u = matrix(n, n), vh = matrix(n, n), a = matrix(given, true);
    run(svd_routine, {{a}, {s, u, vh}, {.has_vectors = true}});
    // A reflection is undone along the least singular value, where that costs least.
    const Value reflects =
        run(determinant_routine, {{product(u, vh)}, {matrix(1, 1)}})[0](0, 0).re < 0;
    for (const Matrix& x : {s, u}) {
      for (int i = 0; i < x.rows.most(); ++i)
        x.set(i, n - 1, pick(reflects, -x(i, n - 1), x(i, n - 1)));
    }
    const Matrix rotation = product(u, vh);
    const Matrix inner = product(rotation.adjoint(), a), stretch = matrix(n, n);
    for (int i = 0; i < n; ++i) {
      for (int j = 0; j <= i; ++j) {
        const Entry mean{inner(i, j).re * 0.5 + inner(j, i).re * 0.5};
        stretch.set(i, j, mean);
        stretch.set(j, i, mean);
      }
    }
    give_polar_slopes(matrix(given, false), u, s, vh.adjoint(), rotation, stretch);
    return {rotation, stretch};
  }

  std::vector<Matrix> decompose(Decomposition kind,
                                const std::vector<SmallMatrix>& operands) const {
    const SmallMatrix& a = operands[0];
    switch (kind) {
      case Decomposition::cholesky:
        return run(cholesky_routine, {{matrix(a, false)}, {matrix(a.rows, a.rows)}});
      case Decomposition::qr:
      case Decomposition::complete_qr: {
        const int k = kind == Decomposition::qr ? std::min(a.rows, a.columns) : a.rows;
        return run(qr_routine, {{matrix(a, false)}, {matrix(a.rows, k), matrix(k, a.columns)}});
      }
      case Decomposition::eigh: return eigh(a);
      case Decomposition::svd: return svd(a, true);
      case Decomposition::reduced_svd: return svd(a, false);
      case Decomposition::polar: return polar(a);
      case Decomposition::solve: break;
    }
    return run(solve_routine, {{matrix(a, false), matrix(operands[1], false)},
                               {matrix(a.rows, operands[1].columns)}});
  }

 private:
  /// Of square matrices.
  Matrix product(const Matrix& a, const Matrix& b) const {
    const int n = a.rows.most();
    const Matrix result = matrix(n, n);
    const auto left = [&](int i, int j) { return a(i, j).re; };
    const auto right = [&](int i, int j) { return b(i, j).re; };
    for (int k = 0; k < n * n; ++k)
      result.set(k / n, k % n, {product_entry(k / n, k % n, n, left, right)});
    return result;
  }

  std::unique_ptr<Team> team_ = lane_team();
  DType type_;
};

}  // namespace

std::vector<SmallMatrix> record_decomposition(Decomposition kind,
                                              const std::vector<SmallMatrix>& operands,
                                              Location where) {
  std::vector<ir::Site>& sites = Recorder::current().builder.program().sites;
  const std::size_t first_site = sites.size();
  const DType type = operands[0].entries[0].dtype();
  std::vector<SmallMatrix> results;
  for (const Matrix& found : Decomposer(type).decompose(kind, operands)) {
    SmallMatrix& result =
        results.emplace_back(SmallMatrix{found.rows.most(), found.columns.most(), {}});
    for (int k = 0; k < result.rows * result.columns; ++k)
      result.entries.push_back(cast(found(k / result.columns, k % result.columns).re, type));
  }
  // Faults and refusals name the user's line.
  for (ir::Site& site : std::span(sites).subspan(first_site)) {
    site.file = where.file;
    site.line = where.line;
  }
  return results;
}

}  // namespace lanewise::detail
