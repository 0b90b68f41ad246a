#include "linalg/operand.hpp"

#include <limits>

#include "core/report.hpp"
#include "tensor/operands/broadcast.hpp"
#include "tensor/operands/operands.hpp"

namespace lanewise::detail::dense {
namespace {

using lanewise::to_string;
using tensor::converted;

Tensors broadcast_system(const char* name, const Tensor& a, const Tensor& b, bool must_be_square) {
  require_matrices(name, a, must_be_square);
  tensor::require_same_device(a, b, name);
  const Tensor columns = b.rank() == 1 ? expand_dims(b, 1) : b;
  const std::optional<Shape> leading =
      tensor::broadcast_shapes(batch_shape_of(a), batch_shape_of(columns));
  if (b.rank() == 0 || !leading || columns.shape()[columns.rank() - 2] != a.shape()[a.rank() - 2]) {
    throw ValueError(fmt::format("{}: the shapes {} and {} do not fit.", name, to_string(a.shape()),
                                 to_string(b.shape())),
                     "for matrices of m rows, give one vector (m,), or (..., m, k) whose leading "
                     "axes broadcast. "
                     "Give a batch of vectors a last axis of size 1.");
  }
  Tensors both{a, columns};
  for (Tensor& x : both) {
    x = broadcast_to(converted(x, promote(a.dtype(), b.dtype())),
                     joined(*leading, {x.shape()[x.rank() - 2], x.shape()[x.rank() - 1]}));
  }
  return both;
}

}  // namespace

void require_matrices(const char* name, const Tensor& x, bool must_be_square) {
  if (x.rank() >= 2 && (!must_be_square || x.shape()[x.rank() - 2] == x.shape()[x.rank() - 1]))
    return;
  throw ValueError(fmt::format("{} needs {}matrices, and is given the shape {}.", name,
                               must_be_square ? "square " : "", to_string(x.shape())),
                   must_be_square
                       ? "give (..., n, n). For other matrices there are svd, lstsq and pinv."
                       : "give (..., rows, columns).");
}

Shape batch_shape_of(const Tensor& x) {
  Shape shape;
  for (int axis = 0; axis < x.rank() - 2; ++axis) shape.push_back(x.shape()[axis]);
  return shape;
}

Shape joined(Shape shape, const Shape& more) {
  for (const std::int64_t size : more) shape.push_back(size);
  return shape;
}

Operand::Operand(const char* name, const Tensor& x, bool must_be_square)
    : leading(batch_shape_of(x)), type(is_inexact(x.dtype()) ? x.dtype() : float64) {
  require_matrices(name, x, must_be_square);
  tensor::require_supported(x.device(), part_type(type), name);
  rows = x.shape()[x.rank() - 2];
  columns = x.shape()[x.rank() - 1];
  // A matrix's own positions are int32, with room to overshoot.
  if (std::max(rows, columns) > std::numeric_limits<std::int32_t>::max() / 4) {
    throw Unsupported(
        fmt::format("{}: the shape {} has a side of more than 2^29.", name, to_string(x.shape())),
        "work on parts of the matrix.");
  }
  batch = reshape(converted(x, promote(type, float32)), {leading.size(), rows, columns});
}

Tensor Operand::restored(const Tensor& result, const Shape& sides) const {
  const DType found = result.dtype();
  const bool narrows = is_complex(found) ? part_type(found) != float32 && part_type(type) != float64
                                         : is_float(found) && found != part_type(type);
  const DType narrow = is_complex(found) ? complex64 : part_type(type);
  return reshape(narrows ? astype(result, narrow) : result, joined(leading, sides));
}

Tensor Operand::identities(std::int64_t its_rows, std::int64_t its_columns) const {
  return restored(row_major_copy(identities_for(batch, its_rows, its_columns)));
}

Tensor Operand::filled(const Shape& sides, int value, DType its_type) const {
  return full(joined(leading, sides), value, its_type, batch.device());
}

System::System(const char* name, const Tensor& its_a, const Tensor& its_b, bool must_be_square)
    : System(its_b.rank() == 1, name, broadcast_system(name, its_a, its_b, must_be_square)) {}

System::System(bool is_vector, const char* name, const Tensors& both)
    : has_vector(is_vector), a(name, both[0]), b(name, both[1]) {}

Shape System::sides() const { return has_vector ? Shape{a.columns} : Shape{a.columns, b.columns}; }

}  // namespace lanewise::detail::dense
