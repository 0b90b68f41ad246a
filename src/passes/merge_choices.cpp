// A choice that repeats a branch's test costs a second register and an instruction, where the
// branch could have given the value itself:
//
//   r = if c: f() else: 0;  x = select(c, r, b)    becomes    x = if c: f() else: b
#include <map>

#include "passes/passes.hpp"

namespace lanewise::detail::passes {
namespace {

class ChoiceMerger : public Rewriter {
 public:
  explicit ChoiceMerger(const Program& source) : Rewriter(source), uses_(source.count_uses()) {
    in.walk(in.body, [&](Value value, const Instr& instr) {
      if (instr.op == Op::select && !merge(value, instr, 1)) merge(value, instr, 2);
    });
  }

 private:
  /// Has the branch whose result is that operand give the other one from its other arm.
  bool merge(Value value, const Instr& choice, int kept) {
    const Value result = choice.args[kept];
    if (in[result].op != Op::result || uses_[result] != 1) return false;
    const Value branch = in[result].args[0];
    if (in[branch].op != Op::if_ || in[branch].args[0] != choice.args[0]) return false;
    const Value end = (kept == 1 ? in[branch].else_body : in[branch].body).back();
    if (in[end].op != Op::yield) return false;
    Value other = choice.args[3 - kept];
    if (in[other].op == Op::result && in[other].args[0] == branch) {
      other = in[end].args[in[other].bits];
    } else if (other > branch && in[other].op != Op::constant) {
      return false;
    }
    if (!given_[end].emplace(in[result].bits, other).second) return false;
    merged_[value] = result;
    return true;
  }

  Value rewrite(Value value, const Instr& instr) override {
    if (const auto found = merged_.find(value); found != merged_.end())
      return new_value[found->second];
    const auto found = given_.find(value);
    if (found == given_.end()) return copy(value, instr);
    Instr end = translated(instr);
    for (const auto& [position, other] : found->second)
      end.args[position] =
          in[other].op == Op::constant ? out.emit(in[other]).value : new_value[other];
    return out.emit(std::move(end));
  }

  std::vector<int> uses_;
  std::map<Value, Value> merged_;                 // The result that a choice has become.
  std::map<Value, std::map<Bits, Value>> given_;  // The new operands of a `yield`.
};

}  // namespace

Program merge_choices(const Program& program) {
  return program.is_tuned || !program.contains(Op::if_) ? program : ChoiceMerger(program).run();
}

}  // namespace lanewise::detail::passes
