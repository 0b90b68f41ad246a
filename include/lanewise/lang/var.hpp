// `Var<T>`: a value inside a kernel.
#pragma once

#include <limits>
#include <new>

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

/// An index that knows where it was written.
struct Index {
  template <AnyScalar T>
  Index(const T& value, Location place = Location::here())
      : position(operand(value)), where(place) {
    static_assert(is_integer(typing_of<T>.type),
                  "lanewise: an index must be an integer. Fix: use lw::cast<int>(value).");
  }

  Operand position;
  Location where;
};

/// What `x[i]` gives: a reference, so that `auto` makes a copy and `auto&&` names the element.
template <class Element>
Element&& element_from(const Handle* fields) {
  void* const storage = element_storage(sizeof(Element));
  if constexpr (AnyScalar<Element>) {
    return static_cast<Element&&>(*new (storage) Element(*fields));
  } else {
    return static_cast<Element&&>(*new (storage) Element(fields));
  }
}

template <DType Type>
using VarOf = Var<HostType<Type>>;

}  // namespace detail

template <detail::Scalar T>
class Var<T> {
 public:
  /// Zero.
  Var() : Var(detail::make_variable(detail::Number(false), dtype_of<T>)) {}
  Var(const Var& other) : Var(detail::copy_variable(other.handle_, dtype_of<T>)) {}
  /// Converts as C++ does, except that a float needs `cast` to become an integer.
  template <detail::AnyScalar U>
  Var(const U& value)
      : Var(detail::copy_variable(detail::operand_as<dtype_of<T>>(value), dtype_of<T>)) {}
  ~Var() = default;

  // A variable is assigned. The element that `y[i]` gives is stored, and no other rvalue can be.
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

/// The limits of `T`, as values in a kernel. Without this, every one would be zero.
template <class T>
struct std::numeric_limits<lanewise::Var<T>> : std::numeric_limits<T> {
  static_assert(lanewise::detail::Scalar<T>,
                "lanewise: a vector or a struct has no limits. Fix: ask for a component's.");
#define LANEWISE_LIMIT(name) \
  static lanewise::Var<T> name() { return std::numeric_limits<T>::name(); }
  LANEWISE_LIMIT(min)
  LANEWISE_LIMIT(max)
  LANEWISE_LIMIT(lowest)
  LANEWISE_LIMIT(epsilon)
  LANEWISE_LIMIT(round_error)
  LANEWISE_LIMIT(infinity)
  LANEWISE_LIMIT(quiet_NaN)
  LANEWISE_LIMIT(signaling_NaN)
  LANEWISE_LIMIT(denorm_min)
#undef LANEWISE_LIMIT
};
