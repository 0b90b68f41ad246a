// Making a sparse matrix, and its parts.
#include "core/report.hpp"
#include "lanewise/sparse/sparse.hpp"
#include "lanewise/tensor/creation.hpp"
#include "lanewise/tensor/elementwise.hpp"
#include "lanewise/tensor/indexing.hpp"
#include "lanewise/tensor/reductions.hpp"
#include "lanewise/tensor/sorting.hpp"
#include "runtime/work/submit.hpp"
#include "sparse/pattern.hpp"
#include "tensor/operands/kernels.hpp"

namespace lanewise::sparse {
namespace {

using namespace detail;
using detail::sparse::Pattern;
using detail::sparse::size_limit;

void require_triplets(const Tensor& rows, const Tensor& columns, const Tensor& values,
                      const Shape& shape) {
  if (shape.rank() != 2 || shape[0] < 0 || shape[1] < 0) {
    throw ValueError(fmt::format("a sparse matrix is given the shape {}.", to_string(shape)),
                     "give its numbers of rows and of columns.");
  }
  if (values.rank() != 1 || rows.shape() != values.shape() || columns.shape() != values.shape()) {
    throw ValueError(
        fmt::format(
            "from_triplets is given rows, columns and values with the shapes {}, {} and {}.",
            to_string(rows.shape()), to_string(columns.shape()), to_string(values.shape())),
        "give three vectors of one length.");
  }
  for (const Tensor* indices : {&rows, &columns}) {
    tensor::require_same_device(*indices, values, "from_triplets");
    if (is_integer(indices->dtype()) || indices->size() == 0) continue;
    throw TypeError(
        fmt::format("from_triplets is given indices of {}.", to_string(indices->dtype())),
        "give the rows and the columns as integers, and then the values.");
  }
  if (std::max({shape[0], shape[1], values.size()}) > size_limit) {
    throw Unsupported(
        fmt::format("a sparse matrix has the shape {} and {} triplets, and each may be at most {}.",
                    to_string(shape), values.size(), size_limit),
        "split it into blocks.");
  }
  if (is_recording()) {
    throw ValueError("from_triplets waits to learn its pattern, so it cannot be part of a graph.",
                     "make the matrix before the recording, and call with_values inside.");
  }
  if (values.size() == 0) return;
  const Tensor is_outside = rows < 0 || rows >= shape[0] || columns < 0 || columns >= shape[1];
  if (!any(is_outside).item<bool>()) return;
  const auto first = argmax(is_outside).item<std::int64_t>();
  throw ValueError(
      fmt::format("triplet {} is at ({}, {}), outside a matrix with the shape {}.", first,
                  to_string(rows(first)), to_string(columns(first)), to_string(shape)),
      "count rows and columns from 0, or give a larger shape.");
}

/// Where each row's diagonal entry is stored, or -1.
void find_diagonal(const AnyLanes& lanes, const AnyArray& offsets, const AnyArray& columns,
                   const AnyArray& found) {
  const Value row = lanes.index(), end = offsets[row + 1];
  Value low = offsets[row], high = end;
  while_([&] { return low < high; },
         [&] {
           const Value middle = (low + high) >> 1;
           if_(columns[middle] < row, [&] { low = middle + 1; }).else_([&] { high = middle; });
         });
  found[row] = select(low < end && columns[min(low, max(end - 1, 0))] == row, low, -1);
}

}  // namespace

Matrix from_triplets(const Tensor& rows, const Tensor& columns, const Tensor& values,
                     const Shape& shape) {
  require_triplets(rows, columns, values, shape);
  const auto compressed = [&](const auto& pick) {
    return detail::sparse::compress(shape, astype(pick(rows), int32), pick(columns));
  };
  const DType key_type = tensor::position_type(shape[0] * shape[1]);
  const Tensor keys = astype(rows, key_type) * shape[1] + astype(columns, key_type);
  if (keys.size() < 2 || all(diff(keys) > 0).item<bool>())
    return {compressed([](const Tensor& x) { return x; }), copy_of(values)};

  const Tensor order = argsort(keys);
  const Device device = values.device();
  const Tensor edge = ones(1, bool_, device);
  const Tensor runs = nonzero(concat({edge, diff(take(keys, order)) != 0, edge}))[0];
  const Tensor firsts = take(order, runs(Slice{0, -1}));
  const auto pattern = compressed([&](const Tensor& x) { return take(x, firsts); });
  if (firsts.size() == order.size()) return {pattern, take(values, order)};
  // Summing the repeats is a product with a matrix of ones, which has a row for each position.
  const Matrix summing(std::make_shared<Pattern>(Shape{firsts.size(), order.size()},
                                                 astype(runs, int32), astype(order, int32)),
                       broadcast_to(ones({}, part_type(values.dtype()), device), order.shape()));
  return {pattern, matmul(summing, values)};
}

const Shape& Matrix::shape() const { return pattern_->shape; }
Tensor Matrix::row_offsets() const { return pattern_->offsets; }
Tensor Matrix::columns() const { return pattern_->columns; }

Matrix Matrix::with_values(const Tensor& values) const {
  tensor::require_same_device(values_, values, "with_values");
  if (values.shape() == values_.shape()) return {pattern_, values};
  throw ValueError(fmt::format("a sparse matrix with {} entries is given values with the shape {}.",
                               nnz(), to_string(values.shape())),
                   "give a vector with a value for each stored entry, in their order.");
}

Matrix Matrix::T() const {
  const auto& [pattern, order] = pattern_->transposed();
  return {pattern, take(values_, order)};
}

Tensor Matrix::diagonal() const {
  const std::int64_t size = std::min(shape()[0], shape()[1]);
  if (nnz() == 0) return zeros(size, dtype(), device());
  const Tensor found = empty(size, int32, device());
  tensor::run_kernel({"sparse diagonal"}, size, find_diagonal, as_in(pattern_->offsets),
                     as_in(pattern_->columns), as_inout(found));
  return where(found >= 0, take(values_, found), false);
}

}  // namespace lanewise::sparse
