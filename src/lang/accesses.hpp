// The parts of recording an array access that `at` shares with plain indexing.
#pragma once

#include <vector>

#include "lang/recorder.hpp"

namespace lanewise::detail {

/// One index for each axis of `array`, each of 32 or 64 bits.
std::vector<ir::Value> read_indices(Recorder& recorder, int array, const Operand* indices);

/// Loads each field of one element. They share a new site.
std::vector<ir::Value> load_fields(ir::Builder& builder, int array,
                                   const std::vector<ir::Value>& indices, Location where);

/// The size of an axis: a constant, unless the array is a parameter.
ir::Expr extent_of(ir::Builder& builder, int array, int axis, DType type);
/// An index into `count` items that are not in memory, checked as the kernel's bounds say.
LANEWISE_EXPORT ir::Expr position_among(Recorder& recorder, int count, const Operand& index,
                                        Location where);

}  // namespace lanewise::detail
