// Where every call is inlined, four calls of a long function make four copies, and a GPU's threads
// no longer find their instructions in its cache. So the calls in a block become one call in a
// loop:
//
//   a = f(x); b = f(a + 1)    becomes    given = x
//                                        for k in range(2):
//                                          if k == 1: a = got; given = a + 1
//                                          got = f(given)
//                                        b = got
#include <algorithm>
#include <map>

#include "passes/passes.hpp"

namespace lanewise::detail::passes {
namespace {

constexpr std::int64_t shortest_function = 400;
constexpr std::size_t most_calls = 16;  // In one loop.

class Roller : public Rewriter {
 public:
  Roller(const Program& source, std::int64_t shortest)
      : Rewriter(source),
        shortest_(shortest),
        sizes_(source.instrs.size()),
        gathers_(source.functions_with([](const Instr& instr) {
          return instr.op == Op::barrier || ir::is_subgroup(instr.op);
        })),
        last_use_(source.instrs.size()) {
    for (const Value function : in.functions()) sizes_[function] = size_of(in[function].body);
    in.walk(in.body, [&](Value value, const Instr& instr) {
      for (const Value operand : instr.args) last_use_[operand] = value;
    });
  }

  /// With every call inlined.
  std::int64_t size_of(std::span<const Value> block) const {
    std::int64_t size = 0;
    for (const Value statement : block) {
      if (in[statement].op == Op::function) continue;
      in.walk(statement, [&](Value, const Instr& instr) {
        size += instr.op == Op::call ? sizes_[instr.args[0]] : instr.args.empty() ? 0 : 1;
      });
    }
    return std::min<std::int64_t>(size, ir::max_instructions);
  }

 private:
  /// Whether it may stand in an arm, within a new loop.
  bool can_move(Value statement) const {
    return !in.any_of(statement, [&](const Instr& instr) {
      return (ir::is_jump(instr.op) && !ir::is_loop(in[statement].op)) || instr.op == Op::barrier ||
             ir::is_subgroup(instr.op) || (instr.op == Op::call && gathers_[instr.args[0]]);
    });
  }

  /// The positions of the longest function's calls, as far as what lies between them can move.
  std::vector<std::size_t> choose_calls(std::span<const Value> block) const {
    std::map<Value, std::vector<std::size_t>> open;
    std::vector<std::size_t> best;
    std::int64_t saved = 0;
    for (std::size_t k = 0; k < block.size(); ++k) {
      const Instr& instr = in[block[k]];
      if (!can_move(block[k])) open.clear();
      if (instr.op != Op::call || sizes_[instr.args[0]] < shortest_ || gathers_[instr.args[0]])
        continue;
      std::vector<std::size_t>& calls = open[instr.args[0]];
      if (calls.size() < most_calls) calls.push_back(k);
      if (const std::int64_t own = (std::ssize(calls) - 1) * sizes_[instr.args[0]]; own > saved) {
        saved = own;
        best = calls;
      }
    }
    return best;
  }

  void rewrite_block(const Block& block) override { rewrite_part(block); }

  void rewrite_part(std::span<const Value> part) {
    const std::vector<std::size_t> calls = choose_calls(part);
    if (calls.empty()) return Rewriter::rewrite_block({part.begin(), part.end()});
    rewrite_part(part.first(calls.front()));
    roll(part, calls);
    rewrite_part(part.subspan(calls.back() + 1));
  }

  void roll(std::span<const Value> part, const std::vector<std::size_t>& calls) {
    const Instr& first = in[part[calls.front()]];
    std::vector<DType> types;
    for (const Value argument : passed_by(first)) types.push_back(out.at(argument).type());
    const Held given(out, types), got(out, in.result_types(first.args[0]));
    given.set(passed_by(first));
    // What one stretch between two calls makes and a later one uses goes through a variable.
    std::vector<std::pair<Value, Value>> kept;
    for (std::size_t k = 1; k < calls.size(); ++k) {
      for (const Value value : part.subspan(calls[k - 1] + 1, calls[k] - calls[k - 1] - 1)) {
        const bool has_value =
            ir::info(in[value].op).result != ir::Result::nothing && in[value].op != Op::for_;
        if (has_value && last_use_[value] > part[calls[k]])
          kept.emplace_back(value, out.variable(out.constant(in[value].type, 0)));
      }
    }
    const auto fetch_before = [&](Value end) {
      for (const auto& [value, variable] : kept) {
        if (value >= end) break;
        new_value[value] = ir::is_pure(in[value].op) && in[value].args.empty() ? out.emit(in[value])
                                                                               : out.get(variable);
      }
    };
    const Expr zero = out.constant(int32, 0);
    // No kernel has the id 0. The driver cannot know that, and so cannot unroll the loop again.
    const Expr count = min(out.query(Op::kernel_id, uint32), out.constant(uint32, 1)).cast(int32) *
                       std::ssize(calls);
    out.for_(zero, count, [&](Expr turn) {
      for (std::size_t k = 1; k < calls.size(); ++k) {
        out.if_(turn == k, [&] {
          fetch_before(part[calls[k - 1]]);
          replace_results(part[calls[k - 1]], got.get());
          rewrite_part(part.subspan(calls[k - 1] + 1, calls[k] - calls[k - 1] - 1));
          given.set(passed_by(in[part[calls[k]]]));
          for (const auto& [value, variable] : kept) {
            if (value > part[calls[k - 1]] && value < part[calls[k]])
              out.set(variable, new_value[value]);
          }
        });
      }
      const Block arguments = given.get();
      const std::vector<Expr> results = out.call(function_for(first.args[0]), arguments);
      got.set({results.begin(), results.end()});
    });
    fetch_before(part[calls.back()]);
    replace_results(part[calls.back()], got.get());
  }

  std::int64_t shortest_;
  std::vector<std::int64_t> sizes_;
  std::vector<bool> gathers_;
  std::vector<Value> last_use_;
};

}  // namespace

Program roll_calls(const Program& program, const Context& context) {
  if (context.target.has_calls || program.is_tuned || program.functions().empty()) return program;
  Roller roller(program, context.target.is_eager ? 0 : shortest_function);
  const bool is_long = context.target.is_eager || roller.size_of(program.body) > inlining_budget;
  return is_long ? remove_dead_code(roller.run()) : program;
}

}  // namespace lanewise::detail::passes
