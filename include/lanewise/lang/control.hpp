// Statements: branches, loops, barriers, checks and printing.
#pragma once

#include <string>
#include <vector>

#include "lanewise/lang/enum.hpp"

LANEWISE_EXPORT_BEGIN
namespace lanewise {
namespace detail {

template <class Body>
void record_body(Body& body) {
  if constexpr (std::is_invocable_v<Body&>) {
    static_assert(
        std::is_void_v<decltype(body())>,
        "lanewise: a block cannot return a value. Fix: assign to a variable declared before it.");
    body();
  } else {
    static_assert(never<Body>,
                  "lanewise: a block is a lambda without parameters. Fix: write [&] { ... }.");
  }
}

/// Branches of which each lies in the else arm of the one before.
struct Chain {
  /// Each opens a new last arm, which `end_arm` closes. What was recorded since the chain's last
  /// arm, such as the condition, moves to where only the lanes that reach the new one run it.
  Handle begin_branch(const Operand& condition, Location where);
  void begin_otherwise() const;
  void end_arm() const;

  Handle first;
  int length = 0;
};

/// What `if_` gives.
class Branch {
 public:
  /// Evaluates `condition` in the lanes that took no earlier arm, and runs `body` where it holds.
  template <class Body>
  Branch else_if(const Condition& condition, Body&& body) && {
    require_statements(chain_.begin_branch(condition.holds, condition.where));
    record_body(body);
    chain_.end_arm();
    return *this;
  }

  template <class Body>
  void else_(Body&& body) && {
    chain_.begin_otherwise();
    record_body(body);
    chain_.end_arm();
  }

 private:
  Chain chain_;
};

/// The part of `switch_` that does not depend on its types.
class Cases {
 public:
  Cases(Handle value, Location where);

  void begin_case(const Number* labels, std::size_t count);
  void begin_default();
  void end_case() const;

 private:
  Chain chain_;
  Handle value_;
  Location where_;
  std::vector<Bits> seen_;
};

template <class T>
inline constexpr bool is_float_var = false;
template <Scalar T>
inline constexpr bool is_float_var<Var<T>> = is_float(dtype_of<T>);

/// What `switch_` gives, for a value of the type `Subject`.
template <class Subject>
class Switch {
 public:
  Switch(Handle value, Location where) : cases_(value, where) {}

  /// Runs `body` in the lanes whose value is `label`, or is any of `{first, second, ...}`.
  template <class Label, class Body>
  Switch&& case_(const Label& label, Body&& body) && {
    const Number labels[] = {number_of(label)};
    return record_case(labels, 1, body);
  }
  template <class Label, std::size_t Count, class Body>
  Switch&& case_(const Label (&list)[Count], Body&& body) && {
    Number labels[Count];
    for (std::size_t k = 0; k < Count; ++k) labels[k] = number_of(list[k]);
    return record_case(labels, Count, body);
  }

  /// Runs `body` in the lanes that no case took.
  template <class Body>
  void default_(Body&& body) && {
    cases_.begin_default();
    record_body(body);
    cases_.end_case();
  }

 private:
  template <class Label>
  static Number number_of(const Label& label) {
    if constexpr (std::is_integral_v<Label> || Enum<Label>) {
      constexpr bool is_scoped = Enum<Label> && !UnscopedEnum<Label>;
      static_assert(
          is_scoped || is_scoped_enum_var<Subject> ? std::is_same_v<Subject, Var<Label>> : true,
          "lanewise: an enum class is compared only with its own enumerators. Fix: use "
          "those as the cases, or lw::cast the value.");
      return static_cast<Stored<Label>>(label);
    } else {
      static_assert(never<Label>,
                    "lanewise: a case is a host integer or an enumerator. Fix: for any other "
                    "test, use lw::if_(...).else_if(...).");
      return {};
    }
  }

  template <class Body>
  Switch&& record_case(const Number* labels, std::size_t count, Body& body) {
    cases_.begin_case(labels, count);
    record_body(body);
    cases_.end_case();
    return static_cast<Switch&&>(*this);
  }

  Cases cases_;
};

/// Its one iteration on the host records the loop's body.
template <DType Type>
class Range {
 public:
  struct End {};

  class Iterator {
   public:
    explicit Iterator(Handle counter) : counter_(counter) {}
    Iterator(const Iterator&) = delete;
    Iterator& operator=(const Iterator&) = delete;
    ~Iterator() {
      if (!closed_) abandon_range(counter_);
    }

    VarOf<Type> operator*() const { return VarOf<Type>(make_variable(counter_, Type)); }
    bool operator!=(End /*end*/) const { return !closed_; }
    void operator++() {
      closed_ = true;
      end_block();
    }

   private:
    Handle counter_;
    bool closed_ = false;
  };

  Range(const Operand& begin, const Operand& end, const Operand& step, Location where)
      : begin_(make_variable(begin, Type)),
        end_(make_variable(end, Type)),
        step_(step.is_literal() ? step : make_variable(step, Type)),
        where_(where) {}

