// The functions of complex numbers, for kernels and tensors alike.
#pragma once

#include "ir/builder.hpp"
#include "lanewise/lang/function_list.hpp"

namespace lanewise::detail {

/// Both parts have one type, float32 or float64.
struct ComplexExpr {
  ir::Expr re, im;
};

/// The textbook product.
ComplexExpr operator*(ComplexExpr a, ComplexExpr b);

/// Emits a function that mixes the parts and gives a complex number. A unary one ignores `b`.
/// Nothing overflows on the way to a result that the type can hold. There are no branches, so tiles
/// can use it, and its steps have the right derivatives on the axes and on both sides of each cut.
ComplexExpr emit_complex(Function function, ComplexExpr a, ComplexExpr b);

}  // namespace lanewise::detail
