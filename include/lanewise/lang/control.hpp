// Statements: branches, loops, barriers, checks and printing.
#pragma once

#include <string>

#include "lanewise/lang/operators.hpp"

namespace lanewise {
namespace detail {

template <class Body>
void record_block(Body& body) {
  static_assert(
      std::is_void_v<decltype(body())>,
      "lanewise: a block cannot return a value. Fix: assign to a variable declared before it.");
  body();
  end_block();
}

class Branch {
 public:
  explicit Branch(Handle statement) : statement_(statement) {}

  template <class Body>
  void else_(Body&& body) && {
    begin_else(statement_);
    record_block(body);
  }

 private:
  Handle statement_;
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

/// Runs `body` in the lanes where `condition` holds. `.else_(body)` may follow. One of the two must
/// record a statement: a native `return` only leaves the lambda.
template <detail::AnyScalar Condition, class Body>
detail::Branch if_(const Condition& condition, Body&& body,
                   detail::Location where = detail::Location::here()) {
  const detail::Handle statement = detail::begin_if(detail::operand_as<bool_>(condition), where);
  detail::require_statements(statement);
  detail::record_block(body);
  return detail::Branch(statement);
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
    detail::record_block(body);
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
