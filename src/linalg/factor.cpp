#include "linalg/factor.hpp"

#include <algorithm>

#include "linalg/large/conventions.hpp"
#include "linalg/large/large.hpp"
#include "linalg/routines/routines.hpp"
#include "linalg/vendor.hpp"
#include "runtime/device/scopes.hpp"
#include "tensor/operands/operands.hpp"

namespace lanewise::detail::dense {
namespace {

/// What a routine asks of a team.
struct Needs {
  std::int64_t rows, columns;  // Of the largest matrix that it works on.
  std::int64_t entries;        // Of all, with padded sides.
  bool iterates = false;
  // These are measured on an H200.
  std::int64_t vendor_side = 0;  // From this side on, a GPU's library is faster than a group.
  int vendor_calls = 1;          // It does so many matrices, one by one, while we do a whole batch.
};

enum class Worker : std::uint8_t { lane, group, device };

struct Choice {
  Choice(const Tensor& a, const Needs& needs, bool portable)
      : most_lanes(needs.iterates ? 1024 : 256) {
    const std::int64_t side = std::max(needs.rows, needs.columns);
    const std::int64_t shorter = std::min(rows_of(a), columns_of(a));
    // Each size of a lane's matrix is another kernel, which only a large batch repays.
    const std::int64_t words = needs.rows * needs.columns * size_of(a.dtype()) / 4;
    if (side <= 4 || (count_of(a) >= 4096 && side <= 8 && words <= (needs.iterates ? 36 : 64)))
      return;

    // A group's work is bounded, and the more so where the driver ends long loops.
    const std::int64_t most = tensor::target_of(a).cuts_loops ? 32 : 128;
    const bool fits = shorter <= most && side <= 8 * most && side * shorter <= most * most &&
                      fits_shared_memory(a, needs.entries);
    worker = fits ? Worker::group : Worker::device;
    if (portable || needs_same_bits(a.device().state())) return;
    const bool is_on_gpu = tensor::is_on_gpu(a);
    tries_vendor = !is_on_gpu || !fits || shorter >= needs.vendor_side;
    // Once one matrix fills the device, a batch gains us nothing.
    const std::int64_t fill = 1 + (shorter / 1024) * (shorter / 1024);
    most_calls = !is_on_gpu ? count_of(a) : fits ? 1 : needs.vendor_calls * fill;
  }

  void run(const Job& job) const {
    worker == Worker::lane ? run_in_lanes(job) : run_in_shared_memory(job, most_lanes);
  }

