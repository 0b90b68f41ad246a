// `Var<T>`: a value inside a kernel.
#pragma once

#include <limits>
#include <new>

#include "lanewise/lang/handle.hpp"

LANEWISE_EXPORT_BEGIN
namespace lanewise {

template <class T>
class Var;
class Value;

namespace detail {

template <class T>
concept IsValue = std::is_same_v<T, Value>;

template <class T>
concept Enum = std::is_enum_v<T>;
template <class T>
concept UnscopedEnum = Enum<T> && std::is_convertible_v<T, int>;

/// What has one field: a number or an enum.
template <class T>
concept Leaf = Scalar<T> || Enum<T>;

template <class T>
struct StoredAs {
  using type = T;
};
template <Enum E>
struct StoredAs<E> : std::underlying_type<E> {};
// Compilers hold most plain enums as `unsigned`, although they count as `int`.
template <UnscopedEnum E>
  requires(sizeof(E) >= sizeof(int))
struct StoredAs<E> {
  using type = decltype(+E());
};
/// The number type in which a leaf is held.
template <Leaf T>
using Stored = typename StoredAs<T>::type;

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
template <UnscopedEnum E>
struct ScalarTraits<E> : ScalarTraits<Stored<E>> {};
template <UnscopedEnum E>
struct ScalarTraits<Var<E>> {
  static constexpr Typing typing{dtype_of<Stored<E>>, false};
  static Operand operand(const Var<E>& value) { return value.handle(); }
};

/// A host number, or a kernel's scalar. An unscoped enum counts as its integer.
template <class T>
concept AnyScalar = requires { ScalarTraits<T>::typing; };

template <AnyScalar T>
inline constexpr Typing typing_of = ScalarTraits<T>::typing;

/// Scalars of which at least one is a kernel's.
template <class... Ts>
concept KernelScalars = (AnyScalar<Ts> && ...) && !(Leaf<Ts> && ...);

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

template <class T>
void refuse_read_only() {
  static_assert(
      never<T>,
      "lanewise: an In array is read-only. Fix: make the parameter lw::InOut or lw::Out.");
}

/// A vector, a matrix, a struct or a fixed array, or a `Var` of one.
template <class T>
inline constexpr bool is_compound = false;

template <class T>
inline constexpr bool is_scoped_enum_var = false;
template <Enum E>
inline constexpr bool is_scoped_enum_var<Var<E>> = !UnscopedEnum<E>;

/// What a kernel can hold, but not in a number.
template <class T>
concept NoNumber = is_compound<T> || is_scoped_enum_var<T> || (Enum<T> && !UnscopedEnum<T>);

template <class T>
void refuse_as_number() {
  static_assert(!is_compound<T>,
                "lanewise: a vector or a struct is not one number. Fix: take one member, as in "
                "v.x; for an index, write auto [i, j] = lw::index<2>(); m(i, j).");
  static_assert(is_compound<T>,
                "lanewise: an enum class is not an integer. Fix: use lw::cast<int>(value).");
}

/// An index that knows where it was written.
struct Index {
  template <AnyScalar T>
  Index(const T& value, Location place = Location::here())
      : position(operand(value)), where(place) {
    static_assert(is_integer(typing_of<T>.type),
                  "lanewise: an index must be an integer. Fix: use lw::cast<int>(value).");
  }
  template <IsValue T>
  Index(const T& value, Location place = Location::here())
      : position(value.operand_as_index(place)), where(place) {}
  template <NoNumber T>
  Index(const T& /*value*/) {
    refuse_as_number<T>();
  }

  Operand position;
  Location where;
};

/// What `x[i]` gives: a reference, so that `auto` makes a copy and `auto&&` names the element.
template <class Element>
Element&& element_from(const Handle* fields) {
  void* const storage = element_storage(sizeof(Element));
  if constexpr (!is_compound<Element>) {
    return static_cast<Element&&>(*new (storage) Element(*fields));
  } else {
    return static_cast<Element&&>(*new (storage) Element(fields));
  }
}

template <DType Type>
using VarOf = Var<HostType<Type>>;

}  // namespace detail

template <class T>
class Var {
  static_assert(detail::never<T>,
                "lanewise: a kernel cannot hold this type. Fix: use a number type, an enum, "
                "lw::Vec, lw::Mat, a fixed array, or a struct declared with LANEWISE_STRUCT; in "
                "place of a pointer, pass an array.");
};

/// A variable of type `T` inside a kernel. Copies are independent, as for any C++ value.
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
  template <detail::IsValue U>
  void operator=(const U& value) && {
    detail::store(handle_, value.operand_as(dtype_of<T>));
  }
  template <class U>
  void operator=(const U& /*value*/) const&& {
    if constexpr (detail::NoNumber<U>) {
      detail::refuse_as_number<U>();
    } else {
      detail::refuse_read_only<U>();
    }
  }
  template <detail::NoNumber U>
  void operator=(const U& /*value*/) & {
    detail::refuse_as_number<U>();
  }

  explicit operator bool() const {
    static_assert(
        detail::never<T>,
        "lanewise: a native if, while or ?: cannot test a kernel value. Fix: use lw::if_, "
        "lw::select or lw::while_.");
    return false;
  }
  template <detail::Scalar U>
    requires(!std::is_same_v<U, bool>)
  explicit operator U() const {
    static_assert(detail::never<U>,
                  "lanewise: a native cast cannot convert a kernel value. Fix: use "
                  "lw::cast<T>(value).");
    return {};
  }
  template <class Pointee = T>
  Var&& operator&() && {
    static_assert(detail::never<Pointee>,
                  "lanewise: an element has no address. Fix: pass the element itself, as in "
                  "lw::atomic_add(x[i], 1).");
    return static_cast<Var&&>(*this);
  }

  // Internal.
  explicit Var(detail::Handle handle) : handle_(handle) {}
  detail::Handle handle() const { return handle_; }
  void rebind(detail::Handle handle) { handle_ = handle; }

 private:
  detail::Handle handle_;
};

/// The variables of each number type.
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
LANEWISE_EXPORT_END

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
