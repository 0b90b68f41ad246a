#include "lanewise/tensor/products.hpp"

#include "core/report.hpp"
#include "lanewise/tensor/creation.hpp"
#include "lanewise/tensor/elementwise.hpp"
#include "lanewise/tensor/reductions.hpp"
#include "tensor/broadcast.hpp"
#include "tensor/complex/complex.hpp"
#include "tensor/defer.hpp"
#include "tensor/matmul/product.hpp"
#include "tensor/matmul/shapes.hpp"

namespace lanewise {
namespace {

using namespace detail;
using namespace detail::tensor;

Shape leading_axes(const Tensor& x) {
  Shape shape;
  for (int axis = 0; axis < x.rank() - 2; ++axis) shape.push_back(x.shape()[axis]);
  return shape;
}

/// Both have the result's type and the same shape.
Tensor sum_of_products(const Tensor& a, const Tensor& b, int axis) {
  const DType wide = accumulator_of_product(a.dtype());
  return as_one_operation([&] {
    return converted(sum(converted(a, wide) * converted(b, wide), {.axis = axis, .dtype = wide}),
                     a.dtype());
  });
}

/// These take two tensors of rank 3, with one type and one batch size.
Tensor by_reduction(const Tensor& a, const Tensor& b) {
  const Shape terms{a.shape()[0], a.shape()[1], a.shape()[2], b.shape()[2]};
  return sum_of_products(broadcast_to(expand_dims(a, 3), terms),
                         broadcast_to(expand_dims(b, 1), terms), 2);
}

/// As when points are rotated. Memory sets the pace then, and elementwise work fuses.
bool has_few_terms(const Tensor& a, const Shape& result) {
  return a.shape()[2] == 1 || (a.shape()[2] <= 4 && result.size() >= 1 << 14);
}

Tensor term_by_term(const Tensor& a, const Tensor& b) {
  const DType wide = accumulator_of_product(a.dtype());
  return as_one_operation([&] {
    const auto term = [&](std::int64_t k) {
      return converted(a(ellipsis, Slice{k, k + 1}), wide) *
             converted(b(Slice{}, Slice{k, k + 1}), wide);
    };
    Tensor total = term(0);
    for (std::int64_t k = 1; k < a.shape()[2]; ++k) total = total + term(k);
    return converted(total, a.dtype());
  });
}

ProductShape shape_of(const Tensor& a, const Tensor& b) {
  return {a.shape()[0], a.shape()[1], b.shape()[2], a.shape()[2]};
}

/// From a processor's caches, its library's code for one matrix and a vector is faster still.
bool suits_host_library(const Tensor& matrix) {
  return !is_on_gpu(matrix) && (matrix.dtype() == float32 || matrix.dtype() == float64) &&
         matrix.shape()[0] == 1 && std::min(matrix.shape()[1], matrix.shape()[2]) > 1 &&
         matrix.size() >= 1 << 15 && is_dense(matrix) && !matrix.storage()->is_pending();
}

Tensor multiply_batches(const Tensor& a, const Tensor& b, const MatmulOptions& options) {
  const Shape shape{a.shape()[0], a.shape()[1], b.shape()[2]};
  if (a.shape()[2] == 0 || shape.size() == 0) return zeros(shape, a.dtype(), a.device());
  if (!options.portable && has_few_terms(a, shape)) return term_by_term(a, b);
  if (shape_of(a, b).has_vector() &&
      (options.portable || !suits_host_library(shape[2] == 1 ? a : b)))
    return by_reduction(a, b);
  const TensorOperand operands[] = {a, b};
  return defer(a.storage()->device,
               {.kind = Kind::product, .tf32 = options.tf32, .portable = options.portable},
               a.dtype(), shape, operands);
}

/// One real product: the rows of `a` are read as pairs, and each element of `b` becomes the 2 x 2
/// matrix that multiplies by it. Only the smaller factor is copied so.
Tensor multiply_complex(const Tensor& a, const Tensor& b, const MatmulOptions& options) {
  const auto [batch, m, n, k] = shape_of(a, b);
  const auto turned = [&] {
    return contiguous(
        matrix_transpose(multiply_complex(matrix_transpose(b), matrix_transpose(a), options)));
  };
  if (!is_complex(b.dtype())) return turned();
  const auto in_rows = [](const Tensor& z) {
    return reshape(view_as_real(z), {z.shape()[0], z.shape()[1], 2 * z.shape()[2]});
  };
  const auto finish = [](const Tensor& rows, std::int64_t columns) {
    return view_as_complex(reshape(rows, {rows.shape()[0], rows.shape()[1], columns, 2}));
  };
  if (!is_complex(a.dtype())) return finish(multiply_batches(a, in_rows(b), options), n);
  if (k == 0 || Shape{batch, m, n}.size() == 0) return zeros({batch, m, n}, a.dtype(), a.device());
  if (shape_of(a, b).has_vector() || k == 1) return by_reduction(a, b);
  if (n > 4 * m) return turned();
  const ComplexParts parts = parts_of(b.strides()[0] == 0 ? b(Slice{0, 1}) : b);
  const Tensor blocks = stack({stack({parts.re, parts.im}, 3), stack({-parts.im, parts.re}, 3)}, 2);
  const Tensor right = broadcast_to(reshape(blocks, {-1, 2 * k, 2 * n}), {batch, 2 * k, 2 * n});
  return finish(multiply_batches(in_rows(a), right, options), n);
}

}  // namespace

void tensor::multiply(const Product& product, const MatmulOptions& options) {
  const auto& [a, b, c, accumulates] = product;
  const ProductShape shape = shape_of(a, b);
  if (!shape.is_small() && !options.portable && multiply_by_vendor(product, options.tf32)) return;
  if (shape.suits_reduction()) return c.assign(by_reduction(a, b));
  const bool takes_tiles = is_on_gpu(a) ? shape.suits_tiles() : shape.repays_copies();

  takes_tiles ? multiply_in_tiles(product, options) : multiply_directly(product);
}

Tensor matmul(const Tensor& a, const Tensor& b, const MatmulOptions& options) {
  require_same_device(a, b, "matmul");
  const std::optional<Shape> batch = broadcast_shapes(leading_axes(a), leading_axes(b));
  if (a.rank() == 0 || b.rank() == 0 || !batch ||
      a.shape()[a.rank() - 1] != b.shape()[std::max(b.rank() - 2, 0)]) {
    throw ValueError(fmt::format("matmul: the shapes {} and {} cannot be multiplied.",
                                 to_string(a.shape()), to_string(b.shape())),
                     "give (..., m, k) and (..., k, n), whose leading axes broadcast.");
  }
  Shape shape = *batch;
  if (a.rank() > 1) shape.push_back(a.shape()[a.rank() - 2]);
  if (b.rank() > 1) shape.push_back(b.shape()[b.rank() - 1]);
  const DType type = promote(a.dtype(), b.dtype());
  const auto as_batch = [&](const Tensor& x) {
    const std::int64_t rows = x.shape()[x.rank() - 2];
    const std::int64_t columns = x.shape()[x.rank() - 1];
    Shape whole = *batch;
    whole.push_back(rows);
    whole.push_back(columns);
    const DType own = is_complex(x.dtype()) ? type : part_type(type);
    return reshape(broadcast_to(converted(x, own), whole), {batch->size(), rows, columns});
  };
  Tensor left = as_batch(a.rank() == 1 ? expand_dims(a, 0) : a);
  Tensor right = as_batch(b.rank() == 1 ? expand_dims(b, 1) : b);
  // Many products with one right side are one taller product.
  if (left.shape()[0] > 1 && right.strides()[0] == 0 && left.layout().is_contiguous()) {
    left = reshape(left, {1, left.shape()[0] * left.shape()[1], left.shape()[2]});
    right = right(Slice{0, 1});
  }
  return reshape((is_complex(type) ? multiply_complex : multiply_batches)(left, right, options),
                 shape);
}

Tensor vecdot(const Tensor& a, const Tensor& b, int axis) {
  require_same_device(a, b, "vecdot");
  const int common = std::min(a.rank(), b.rank());
  const int from_end = detail::resolve(axis, common, "vecdot")[0] - common;
  const std::optional<Shape> shape = broadcast_shapes(a.shape(), b.shape());
  if (!shape || a.shape()[a.rank() + from_end] != b.shape()[b.rank() + from_end] ||
      (axis >= 0 && a.rank() != b.rank())) {
    throw ValueError(fmt::format("vecdot: the shapes {} and {} cannot be multiplied on axis {}.",
                                 to_string(a.shape()), to_string(b.shape()), axis),
                     "give a negative axis with the same size in both; the others must broadcast.");
  }
  const DType type = promote(a.dtype(), b.dtype());
  return as_one_operation([&] {
    return sum_of_products(
        broadcast_to(converted(is_complex(a.dtype()) ? conj(a) : a, type), *shape),
        broadcast_to(converted(b, type), *shape), from_end);
  });
}

}  // namespace lanewise
