// An index that has wrapped may land in range, where no bounds check sees it. So each value on the
// way from a position to an index gets a flag, which says whether it has overflowed:
//
//   x[i * stride % n]    becomes    check(!overflows(i * stride)); x[i * stride % n]
//
// The prover removes the tests that cannot fail, and `lower_overflows` spells out the others.
#include <span>

#include "passes/data_flow.hpp"
#include "passes/passes.hpp"

namespace lanewise::detail::passes {
namespace {

std::span<const Value> indices_of(const Program& program, const Instr& instr) {
  const int count = ir::is_checked_access(instr.op) ? program.arrays[instr.array].rank
                    : instr.op == Op::require       ? static_cast<int>(instr.bits)
                                                    : 0;
  return std::span(instr.args).first(count);
}

bool is_position(Op op) {
  switch (op) {
    case Op::index:
    case Op::local_index:
    case Op::group_index:
    case Op::subgroup_lane:
    case Op::lane_count:
    case Op::group_count:
    case Op::group_size:
    case Op::shape:
    case Op::for_: return true;
    default: return false;
  }
}

/// Whether it is `k += step`, which makes `k` the counter of a `while`.
bool counts(const Program& program, const Instr& set) {
  if (set.op != Op::set) return false;
  const Instr& sum = program[set.args[1]];
  if ((sum.op != Op::add && sum.op != Op::sub) || !is_integer(sum.type)) return false;
  for (const int side : {0, 1}) {
    const Instr& old = program[sum.args[side]];
    const Op step = program[sum.args[1 - side]].op;
    if (old.op == Op::get && old.args[0] == set.args[0] &&
        (step == Op::constant || step == Op::param))
      return true;
  }
  return false;
}

bool can_overflow(const Instr& instr) {
  if (instr.op == Op::cast) return instr.bits != 0;
  return is_signed(instr.type) &&
         (instr.op == Op::add || instr.op == Op::sub || instr.op == Op::mul);
}

class IndexChecker : public Rewriter {
 public:
  explicit IndexChecker(const Program& source)
      : Rewriter(source),
        tested_(source.instrs.size()),
        flagged_(source.instrs.size()),
        flags_(source.instrs.size(), ir::no_value) {
    if (source.bounds == Bounds::unchecked) return;
    std::vector<Value> positions;
    std::vector<Value> indices;
    in.walk(in.body, [&](Value value, const Instr& instr) {
      if (is_position(instr.op)) positions.push_back(value);
      if (counts(in, instr)) positions.push_back(instr.args[0]);
      for (const Value index : indices_of(in, instr)) indices.push_back(index);
    });
    const std::vector<bool> from_position = computed_from(in, positions);
    const std::vector<bool> to_index = leading_to(in, indices);
    std::vector<Value> tests;
    in.walk(in.body, [&](Value value, const Instr& instr) {
      tested_[value] = from_position[value] && to_index[value] && can_overflow(instr);
      if (tested_[value]) tests.push_back(value);
    });
    flagged_ = computed_from(in, tests);
    for (std::size_t k = 0; k < flagged_.size(); ++k) flagged_[k] = flagged_[k] && to_index[k];
  }

 private:
  Value rewrite(Value value, const Instr& instr) override {
    check_flags(instr);
    if (flagged_[value]) flags_[value] = make_flag(value, instr);
    if (instr.op == Op::set && flagged_[instr.args[0]])
      out.set(flags_[instr.args[0]], flag_of(instr.args[1]));
    if (instr.op == Op::cast) return arg(instr, 0).cast(instr.type);
    if (instr.op != Op::require) return copy(value, instr);
    out.apply(Op::check, {arg(instr, 1)});
    return arg(instr, 0);
  }

  void rewrite_block(const Block& block) override {
    checked_site_ = 0;
    Rewriter::rewrite_block(block);
    checked_site_ = 0;
  }

  Expr flag_of(Value value) { return flagged_[value] ? out.at(flags_[value]) : out.boolean(false); }

  /// `flag`, or else one of those of `values`.
  Value join(Value flag, std::span<const Value> values) {
    for (const Value value : values) {
      if (flagged_[value])
        flag = flag == ir::no_value ? flags_[value] : (out.at(flag) | flag_of(value)).value;
    }
    return flag;
  }

  Value make_flag(Value value, const Instr& instr) {
    if (instr.op == Op::variable) return out.variable(flag_of(instr.args[0]));
    if (instr.op == Op::get) return out.get(flags_[instr.args[0]]);
    if (instr.op == Op::select) {
      const Expr if_true = flag_of(instr.args[1]);
      return join(out.select(arg(instr, 0), if_true, flag_of(instr.args[2])),
                  std::span(instr.args).first(1));
    }
    if (!tested_[value]) return join(ir::no_value, instr.args);
    const Value test = out.emit({.op = Op::overflows,
                                 .type = bool_,
                                 .args = {arg(instr, 0), new_value[instr.args.back()]},
                                 .bits = static_cast<Bits>(instr.op),
                                 .site = out.add_site({})});  // Its proof is kept there.
    return join(test, instr.args);
  }

  void check_flags(const Instr& instr) {
    const std::span<const Value> indices = indices_of(in, instr);
    // The fields of one element, and the load and store of `+=`, share a site and its indices.
    if (indices.empty() || std::exchange(checked_site_, instr.site) == instr.site) return;
    const Value flag = join(ir::no_value, indices);
    if (flag == ir::no_value) return;
    const Expr is_sound = ~out.at(flag);
    const int site = out.add_site(
        {.file = in.sites[instr.site].file,
         .line = in.sites[instr.site].line,
         .text = "the signed arithmetic behind an index has overflowed.",
         .fix = "compute it in 64 bits, starting from index64() or shape64(), or in an unsigned "
                "type if it is meant to wrap."});
    out.emit({.op = Op::check, .args = {is_sound}, .bits = 1, .site = site});
  }

  std::vector<bool> tested_;
  std::vector<bool> flagged_;
  std::vector<Value> flags_;
  int checked_site_ = 0;
};

}  // namespace

Program check_indices(const Program& program) {
  if (!program.is_users) return program;
  Program checked = IndexChecker(program).run();
  checked.is_users = false;
  return checked;
}

}  // namespace lanewise::detail::passes
