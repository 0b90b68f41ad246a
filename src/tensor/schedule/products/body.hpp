// What a kernel with a product computes, with the sizes that it has in one plan.
#pragma once

#include "tensor/schedule/products/form.hpp"

namespace lanewise::detail::tensor {

struct ProductBody {
  /// These two set the `axes` and the `phase` of what they add.
  int add(Step step);
  int add(Plane plane, const Affine& index);

  std::int64_t tiles(int axis) const { return (sizes[axis] - 1) / form.tile[axis] + 1; }
  /// An axis's size in whole tiles.
  double padded(int axis) const { return static_cast<double>(tiles(axis) * form.tile[axis]); }
  std::int64_t groups() const;
  /// Of the distinct elements that it loads, except along some axes; and that it stores.
  double bytes_read(AxisSet except = 0) const;
  double bytes_written() const;

  /// Its `item`s and `array`s are still the graph's inputs and vertices.
  ProductForm form;
  std::vector<std::int64_t> sizes;
  /// For each place.
  std::vector<Affine> indices = {};
};

/// Without its operands.
inline Step product_step(const Operation& operation, DType type, int axis) {
  return {.kind = StepKind::product,
          .type = accumulator_of_product(type),
          .item = operation.tf32 && !operation.portable ? 1 : 0,
          .axis = axis,
          .operand_type = type};
}

/// A product alone, of (batch, m, k) and (batch, k, n), into a contiguous result.
ProductBody plain_product(const Operation& operation, const Input& a, const Input& b, int result);

/// Of a body that has its tiles.
TiledProduct parametrise(ProductBody body);

}  // namespace lanewise::detail::tensor
