// An index that has wrapped may land in range, where no bounds check sees it. So each value on the
// way from a position to an index gets a flag, which says whether it has overflowed:
//
//   x[i * stride % n]    becomes    check(!overflows(i * stride)); x[i * stride % n]
//
// The prover removes the tests that cannot fail, and `lower_overflows` spells out the others.
#include <span>
#include <unordered_set>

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

/// Whether a part of a loop's state gets `k + step`, which makes `k` the counter of a `while`.
bool counts(const Program& program, const ir::Joins& joins, Value argument) {
  std::vector<Value> pending{joins.read_by(argument)};
  std::unordered_set<Value> seen;
  while (!pending.empty()) {
    const Value node = pending.back();
    pending.pop_back();
    if (!seen.insert(node).second) continue;
    if (joins.is_join(node) || program[node].op == Op::result) {
      for (const Value input : joins.inputs(node)) pending.push_back(input);
      continue;
    }
    const Instr& sum = program[node];
    if (sum.op != Op::add && sum.op != Op::sub) continue;
    for (const int side : {0, 1}) {
      const Op step = program[sum.args[1 - side]].op;
      if (sum.args[side] == argument && (step == Op::constant || step == Op::param)) return true;
    }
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
        joins_(source),
        tested_(source.instrs.size()),
        flagged_(joins_.size()),
        flags_(joins_.size(), ir::no_value) {
    if (source.bounds == Bounds::unchecked || !source.is_users) return;
    std::vector<Value> positions;
    std::vector<Value> indices;
    in.walk(in.body, [&](Value value, const Instr& instr) {
      if (ir::has(instr.op, ir::trait::counts)) positions.push_back(value);
      if (instr.op == Op::argument && is_integer(instr.type) && ir::is_loop(in[instr.args[0]].op) &&
          counts(in, joins_, value))
        positions.push_back(value);
      for (const Value index : indices_of(in, instr)) indices.push_back(index);
    });
    const std::vector<bool> from_position = computed_from(in, joins_, positions);
    const std::vector<bool> to_index = leading_to(in, joins_, indices);
    std::vector<Value> tests;
    in.walk(in.body, [&](Value value, const Instr& instr) {
      tested_[value] = from_position[value] && to_index[value] && can_overflow(instr);
      if (tested_[value]) tests.push_back(value);
    });
    flagged_ = computed_from(in, joins_, tests);
    for (std::size_t k = 0; k < flagged_.size(); ++k) flagged_[k] = flagged_[k] && to_index[k];
  }

 private:
  // The flag of a join is a variable.
  void rewrite_body() override {
    for (auto join = static_cast<Value>(in.instrs.size()); join < joins_.size(); ++join) {
      if (flagged_[join] && in[joins_[join].owner].op == Op::function)
        flags_[join] = out.variable(out.boolean(false));
    }
    rewrite_block(in.body);
  }

  void pass_flags(Value value, const Instr& instr) {
    for (int k = 0; ir::has(instr.op, ir::trait::nests) && k < instr.result_count(); ++k) {
      const Value join = joins_.first_of(value) + k;
      if (flagged_[join]) flags_[join] = out.variable(out.boolean(false));
    }
    for (int k = 0; k < instr.passed_count(); ++k) {
      const Value join = joins_.fed_by(value) + k;
      if (flagged_[join]) out.set(flags_[join], flag_of(instr.args[instr.first_passed() + k]));
    }
  }

  Value rewrite(Value value, const Instr& instr) override {
    check_flags(instr);
    if (flagged_[value]) flags_[value] = make_flag(value, instr);
    pass_flags(value, instr);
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
    if (instr.op == Op::argument || instr.op == Op::result)
      return out.get(flags_[joins_.read_by(value)]);
    if (instr.op == Op::select) {
      const Expr if_true = flag_of(instr.args[1]);
      return join(out.select(arg(instr, 0), if_true, flag_of(instr.args[2])),
                  std::span(instr.args).first(1));
    }
    if (!tested_[value]) return join(ir::no_value, joins_.inputs(value));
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

  ir::Joins joins_;
  std::vector<bool> tested_;
  std::vector<bool> flagged_;
  std::vector<Value> flags_;
  int checked_site_ = 0;
};

}  // namespace

Program check_indices(const Program& program) {
  if (!program.is_users && !program.contains(Op::require)) return program;
  Program checked = IndexChecker(program).run();
  checked.is_users = false;
  return checked;
}

}  // namespace lanewise::detail::passes
