#include <algorithm>
#include <map>

#include "ir/evaluate.hpp"
#include "passes/passes.hpp"

namespace lanewise::detail::passes {
namespace {

/// Gives the old value.
Expr emit_exchange_loop(ir::Builder& out, const Instr& like, int field, Value offset,
                        Value operand) {
  const Value old =
      out.variable(out.update(Atomic::load, like.array, offset, operand, operand, field));
  out.loop([&] {
    const Expr seen = out.get(old);
    const Expr pattern = as_unsigned(seen);
    const Expr wanted =
        out.apply(ir::combining_op(static_cast<Atomic>(like.bits)), {seen, operand});
    out.break_if(as_unsigned(wanted) == pattern);
    const Expr found =
        out.update(Atomic::compare_exchange, like.array, offset, wanted, seen, field);
    out.set(old, found);
    out.break_if(as_unsigned(found) == pattern);
  });
  return out.get(old);
}

/// Beside a value of 2^-100 or more, a subnormal is lost anyway, and no sum is subnormal.
Expr is_tiny(Expr value) {
  const Expr limit = value.like(0x1p-100);
  return value.builder->apply(Op::abs, {value}) < limit;
}

class AtomicExpander : public Rewriter {
 public:
  AtomicExpander(const Program& source, const Target& target)
      : Rewriter(source), target_(target), only_sums_(source.arrays.size(), true) {
    in.walk(in.body, [&](Value, const Instr& instr) {
      if (ir::is_access(instr.op) && (instr.op != Op::update || instr.type != float32 ||
                                      static_cast<Atomic>(instr.bits) != Atomic::add))
        only_sums_[instr.array] = false;
    });
  }

 private:
  bool is_native(const Instr& instr) const {
    if (static_cast<Atomic>(instr.bits) != Atomic::add) return false;
    if (target_.float_atomics != FloatAtomics::single)
      return target_.float_atomics != FloatAtomics::none;
    const auto is_alone = [&](int array) {
      for (int other = 0; other < in.parameter_count; ++other) {
        if (other != array && in.arrays[other].allocation == in.arrays[array].allocation)
          return false;
      }
      return true;
    };
    return instr.array < in.parameter_count && only_sums_[instr.array] && is_alone(instr.array);
  }

  Value rewrite(Value value, const Instr& instr) override {
    if (!ir::has(instr.op, ir::trait::atomic) || !is_float(instr.type) ||
        static_cast<Atomic>(instr.bits) < Atomic::add)
      return copy(value, instr);
    if (is_native(instr)) {
      const bool flushes =
          target_.atomics_flush && instr.type == float32 && in.arrays[instr.array].is_global();
      return flushes ? add_exactly(instr) : copy(value, instr);
    }
    const Held old(out, {instr.type});
    out.if_(arg(instr, 1), [&] {
      old.set({emit_exchange_loop(out, instr, instr.field, arg(instr, 0), arg(instr, 2))});
    });
    return old.get()[0];
  }

  /// Keeps tiny values away from the hardware's sum.
  Value add_exactly(const Instr& instr) {
    Instr update = translated(instr);
    Block operands{update.args[0], update.args[2]};
    if (instr.op == Op::update_vector)
      operands.insert(operands.end(), update.args.begin() + 3, update.args.end());
    Expr tiny = out.boolean(false);
    for (const Value term : std::span(operands).subspan(1)) tiny = tiny | is_tiny(out.at(term));
    update.args[1] = arg(instr, 1) & ~tiny;
    const Expr usual = out.emit(std::move(update));
    const Held old(out, {instr.type});
    if (instr.op == Op::update) old.set({usual});
    out.if_rarely(arg(instr, 1) & tiny,
                  [&] { old.set({out.call(careful_sum(instr, operands), operands)[0]}); });
    return old.get()[0];
  }

  /// A function that adds each of its values to the next float from an offset on.
  Value careful_sum(const Instr& like, const Block& operands) {
    const DType offset_type = out.at(operands[0]).type();
    const auto [entry, is_new] =
        functions_.try_emplace({like.array, like.field, operands.size(), offset_type});
    if (!is_new) return entry->second;
    std::vector<DType> types(operands.size(), float32);
    types[0] = offset_type;
    entry->second = out.function(types, [&](const std::vector<Expr>& given) {
      const Held old(out, {float32});
      for (int k = 0; k + 1 < std::ssize(given); ++k) {
        const Expr term = given[k + 1];
        const ir::FieldPlace place = in.arrays[like.array].place_after(like.field, k);
        const Expr offset = given[0] + place.elements;
        out.if_(
            is_tiny(term),
            [&] { old.set({emit_exchange_loop(out, like, place.field, offset, term)}); },
            [&] {
              old.set({out.update(Atomic::add, like.array, offset, term, term, place.field)});
            });
      }
      return old.get();
    });
    out.program().instrs[entry->second].bits = 1;
    return entry->second;
  }

  const Target& target_;
  std::vector<bool> only_sums_;
  std::map<std::tuple<int, int, std::size_t, DType>, Value> functions_;
};

}  // namespace

Program expand_atomics(const Program& program, const Context& context) {
  const bool has_any = program.any_of(program.body, [](const Instr& instr) {
    return ir::has(instr.op, ir::trait::atomic) && is_float(instr.type);
  });
  return has_any ? AtomicExpander(program, context.target).run() : program;
}

}  // namespace lanewise::detail::passes
