// Operators, conversions and `select` for a kernel's scalars, whether `Var` or `Value`.
#pragma once

#include "lanewise/lang/value.hpp"

LANEWISE_EXPORT_BEGIN
namespace lanewise {
namespace detail {

template <TypeRule Rule, class... Ts>
constexpr DType type_under() {
  constexpr Typing operands[] = {typing_of<Ts>...};
  constexpr Ruling ruling = rule_in_cpp(Rule, operands, sizeof...(Ts));
  static_assert(
      ruling.refusal != Refusal::mixed_signs,
      "lanewise: no integer type holds both U64 and a signed type. Fix: lw::cast one side.");
  static_assert(ruling.refusal != Refusal::bools,
                "lanewise: Bool has no arithmetic. Fix: use lw::cast<int>(value).");
  static_assert(
      ruling.refusal != Refusal::floats,
      "lanewise: this operation takes integers. Fix: use lw::cast, lw::bit_cast or lw::fmod.");
  return ruling.type;
}

// `number_type<A, B>()` applies a rule to static types, and `number_type_rule` names it for a
// `Value`.
// A macro for these would add three lines to clang's report of a misuse.
inline constexpr TypeRule common_type_rule = TypeRule::common;
template <class... Ts>
constexpr DType common_type() {
  return type_under<TypeRule::common, Ts...>();
}
inline constexpr TypeRule ordered_type_rule = TypeRule::ordered;
template <class... Ts>
constexpr DType ordered_type() {
  return type_under<TypeRule::ordered, Ts...>();
}
inline constexpr TypeRule word_type_rule = TypeRule::word;
template <class... Ts>
constexpr DType word_type() {
  return type_under<TypeRule::word, Ts...>();
}
inline constexpr TypeRule number_type_rule = TypeRule::number;
template <class... Ts>
constexpr DType number_type() {
  return type_under<TypeRule::number, Ts...>();
}
inline constexpr TypeRule integer_type_rule = TypeRule::integer;
template <class... Ts>
constexpr DType integer_type() {
  return type_under<TypeRule::integer, Ts...>();
}
inline constexpr TypeRule bits_type_rule = TypeRule::bits;
template <class... Ts>
constexpr DType bits_type() {
  return type_under<TypeRule::bits, Ts...>();
}
inline constexpr TypeRule real_type_rule = TypeRule::real;
template <class... Ts>
constexpr DType real_type() {
  return type_under<TypeRule::real, Ts...>();
}

template <DType Type, class... Ts>
VarOf<Type> apply_as(Op op, const Ts&... values) {
  return VarOf<Type>(apply(op, Type, operand(values)...));
}

/// A `Var`, a `Value`, or a `Vec` or `Mat` of anything: what the compound assignments serve.
template <class T>
inline constexpr bool is_assignable_value = KernelScalar<T>;

/// An operand that decides whether others are evaluated. It notes when its own evaluation ended.
struct Condition {
  template <AnyScalar T>
  Condition(const T& value, Location place = Location::here())
      : holds(operand_as<bool_>(value)), where(place) {}
  Condition(const Value& value, Location place = Location::here())
      : holds(value.operand_as(bool_, place)), where(place) {}

  /// For a `select` whose last argument is `last`.
  const Operand& between_pure_arms(Moment last) const {
    require_pure_arms(holds, done, last, where);
    return holds;
  }

