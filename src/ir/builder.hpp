// Appends instructions to a program. Front ends and passes all build through it.
#pragma once

#include <initializer_list>
#include <utility>
#include <vector>

#include "ir/program.hpp"

namespace lanewise::detail::ir {

class Builder;

/// A value with its builder, so that passes can write arithmetic with operators. Operands must
/// have one type; a host integer takes the other operand's.
struct Expr {
  Builder* builder = nullptr;
  Value value = no_value;

  operator Value() const { return value; }
  LANEWISE_EXPORT DType type() const;
  /// A constant of this value's type.
  Expr like(Number number) const;
  Expr cast(DType type) const;
  Expr bit_cast(DType type) const;
};

class Builder {
 public:
  explicit Builder(Interface interface);

  Program& program() { return program_; }
  Program finish() { return std::move(program_); }

  /// Appends `instr` to the open block. If it has no site, it gets the current one.
  Expr emit(Instr instr);
  Expr at(Value value) { return {this, value}; }
  /// Throws if this thread's stack is nearly full. `emit` calls it.
  void require_stack() const;
  void set_site(int site) { site_ = site; }
  int add_site(Site site);
  int add_array(Array array);
  /// The array for `hidden`, of 32-bit words, which is added on first use.
  int hidden_array(Hidden hidden);

  /// `number`, converted to `type`.
  Expr constant(DType type, Number number);
  Expr boolean(bool value) { return constant(bool_, value); }
  /// An operation without operands, such as `index` or `shape`.
  Expr query(Op op, DType type, int axis = 0, int array = 0);
  /// This lane's position in its group, in row-major order.
  Expr flat_local_index();
  /// An operation whose result type follows from its operands.
  LANEWISE_EXPORT Expr apply(Op op, std::vector<Value> args);
  Expr select(Value condition, Value if_true, Value if_false);
  /// The same, but what only `if_true` needs goes under a branch.
  Expr select_rarely(Value condition, Value if_true, Value if_false);
  /// `value`, with a fault at `site` unless `condition` holds. Like a load, it happens only where
  /// its result is wanted.
  LANEWISE_EXPORT Expr require(Value value, Value condition, Site site, bool is_index = false);

  /// Variables are for building only: `promote_variables` turns them into the blocks' results.
  Expr variable(Value first) { return apply(Op::variable, {first}); }
  Expr get(Value variable) { return apply(Op::get, {variable}); }
  void set(Value variable, Value value) { apply(Op::set, {variable, value}); }

  Expr argument(Value owner, int position, DType type);
  Expr result(Value owner, int position, DType type);
  /// All those of the statement that has just been emitted.
  Block results(Value owner);
  /// Ends the open block with these values, if there are any and its end can be reached.
  void yield(Block values);
  bool has_jumped() { return program_.ends_in_jump(current_block()); }

  /// Directs what follows into a new function. It may use what is visible at all of its calls, and
  /// `promote_variables` passes that to it.
  Value begin_function(int arguments);
  void end_function(Value function, std::vector<Value> results);
  std::vector<Expr> call(Value function, std::vector<Value> arguments);
  /// `body(arguments)` gives the results.
  template <class Body>
  Value function(const std::vector<DType>& parameters, const Body& body) {
    const Value made = begin_function(static_cast<int>(parameters.size()));
    std::vector<Expr> arguments;
    arguments.reserve(parameters.size());
    for (const DType type : parameters)
      arguments.push_back(argument(made, static_cast<int>(arguments.size()), type));
    end_function(made, body(arguments));
    return made;
  }

  /// Unchecked accesses that are always enabled.
  Expr read(int array, Value offset, int field = 0);
  void write(int array, Value offset, Value value, int field = 0);
  Expr update(Atomic kind, int array, Value offset, Value value, Value expected, int field = 0);

  /// Directs what follows into a block of `owner`, until the matching `close`.
  void open(Value owner, bool else_body = false);
  void close() { open_.pop_back(); }
  Block& current_block();

