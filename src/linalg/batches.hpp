// Small operations on batches of matrices, which are tensors of rank 3. All have derivatives.
#pragma once

#include "lanewise/tensor/complex.hpp"
#include "lanewise/tensor/creation.hpp"
#include "lanewise/tensor/elementwise.hpp"
#include "lanewise/tensor/products.hpp"
#include "lanewise/tensor/reductions.hpp"

namespace lanewise::detail::dense {

using Tensors = std::vector<Tensor>;

inline std::int64_t count_of(const Tensor& x) { return x.shape()[0]; }
inline std::int64_t rows_of(const Tensor& x) { return x.shape()[1]; }
inline std::int64_t columns_of(const Tensor& x) { return x.shape()[2]; }

/// A view.
inline Tensor block(const Tensor& x, const Slice& rows, const Slice& columns) {
  return x(Slice{}, rows, columns);
}
/// One for each matrix of `x`. Their entries are not set.
Tensor matrices_for(const Tensor& x, std::int64_t rows, std::int64_t columns,
                    std::optional<DType> type = {});
/// One for each matrix of `x`, which all share their memory.
Tensor identities_for(const Tensor& x, std::int64_t rows, std::int64_t columns);
/// In row-major order, with memory of its own.
Tensor row_major_copy(const Tensor& x);

/// Real matrices give a view.
Tensor conjugated(const Tensor& x);
Tensor adjoint(const Tensor& x);
/// A view of a diagonal of the last two axes, for any rank.
Tensor diagonal_view(const Tensor& x, std::int64_t offset = 0);
/// The main diagonals, as matrices of one row.
Tensor diagonal_row(const Tensor& x);
/// True on the main diagonal, for one matrix like those of `x`.
Tensor diagonal_mask(const Tensor& x);
/// The Hermitian matrices that have these lower triangles.
Tensor hermitian_from_lower(const Tensor& x);

// These give int32, unlike `argmax` and `argsort`, since a device may lack int64. There is no NaN.

/// For each column, the first row with its largest entry.
Tensor rows_of_largest(const Tensor& x);
/// For a matrix of one row: the columns, in the order that makes it ascend.
Tensor ascending_order(const Tensor& x);

}  // namespace lanewise::detail::dense
