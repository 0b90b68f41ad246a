// Sparse matrices, in compressed rows (CSR). docs/sparse.md has the rules.
#pragma once

#include <memory>

#include "lanewise/tensor/tensor.hpp"

LANEWISE_EXPORT_BEGIN
namespace lanewise {
namespace detail::sparse {

class Pattern;

}  // namespace detail::sparse

namespace sparse {

/// A handle to a fixed pattern of entries, and to a tensor of their values. The entries are in
/// row-major order, and no position repeats.
class Matrix {
 public:
  /// The numbers of rows and columns, the type of the values, and the device that holds them.
  const Shape& shape() const;
  DType dtype() const { return values_.dtype(); }
  Device device() const { return values_.device(); }
  /// How many entries are stored. Some may be 0.
  std::int64_t nnz() const { return values_.size(); }

  /// Row `r` has the entries from `row_offsets()[r]` up to the next offset. These two are int32,
  /// and read-only.
  Tensor row_offsets() const;
  Tensor columns() const;
  /// Each entry's value. A write to it changes the matrix.
  const Tensor& values() const { return values_; }
  /// The same pattern with these values, which it shares. It does not wait.
  Matrix with_values(const Tensor& values) const;

  /// The transpose, with a copy of the values. The first call for a pattern sorts it, and waits.
  Matrix T() const;
  /// A copy, with 0 where there is no entry.
  Tensor diagonal() const;

  // A handle is never empty, so it is copied even when moved.
  Matrix(const Matrix&) = default;
  Matrix& operator=(const Matrix&) = default;
  ~Matrix() = default;

  // Internal.
  Matrix(std::shared_ptr<const detail::sparse::Pattern> pattern, Tensor values)
      : pattern_(std::move(pattern)), values_(std::move(values)) {}
  const std::shared_ptr<const detail::sparse::Pattern>& pattern() const { return pattern_; }

 private:
  std::shared_ptr<const detail::sparse::Pattern> pattern_;
  Tensor values_;
};

/// The matrix with `values[k]` at (`rows[k]`, `columns[k]`). Values for one position are summed.
/// It waits, and throws `ValueError` for the first triplet that is outside the shape.
Matrix from_triplets(const Tensor& rows, const Tensor& columns, const Tensor& values,
                     const Shape& shape);

}  // namespace sparse

/// The product with a vector or a dense matrix. The order of each sum depends only on the length of
/// its row, so floats give the same bits on every device that has exact ones.
Tensor matmul(const sparse::Matrix& a, const Tensor& x);

}  // namespace lanewise
LANEWISE_EXPORT_END
