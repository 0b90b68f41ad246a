// The kernels that the library writes for itself, each built once.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "ir/builder.hpp"
#include "runtime/kernel_state.hpp"

namespace lanewise::detail {

/// The kernel for `key`, which must determine everything that `build` does. It starts without
/// parameters, unchecked, and with no products to be fused.
std::shared_ptr<KernelState> library_kernel(const std::string& key, const char* name,
                                            const std::function<void(ir::Builder&)>& build);

/// Adds a parameter. They all come before any other array.
int add_parameter(ir::Builder& out, Role role, const ElementType& element, int rank);
/// Adds a shared array of one axis, which is not cleared.
int add_shared(ir::Builder& out, DType type, std::int64_t size);

ir::Expr emit_load(ir::Builder& out, int array, const std::vector<ir::Value>& indices);
void emit_store(ir::Builder& out, int array, const std::vector<ir::Value>& indices, ir::Value value,
                int field = 0);

}  // namespace lanewise::detail
