// Enums inside a kernel. As in C++, an unscoped one is also an integer, and an `enum class` needs
// a cast.
#pragma once

#include "lanewise/lang/operators.hpp"

LANEWISE_EXPORT_BEGIN
namespace lanewise {

/// A value of the enum `E` inside a kernel. It starts as zero.
template <detail::Enum E>
class Var<E> {
  using Number = Var<detail::Stored<E>>;

 public:
  Var() = default;
  Var(const Var&) = default;
  Var(E value) : number_(static_cast<detail::Stored<E>>(value)) {}
  template <detail::AnyScalar U>
  Var(const U& /*value*/) {
    static_assert(detail::never<U>,
                  "lanewise: a number never becomes an enum by itself. Fix: use one of its "
                  "enumerators, or lw::cast<E>(value).");
  }
  ~Var() = default;

  Var& operator=(const Var& other) & = default;
  void operator=(const Var& other) && { static_cast<Number&&>(number_) = other.number_; }
  template <int Never = 0>
  void operator=(const Var& /*other*/) const&& {
    detail::refuse_read_only<E>();
  }

#define LANEWISE_COMPARISON(symbol) \
  friend Bool operator symbol(const Var& a, const Var& b) { return a.number_ symbol b.number_; }
  LANEWISE_COMPARISON(==)
  LANEWISE_COMPARISON(!=)
  LANEWISE_COMPARISON(<)
  LANEWISE_COMPARISON(<=)
  LANEWISE_COMPARISON(>)
  LANEWISE_COMPARISON(>=)
#undef LANEWISE_COMPARISON

  explicit operator bool() const { return static_cast<bool>(number_); }

  // Internal.
  explicit Var(detail::Handle handle) : number_(handle) {}
  detail::Handle handle() const { return number_.handle(); }
  void rebind(detail::Handle handle) { number_.rebind(handle); }

 private:
  Number number_;
};

/// From an integer, which need not be one of the enumerators.
template <detail::Enum E, detail::AnyScalar U>
Var<E> cast(const U& value) {
  return Var<E>(cast<detail::Stored<E>>(value).handle());
}
template <detail::Scalar T, detail::Enum E>
Var<T> cast(const Var<E>& value) {
  return Var<T>(detail::convert_to(detail::Op::cast, dtype_of<T>, value.handle()));
}
template <detail::Scalar T, detail::Enum E>
  requires(!detail::UnscopedEnum<E>)
Var<T> cast(E value) {
  return cast<T>(static_cast<detail::Stored<E>>(value));
}

#define LANEWISE_SELECT(A, B)                                                                    \
  template <detail::Enum E>                                                                      \
  Var<E> select(const detail::Condition& condition, const A& if_true, const B& if_false,         \
                detail::Moment last = {}) {                                                      \
    return Var<E>(detail::choose(dtype_of<detail::Stored<E>>, condition.between_pure_arms(last), \
                                 Var<E>(if_true).handle(), Var<E>(if_false).handle()));          \
  }
LANEWISE_SELECT(Var<E>, Var<E>)
LANEWISE_SELECT(Var<E>, E)
LANEWISE_SELECT(E, Var<E>)
LANEWISE_SELECT(E, E)
#undef LANEWISE_SELECT

}  // namespace lanewise
LANEWISE_EXPORT_END
