// What a kernel states before its code: its options and its parameters.
#pragma once

#include <string>
#include <vector>

#include "lanewise/core/element.hpp"
#include "lanewise/core/shape.hpp"
#include "lanewise/ir/op.hpp"

LANEWISE_EXPORT_BEGIN
namespace lanewise {

/// What a kernel states before its function.
struct KernelOptions {
  /// For messages and profiles.
  std::string name = {};
  /// The lanes of a group on each axis. Barriers and `Shared` need it; else the library chooses.
  Shape group = {};
  Bounds bounds = Bounds::report;
  /// Names for messages, one for each parameter. Without them: "argument 1" and so on.
  std::vector<std::string> parameters = {};
  /// Keeps the arithmetic as it is written, as tensors do: no product is fused into a sum, and a
  /// signed overflow on the way to an index wraps without a fault.
  bool as_written = false;
};

/// One parameter of a kernel whose list of them is known only at run time.
struct Parameter {
  /// A single number, or an array as `In`, `Out` or `InOut` takes it.
  static Parameter value(DType type) {
    return {detail::Role::value, &detail::scalar_element(type), 0};
  }
  static Parameter in(DType type, int rank = 1) {
    return {detail::Role::in, &detail::scalar_element(type), rank};
  }
  static Parameter out(DType type, int rank = 1) {
    return {detail::Role::out, &detail::scalar_element(type), rank};
  }
  static Parameter inout(DType type, int rank = 1) {
    return {detail::Role::inout, &detail::scalar_element(type), rank};
  }

  // Internal.
  detail::Role role = detail::Role::value;
  const detail::ElementType* element = nullptr;
  int rank = 0;
};

}  // namespace lanewise
LANEWISE_EXPORT_END
