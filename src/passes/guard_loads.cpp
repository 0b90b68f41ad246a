// C++ evaluates the operands of an overloaded `&&` or a function in any order, and always. Here an
// arm that holds a load, or is rare, becomes a branch, and what only it needs moves into it.
#include "passes/passes.hpp"
#include "passes/regions.hpp"

namespace lanewise::detail::passes {
namespace {

class Guard : public Rewriter {
 public:
  explicit Guard(const Program& source) : Rewriter(source), regions_(source) {}

 private:
  void rewrite_block(const Block& block) override {
    for (const Value value : regions_.divide(block)) visit(value);
  }

  /// Analysing a function's blocks would move the branch that is being emitted.
  void rewrite_body() override {
    for (const Value function : in.functions()) function_for(function);
    rewrite_block(in.body);
  }

  Value rewrite(Value value, const Instr& instr) override {
    const Regions::Branch* branch = regions_.branch_of(value);
    if (branch == nullptr) return copy_eagerly(value);
    if (value != branch->choices.back()) return ir::no_value;  // The last choice serves them all.
    if (depth_ < max_added_nesting) {
      emit_branch(*branch, arg(instr, 0));
    } else {
      emit_flat(value);
    }
    return new_value[value];
  }

  Value copy_eagerly(Value value) {
    const Instr& instr = in[value];
    if (instr.op == Op::logical_and) return arg(instr, 0) & arg(instr, 1);
    if (instr.op == Op::logical_or) return arg(instr, 0) | arg(instr, 1);
    return copy(value, instr);
  }

  void emit_branch(const Regions::Branch& branch, Expr condition) {
    const Block& choices = branch.choices;
    Block results;
    for (const Value choice : choices) {
      results.push_back(
          out.variable(in[choice].op == Op::select ? out.constant(in[choice].type, 0) : condition));
    }
    const auto emit_arm = [&](int arm) {
      for (const Value member : branch.arms[arm]) visit(member);
      for (std::size_t k = 0; k < choices.size(); ++k) {
        const Instr& choice = in[choices[k]];
        for (int position = 1; position < std::ssize(choice.args); ++position) {
          if (arm_of(choice, position) == arm) out.set(results[k], arg(choice, position));
        }
      }
    };
    ++depth_;
    const Value made = out.if_(condition, [&] { emit_arm(0); });
    out.inside(made, true, [&] { emit_arm(1); });
    out.program().instrs[made].bits = in[choices.back()].bits;
    --depth_;
    for (std::size_t k = 0; k < choices.size(); ++k) new_value[choices[k]] = out.get(results[k]);
  }

  /// Emits a branch and all within it without nesting. Every lane computes both arms, and each load
  /// has an `if_` of its own, on all the conditions that lead to it.
  void emit_flat(Value last_choice) {
    struct Task {
      Value value;
      Expr reached;
      bool has_arms = false;  // Whether they have been emitted.
    };
    std::vector<Task> tasks{{last_choice, out.boolean(true)}};
    while (!tasks.empty()) {
      const Task task = tasks.back();
      tasks.pop_back();
      const Regions::Branch* branch = regions_.branch_of(task.value);
      if (regions_.is_guarded(in[task.value])) {
        load_if(task.reached, task.value);
      } else if (branch == nullptr) {
        visit(task.value);
      } else if (task.has_arms) {
        for (const Value choice : branch->choices) new_value[choice] = copy_eagerly(choice);
      } else if (task.value == branch->choices.back()) {
        tasks.push_back({task.value, task.reached, true});
        const Expr condition = arg(in[task.value], 0);
        for (const int arm : {1, 0}) {
          const Expr reached = task.reached & (arm == 0 ? condition : ~condition);
          const Block& members = branch->arms[arm];
          for (std::size_t k = members.size(); k > 0; --k)
            tasks.push_back({members[k - 1], reached});
        }
      }
    }
  }

  void load_if(Expr condition, Value load) {
    const bool calls = in[load].op == Op::call;
    const Held results(out, calls ? in.result_types(load) : std::vector{in[load].type});
    out.if_(condition, [&] {
      visit(load);
      results.set(calls ? out.results(new_value[load]) : Block{new_value[load]});
    });
    new_value[load] = calls ? replace_results(load, results.get()) : results.get()[0];
  }

  Regions regions_;
  int depth_ = 0;  // Of the branches that this pass has opened.
};

}  // namespace

Program guard_loads(const Program& program) { return Guard(program).run(); }

}  // namespace lanewise::detail::passes
