// Between the tensors that users pass and the batches that the decompositions take.
#pragma once

#include "linalg/batches.hpp"

namespace lanewise::detail::dense {

/// Throws unless `x` has two axes or more, and if asked, unless the last two have one size.
void require_matrices(const char* name, const Tensor& x, bool must_be_square = false);

/// The axes before the last two.
Shape batch_shape_of(const Tensor& x);
Shape joined(Shape shape, const Shape& more);

struct Operand {
  Operand(const char* name, const Tensor& x, bool must_be_square = false);

  /// A result, with the batch's axes and then these.
  Tensor restored(const Tensor& result, const Shape& sides) const;
  Tensor restored(const Tensor& result) const {
    return restored(result, {rows_of(result), columns_of(result)});
  }
  /// Results for matrices without elements.
  Tensor identities(std::int64_t its_rows, std::int64_t its_columns) const;
  Tensor filled(const Shape& sides, int value, DType its_type) const;

  Shape leading;
  DType type;  // That of the results. `batch` may have a wider one.
  Tensor batch;
  std::int64_t rows, columns;
};

/// The two sides of `a x = b`, with one type and one batch. A vector becomes a column.
struct System {
  System(const char* name, const Tensor& a, const Tensor& b, bool must_be_square);

  /// The solution's last axes.
  Shape sides() const;

  bool has_vector;
  Operand a, b;

 private:
  System(bool is_vector, const char* name, const Tensors& both);
};

}  // namespace lanewise::detail::dense
