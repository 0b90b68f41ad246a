#include "linalg/batches.hpp"

#include <algorithm>

#include "tensor/operands/operands.hpp"

namespace lanewise::detail::dense {

Tensor matrices_for(const Tensor& x, std::int64_t rows, std::int64_t columns,
                    std::optional<DType> type) {
  return empty({count_of(x), rows, columns}, type.value_or(x.dtype()), x.device());
}

Tensor identities_for(const Tensor& x, std::int64_t rows, std::int64_t columns) {
  const Tensor one = eye(rows, columns, {.dtype = part_type(x.dtype()), .device = x.device()});
  return broadcast_to(tensor::converted(one, x.dtype()), {count_of(x), rows, columns});
}

Tensor row_major_copy(const Tensor& x) { return contiguous(copy_of(x)); }

Tensor conjugated(const Tensor& x) { return is_complex(x.dtype()) ? conj(x) : x; }

Tensor adjoint(const Tensor& x) { return matrix_transpose(conjugated(x)); }

Tensor diagonal_view(const Tensor& x, std::int64_t offset) {
  const int row_axis = x.rank() - 2;
  const std::int64_t rows = x.shape()[row_axis], columns = x.shape()[row_axis + 1];
  offset = std::clamp(offset, -rows, columns);
  const Tensor corner = x(ellipsis, Slice{std::max<std::int64_t>(-offset, 0)},
                          Slice{std::max<std::int64_t>(offset, 0)});
  const Layout& whole = corner.layout();
  Layout layout;
  layout.offset = whole.offset;
  for (int axis = 0; axis <= row_axis; ++axis) {
    layout.shape.push_back(whole.shape[axis]);
    layout.strides.push_back(whole.strides[axis]);
  }
  layout.shape[row_axis] = std::min(whole.shape[row_axis], whole.shape[row_axis + 1]);
  layout.strides[row_axis] += whole.strides[row_axis + 1];
  return corner.viewed(layout, x.is_writable());
}

Tensor diagonal_row(const Tensor& x) { return expand_dims(diagonal_view(x), 1); }

Tensor diagonal_mask(const Tensor& x) {
  return eye(rows_of(x), columns_of(x), {.dtype = bool_, .device = x.device()});
}

Tensor hermitian_from_lower(const Tensor& x) {
  const Tensor below = tril(x, -1);
  return where(diagonal_mask(x), real(x), below + adjoint(below));
}

Tensor rows_of_largest(const Tensor& x) {
  const Tensor rows = expand_dims(arange(0, rows_of(x), 1, int32, x.device()), 1);
  const Tensor is_largest = x == max(x, {.axis = 1, .keepdims = true});
  return min(where(is_largest, rows, rows_of(x) - 1), {.axis = 1, .keepdims = true});
}

Tensor ascending_order(const Tensor& x) {
  const Tensor across = arange(0, columns_of(x), 1, int32, x.device()),
               down = expand_dims(across, 1);
  const Tensor own = matrix_transpose(x);
  const Tensor places = eval(sum(x < own || (x == own && across < down), {2, true, int32}));
  return eval(sum(where(places == across, down, 0), {1, true, int32}));
}

}  // namespace lanewise::detail::dense
