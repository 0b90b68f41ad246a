// No GPU or vector unit divides integers, and the routines that do take twenty instructions or
// more. If every lane has the same divisor, the host can work out a factor and two shifts instead,
// by the method of Granlund and Montgomery:
//
//   n / d    becomes    t = mul_high(n, factor); (t + ((n - t) >> first)) >> second
//
// A float's quotient is its product with the rounded reciprocal, corrected once by the exact
// remainder. Brisebarre, Muller and Raina proved that this rounds as division does, away from the
// ends of the range.
#include <array>
#include <map>

#include "passes/division.hpp"
#include "passes/passes.hpp"

namespace lanewise::detail::passes {
namespace {

constexpr double float_range = 0x1p48;
constexpr std::size_t most_divisors = 16;  // Each takes three of the launch's words.

class Divider : public Rewriter {
 public:
  Divider(const Program& source, const Context& context)
      : Rewriter(source),
        divides_floats_(!source.is_tuned && context.target.placement == Placement::hardware &&
                        !context.target.flushes_subnormals),
        is_on_host_(source.instrs.size()) {
    in.walk(in.body, [&](Value value, const Instr& instr) {
      const bool is_given = instr.op == Op::constant || instr.op == Op::param ||
                            instr.op == Op::shape ||
                            (instr.op == Op::lane_count && context.facts.counts == Counts::host);
      bool is_known = is_given || ir::is_arithmetic(instr.op);
      for (const Value operand : instr.args) is_known = is_known && is_on_host_[operand];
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
    if (in[divisor].type == float32) {
      // The reciprocal, and the largest dividend that it serves.
      const Expr b = on_host(divisor);
      const Expr low = b.like(1 / float_range);
      const Expr high = b.like(float_range);
      const Expr is_above = b >= low;
      const Expr is_ordinary = is_above & (b <= high);
      const Expr reciprocal = b.like(1) / b;
      return entry->second = {reciprocal, host_.select(is_ordinary, high, -high), 0};
    }
    const Expr size = as_unsigned(host_.apply(Op::abs, {on_host(divisor)}));
    const Expr leading = host_.apply(Op::countl_zero, {size - 1});
    const Expr length = size.like(32) - leading;
    const Expr wide = size.cast(uint64);
    const Expr excess = (wide.like(1) << length.cast(uint64)) - wide;
    const Expr factor = ((excess << 32) / wide + 1).cast(uint32);
    const Expr first = min(length, length.like(1));
    return entry->second = {factor, first, length - first};
  }

  Expr computed(Value position) {
    return out.emit({.op = Op::computed,
                     .type = host_.at(position).type(),
                     .field = static_cast<int>(position)});
  }

  Value rewrite(Value value, const Instr& instr) override {
    if (!ir::has(instr.op, ir::trait::divides) || size_of(instr.type) != 4 ||
        !is_on_host_[instr.args[1]] ||
        (magic_.size() >= most_divisors && !magic_.contains(instr.args[1])))
      return copy(value, instr);
    // A compiler knows what to do with a whole constant, and with a power of two.
    const Instr& divisor = in[instr.args[1]];
    if (divisor.op == Op::constant && (is_integer(instr.type) || (divisor.bits & 0x7fffff) == 0))
      return copy(value, instr);
    if (is_integer(instr.type)) return divide_integers(instr);
    return divides_floats_ && !is_on_host_[instr.args[0]] ? divide_floats(instr)
                                                          : copy(value, instr);
  }

  Value divide_floats(const Instr& instr) {
    const std::array<Value, 3> magic = magic_for(instr.args[1]);
    const Expr a = arg(instr, 0);
    const Expr b = arg(instr, 1);
    const Expr reciprocal = computed(magic[0]);
    // With these signs, a zero keeps its own.
    const Expr rough = a * reciprocal;
    const Expr excess = out.apply(Op::fma, {b, rough, -a});
    const Held quotient(out, {float32});
    quotient.set({out.apply(Op::fma, {-excess, reciprocal, rough})});
    const Expr largest = computed(magic[1]);
    const Expr is_large = out.apply(Op::abs, {a}) > largest;
    const Expr is_tiny = as_unsigned(a) * 2 - 1 < 2 * convert(1 / float_range, float32);
    out.if_rarely(is_large | is_tiny, [&] { quotient.set({a / b}); });
    return quotient.get()[0];
  }

  Value divide_integers(const Instr& instr) {
    const std::array<Value, 3> magic = magic_for(instr.args[1]);
    const auto word = [&](int k) { return computed(magic[k]); };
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

  bool divides_floats_;
  std::vector<bool> is_on_host_;
  ir::Builder host_{in};
  std::map<Value, Expr> hosted_;
  std::map<Value, std::array<Value, 3>> magic_;
};

}  // namespace

Program divide_by_uniforms(const Program& program, const Context& context) {
  const auto divides = [](const Instr& instr) { return ir::has(instr.op, ir::trait::divides); };
  if (!program.any_of(program.body, divides)) return program;
  return Divider(program, context).divide();
}

}  // namespace lanewise::detail::passes
