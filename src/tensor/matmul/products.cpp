#include "lanewise/tensor/products.hpp"

#include "core/report.hpp"
#include "lanewise/tensor/creation.hpp"
#include "lanewise/tensor/elementwise.hpp"
#include "lanewise/tensor/reductions.hpp"
#include "runtime/device/scopes.hpp"
#include "tensor/complex/complex.hpp"
#include "tensor/defer/defer.hpp"
#include "tensor/multiply/product.hpp"
#include "tensor/operands/broadcast.hpp"
#include "tensor/schedule/products/shapes.hpp"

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

Tensor defer_product(const Tensor& a, const Tensor& b, const MatmulOptions& options) {
  const TensorOperand operands[] = {a, b};
  return defer(a.storage()->device,
               {.kind = Kind::product, .tf32 = options.tf32, .portable = options.portable},
               a.dtype(), {a.shape()[0], a.shape()[1], b.shape()[2]}, operands);
}

/// In a way that follows from the sizes alone. Where the results are too few to fill a GPU, the
/// shared axis is cut into parts, which make a batch.
Tensor multiply_reproducibly(const Tensor& a, const Tensor& b) {
  const ProductShape shape = shape_of(a, b);
  if (shape.suits_reduction()) return by_reduction(a, b);
  const std::int64_t parts = shape.parts_of_depth();
  if (parts == 1) return defer_product(a, b, {.portable = true});
  const std::int64_t length = shape.k / parts / 16 * 16, count = shape.k / length;
  const DType wide = accumulator_of_product(a.dtype());
  const Tensor left = converted(a, wide), right = converted(b, wide);
  const Slice whole{0, count * length}, rest{count * length};
  const Tensor products =
      defer_product(moveaxis(reshape(left(ellipsis, whole), {shape.m, count, length}), 1, 0),
                    reshape(right(all, whole), {count, length, shape.n}), {.portable = true});
  Tensor total = sum(products, {.axis = 0, .keepdims = true});
  if (shape.k > count * length)
    total = total + defer_product(left(ellipsis, rest), right(all, rest), {.portable = true});
  return converted(total, a.dtype());
}

Tensor multiply_batches(const Tensor& a, const Tensor& b, const MatmulOptions& options) {
  const Shape shape{a.shape()[0], a.shape()[1], b.shape()[2]};
  if (a.shape()[2] == 0 || shape.size() == 0) return zeros(shape, a.dtype(), a.device());
  if (!options.portable && has_few_terms(a, shape)) return term_by_term(a, b);
  if (is_float(a.dtype()) && needs_same_bits(a.storage()->device))
    return multiply_reproducibly(a, b);
  if (shape_of(a, b).has_vector() &&
      (options.portable || !suits_host_library(shape[2] == 1 ? a : b)))
    return by_reduction(a, b);
  return defer_product(a, b, options);
}

/// As real numbers, with rows twice as long.
Tensor in_rows(const Tensor& z) {
  if (!is_complex(z.dtype())) return z;
  return reshape(view_as_real(z), {z.shape()[0], z.shape()[1], 2 * z.shape()[2]});
}

/// `make` gives a real factor from the parts of a complex one, once if all in the batch are one.
template <class Make>
Tensor rearranged(const Tensor& z, std::int64_t rows, const Make& make) {
  const Tensor own = make(parts_of(z.strides()[0] == 0 ? z(Slice{0, 1}) : z));
  const Tensor matrices = reshape(own, {own.shape()[0], rows, -1});
  return broadcast_to(matrices, {z.shape()[0], rows, matrices.shape()[2]});
}

/// One real product, which reads the larger factor as it lies. If that is `a`, each element of `b`
/// becomes the 2 x 2 matrix that multiplies by it. Otherwise the parts of `a` become rows.
Tensor multiply_complex(const Tensor& a, const Tensor& b, const MatmulOptions& options) {
  const ProductShape sizes = shape_of(a, b);
  const Shape shape{sizes.batch, sizes.m, sizes.n};
  const DType type = promote(a.dtype(), b.dtype());
  if (sizes.k == 0 || shape.size() == 0) return zeros(shape, type, a.device());
  if (sizes.k == 1) return a * b;
  const auto finish = [&](const Tensor& rows) {
    return view_as_complex(reshape(rows, {sizes.batch, -1, sizes.n, 2}));
  };
  if (!is_complex(a.dtype())) return finish(multiply_batches(a, in_rows(b), options));
  const bool keeps_a = is_complex(b.dtype()) && sizes.m >= sizes.n;
  if (const Tensor& kept = keeps_a ? a : b;
      !needs_same_bits(a.storage()->device) && is_complex(kept.dtype()) &&
      std::min(sizes.m, sizes.n) * 8 < std::max(sizes.m, sizes.n) && kept.strides()[1] == 1 &&
      kept.strides()[2] > 1) {
    return contiguous(
        matrix_transpose(multiply_complex(matrix_transpose(b), matrix_transpose(a), options)));
  }
  if (keeps_a) {
    const Tensor blocks = rearranged(b, 2 * sizes.k, [](const ComplexParts& z) {
      return stack({stack({z.re, z.im}, 3), stack({-z.im, z.re}, 3)}, 2);
    });
    if (sizes.n != 1 || !sizes.has_vector())
      return finish(multiply_batches(in_rows(a), blocks, options));
    const Tensor columns = eval(contiguous(matrix_transpose(blocks)));
    const auto part = [&](int k) {
      return multiply_batches(in_rows(a), matrix_transpose(columns(all, Slice{k, k + 1})), options);
    };
    const Tensor re = part(0);
    return joined(re, part(1));
  }
  const Tensor rows =
      rearranged(a, 2 * sizes.m, [](const ComplexParts& z) { return stack({z.re, z.im}, 1); });
  // Products with a vector have a quicker way than those with two.
  const bool is_apart = sizes.m == 1 && sizes.has_vector();
  const Tensor right = in_rows(b), both = is_apart ? rows : multiply_batches(rows, right, options);
  const auto half = [&](const Slice& part) {
    return is_apart ? multiply_batches(rows(all, part), right, options) : both(all, part);
  };
  const Tensor by_re = half({0, sizes.m}), by_im = half({sizes.m});
  if (!is_complex(b.dtype())) return joined(by_re, by_im);
  const Tensor p = finish(by_re), q = finish(by_im);
  return joined(real(p) - imag(q), imag(p) + real(q));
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
  // Many products with one right side are one taller product. That may round differently.
  if (needs_same_bits(a.storage()->device)
          ? leading_axes(b).size() == 1 && left.shape()[0] > 1
          : left.shape()[0] > 1 && right.strides()[0] == 0 && left.layout().is_contiguous()) {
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