  Operand holds;
  Location where;
  Moment done;
};

template <class A, class B>
auto choose_between(const Operand& condition, const A& if_true, const B& if_false) {
  constexpr DType type = common_type<A, B>();
  return VarOf<type>(choose(type, condition, operand(if_true), operand(if_false)));
}

}  // namespace detail

#define LANEWISE_BINARY(name, op, rule)                                      \
  template <class A, class B>                                                \
    requires detail::KernelScalars<A, B>                                     \
  auto name(const A& a, const B& b) {                                        \
    return detail::apply_as<detail::rule<A, B>()>(detail::Op::op, a, b);     \
  }                                                                          \
  template <class A, class B>                                                \
    requires detail::WithValue<A, B>                                         \
  Value name(const A& a, const B& b) {                                       \
    return detail::apply_under(detail::rule##_rule, detail::Op::op, {a, b}); \
  }
#define LANEWISE_UNARY(name, op, rule)                                    \
  template <detail::Scalar T>                                             \
  auto name(const Var<T>& a) {                                            \
    return detail::apply_as<detail::rule<Var<T>>()>(detail::Op::op, a);   \
  }                                                                       \
  template <detail::IsValue A>                                            \
  Value name(const A& a) {                                                \
    return detail::apply_under(detail::rule##_rule, detail::Op::op, {a}); \
  }

// Integers of 32 and 64 bits wrap. `/` and `%` truncate, and give 0 for a divisor of 0.
LANEWISE_BINARY(operator+, add, number_type)
LANEWISE_BINARY(operator-, sub, number_type)
LANEWISE_BINARY(operator*, mul, number_type)
LANEWISE_BINARY(operator/, div, number_type)
LANEWISE_BINARY(operator%, rem, integer_type)
LANEWISE_BINARY(operator&, bit_and, bits_type)
LANEWISE_BINARY(operator|, bit_or, bits_type)
LANEWISE_BINARY(operator^, bit_xor, bits_type)
LANEWISE_UNARY(operator-, neg, number_type)
LANEWISE_UNARY(operator~, bit_not, integer_type)

#define LANEWISE_COMPARISON(symbol, op, rule, left, right)                                   \
  template <class A, class B>                                                                \
    requires detail::KernelScalars<A, B>                                                     \
  Bool operator symbol(const A& a, const B& b) {                                             \
    return Bool(detail::compare(detail::Op::op, detail::rule<A, B>(), detail::operand(left), \
                                detail::operand(right)));                                    \
  }                                                                                          \
  template <class A, class B>                                                                \
    requires detail::WithValue<A, B>                                                         \
  Value operator symbol(const A& a, const B& b) {                                            \
    return detail::compare_under(detail::rule##_rule, detail::Op::op, left, right);          \
  }
LANEWISE_COMPARISON(==, eq, common_type, a, b)
LANEWISE_COMPARISON(!=, ne, common_type, a, b)
LANEWISE_COMPARISON(<, lt, number_type, a, b)
LANEWISE_COMPARISON(<=, le, number_type, a, b)
LANEWISE_COMPARISON(>, lt, number_type, b, a)
LANEWISE_COMPARISON(>=, le, number_type, b, a)
#undef LANEWISE_COMPARISON

// A shift's type follows from its left side, as in C++; a literal there takes the count's type.
#define LANEWISE_SHIFT(symbol, op)                                                    \
  template <class A, class B>                                                         \
    requires detail::KernelScalars<A, B>                                              \
  auto operator symbol(const A& a, const B& b) {                                      \
    constexpr DType left = detail::integer_type<A>();                                 \
    constexpr DType right = detail::integer_type<B>();                                \
    constexpr DType type = std::is_same_v<A, int> ? right : left;                     \
    return detail::VarOf<type>(                                                       \
        detail::shift(detail::Op::op, type, detail::operand(a), detail::operand(b))); \
  }                                                                                   \
  template <class A, class B>                                                         \
    requires detail::WithValue<A, B>                                                  \
  Value operator symbol(const A& a, const B& b) {                                     \
    return detail::shift_value(detail::Op::op, a, b);                                 \
  }
LANEWISE_SHIFT(<<, shl)
LANEWISE_SHIFT(>>, shr)
#undef LANEWISE_SHIFT

// The right side's loads and side effects happen only if the left does not decide the result. C++
// gives no sign of where the right side starts after a host's bool, so there only loads are
// skipped.
#define LANEWISE_SHORT_CIRCUIT(symbol, op)                                                  \
  template <detail::Scalar T>                                                               \
  Bool operator symbol(const detail::Condition& a, const Var<T>& b) {                       \
    return Bool(detail::short_circuit(detail::Op::op, a.holds, a.done,                      \
                                      detail::operand_as<bool_>(b), a.where));              \
  }                                                                                         \
  template <class A, class B>                                                               \
    requires(detail::KernelScalars<A, B> && (detail::Scalar<A> || detail::Scalar<B>))       \
  Bool operator symbol(const A& a, const B& b) {                                            \
    return Bool(detail::apply(detail::Op::op, bool_, detail::operand_as<bool_>(a),          \
                              detail::operand_as<bool_>(b)));                               \
  }                                                                                         \
  template <detail::IsValue B>                                                              \
  Value operator symbol(const detail::Condition& a, const B& b) {                           \
    const detail::Operand right = b.operand_as(bool_, a.where);                             \
    return {detail::short_circuit(detail::Op::op, a.holds, a.done, right, a.where), bool_}; \
  }                                                                                         \
  template <class A, class B>                                                               \
    requires(detail::WithValue<A, B> && (detail::Scalar<A> || detail::Scalar<B>))           \
  Value operator symbol(const A& a, const B& b) {                                           \
    return detail::apply_to_bools(detail::Op::op, {a, b});                                  \
  }
LANEWISE_SHORT_CIRCUIT(&&, logical_and)
LANEWISE_SHORT_CIRCUIT(||, logical_or)
#undef LANEWISE_SHORT_CIRCUIT

template <detail::Scalar T>
Bool operator!(const Var<T>& a) {
  return Bool(detail::apply(detail::Op::bit_not, bool_, detail::operand_as<bool_>(a)));
}

template <detail::IsValue A>
Value operator!(const A& a) {
  return detail::apply_to_bools(detail::Op::bit_not, {a});
}

#define LANEWISE_COMPOUND(symbol, binary)                             \
  template <class Target, class Source>                               \
    requires detail::is_assignable_value<std::remove_cvref_t<Target>> \
  void operator symbol(Target&& target, const Source& source) {       \
    static_cast<Target&&>(target) = target binary source;             \
  }
LANEWISE_COMPOUND(+=, +)
LANEWISE_COMPOUND(-=, -)
LANEWISE_COMPOUND(*=, *)
LANEWISE_COMPOUND(/=, /)
LANEWISE_COMPOUND(%=, %)
LANEWISE_COMPOUND(&=, &)
LANEWISE_COMPOUND(|=, |)
LANEWISE_COMPOUND(^=, ^)
LANEWISE_COMPOUND(<<=, <<)
LANEWISE_COMPOUND(>>=, >>)
#undef LANEWISE_COMPOUND

#define LANEWISE_STEP(symbol, binary)                          \
  template <class Target>                                      \
    requires detail::KernelScalar<std::remove_cvref_t<Target>> \
  auto operator symbol(Target&& target) {                      \
    std::remove_cvref_t<Target> next = target binary 1;        \
    static_cast<Target&&>(target) = next;                      \
    return next;                                               \
  }                                                            \
  template <class Target>                                      \
    requires detail::KernelScalar<std::remove_cvref_t<Target>> \
  auto operator symbol(Target&& target, int) {                 \
    auto old = target;                                         \
    static_cast<Target&&>(target) = old binary 1;              \
    return old;                                                \
  }
LANEWISE_STEP(++, +)
LANEWISE_STEP(--, -)
#undef LANEWISE_STEP

/// `condition ? if_true : if_false`. A load in the arm that is not chosen does not happen. A side
/// effect in an arm is refused.
template <detail::AnyScalar A, detail::AnyScalar B>
auto select(const detail::Condition& condition, const A& if_true, const B& if_false,
            detail::Moment last = {}) {
  return detail::choose_between(condition.between_pure_arms(last), if_true, if_false);
}

template <class A, class B>
  requires detail::WithValue<A, B>
Value select(const detail::Condition& condition, const A& if_true, const B& if_false,
             detail::Moment last = {}) {
  return detail::choose_value(condition.between_pure_arms(last), if_true, if_false);
}

/// Converts. Integers wrap; a float made into an integer truncates and saturates, and NaN gives 0.
/// A product that is cast to its own type is rounded there, and not fused into a sum.
template <detail::Scalar T, detail::AnyScalar U>
Var<T> cast(const U& value) {
  return Var<T>(detail::convert_to(detail::Op::cast, dtype_of<T>, detail::operand(value)));
}
template <detail::Scalar T, detail::IsValue U>
Var<T> cast(const U& value) {
  return Var<T>(detail::convert_to(detail::Op::cast, dtype_of<T>, value.operand()));
}
template <detail::AnyOperand U>
Value cast(const U& value, DType type) {
  return {detail::convert_to(detail::Op::cast, type, detail::TypedOperand(value).operand), type};
}
inline Value cast(detail::Number number, DType type) {
  return {detail::convert_to(detail::Op::cast, type, number), type};
}

/// The same bits as another type of the same size.
template <detail::Scalar T, detail::AnyScalar U>
Var<T> bit_cast(const U& value) {
  constexpr DType from = detail::typing_of<U>.type;
  static_assert(sizeof(T) == size_of(from) && from != bool_ && dtype_of<T> != bool_,
                "lanewise: bit_cast needs two number types of one size. Fix: use lw::cast.");
  return Var<T>(detail::convert_to(detail::Op::bit_cast, dtype_of<T>, detail::operand(value)));
}
template <detail::Scalar T, detail::IsValue U>
Var<T> bit_cast(const U& value) {
  return Var<T>(detail::bit_cast_value(value, dtype_of<T>).handle());
}
template <detail::AnyOperand U>
Value bit_cast(const U& value, DType type) {
  return detail::bit_cast_value(value, type);
}

}  // namespace lanewise
LANEWISE_EXPORT_END