  int most_lanes;  // An elimination has too little work in each step for more.
  Worker worker = Worker::lane;
  bool tries_vendor = false;
  std::int64_t most_calls = 0;
};

std::int64_t padded_area(std::int64_t rows, std::int64_t columns) {
  return padded_side(rows) * padded_side(columns);
}

}  // namespace

Tensor factor_cholesky(const Tensor& a, bool portable) {
  const std::int64_t n = rows_of(a);
  const Choice choice(a, {n, n, padded_area(n, n), false, 64, 6}, portable);
  if (choice.tries_vendor) {
    if (std::optional<Tensor> result = Vendor(a, choice.most_calls).cholesky()) return *result;
  }
  if (choice.worker == Worker::device) return large_cholesky(a, portable);
  Tensor lower = matrices_for(a, n, n);
  choice.run({"cholesky", cholesky_routine, {a}, {lower}});
  return lower;
}

Tensor solve_system(const Tensor& a, const std::optional<Tensor>& b, Failure failure,
                    bool portable) {
  const std::int64_t n = rows_of(a), k = b ? columns_of(*b) : n;
  const char* const name = b ? "solve" : "inv";
  const Choice choice(a, {n, std::max(n, k), padded_area(n, n) + padded_area(n, k), false, 97, 3},
                      portable);
  if (choice.tries_vendor) {
    if (std::optional<Tensor> result = Vendor(a, choice.most_calls).solve(name, b, failure))
      return *result;
  }
  if (choice.worker == Worker::device) return large_solve(name, a, b, failure, portable);
  Tensor x = matrices_for(a, n, k);
  choice.run({name, solve_routine, b ? Tensors{a, *b} : Tensors{a}, {x}, {.failure = failure}});
  return x;
}

Tensors factor_determinant(const Tensor& a, bool as_logarithm, bool portable) {
  const std::int64_t n = rows_of(a);
  Tensors results{matrices_for(a, 1, 1)};
  if (as_logarithm) results.push_back(matrices_for(a, 1, 1, part_type(a.dtype())));
  const Choice choice(a, {n, n, padded_area(n, n), false, 97, 3}, portable);
  std::optional<Lu> lu = choice.tries_vendor ? Vendor(a, choice.most_calls).lu() : std::nullopt;
  if (!lu && choice.worker == Worker::device) lu = large_lu(row_major_copy(a), portable);
  lu ? set_determinant(*lu, results) : choice.run({"det", determinant_routine, {a}, results});
  return results;
}

Tensors factor_qr(const Tensor& a, Vectors vectors, bool portable) {
  const std::int64_t m = rows_of(a), n = columns_of(a);
  const std::int64_t k = vectors == Vectors::full ? m : std::min(m, n);
  const Choice choice(
      a, {m, std::max(n, k), padded_area(m, n) + padded_area(m, k) + 2 * (m + n), false, 129, 2},
      portable);
  if (choice.tries_vendor) {
    if (std::optional<Tensors> results = Vendor(a, choice.most_calls).qr(k)) return *results;
  }
  if (choice.worker == Worker::device) return large_qr(a, vectors, portable);
  Tensors results{matrices_for(a, m, k), matrices_for(a, k, n)};
  choice.run({"qr", qr_routine, {a}, results});
  return results;
}

Tensors factor_eigh(const Tensor& a, bool has_vectors, bool portable) {
  const std::int64_t n = rows_of(a);
  const std::int64_t padding = n <= widest_for_rows ? 32 * padded_side(n) : 0;
  Choice choice(a,
                {n, n, padded_area(n, n) * (has_vectors ? 2 : 1) + padding, true,
                 count_of(a) < 32 ? 65 : 33, 16},
                portable);
  if (choice.tries_vendor) {
    if (std::optional<Tensors> results = Vendor(a, choice.most_calls).eigh(has_vectors))
      return *results;
  }
  if (choice.worker == Worker::device) return large_eigh(a, has_vectors);
  // Once the batch fills a GPU, more lanes would only wait while a few work out the turns.
  if (a.dtype() == float32 && n <= widest_for_rows && count_of(a) >= 2048) choice.most_lanes = 32;
  Tensors results{matrices_for(a, 1, n, part_type(a.dtype()))};
  if (has_vectors) results.push_back(matrices_for(a, n, n));
  choice.run({"eigh", eigh_routine, {a}, results, {.has_vectors = has_vectors}});
  return results;
}

Tensors factor_svd(const Tensor& a, Vectors vectors, bool portable) {
  const std::int64_t m = std::max(rows_of(a), columns_of(a)),
                     n = std::min(rows_of(a), columns_of(a));
  const Settings settings{.has_vectors = vectors != Vectors::none,
                          .is_wide = rows_of(a) < columns_of(a),
                          .is_full = vectors == Vectors::full && m != n};
  const std::int64_t k = settings.is_full ? m : n;
  std::int64_t entries = padded_area(m, n) + 2 * m;
  if (settings.has_vectors) entries += padded_area(m, n) + padded_area(n, n);
  if (settings.is_full) entries += padded_area(m, m);
  const Choice choice(a, {m, k, entries, true, 129}, portable);

  if (choice.tries_vendor) {
    if (std::optional<Tensors> results = Vendor(a, choice.most_calls).svd(vectors)) return *results;
  }
  if (choice.worker == Worker::device) {
    Tensors found = large_svd(settings.is_wide ? adjoint(a) : a, vectors, portable);
    if (!settings.is_wide || !settings.has_vectors) return found;
    return {found[0], row_major_copy(adjoint(found[2])), row_major_copy(adjoint(found[1]))};
  }
  Tensors results{matrices_for(a, 1, n, part_type(a.dtype()))};
  if (settings.has_vectors) {
    results.push_back(matrices_for(a, rows_of(a), settings.is_wide ? n : k));
    results.push_back(matrices_for(a, settings.is_wide ? k : n, columns_of(a)));
  }
  choice.run({"svd", svd_routine, {a}, results, settings});
  return results;
}

Tensors factor_eig(const Tensor& a, bool has_vectors, bool portable) {
  const std::int64_t n = rows_of(a);
  const DType type = promote(a.dtype(), complex64);
  const std::int64_t matrices = !has_vectors ? 1 : is_complex(a.dtype()) ? 5 : 8;
  // A lane must choose among all its variables at each step, so only the least sizes suit it.
  const std::int64_t side =
      n <= 4 && (n <= 2 || count_of(a) >= 4096) ? n : std::max<std::int64_t>(n, 9);
  const Choice choice(a, {side, side, padded_area(n, n) * matrices + 8 * n, true, 129, 4},
                      portable);
  if (choice.tries_vendor) {
    if (std::optional<Tensors> results = Vendor(a, choice.most_calls).eig(has_vectors))
      return *results;
  }
  if (choice.worker == Worker::device) return large_eig(a, has_vectors, portable);
  Tensors results{matrices_for(a, 1, n, type)};
  if (has_vectors) results.push_back(matrices_for(a, n, n, type));
  choice.run({"eig", eig_routine, {a}, results, {.has_vectors = has_vectors}});
  return results;
}

}  // namespace lanewise::detail::dense
