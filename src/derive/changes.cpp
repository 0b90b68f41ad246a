#include "derive/changes.hpp"

#include "derive/slopes.hpp"
#include "ir/slope_marks.hpp"
#include "passes/rewriter.hpp"

namespace lanewise::detail::derive {
namespace {

class Emitter : public Algebra {
 public:
  Emitter(ir::Builder& out, DType type, const std::function<Value(int)>& operand)
      : out_(out), type_(type), operand_(operand) {}

  Term term(Value value) { return {this, static_cast<int>(value)}; }
  Term number(double value) override { return term(out_.constant(type_, value)); }
  Term apply(Op op, std::initializer_list<Term> operands) override {
    Block args;
    for (const Term operand : operands) args.push_back(static_cast<Value>(operand.id));
    return term(op == Op::select ? out_.select(args[0], args[1], args[2]) : out_.apply(op, args));
  }
  Term operand(int position) override { return term(out_.at(operand_(position)).cast(type_)); }
  Term result() override { return operand(-1); }

 private:
  ir::Builder& out_;
  DType type_;
  const std::function<Value(int)>& operand_;
};

/// The test `change == 0`, if `guard` is what `times` or `over` makes for that change.
Value test_behind(const Program& program, Value guard, Value change, bool divides) {
  const Instr& choice = program[guard];
  if (choice.op != Op::select || choice.bits != 0) return no_value;
  const Instr& both = program[choice.args[0]];
  if (both.op != Op::bit_and ||
      !program.is_constant(choice.args[1], convert(divides ? 1 : 0, choice.type)))
    return no_value;
  const Instr& is_zero = program[both.args[0]];
  const Instr& is_wild = program[both.args[1]];
  if (is_zero.op != Op::eq || is_zero.args[0] != change ||
      !program.is_constant(is_zero.args[1], 0) || is_wild.op != Op::bit_not ||
      program[is_wild.args[0]].op != Op::lt)
    return no_value;
  const Instr& size = program[program[is_wild.args[0]].args[divides ? 1 : 0]];
  return size.op == Op::abs && size.args[0] == choice.args[2] ? both.args[0] : no_value;
}

}  // namespace

Program cheapen_guards(const Program& program) {
  return passes::expand_each(program, [](ir::Builder& out, const Instr& instr) -> Value {
    if (!is_float(instr.type) ||
        (instr.op != Op::mul && instr.op != Op::fma && instr.op != Op::div))
      return no_value;
    const Value test =
        test_behind(out.program(), instr.args[1], instr.args[0], instr.op == Op::div);
    if (test == no_value) return no_value;
    const Block choice = out.program()[instr.args[1]].args;
    Instr cheap = instr;
    cheap.args[1] = out.select(test, choice[1], choice[2]);
    const Expr value = out.emit(std::move(cheap));
    return with_slope_of(value, out.emit(instr));
  });
}

Expr or_zero(ir::Builder& out, Change change, DType type) {
  return change ? out.at(change.value) : out.constant(change_type(type), 0);
}

Change sum_of(ir::Builder& out, Change a, Change b) {
  if (!a || !b) return a ? a : b;
  // Where one term is a number like any other, so is the sum.
  const bool has_gaps = a.has_gaps && b.has_gaps;
  const Instr term = out.program()[b.value];
  if (term.op == Op::mul)
    return {out.apply(Op::fma, {term.args[0], term.args[1], a.value}), has_gaps};
  return {out.at(a.value) + out.at(b.value), has_gaps};
}

Change through(ir::Builder& out, const Instr& instr, int position, Change change,
               const std::function<Value(int)>& operand) {
  if (!change) return {};
  Emitter emitter(out, change_type(instr.type), operand);
  const Term result = scaled(instr.op, position, emitter.term(change.value), change.has_gaps);
  return {static_cast<Value>(result.id), change.has_gaps || leaves_gaps(instr.op)};
}

std::vector<int> slope_inputs(const Instr& instr, int position) {
  Listener listener;
  scaled(instr.op, position, listener.number(0), true);
  return listener.asked;
}

}  // namespace lanewise::detail::derive
