// The libraries store a matrix by columns, and overwrite it. So each gets a transposed copy.
#include "linalg/vendor.hpp"

#include <algorithm>

#include "linalg/team/launch.hpp"
#include "runtime/submit.hpp"
#include "tensor/operands.hpp"

namespace lanewise::detail::dense {
namespace {

using enum Factoring::Kind;

Tensor turned_copy(const Tensor& x) { return copy_of(matrix_transpose(x)); }

/// A real matrix's vectors for a conjugate pair come as their real and their imaginary part.
Tensor unpacked(const Tensor& packed, const Tensor& values) {
  const Tensor sign = imag(values);
  return make_complex(where(sign < 0, roll(packed, {1}, 2), packed),
                      where(sign > 0, roll(packed, {-1}, 2), where(sign < 0, -packed, 0)));
}

}  // namespace

Vendor::Plan Vendor::plan(Factoring::Kind kind, std::int64_t count, bool has_vectors,
                          std::optional<std::int64_t> columns) const {
  DeviceState& device = a_.device().state();
  if (tensor::is_on_gpu(a_) && active_recording(device) != nullptr) return nullptr;
  const Plan found = device.pool.with_room([&] {
    return device.backend->plan_factoring({kind, a_.dtype(), count_of(a_), rows_of(a_),
                                           columns.value_or(columns_of(a_)), count, has_vectors});
  });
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
  const Plan factor = plan(potrf);
  if (factor == nullptr) return {};
  const Tensor turned = turned_copy(a_);
  require_zero("cholesky", run("cholesky", factor, {turned}), Failure::not_definite, {turned});
  require_diagonal("cholesky", turned, Failure::not_definite);  // It may have let NaN pass.
  return contiguous(tril(matrix_transpose(turned)));
}

std::optional<Lu> Vendor::lu() const {
  const Plan factor = plan(getrf);
  if (factor == nullptr) return {};
  const Lu lu{turned_copy(a_), matrices_for(a_, 1, rows_of(a_), factor->pivot_type)};
  run("lu", factor, {lu.factors, lu.pivots});
  return lu;
}

std::optional<Tensor> Vendor::solve(const char* name, const std::optional<Tensor>& b,
                                    Failure failure) const {
  const std::int64_t n = rows_of(a_);
  const Plan invert = b ? nullptr : plan(getri);
  const Plan finish = invert != nullptr ? invert : plan(getrs, b ? columns_of(*b) : n);
  const std::optional<Lu> found = finish != nullptr ? lu() : std::nullopt;
  if (!found) return {};
  require_diagonal(name, found->factors, failure);
  Tensors arrays{found->factors, found->pivots};
  if (invert == nullptr) arrays.push_back(turned_copy(b ? *b : identities_for(a_, n, n)));
  run(name, finish, arrays);
  return turned_copy(invert != nullptr ? arrays[0] : arrays[2]);
}

std::optional<Tensors> Vendor::qr(std::int64_t columns) const {
  const std::int64_t m = rows_of(a_), n = columns_of(a_), count = std::min(m, n);
  const Plan factor = plan(geqrf), form = plan(orgqr, count, true, columns);
  if (factor == nullptr || form == nullptr) return {};
  // LAPACK takes care of its own range.
  const std::optional<Scaled> scaled =
      tensor::is_on_gpu(a_) ? std::optional(Scaled(a_)) : std::nullopt;
  const Tensor turned = turned_copy(scaled ? scaled->matrices : a_);
  const Tensor taus = matrices_for(a_, 1, count);
  run("qr", factor, {turned, taus});
  const Tensor r = triu(block(matrix_transpose(turned), {0, columns}, {}));
  const Tensor q =
      columns <= n ? copy_of(block(turned, {0, columns}, {}))
                   : concat({turned, zeros({count_of(a_), m - n, m}, a_.dtype(), a_.device())}, 1);
  run("qr", form, {q, taus});
  return with_positive_diagonal(matrix_transpose(q), scaled ? r / scaled->scale : r);
}

std::optional<Tensors> Vendor::eigh(bool has_vectors) const {
  const Plan factor = plan(syevd, 0, has_vectors);
  if (factor == nullptr) return {};
  const Scaled scaled(hermitian_from_lower(a_), "eigh");
  const Tensor turned = copy_of(conjugated(scaled.matrices));
  const Tensor values = matrices_for(a_, 1, rows_of(a_), part_type(a_.dtype()));
  require_zero("eigh", run("eigh", factor, {turned, values}), Failure::not_converged,
               {turned, values});
  if (!has_vectors) return Tensors{values / scaled.scale};
  return Tensors{values / scaled.scale, with_fixed_phases(matrix_transpose(turned))};
}

std::optional<Tensors> Vendor::svd(Vectors vectors) const {
  const std::int64_t m = rows_of(a_), n = columns_of(a_);
  const std::int64_t k = vectors == Vectors::full ? m : n;
  const Plan factor = plan(gesvd, k, vectors != Vectors::none);
  if (factor == nullptr) return {};
  const Scaled scaled(a_, "svd");
  Tensors arrays{turned_copy(scaled.matrices), matrices_for(a_, 1, n, part_type(a_.dtype()))};
  if (vectors != Vectors::none)
    arrays.insert(arrays.end(), {matrices_for(a_, k, m), matrices_for(a_, n, n)});
  require_zero("svd", run("svd", factor, arrays), Failure::not_converged, arrays);
  const Tensor values = arrays[1] / scaled.scale;
  if (vectors == Vectors::none) return Tensors{values};
  const Tensor v = factor->gives_v ? matrix_transpose(arrays[3]) : conjugated(arrays[3]);
  return svd_with_fixed_phases(values, matrix_transpose(arrays[2]), v);
}

std::optional<Tensors> Vendor::eig(bool has_vectors) const {
  const std::int64_t n = rows_of(a_);
  const Plan factor = plan(geev, 0, has_vectors);
  if (factor == nullptr) return {};
  // Scaling comes after balancing, which the library does. Or else small entries could be lost.
  const Tensor is_finite = all(isfinite(a_), {.axis = {1, 2}, .keepdims = true});
  Tensors arrays{turned_copy(where(is_finite, a_, 0)),
                 matrices_for(a_, 1, n, promote(a_.dtype(), complex64))};
  if (has_vectors) arrays.push_back(matrices_for(a_, n, n));
  require_zero("eig", !is_finite, Failure::not_finite, {arrays[0]});
  require_zero("eig", run("eig", factor, arrays), Failure::not_converged, arrays);
  if (!has_vectors) return Tensors{arrays[1]};
  const Tensor vectors = matrix_transpose(arrays[2]);
  return Tensors{arrays[1], with_fixed_phases(
                                is_complex(a_.dtype()) ? vectors : unpacked(vectors, arrays[1]))};
}

}  // namespace lanewise::detail::dense
