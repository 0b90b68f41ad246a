// The types and the constant values of a WGSL shader's expressions, each worked out when it is
// first wanted. Nothing here checks the shader: what makes no sense has no type and no value.
#pragma once

#include <optional>
#include <unordered_map>

#include "compute/foreign/wgsl/types.hpp"
#include "lanewise/core/number.hpp"

namespace lanewise::detail::foreign::wgsl {

/// The scalars in a value, in the order of memory. Abstract ones are int64 and float64.
using Leaves = std::vector<Number>;

struct Value {
  const Type* type;
  Leaves leaves;
};

class Semantics {
 public:
  /// The shader's constants are the values of its overrides.
  explicit Semantics(const Module& its_module) : module(its_module) {}

  /// The type that a name stands for, or null.
  const Type* named_type(const Node& name);
  /// Of an expression or a declaration, or null. A variable has the type that it stores.
  const Type* type_of(const Node& node);
  /// Whether an expression is known before the shader runs.
  bool is_constant(const Node& node);
  /// Null unless it is constant, and can be worked out.
  const Value* value_of(const Node& node);
  /// Throws unless it is a constant from 0 to below 2^31.
  int count_of(const Node& expression);
  /// The same for an attribute's argument, if there is one.
  std::optional<int> count_in(const Node& declaration, std::string_view attribute,
                              std::size_t position = 0);
  /// Values for overrides, keyed as the driver wants them. It comes before all that they affect.
  void use(const std::vector<std::pair<std::string, Number>>& constants);

  const Module& module;
  Types types;

 private:
  const Type* find_named_type(const Node& name);
  const Type* record_type(const Node& declaration);
  const Type* handle_type(const Node& name);
  const Type* find_type(const Node& node);
  const Type* binary_type(const Node& node);
  const Type* member_type(const Node& node);
  const Type* call_type(const Node& call);
  const Type* builtin_type(std::string_view name, const std::vector<const Type*>& arguments);
  const Type* common_type(std::span<const Type* const> arguments);

  std::optional<Leaves> evaluate(const Node& node, const Type& type);
  std::optional<Leaves> evaluate_binary(const Node& node, const Type& type);
  std::optional<Leaves> evaluate_call(const Node& call, const Type& type);

  std::unordered_map<const Node*, const Type*> named_, types_;
  std::unordered_map<const Node*, bool> constant_;
  std::unordered_map<const Node*, const Value*> values_;
  std::deque<Value> kept_;
  std::uint64_t leaves_kept_ = 0;
  std::map<const Node*, Number> given_;
};

/// The type that a literal's suffix gives it, or nothing if it is abstract.
std::optional<DType> suffix_of(std::string_view literal);
bool is_hexadecimal(std::string_view literal);
bool is_float_literal(std::string_view literal);
/// For a name such as "vec3f" or "mat2x4", the columns, which are 0 for a vector, and the rows.
std::optional<std::pair<int, int>> shape_named(std::string_view name);

}  // namespace lanewise::detail::foreign::wgsl
