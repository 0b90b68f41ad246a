#include "fft/node.hpp"

#include <algorithm>
#include <numeric>

#include "fft/transformer.hpp"
#include "gradient/rules/kinds.hpp"
#include "lanewise/tensor/creation.hpp"
#include "lanewise/tensor/elementwise.hpp"
#include "lanewise/tensor/manipulation.hpp"
#include "runtime/device/scopes.hpp"
#include "tensor/complex/complex.hpp"
#include "tensor/operands/operands.hpp"

namespace lanewise::detail::fourier {
namespace {

using Domain = tensor::Transform::Domain;

/// From the last axis to the first, except that a real one comes at the real end. A complex axis of
/// length 1 changes nothing.
Shape order_of(const Request& request, const Shape& shape) {
  const Domain domain = request.transform.domain;
  std::vector<int> axes = request.axes;
  if (domain != Domain::complex) axes.pop_back();
  std::erase_if(axes, [&](int axis) { return shape[axis] == 1; });
  std::ranges::sort(axes, std::greater());
  if (domain != Domain::complex || axes.empty())
    axes.insert(domain == Domain::from_real ? axes.begin() : axes.end(), request.axes.back());
  Shape order;
  for (const int axis : axes) order.push_back(axis);
  return order;
}

Tensor add_node(const Request& request, const Tensor& x) {
  tensor::Operation operation{.kind = tensor::Kind::transform,
                              .axes = order_of(request, x.shape()),
                              .portable = request.portable,
                              .transform = request.transform};
  operation.transform.prepare = prepare;
  operation.transform.is_reproducible = needs_same_bits(x.storage()->device);
  const Shape shape = operation.transform.result_shape(x.shape(), operation.axes);
  std::vector<TensorOperand> operands{x};
  if (is_complex(x.dtype())) {
    const tensor::ComplexParts parts = tensor::parts_of(x);
    operands = {parts.re, parts.im};
  }
  const bool is_real = request.transform.domain == Domain::to_real;
  const Tensor value = tensor::defer(x.storage()->device, operation, part_type(x.dtype()),
                                     shape.size() * (is_real ? 1 : 2), operands);
  return reshape(is_real ? value : view_as_complex(reshape(value, {shape.size(), 2})), shape);
}

/// A transposed view is transformed as it lies in memory, and its result lies likewise.
Tensor add_in_memory_order(Request request, const Tensor& x) {
  std::vector<int> moved;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (x.shape()[axis] > 1 && x.strides()[axis] != 0) moved.push_back(axis);
  }
  std::vector<int> sorted = moved;
  std::ranges::stable_sort(sorted, std::greater(),
                           [&](int axis) { return std::abs(x.strides()[axis]); });
  if (sorted == moved || needs_same_bits(x.storage()->device)) return add_node(request, x);
  std::vector<int> order(x.rank()), back(x.rank());
  std::iota(order.begin(), order.end(), 0);
  for (std::size_t k = 0; k < moved.size(); ++k) order[moved[k]] = sorted[k];
  for (int axis = 0; axis < x.rank(); ++axis) back[order[axis]] = axis;
  for (int& axis : request.axes) axis = back[axis];
  return permute_dims(add_node(request, permute_dims(x, order)), back);
}

/// Times `factor` at the terms of half a spectrum that stand for two of the whole.
Tensor weigh_inner_terms(const Request& request, const Tensor& z, double factor) {
  const int axis = request.axes.back();
  Shape shape = z.shape();
  for (int k = 0; k < shape.rank(); ++k) shape[k] = k == axis ? shape[k] : 1;
  const Tensor term =
      reshape(arange(0, shape[axis], 1, tensor::position_type(2 * shape[axis]), z.device()), shape);
  const Tensor weights = where((term == 0) || (term * 2 == request.transform.real_length), 1,
                               full({}, factor, part_type(z.dtype()), z.device()));
  return tensor::by_parts(z, [&](const Tensor& part) { return part * weights; });
}

/// The conjugate transpose, which goes the other way between the domains.
Tensor apply_adjoint(Request request, const Tensor& cotangent) {
  tensor::Transform& transform = request.transform;
  transform.is_inverse = !transform.is_inverse;
  if (transform.domain == Domain::complex) return fourier::apply(request, cotangent);
  if (transform.domain == Domain::from_real) {
    transform.domain = Domain::to_real;
    return fourier::apply(request, weigh_inner_terms(request, cotangent, 0.5));
  }
  transform.domain = Domain::from_real;
  return weigh_inner_terms(request, fourier::apply(request, cotangent), 2);
}

Tensor as_reals(const Tensor& x) { return is_complex(x.dtype()) ? view_as_real(x) : x; }
Tensor from_reals(const Tensor& x, bool is_real) { return is_real ? x : view_as_complex(x); }

}  // namespace

Tensor apply(const Request& request, const Tensor& x) {
  if (tensor::observer_of(x) == nullptr) return add_in_memory_order(request, x);
  const bool takes_reals = request.transform.domain == Domain::from_real;
  const bool gives_reals = request.transform.domain == Domain::to_real;
  gradient::LinearMap map{
      [=](const Tensor& operand, gradient::LinearMap::Constants /*none*/) {
        return as_reals(fourier::apply(request, from_reals(operand, takes_reals)));
      },
      [=](gradient::Backward& step, const gradient::Change& change,
          gradient::LinearMap::Constants /*none*/) {
        step.add(0, {as_reals(apply_adjoint(request, from_reals(change.values, gives_reals))),
                     change.gaps});
      }};
  return from_reals(gradient::perform_linear(std::move(map), as_reals(x)), gives_reals);
}

}  // namespace lanewise::detail::fourier
