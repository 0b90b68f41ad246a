#include "derive/changes.hpp"

#include "derive/slopes.hpp"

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

class Listener : public Algebra {
 public:
  Term number(double /*value*/) override { return {this}; }
  Term apply(Op /*op*/, std::initializer_list<Term> /*operands*/) override { return {this}; }
  Term operand(int position) override {
    asked.push_back(position);
    return {this};
  }
  Term result() override { return operand(-1); }

  std::vector<int> asked;
};

}  // namespace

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
