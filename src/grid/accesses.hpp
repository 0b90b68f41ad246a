// Parameters and accesses for the schedules, which build their kernels from a stencil's IR.
#pragma once

#include <vector>

#include "ir/group_scan.hpp"

namespace lanewise::detail::grid {

/// Adds a parameter. They all come before any other array.
int add_parameter(ir::Builder& out, Role role, const ElementType& element, int rank);
using ir::add_shared;

ir::Expr emit_load(ir::Builder& out, int array, const std::vector<ir::Value>& indices);
void emit_store(ir::Builder& out, int array, const std::vector<ir::Value>& indices,
                ir::Value value);

}  // namespace lanewise::detail::grid