  template <class Fill>
  void inside(Value owner, bool else_body, const Fill& fill) {
    open(owner, else_body);
    fill();
    close();
  }
  template <class Then>
  Value if_(Value condition, const Then& then) {
    const Value branch = apply(Op::if_, {condition});
    inside(branch, false, then);
    return branch;
  }
  template <class Then, class Else>
  void if_(Value condition, const Then& then, const Else& otherwise) {
    inside(if_(condition, then), true, otherwise);
  }
  template <class Then>
  void if_rarely(Value condition, const Then& then) {
    const Value branch = if_(condition, then);
    program_.instrs[branch].bits = 1;
  }
  /// Calls `body(counter)` inside a loop from `begin` up to `end` in steps of 1.
  template <class Body>
  void for_(Expr begin, Expr end, const Body& body) {
    const Expr counter = apply(Op::for_, {begin, end, begin.like(1)});
    inside(counter, false, [&] { body(counter); });
  }
  template <class Body>
  void loop(const Body& body) {
    inside(apply(Op::loop, {}), false, body);
  }
  void break_if(Value condition) {
    if_(condition, [&] { apply(Op::break_, {}); });
  }

 private:
  Program program_;
  std::vector<std::pair<Value, bool>> open_;
  int site_ = 0;
};

#define LANEWISE_EXPR_OPERATOR(symbol, op, left, right)                                           \
  inline Expr operator symbol(Expr a, Expr b) { return a.builder->apply(Op::op, {left, right}); } \
  template <Integer T>                                                                            \
  Expr operator symbol(Expr a, T b) {                                                             \
    return a symbol a.like(b);                                                                    \
  }
LANEWISE_EXPR_OPERATOR(+, add, a, b)
LANEWISE_EXPR_OPERATOR(-, sub, a, b)
LANEWISE_EXPR_OPERATOR(*, mul, a, b)
LANEWISE_EXPR_OPERATOR(/, div, a, b)
LANEWISE_EXPR_OPERATOR(%, rem, a, b)
LANEWISE_EXPR_OPERATOR(&, bit_and, a, b)
LANEWISE_EXPR_OPERATOR(|, bit_or, a, b)
LANEWISE_EXPR_OPERATOR(^, bit_xor, a, b)
LANEWISE_EXPR_OPERATOR(<<, shl, a, b)
LANEWISE_EXPR_OPERATOR(>>, shr, a, b)
LANEWISE_EXPR_OPERATOR(==, eq, a, b)
LANEWISE_EXPR_OPERATOR(!=, ne, a, b)
LANEWISE_EXPR_OPERATOR(<, lt, a, b)
LANEWISE_EXPR_OPERATOR(<=, le, a, b)
LANEWISE_EXPR_OPERATOR(>, lt, b, a)
LANEWISE_EXPR_OPERATOR(>=, le, b, a)
#undef LANEWISE_EXPR_OPERATOR

inline Expr operator-(Expr a) { return a.builder->apply(Op::neg, {a}); }
/// Also the negation of a bool.
inline Expr operator~(Expr a) { return a.builder->apply(Op::bit_not, {a}); }
inline Expr min(Expr a, Expr b) { return a.builder->apply(Op::min, {a, b}); }
inline Expr max(Expr a, Expr b) { return a.builder->apply(Op::max, {a, b}); }
inline Expr call(Op op, Expr a) { return a.builder->apply(op, {a}); }
inline Expr call(Op op, Expr a, Expr b) { return a.builder->apply(op, {a, b}); }
inline Expr select(Expr test, Expr a, Expr b) { return a.builder->select(test, a, b); }
inline Expr is_nan(Expr a) { return a.builder->apply(Op::is_nan, {a}); }
/// What `value` is in that lane of the subgroup.
inline Expr shuffled(Expr value, Expr lane) {
  return value.builder->emit(
      {.op = Op::subgroup_shuffle, .type = value.type(), .args = {value, lane}});
}
/// The same bits in the unsigned integer type of that size.
inline Expr as_unsigned(Expr a) { return a.bit_cast(unsigned_of_size(size_of(a.type()))); }

}  // namespace lanewise::detail::ir
