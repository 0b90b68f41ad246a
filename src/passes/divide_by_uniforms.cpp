// No GPU or vector unit divides integers, and the routines that do take twenty instructions or
// more. If every lane has the same divisor, the host can work out a factor and two shifts instead,
// by the method of Granlund and Montgomery:
//
//   n / d    becomes    t = mul_high(n, factor); (t + ((n - t) >> first)) >> second
#include <array>
#include <map>

#include "passes/division.hpp"
#include "passes/passes.hpp"

namespace lanewise::detail::passes {
namespace {

constexpr std::size_t most_divisors = 16;  // Each takes three of the launch's words.

class Divider : public Rewriter {
 public:
  Divider(const Program& source, const Facts& facts)
      : Rewriter(source), is_on_host_(source.instrs.size()) {
    in.walk(in.body, [&](Value value, const Instr& instr) {
      const bool is_given = instr.op == Op::constant || instr.op == Op::param ||
                            instr.op == Op::shape ||
                            (instr.op == Op::lane_count && facts.counts == Counts::host);
      bool is_known = is_given || (ir::is_arithmetic(instr.op) && !is_float(instr.type));
      for (const Value operand : instr.args)
        is_known = is_known && is_on_host_[operand] && !is_float(in[operand].type);
      is_on_host_[value] = is_known;
    });
  }

  Program divide() {
    Program program = run();
    program.prelude = host_.finish().instrs;
    return program;
  }

 private:
  Expr on_host(Value value) {
    if (const auto found = hosted_.find(value); found != hosted_.end()) return found->second;
    Instr copied = in[value];
    for (Value& operand : copied.args) operand = on_host(operand);
    host_.require_stack();
    return hosted_[value] = host_.emit(std::move(copied));
  }

  /// The places in the prelude of the factor and the shifts. A divisor of 0 gets any.
  const std::array<Value, 3>& magic_for(Value divisor) {
    const auto [entry, is_new] = magic_.try_emplace(divisor);
    if (!is_new) return entry->second;
    const Expr size = as_unsigned(host_.apply(Op::abs, {on_host(divisor)}));
    const Expr leading = host_.apply(Op::countl_zero, {size - 1});
    const Expr length = size.like(32) - leading;
    const Expr wide = size.cast(uint64);
    const Expr excess = (wide.like(1) << length.cast(uint64)) - wide;
    const Expr factor = ((excess << 32) / wide + 1).cast(uint32);
    const Expr first = min(length, length.like(1));
    return entry->second = {factor, first, length - first};
  }

  Value rewrite(Value value, const Instr& instr) override {
    if (!ir::has(instr.op, ir::trait::divides) || !is_integer(instr.type) ||
        size_of(instr.type) != 4 || !is_on_host_[instr.args[1]] ||
        in[instr.args[1]].op == Op::constant ||
        (magic_.size() >= most_divisors && !magic_.contains(instr.args[1])))
      return copy(value, instr);
    const std::array<Value, 3> magic = magic_for(instr.args[1]);
    const auto word = [&](int k) {
      return out.emit({.op = Op::computed, .type = uint32, .field = static_cast<int>(magic[k])});
    };
    const Expr a = arg(instr, 0);
    const Expr b = arg(instr, 1);
    const Expr size = as_unsigned(out.apply(Op::abs, {a}));
    const Expr high = out.apply(Op::mul_high, {size, word(0)});
    const Expr rest = size - high;
    const Expr half = rest >> (word(1) & 31);
    const Expr sum = high + half;
    Expr quotient = (sum >> (word(2) & 31)).cast(instr.type);
    if (is_signed(instr.type)) {
      const Expr is_negative = (a ^ b) < 0;
      quotient = out.select(is_negative, -quotient, quotient);
    }
    const Expr zero = a.like(0);
    const Expr by_zero = b == zero;
    const Expr remainder = out.select(by_zero, zero, a - quotient * b);
    return finish_division(instr.op, out.select(by_zero, zero, quotient), remainder, b);
  }

  std::vector<bool> is_on_host_;
  ir::Builder host_{in};
  std::map<Value, Expr> hosted_;
  std::map<Value, std::array<Value, 3>> magic_;
};

}  // namespace

Program divide_by_uniforms(const Program& program, const Context& context) {
  const auto divides = [](const Instr& instr) {
    return ir::has(instr.op, ir::trait::divides) && is_integer(instr.type);
  };
  if (program.is_tuned || !program.any_of(program.body, divides)) return program;
  return Divider(program, context.facts).divide();
}

}  // namespace lanewise::detail::passes
