// The statements of control.hpp, for conditions and bounds that are a `Value`.
#pragma once

#include "lanewise/lang/control.hpp"

LANEWISE_EXPORT_BEGIN
namespace lanewise {
namespace detail {

/// Its one iteration on the host records the loop's body.
class ValueRange {
 public:
  struct End {};

  class Iterator {
   public:
    Iterator(Handle counter, DType type) : counter_(counter), type_(type) {}
    Iterator(const Iterator&) = delete;
    Iterator& operator=(const Iterator&) = delete;
    ~Iterator() {
      if (!closed_) abandon_range(counter_);
    }

    Value operator*() const { return {make_variable(counter_, type_), type_}; }
    bool operator!=(End /*end*/) const { return !closed_; }
    void operator++() {
      closed_ = true;
      end_block();
    }

   private:
    Handle counter_;
    DType type_;
    bool closed_ = false;
  };

  ValueRange(const TypedOperand& begin, const TypedOperand& end, const TypedOperand& step,
             Location where);

  Iterator begin() const { return {begin_range(type_, begin_, end_, step_, where_), type_}; }
  static End end() { return {}; }

 private:
  DType type_;
  Handle begin_;
  Handle end_;
  Operand step_;
  Location where_;
};

}  // namespace detail

template <detail::IsValue Condition, class Body>
auto if_(const Condition& condition, Body&& body,
         detail::Location where = detail::Location::here()) {
  return if_(Bool(condition.operand_as(bool_, where).handle), body, where);
}

template <class Begin, class End, class Step = int>
  requires detail::WithValue<Begin, End, Step>
detail::ValueRange range(const Begin& begin, const End& end, const Step& step = 1,
                         detail::Location where = detail::Location::here()) {
  return {begin, end, step, where};
}
template <detail::IsValue End>
detail::ValueRange range(const End& end, detail::Location where = detail::Location::here()) {
  return {0, end, 1, where};
}

template <detail::IsValue Condition>
void check(const Condition& condition, const std::string& message,
           detail::Location where = detail::Location::here()) {
  detail::record_check(condition.operand_as(bool_, where), message, where);
}

template <class... Ts>
  requires detail::WithValue<Ts...>
void print(const detail::LocatedText& format, const Ts&... values) {
  const detail::Operand operands[] = {detail::TypedOperand(values).operand...};
  detail::record_print(format.text, operands, sizeof...(Ts), format.where);
}

}  // namespace lanewise
LANEWISE_EXPORT_END
