// Front ends and passes build with variables, and analyses want data flow. So a variable that a
// block assigns becomes a result of its `if_`, or a part of its loop's state:
//
//   x = 0; if (c) x = a; use(x)    becomes    %r = if_ c { yield a } else { yield 0 }; use(%r)
//
// In the same way, what a function uses of its caller's becomes an argument, and what it assigns
// there becomes a result.
#include <algorithm>

#include "passes/passes.hpp"

namespace lanewise::detail::passes {
namespace {

void make_unique(Block& values) {
  std::ranges::sort(values);
  values.erase(std::unique(values.begin(), values.end()), values.end());
}

class Promoter : public Rewriter {
 public:
  explicit Promoter(const Program& source)
      : Rewriter(source),
        is_read_(source.instrs.size()),
        home_(source.instrs.size(), ir::no_value) {
    in.walk(in.body, [&](Value, const Instr& instr) {
      if (instr.op == Op::get) is_read_[instr.args[0]] = true;
    });
    for (const Value function : in.functions())
      in.walk(function, [&](Value value, const Instr&) { home_[value] = function; });
    for (const Value function : in.functions()) find_captures(function);
    find_assigned(in.body);
  }

  Program promote() {
    rewrite_body();
    return out.finish();
  }

 private:
  bool is_own_position(Value value) const {
    return ir::has(in[value].op, ir::trait::position) && home_[value] != ir::no_value;
  }
  bool is_everywhere(Value value) const {
    const Op op = in[value].op;
    return ir::is_pure(op) && in[value].args.empty() && !ir::has(op, ir::trait::position);
  }

  void find_captures(Value function) {
    Block& captures = captures_[function];
    const auto capture = [&](Value value) {
      if (home_[value] != function || is_own_position(value)) captures.push_back(value);
    };
    in.walk(in[function].body, [&](Value value, const Instr& instr) {
      if (instr.op == Op::set && !is_read_[instr.args[0]]) return;
      capture(value);
      const bool calls = instr.op == Op::call;
      std::for_each(instr.args.begin() + (calls ? 1 : 0), instr.args.end(), capture);
      if (calls) std::ranges::for_each(captures_.at(instr.args[0]), capture);
    });
    make_unique(captures);
  }

  /// The variables from outside a block that it assigns.
  Block find_assigned(const Block& block) {
    Block assigned, declared;
    for (const Value value : block) {
      const Instr& instr = in[value];
      if (instr.op == Op::variable) declared.push_back(value);
      if (instr.op == Op::set && is_read_[instr.args[0]]) assigned.push_back(instr.args[0]);
      if (ir::has(instr.op, ir::trait::nests)) {
        Block inner = find_assigned(instr.body);
        for (const Value variable : find_assigned(instr.else_body)) inner.push_back(variable);
        make_unique(inner);
        assigned_[value] = std::move(inner);
      } else if (instr.op != Op::call) {
        continue;
      }
      const Block& inner = assigned_.at(instr.op == Op::call ? instr.args[0] : value);
      assigned.insert(assigned.end(), inner.begin(), inner.end());
    }
    make_unique(declared);
    std::erase_if(assigned, [&](Value each) { return std::ranges::binary_search(declared, each); });
    return assigned;
  }

  // The new value of a variable is what it holds now.
  Block with_contents(Block values, const Block& variables) const {
    for (const Value variable : variables) values.push_back(new_value[variable]);
    return values;
  }

  void restore(const Block& sources, const Block& values) {
    for (std::size_t k = 0; k < sources.size(); ++k) new_value[sources[k]] = values[k];
  }

  Value rewrite(Value value, const Instr& instr) override {
    if (is_own_position(value)) return new_value[value];
    switch (instr.op) {
      case Op::variable:
      case Op::get: return arg(instr, 0);
      case Op::set: new_value[instr.args[0]] = arg(instr, 1); return ir::no_value;
      case Op::call: return rewrite_call(value, instr);
      case Op::break_:
      case Op::continue_:
        return out.emit({.op = instr.op, .args = with_contents(passed_by(instr), *state_)});
      default:
        return ir::has(instr.op, ir::trait::nests) ? rewrite_statement(value, instr)
                                                   : copy(value, instr);
    }
  }

  Value rewrite_statement(Value value, const Instr& instr) {
    const Block& variables = assigned_.at(value);
    const Block before = with_contents({}, variables);
    const bool is_loop = ir::is_loop(instr.op);
    Instr statement = translated(instr);
    if (is_loop) statement.args = with_contents(std::move(statement.args), variables);
    if (!is_loop) statement.field += static_cast<int>(variables.size());
    const Value made = emit_for(value, std::move(statement));
    const Block* const outer = std::exchange(state_, is_loop ? &variables : state_);
    out.inside(made, false, [&] {
      int position = instr.result_count();
      for (const Value each : is_loop ? variables : Block())
        new_value[each] = out.argument(made, position++, in[each].type);
      out.yield(with_contents(splice(instr.body), variables));
    });
    state_ = outer;
    restore(variables, before);
    if (!is_loop)
      out.inside(made, true, [&] { out.yield(with_contents(splice(instr.else_body), variables)); });
    take_results(made, instr.result_count(), variables);
    return made;
  }

  void take_results(Value owner, int position, const Block& variables) {
    for (const Value each : variables)
      new_value[each] = out.result(owner, position++, in[each].type);
  }

  Value rewrite_call(Value value, const Instr& instr) {
    const Value function = instr.args[0];
    Instr call = translated(instr);
    for (const Value each : captures_.at(function)) {
      if (is_everywhere(each)) continue;
      const bool asks_now = is_own_position(each) && home_[value] == ir::no_value;
      call.args.push_back(asks_now ? out.emit(in[each]).value : new_value[each]);
    }
    const Value made = emit_for(value, std::move(call));
    take_results(made, in[function].field, assigned_.at(function));
    return made;
  }

  Value rewrite_function(Value function) override {
    const Instr& instr = in[function];
    const Block& captures = captures_.at(function);
    const Block outside = with_contents({}, captures);
    const Value made = new_value[function] = out.begin_function(0);
    int count = instr.axis;
    for (const Value each : captures) {
      if (!is_everywhere(each)) new_value[each] = out.argument(made, count++, in[each].type);
    }
    for (const Value each : captures) {
      if (is_everywhere(each)) new_value[each] = out.emit(in[each]);
    }
    out.program().instrs[made].axis = count;
    out.program().instrs[made].bits = instr.bits;
    out.end_function(made, with_contents(splice(instr.body), assigned_.at(function)));
    restore(captures, outside);
    return made;
  }

  std::vector<bool> is_read_;
  std::vector<Value> home_;  // The function that each instruction is in.
  std::unordered_map<Value, Block> assigned_, captures_;
  const Block* state_ = nullptr;  // The variables of the innermost loop.
};

}  // namespace

Program promote_variables(const Program& program) { return Promoter(program).promote(); }

}  // namespace lanewise::detail::passes
