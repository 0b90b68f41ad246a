// `Value`: a value inside a kernel, whose type is chosen while the program runs.
#pragma once

#include <initializer_list>

#include "lanewise/lang/var.hpp"

LANEWISE_EXPORT_BEGIN
namespace lanewise {

namespace detail {

/// A `Var` of a scalar, or a `Value`.
template <class T>
concept KernelScalar = KernelScalars<T> || IsValue<T>;
/// Those, or a host number.
template <class T>
concept AnyOperand = AnyScalar<T> || IsValue<T>;
/// Operands of which at least one is a `Value`.
template <class... Ts>
concept WithValue = (IsValue<Ts> || ...) && (AnyOperand<Ts> && ...);

/// Operands of which at least one is a kernel's.
template <class... Ts>
concept KernelOperands = KernelScalars<Ts...> || WithValue<Ts...>;

struct TypedOperand {
  TypedOperand(const Operand& given, Typing its_typing) : operand(given), typing(its_typing) {}
  template <AnyScalar T>
  TypedOperand(const T& value) : operand(detail::operand(value)), typing(typing_of<T>) {}
  TypedOperand(const Value& value);

  /// Throws `CompileError` unless it converts to `type` without a cast.
  const Operand& as(DType type, Location where = {}) const;

  Operand operand;
  Typing typing;
};

}  // namespace detail

/// A variable inside a kernel, like `Var<T>`, but its type is a `DType`. It follows the same rules,
/// and what they refuse is a `CompileError` while the kernel is recorded. It keeps its type for
/// life, and copies are independent.
class Value {
 public:
  /// No variable yet. The first assignment declares one there, with the type of what is assigned.
  Value() = default;
  Value(const Value& other);
  template <detail::Scalar T>
  Value(const Var<T>& value) : Value(dtype_of<T>, value) {}
  /// Converts as C++ does, except that a float needs `cast` to become an integer.
  Value(DType type, const detail::TypedOperand& first);
  ~Value() = default;

  // A variable is assigned. The element that `y[i]` gives is stored, and no other rvalue can be.
  Value& operator=(const Value& other) &;
  template <detail::AnyScalar U>
  Value& operator=(const U& value) & {
    assign(value);
    return *this;
  }
  template <detail::AnyOperand U>
  void operator=(const U& value) && {
    store(value);
  }

  /// Converts in the same way.
  template <detail::Scalar T>
  operator Var<T>() const {
    return Var<T>(detail::make_variable(operand_as(dtype_of<T>), dtype_of<T>));
  }

  template <class T>
    requires std::is_same_v<T, bool>
  explicit operator T() const {
    static_assert(
        detail::never<T>,
        "lanewise: a native if, while or ?: cannot test a kernel value. Fix: use lw::if_, "
        "lw::select or lw::while_.");
    return false;
  }

  /// Whether it is a variable yet. Until then it can only be copied and assigned to.
  bool is_declared() const { return handle_.recording != 0; }
  /// The type that it keeps for life.
  DType dtype() const;
  /// A host number, cast to this value's type.
  Value like(detail::Number number) const;

  // Internal.
  Value(detail::Handle handle, DType type, bool is_parameter = false)
      : handle_(handle), type_(type), is_parameter_(is_parameter) {}
  detail::Handle handle() const;
  detail::Operand operand() const { return handle(); }
  detail::Operand operand_as(DType type, detail::Location where = {}) const;
  detail::Operand operand_as_index(detail::Location where) const;
  void rebind(detail::Handle handle);

 private:
  void assign(const detail::TypedOperand& value);
  void store(const detail::TypedOperand& value) const;

  detail::Handle handle_;
  DType type_ = bool_;
  bool is_parameter_ = false;
};

namespace detail {

using TypedOperands = std::initializer_list<TypedOperand>;

// The calls that the operators and functions of a `Value` forward to. Each takes its type from the
// table in typing.hpp, and throws `CompileError` where a `Var` would not compile.

DType type_under(TypeRule rule, TypedOperands operands);
Value convert_under(TypeRule rule, const Value& value);
Value apply_under(TypeRule rule, Op op, TypedOperands operands);
Value apply_to_bools(Op op, TypedOperands operands);
Value compare_under(TypeRule rule, Op op, const TypedOperand& a, const TypedOperand& b);
Value shift_value(Op op, const TypedOperand& value, const TypedOperand& count);
Value choose_value(const Operand& condition, const TypedOperand& if_true,
                   const TypedOperand& if_false);
Value bit_cast_value(const TypedOperand& value, DType type);

}  // namespace detail
}  // namespace lanewise
LANEWISE_EXPORT_END