  Iterator begin() const { return Iterator(begin_range(Type, begin_, end_, step_, where_)); }
  End end() const { return {}; }

 private:
  Handle begin_;
  Handle end_;
  Operand step_;
  Location where_;
};

/// A string that also knows where it was written, for calls that take any number of arguments.
struct LocatedText {
  LocatedText(const char* words, Location place = Location::here()) : text(words), where(place) {}
  LocatedText(std::string words, Location place = Location::here())
      : text(std::move(words)), where(place) {}

  std::string text;
  Location where;
};

}  // namespace detail

/// Runs `body` in the lanes where `condition` holds. Any number of `.else_if(condition, body)` and
/// one `.else_(body)` may follow, in the same statement. A branch must record a statement in one of
/// its arms: a native `return` only leaves the lambda.
template <class Condition, class Body>
detail::Branch if_(const Condition& condition, Body&& body,
                   detail::Location where = detail::Location::here()) {
  if constexpr (detail::AnyScalar<Condition>) {
    return detail::Branch().else_if({condition, where}, body);
  } else {
    static_assert(detail::never<Condition>,
                  "lanewise: the condition of if_ is one Bool. Fix: write the test itself, as in "
                  "lw::if_(x > 0, body); for a vector of them, use lw::any_of.");
    return {};
  }
}

/// Chooses by an integer or an enum, which it reads once: `lw::switch_(k).case_(0, body).case_({1,
/// 2}, body).default_(body)`. A case never falls through, and the default may be left out.
template <class Subject>
[[nodiscard]] detail::Switch<Subject> switch_(const Subject& value,
                                              detail::Location where = detail::Location::here()) {
  constexpr bool is_value = requires { detail::Operand(value.handle()); };
  static_assert(is_value && !detail::is_float_var<Subject>,
                "lanewise: switch_ takes a kernel's integer or enum. Fix: use a native switch for "
                "a host value, and lw::if_ with else_if for a float.");
  if constexpr (is_value) {
    return {value.handle(), where};
  } else {
    return {{}, where};
  }
}

/// Leave the innermost `range` or `while_`, go to its next iteration, or end this lane.
inline void break_(detail::Location where = detail::Location::here()) {
  detail::statement(detail::Op::break_, where);
}
inline void continue_(detail::Location where = detail::Location::here()) {
  detail::statement(detail::Op::continue_, where);
}
inline void return_(detail::Location where = detail::Location::here()) {
  detail::statement(detail::Op::return_, where);
}

/// Repeats `body` while `condition()` holds.
template <class Condition, class Body>
void while_(Condition&& condition, Body&& body, detail::Location where = detail::Location::here()) {
  static_assert(
      std::is_invocable_v<Condition>,
      "lanewise: while_ must test its condition anew each time. Fix: pass a lambda, as in "
      "lw::while_([&] { return k < n; }, body).");
  if constexpr (std::is_invocable_v<Condition>) {
    detail::begin_loop(where);
    if_(!Bool(condition()), [&] { break_(where); }, where);
    detail::record_body(body);
    detail::end_block();
  }
}

/// A loop in the kernel, for `for (auto k : lw::range(...))`. It counts from `begin` towards `end`,
/// which it leaves out, and never wraps. The counter has the type of `begin + end + step`, except
/// that host numbers alone give `I32`, or `I64` if one has 64 bits.
template <detail::AnyScalar Begin, detail::AnyScalar End, detail::AnyScalar Step = int>
auto range(const Begin& begin, const End& end, const Step& step = 1,
           detail::Location where = detail::Location::here()) {
  constexpr DType common = detail::integer_type<Begin, End, Step>();
  constexpr bool is_long = sizeof(Begin) == 8 || sizeof(End) == 8 || sizeof(Step) == 8;
  constexpr DType type = detail::KernelScalars<Begin, End, Step> ? common : is_long ? int64 : int32;
  return detail::Range<type>(detail::operand(begin), detail::operand(end), detail::operand(step),
                             where);
}
template <detail::AnyScalar End>
auto range(const End& end, detail::Location where = detail::Location::here()) {
  return range(0, end, 1, where);
}

/// Waits for every lane of the group, and makes their earlier writes visible to it. All must reach
/// it together.
inline void barrier(detail::Location where = detail::Location::here()) {
  detail::statement(detail::Op::barrier, where);
}

/// If `condition` is false the lane carries on, and the launch has a `KernelFault`.
template <detail::AnyScalar Condition>
void check(const Condition& condition, const std::string& message,
           detail::Location where = detail::Location::here()) {
  detail::record_check(detail::operand_as<bool_>(condition), message, where);
}

/// Prints a line on standard output at the next wait. The format is that of `std::format`.
template <detail::AnyScalar... Ts>
void print(const detail::LocatedText& format, const Ts&... values) {
  const detail::Operand operands[] = {detail::operand(values)..., {}};
  detail::record_print(format.text, operands, sizeof...(Ts), format.where);
}

}  // namespace lanewise
LANEWISE_EXPORT_END
