// The libraries store a matrix by columns, and overwrite it. So each gets a transposed copy.
#include "linalg/vendor.hpp"

#include <algorithm>

#include "lanewise/tensor/dtypes.hpp"
#include "lanewise/tensor/indexing.hpp"
#include "linalg/team/launch.hpp"
#include "runtime/device/backlog.hpp"
#include "runtime/work/submit.hpp"
#include "tensor/operands/operands.hpp"

namespace lanewise::detail::dense {
namespace {

using enum Factoring::Kind;

Tensor turned_copy(const Tensor& x) { return row_major_copy(matrix_transpose(x)); }

/// A real matrix's vectors for a conjugate pair come as their real and their imaginary part.
Tensor unpacked(const Tensor& packed, const Tensor& values) {
  const Tensor sign = imag(values);
  return make_complex(where(sign < 0, roll(packed, {1}, 2), packed),
                      where(sign > 0, roll(packed, {-1}, 2), where(sign < 0, -packed, 0)));
}

/// For each row, the one that all the exchanges bring there. cuSOLVER does them one after another,
/// which for many columns is slower than a gather.
Tensor sources_of(const Tensor& pivots) {
  static constexpr int lanes = 128;
  const auto trace_back = [](Team& team, const Work& work) {
    const Index n = work.in[0].columns, first = work.part.value() * lanes;
    team.each({first, least_of(first + lanes, n)}, [&](const Index& target) {
      Value row = target.value();
      team.loop(n, [&](const Index& step) {
        const Value k = (n - 1 - step).value();
        const Value other = cast(work.in[0](0, k).re, int32) - 1;
        row = select(row == k, other, select(row == other, k, row));
      });
      work.out[0].set(0, target, {row});
    });
  };
  Tensor sources = matrices_for(pivots, 1, columns_of(pivots), int32);
  run_in_groups({"lu", trace_back, {pivots}, {sources}}, lanes,
                tensor::divide_up(columns_of(pivots), lanes));
  return sources;
}

/// cuSOLVER's eigh can fail, or give vectors that are not orthogonal, for a matrix with a column of
/// tiny entries, or of a low rank. So the host waits for a test: the values must have the matrix's
/// norm, the vectors must be orthonormal, and the sum of their residuals must be small.
bool is_sound(const Tensor& a, const Tensor& values, const std::optional<Tensor>& vectors,
              const Tensor& codes) {
  const double limit = static_cast<double>(rows_of(a) + 100) * finfo(a.dtype()).eps;
  const SumOptions whole{.axis = {1, 2}, .keepdims = true};
  const Tensor squares = sum(real(a * conjugated(a)), whole);
  Tensor holds = codes == 0 && abs(sum(values * values, whole) - squares) <= squares * limit;
  if (vectors) {
    const Tensor errors = matmul(*vectors, adjoint(*vectors)) - diagonal_mask(*vectors);
    const SumOptions down{.axis = 1, .keepdims = true};
    const Tensor residual = matrix_transpose(sum(*vectors * matrix_transpose(values), down)) -
                            sum(a * sum(*vectors, down), {.axis = 2, .keepdims = true});
    holds = holds && all(abs(errors) <= limit, {.axis = {1, 2}, .keepdims = true}) &&
            all(abs(residual) <= limit * sqrt(squares), {.axis = 1, .keepdims = true});
  }
  return all(holds).item<bool>();
}

}  // namespace

Factoring Vendor::task(Factoring::Kind kind, std::int64_t count, bool has_vectors) const {
  return {kind, a_.dtype(), count_of(a_), rows_of(a_), columns_of(a_), count, has_vectors};
}

Vendor::Plan Vendor::plan(const Factoring& factoring) const {
  DeviceState& device = a_.device().state();
  if (tensor::is_on_gpu(a_) && active_recording(device) != nullptr) return nullptr;
  const Plan found =
      device.pool.with_room([&] { return device.backend->plan_factoring(factoring); });
  return found != nullptr && (found->takes_batch || count_of(a_) <= most_calls_) ? found : nullptr;
}

Tensor Vendor::run(const char* name, const Plan& plan, Tensors arrays) const {
  DeviceState& device = a_.device().state();
  arrays.push_back(matrices_for(a_, 1, 1, int32));
  arrays.push_back(empty({plan->workspace_bytes + 1}, uint8, a_.device()));
  std::vector<ArrayRef> memory;
  std::vector<Touch> touches;
  std::vector<Place> places;
  memory.reserve(arrays.size());
  for (const Tensor& array : arrays) {
    touches.push_back({&memory.emplace_back(array.evaluated()).allocation, true});
    places.push_back(origin_of(memory.back()));
  }
  for (const ArrayRef& array : memory) before_write(*array.allocation);
  submit(
      device, touches, name,
      [plan, places](Queue& queue) {
        plan->run(queue, std::span(places).first(places.size() - 1), places.back());
      },
      "kernel");
  return arrays[arrays.size() - 2];
}

std::optional<Tensor> Vendor::cholesky() const {
  const Plan factor = plan(task(potrf));
  if (factor == nullptr) return {};
  // By rows, the host's upper factor is our lower one, which saves both transpositions.
  const bool is_turned = tensor::is_on_gpu(a_);
  const Tensor own = is_turned ? turned_copy(a_) : row_major_copy(a_);
  require_zero("cholesky", run("cholesky", factor, {own}), Failure::not_definite, {own});
  require_diagonal("cholesky", own, Failure::not_definite);  // It may have let NaN pass.
  return contiguous(tril(is_turned ? matrix_transpose(own) : own));
}

std::optional<Lu> Vendor::lu() const {
  const Plan factor = plan(task(getrf));
  if (factor == nullptr) return {};
  Lu lu{turned_copy(a_), matrices_for(a_, 1, rows_of(a_), factor->pivot_type)};
  run("lu", factor, {lu.factors, lu.pivots});
  return lu;
}

std::optional<Tensor> Vendor::solve(const char* name, const std::optional<Tensor>& b,
                                    Failure failure) const {
  const std::int64_t n = rows_of(a_);
  Factoring substitution = task(getrs, b ? columns_of(*b) : n);
  substitution.is_permuted = tensor::is_on_gpu(a_) && substitution.count >= 256;
  const Plan invert = b ? nullptr : plan(task(getri));
  const Plan finish = invert != nullptr ? invert : plan(substitution);
  const std::optional<Lu> found = finish != nullptr ? lu() : std::nullopt;
  if (!found) return {};
  require_diagonal(name, found->factors, failure);
  if (invert != nullptr) {
    run(name, invert, {found->factors, found->pivots});
    return turned_copy(found->factors);
  }
  Tensor x = matrix_transpose(b ? *b : identities_for(a_, n, n));
  x = row_major_copy(substitution.is_permuted ? take_along_axis(x, sources_of(found->pivots), 2)
                                              : x);
  run(name, finish, {found->factors, found->pivots, x});
  return turned_copy(x);
}

std::optional<Tensors> Vendor::qr(std::int64_t columns) const {
  const std::int64_t m = rows_of(a_), n = columns_of(a_), count = std::min(m, n);
  Factoring forming = task(orgqr, count);
  forming.columns = columns;
  const Plan factor = plan(task(geqrf)), form = plan(forming);
  if (factor == nullptr || form == nullptr) return {};
  // LAPACK takes care of its own range.
  const std::optional<Scaled> scaled =
      tensor::is_on_gpu(a_) ? std::optional(Scaled(a_)) : std::nullopt;
  const Tensor turned = turned_copy(scaled ? scaled->matrices : a_);
  const Tensor taus = matrices_for(a_, 1, count);
  run("qr", factor, {turned, taus});
  const Tensor r = triu(block(matrix_transpose(turned), {0, columns}, {}));
  const Tensor q =
      columns <= n ? row_major_copy(block(turned, {0, columns}, {}))
                   : concat({turned, zeros({count_of(a_), m - n, m}, a_.dtype(), a_.device())}, 1);
  run("qr", form, {q, taus});
  return with_positive_diagonal(matrix_transpose(q), scaled ? r / scaled->scale : r);
}

std::optional<Tensors> Vendor::eigh(bool has_vectors) const {
  const Plan factor = plan(task(syevd, 0, has_vectors));
  if (factor == nullptr) return {};
  const Scaled scaled(hermitian_from_lower(a_), "eigh");
  const Tensor turned = row_major_copy(conjugated(scaled.matrices));
  const Tensor values = matrices_for(a_, 1, rows_of(a_), part_type(a_.dtype()));
  const Tensor codes = run("eigh", factor, {turned, values});
  const bool is_trusted = !tensor::is_on_gpu(a_);
  if (is_trusted) require_zero("eigh", codes, Failure::not_converged, {turned, values});
  Tensors results{values / scaled.scale};
  if (has_vectors) results.push_back(with_fixed_phases(matrix_transpose(turned)));
  if (is_trusted) return results;
  results = eval(results);  // So that nothing is left to queue after the wait.
  if (!is_sound(scaled.matrices, values, has_vectors ? std::optional(turned) : std::nullopt, codes))
    return {};
  return results;
}

std::optional<Tensors> Vendor::svd(Vectors vectors) const {
  const std::int64_t m = rows_of(a_), n = columns_of(a_);
  const std::int64_t k = std::min(m, n), count = vectors == Vectors::full ? std::max(m, n) : k;
  const Plan factor = plan(task(gesvd, count, vectors != Vectors::none));
  if (factor == nullptr) return {};
  const Scaled scaled(a_, "svd");
  Tensors arrays{turned_copy(scaled.matrices), matrices_for(a_, 1, k, part_type(a_.dtype()))};
  if (vectors != Vectors::none) {
    arrays.push_back(matrices_for(a_, m < n ? k : count, m));
    arrays.push_back(matrices_for(a_, n, m < n ? count : k));
  }
  require_zero("svd", run("svd", factor, arrays), Failure::not_converged, arrays);
  const Tensor values = arrays[1] / scaled.scale;
  if (vectors == Vectors::none) return Tensors{values};
  return svd_with_fixed_phases(values, matrix_transpose(arrays[2]), conjugated(arrays[3]));
}

std::optional<Tensors> Vendor::eig(bool has_vectors) const {
  const std::int64_t n = rows_of(a_);
  const Plan factor = plan(task(geev, 0, has_vectors));
  // The host tests the vectors, which it cannot do in a graph.
  if (factor == nullptr || (has_vectors && is_recording())) return {};
  const Scaled scaled(a_, "eig");
  // LAPACK takes care of its own range, and loses less to underflow before it balances.
  const bool is_scaled = tensor::is_on_gpu(a_);
  Tensors arrays{turned_copy(is_scaled ? scaled.matrices : where(scaled.scale != 0, a_, 0)),
                 matrices_for(a_, 1, n, promote(a_.dtype(), complex64))};
  if (has_vectors) arrays.push_back(matrices_for(a_, n, n));
  require_zero("eig", run("eig", factor, arrays), Failure::not_converged, arrays);
  const Tensor values = is_scaled ? arrays[1] / scaled.scale : arrays[1];
  if (!has_vectors) return Tensors{values};
  const Tensor given = matrix_transpose(arrays[2]);
  const Tensor vectors =
      with_fixed_phases(is_complex(a_.dtype()) ? given : unpacked(given, arrays[1]));
  if (any(are_spoiled(scaled, values, vectors, false)).item<bool>()) return {};
  return Tensors{values, vectors};
}

}  // namespace lanewise::detail::dense
