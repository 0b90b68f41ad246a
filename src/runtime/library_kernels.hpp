// The kernels that the library writes for itself, each built once.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "ir/group_scan.hpp"
#include "runtime/kernel_state.hpp"

namespace lanewise::detail {

/// The kernel for `key`, which must determine everything that `build` does. It starts without
/// parameters, unchecked, and with no products to be fused.
std::shared_ptr<KernelState> library_kernel(const std::string& key, const char* name,
                                            const std::function<void(ir::Builder&)>& build);

/// Adds a parameter. They all come before any other array.
int add_parameter(ir::Builder& out, Role role, const ElementType& element, int rank);
using ir::add_shared;

/// If an access faults, the `Fix:` sentence is the text of the kernel's first site.
ir::Expr emit_load(ir::Builder& out, int array, const std::vector<ir::Value>& indices);
ir::Expr emit_atomic(ir::Builder& out, Atomic kind, int array,
                     const std::vector<ir::Value>& indices, ir::Value value);
void emit_store(ir::Builder& out, int array, const std::vector<ir::Value>& indices, ir::Value value,
                int field = 0);

}  // namespace lanewise::detail
