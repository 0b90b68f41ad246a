// A backward sweep enters a block at its end, so every iteration must reach the end of its body:
//
//   loop { a; if (c) break; b; }    becomes    loop { a; if (!c) b; if (c) break; }
#include <algorithm>
#include <functional>
#include <span>

#include "derive/subject.hpp"
#include "passes/rewriter.hpp"

namespace lanewise::detail::derive {
namespace {

class JumpRemover : public passes::Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  /// What the iteration that is being emitted has decided.
  struct Iteration {
    Block state;
    Value has_jumped, stops;
  };
  /// Emits what follows the end of a block, which yields these values.
  using Sequel = std::function<void(const Block&)>;

  bool holds(const Block& block, Op jump) const {
    return std::ranges::any_of(block, [&](Value value) {
      const Instr& instr = in[value];
      return instr.op == jump ||
             (instr.op == Op::if_ && (holds(instr.body, jump) || holds(instr.else_body, jump)));
    });
  }
  bool may_jump(const Block& block) const {
    return holds(block, Op::break_) || holds(block, Op::continue_);
  }

  Value rewrite(Value value, const Instr& instr) override {
    if (!ir::is_loop(instr.op) || !may_jump(instr.body)) return copy(value, instr);
    const Value loop = emit_for(value, translated(instr));
    out.inside(loop, false, [&] {
      Block arguments;
      for (const DType type : in.result_types(value))
        arguments.push_back(out.argument(loop, static_cast<int>(arguments.size()), type));
      replace_arguments(value, arguments);
      Iteration iteration{{}, out.variable(out.boolean(false)), out.variable(out.boolean(false))};
      for (const Value argument : arguments) iteration.state.push_back(out.variable(argument));
      emit_rest(instr.body, iteration, [&](const Block& values) { set(iteration, values); });
      Block state;
      for (const Value variable : iteration.state) state.push_back(out.get(variable));
      if (holds(instr.body, Op::break_))
        out.if_(out.get(iteration.stops), [&] { out.emit({.op = Op::break_, .args = state}); });
      out.yield(state);
    });
    return loop;
  }

  void set(const Iteration& iteration, const Block& values) {
    for (std::size_t k = 0; k < values.size(); ++k) out.set(iteration.state[k], values[k]);
  }

  void emit_rest(std::span<const Value> block, const Iteration& iteration, const Sequel& sequel) {
    for (std::size_t k = 0; k < block.size(); ++k) {
      const Value value = block[k];
      const Instr& instr = in[value];
      if (instr.op == Op::yield) return sequel(passed_by(instr));
      if (ir::is_jump(instr.op)) {
        set(iteration, passed_by(instr));
        out.set(iteration.has_jumped, out.boolean(true));
        if (instr.op == Op::break_) out.set(iteration.stops, out.boolean(true));
        return;
      }
      if (instr.op == Op::if_ && (may_jump(instr.body) || may_jump(instr.else_body))) {
        return emit_branch(value, iteration, [&](const Block& results) {
          replace_results(value, results);
          emit_rest(block.subspan(k + 1), iteration, sequel);
        });
      }
      visit(value);
    }
    sequel({});
  }

  void emit_branch(Value value, const Iteration& iteration, const Sequel& sequel) {
    const Instr& instr = in[value];
    const auto emit_arms = [&](const Sequel& after) {
      out.if_(
          arg(instr, 0), [&] { emit_rest(instr.body, iteration, after); },
          [&] { emit_rest(instr.else_body, iteration, after); });
    };
    // If only one arm goes on, what follows joins it.
    if (in.ends_in_jump(instr.body) || in.ends_in_jump(instr.else_body)) return emit_arms(sequel);
    const passes::Held results(out, in.result_types(value));
    emit_arms([&](const Block& values) { results.set(values); });
    out.if_(~out.get(iteration.has_jumped), [&] { sequel(results.get()); });
  }
};

}  // namespace

Program remove_jumps(const Program& program) { return JumpRemover(program).run(); }

Value exit_of(const Program& program, Value loop) {
  const Block& body = program[loop].body;
  const std::size_t after = program.yielded(body).empty() ? 0 : 1;
  if (body.size() <= after) return no_value;
  const Value last = body[body.size() - 1 - after];
  return program[last].op == Op::if_ && program.ends_in_jump(program[last].body) ? last : no_value;
}

}  // namespace lanewise::detail::derive
