// Products of vectors and matrices whose sizes and type are known only at run time.
#pragma once

#include <span>
#include <vector>

#include "lanewise/lang/value.hpp"

namespace lanewise::detail {

/// The matrices are given by rows, and `inner` is the size that they share. A vector on the left is
/// one row, and on the right one column. All operands are converted to `type` first.
LANEWISE_EXPORT std::vector<Handle> matrix_product(DType type, std::span<const Operand> a,
                                                   std::span<const Operand> b, int inner);
LANEWISE_EXPORT std::vector<Handle> cross_product(DType type, std::span<const Operand> a,
                                                  std::span<const Operand> b);

/// Of components that have one type. They neither overflow nor underflow on the way.
Value length_of(const std::vector<Value>& vector);
std::vector<Value> unit(const std::vector<Value>& vector);

}  // namespace lanewise::detail
