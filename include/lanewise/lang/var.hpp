// `Var<T>`: a value inside a kernel.
#pragma once

#include "lanewise/lang/handle.hpp"

namespace lanewise {

/// A variable of type `T` inside a kernel. Copies are independent, as for any C++ value.
template <class T>
class Var;

namespace detail {

template <class T>
struct ScalarTraits {};
template <Scalar T>
struct ScalarTraits<T> {
  static constexpr Typing typing{dtype_of<T>, true};
  static Operand operand(T value) { return Number(value); }
};
template <Scalar T>
struct ScalarTraits<Var<T>> {
  static constexpr Typing typing{dtype_of<T>, false};
  static Operand operand(const Var<T>& value) { return value.handle(); }
};

/// A host number, or a kernel's scalar.
template <class T>
concept AnyScalar = requires { ScalarTraits<T>::typing; };

template <AnyScalar T>
inline constexpr Typing typing_of = ScalarTraits<T>::typing;

/// Scalars of which at least one is a kernel's.
template <class... Ts>
concept KernelScalars = (AnyScalar<Ts> && ...) && !(Scalar<Ts> && ...);

template <AnyScalar T>
Operand operand(const T& value) {
  return ScalarTraits<T>::operand(value);
}

/// An operand that must convert to `Type` without a cast.
template <DType Type, AnyScalar T>
Operand operand_as(const T& value) {
  static_assert(Type != bool_ || typing_of<T>.type == bool_,
                "lanewise: a condition must be a Bool. Fix: compare it, as in x != 0.");
  static_assert(
      Type == bool_ || converts_implicitly(typing_of<T>.type, Type),
      "lanewise: a float never becomes an integer by itself. Fix: use lw::cast<T>(value).");
  return operand(value);
}

template <DType Type>
using VarOf = Var<HostType<Type>>;

}  // namespace detail

template <detail::Scalar T>
class Var<T> {
 public:
  /// Zero.
  Var() : Var(detail::make_variable(detail::Number(false), dtype_of<T>)) {}
  Var(const Var& other) : Var(detail::make_variable(other.handle_, dtype_of<T>)) {}
  /// Converts as C++ does, except that a float needs `cast` to become an integer.
  template <detail::AnyScalar U>
  Var(const U& value)
      : Var(detail::make_variable(detail::operand_as<dtype_of<T>>(value), dtype_of<T>)) {}
  ~Var() = default;

  // A named variable is assigned; the element that `y[i]` gives is a temporary, and is stored.
  Var& operator=(const Var& other) & {
    detail::assign(handle_, other.handle_);
    return *this;
  }
  template <detail::AnyScalar U>
  Var& operator=(const U& value) & {
    detail::assign(handle_, detail::operand_as<dtype_of<T>>(value));
    return *this;
  }
  template <detail::AnyScalar U>
  void operator=(const U& value) && {
    detail::store(handle_, detail::operand_as<dtype_of<T>>(value));
  }
  template <class U>
  void operator=(const U& /*value*/) const&& {
    static_assert(
        detail::never<U>,
        "lanewise: an In array is read-only. Fix: make the parameter lw::InOut or lw::Out.");
  }

  explicit operator bool() const {
    static_assert(
        detail::never<T>,
        "lanewise: a native if, while or ?: cannot test a kernel value. Fix: use lw::if_, "
        "lw::select or lw::while_.");
    return false;
  }

  // Internal.
  explicit Var(detail::Handle handle) : handle_(handle) {}
  detail::Handle handle() const { return handle_; }
  void rebind(detail::Handle handle) { handle_ = handle; }

 private:
  detail::Handle handle_;
};

using Bool = Var<bool>;
using I8 = Var<std::int8_t>;
using I16 = Var<std::int16_t>;
using I32 = Var<std::int32_t>;
using I64 = Var<std::int64_t>;
using U8 = Var<std::uint8_t>;
using U16 = Var<std::uint16_t>;
using U32 = Var<std::uint32_t>;
using U64 = Var<std::uint64_t>;
using F16 = Var<f16>;
using BF16 = Var<bf16>;
using F32 = Var<float>;
using F64 = Var<double>;

}  // namespace lanewise
