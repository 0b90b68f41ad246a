// A loop whose bounds come from memory cannot be proved, and pays for a check in each iteration.
// But an index that moves steadily is in range throughout if it is at both ends:
//
//   for k in range(a, b):                   if a and b - 1 are in range: the loop, unchecked
//     s += x[k]  (checked)      becomes     else: the loop as it was
#include <algorithm>
#include <set>

#include "passes/dependence.hpp"
#include "passes/passes.hpp"

namespace lanewise::detail::passes {
namespace {

constexpr int longest_copied_loop = 200;
constexpr int longest_with_copies = 2000;

class CheckHoister : public Rewriter {
 public:
  explicit CheckHoister(const Program& source)
      : Rewriter(source), dependence_(source), size_(source.count_operations()) {}

 private:
  /// Finds the terms of `condition` that can be tested before the loop.
  void collect(Value condition, Value loop, std::set<Value>& terms) const {
    const Instr& instr = in[condition];
    if (instr.op == Op::constant) return;
    if (instr.op == Op::bit_and && condition > loop) {
      for (const Value part : instr.args) collect(part, loop, terms);
    } else if (condition < loop ||
               (instr.op == Op::lt && is_unsigned(in[instr.args[0]].type) &&
                size_of(in[instr.args[0]].type) == size_of(in[loop].type) &&
                dependence_.slope(instr.args[0], loop) >= 0 && is_portable(condition, loop) &&
                !dependence_.changes_in(instr.args[1], loop))) {
      terms.insert(condition);
    }
  }

  bool is_portable(Value value, Value loop, int depth = 8) const {
    return value <= loop || (ir::is_pure(in[value].op) && depth > 0 &&
                             std::ranges::all_of(in[value].args, [&](Value operand) {
                               return is_portable(operand, loop, depth - 1);
                             }));
  }

  /// What a portable value is at one iteration.
  Expr at(Value value, Value loop, Expr counter) {
    if (value <= loop) return value == loop ? counter : out.at(new_value[value]);
    Instr copied = in[value];
    for (Value& operand : copied.args) operand = at(operand, loop, counter);
    return out.emit(std::move(copied));
  }

  Expr holds_throughout(Value term, Value loop) {
    if (term < loop) return out.at(new_value[term]);
    const Expr first = arg(in[loop], 0);
    const Expr last = arg(in[loop], 1) - 1;
    const Value index = in[term].args[0];
    const Expr low = at(index, loop, first);
    const Expr high = at(index, loop, last);
    Expr holds = low <= high;
    holds = holds & (high < at(in[term].args[1], loop, first));
    const std::int64_t slope = dependence_.slope(index, loop).value_or(0);
    if (slope <= 1) return holds;
    // The index must not have gone all the way round.
    const Expr trips = as_unsigned(last - first);
    return holds & (trips <= trips.like(highest_bits(trips.type()) / static_cast<Bits>(slope)));
  }

  Value rewrite(Value value, const Instr& instr) override {
    if (assumed_.contains(value)) return out.boolean(true);
    if (!is_plain_inner_loop(in, instr)) return copy(value, instr);
    std::set<Value> terms;
    for (const Value inner : instr.body) {
      if (ir::has(in[inner].op, ir::trait::switched)) collect(in[inner].args[1], value, terms);
    }
    const int length = in.count_operations(instr.body);
    const bool gains = !terms.empty() && *terms.rbegin() > value;
    if (!gains || length > longest_copied_loop || (size_ += length) > longest_with_copies)
      return copy(value, instr);

    Expr safe = out.boolean(true);
    for (const Value term : terms) safe = safe & holds_throughout(term, value);
    const Held results(out, in.result_types(value));
    const Value branch = out.if_(~safe, [&] {
      const Value slow = copy(value, instr);
      out.program().instrs[slow].bits = 1;
      results.set(out.results(slow));
    });
    out.program().instrs[branch].bits = 1;
    out.inside(branch, true, [&] {
      std::vector<std::pair<Value, Value>> outside;
      for (const Value term : terms)
        outside.emplace_back(term, std::exchange(new_value[term], out.boolean(true)));
      assumed_ = terms;
      results.set(out.results(copy(value, instr)));
      assumed_.clear();
      for (const auto& [term, old] : outside) new_value[term] = old;
    });
    return replace_results(value, results.get());
  }

  Dependence dependence_;
  int size_;
  std::set<Value> assumed_;
};

}  // namespace

Program hoist_checks(const Program& program, const Context& context) {
  if (program.is_tuned || !program.contains(Op::for_)) return program;
  return remove_dead_code(simplify_offsets(CheckHoister(program).run(), context));
}

}  // namespace lanewise::detail::passes
