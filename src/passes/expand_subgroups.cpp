#include "passes/passes.hpp"

namespace lanewise::detail::passes {
namespace {

class SubgroupExpander {
 public:
  SubgroupExpander(ir::Builder& builder, const Target& target)
      : out_(builder),
        most_(target.max_subgroup_size),
        wide_(target.wide_shuffles),
        full_(target.min_subgroup_size == most_ && builder.program().cooperative &&
              builder.program().group.size() % most_ == 0),
        lane_(builder.query(Op::subgroup_lane, int32)),
        active_(full_ ? builder.constant(int32, most_)
                      : builder.query(Op::subgroup_active, int32)) {}

  Expr expand(const Instr& instr) {
    const Expr value = out_.at(instr.args[0]);
    const auto combine = static_cast<Op>(instr.bits);
    switch (instr.op) {
      case Op::subgroup_reduce: return instr.type == bool_ ? any(value) : reduce(combine, value);
      case Op::subgroup_scan: return scan(combine, value);
      case Op::subgroup_shuffle: return shuffle_checked(value, out_.at(instr.args[1]));
      default: return ballot(value, instr.bits);
    }
  }

 private:
  Expr ballot(Expr condition, Bits word) {
    if (word == 1 && most_ <= 32) return out_.constant(uint32, 0);
    return out_.emit(
        {.op = Op::ballot, .type = uint32, .args = {condition, active_}, .bits = word});
  }

  Expr any(Expr condition) {
    const Expr low = ballot(condition, 0);
    return (low | ballot(condition, 1)) != 0;
  }

  Expr shuffle(Expr value, Expr source) {
    const auto word = [&](Expr part, DType type = uint32) {
      return out_.emit(
          {.op = Op::shuffle, .type = type, .args = {part.cast(type), source, active_}});
    };
    if (value.type() == bool_) return word(value) != 0;
    const Expr bits = as_unsigned(value);
    if (bits.type() == uint64 && wide_) return word(bits, uint64).bit_cast(value.type());
    Expr moved = word(bits).cast(bits.type());
    if (bits.type() == uint64) moved = word(bits >> 32).cast(uint64) << 32 | moved;
    return moved.bit_cast(value.type());
  }

  Expr shuffle_checked(Expr value, Expr source) {
    const Instr& known = out_.program()[source];
    if (known.op == Op::constant && known.bits < static_cast<Bits>(full_ ? most_ : 1))
      return shuffle(value, source);
    // Lane 0 stands in for a missing one, so that a uniform source stays uniform.
    const Expr count = as_unsigned(active_);
    const Expr exists = as_unsigned(source) < count;
    return out_.select(exists, shuffle(value, out_.select(exists, source, source.like(0))), value);
  }

  /// Folds the upper half onto the lower until lane 0 has it all. The lanes that exist are a
  /// prefix.
  Expr reduce(Op combine, Expr value) {
    for (int distance = most_ / 2; distance > 0; distance /= 2) {
      if (full_) {
        value = out_.apply(combine, {value, shuffle(value, lane_ ^ distance)});
      } else {
        value = combine_from(combine, value, lane_ + distance, lane_ + distance < active_, false);
      }
    }
    return shuffle(value, lane_.like(0));
  }

  Expr scan(Op combine, Expr value) {
    for (int distance = 1; distance < most_; distance *= 2) {
      const Expr source = lane_ - distance;
      value = combine_from(combine, value, source, source >= 0, true);
    }
    return value;
  }

  Expr combine_from(Op combine, Expr value, Expr source, Expr exists, bool source_first) {
    const Expr other = shuffle(value, out_.select(exists, source, lane_));
    const Expr both =
        source_first ? out_.apply(combine, {other, value}) : out_.apply(combine, {value, other});
    return out_.select(exists, both, value);
  }

  ir::Builder& out_;
  int most_;
  bool wide_;
  bool full_;
  Expr lane_;
  Expr active_;
};

}  // namespace

Program expand_subgroups(const Program& program, const Context& context) {
  const Target& target = context.target;
  return expand_each(program, [&](ir::Builder& out, const Instr& instr) -> Value {
    if (instr.op == Op::subgroup_size && target.min_subgroup_size == target.max_subgroup_size) {
      return out.constant(int32, target.max_subgroup_size);
    }
    return ir::is_subgroup(instr.op) ? SubgroupExpander(out, target).expand(instr).value
                                     : ir::no_value;
  });
}

}  // namespace lanewise::detail::passes
