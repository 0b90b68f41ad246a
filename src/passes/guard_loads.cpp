// C++ evaluates the operands of an overloaded `&&` or a function in any order, and always. This
// pass gives each instruction a region: the arm of a lazy operation that all its uses lie in. An
// arm that holds a load becomes a branch, and its instructions move into it.
#include <algorithm>

#include "passes/passes.hpp"

namespace lanewise::detail::passes {
namespace {

bool is_lazy(Op op) { return op == Op::select || op == Op::logical_and || op == Op::logical_or; }

class Guard : public Rewriter {
 public:
  explicit Guard(const Program& source)
      : Rewriter(source), uses_(source.count_uses()), demands_(source.instrs.size()) {}

 private:
  static constexpr int root = 0;

  struct Region {
    int parent = root;
    int depth = 0;
    bool has_load = false;
    Block members = {};
    Block choices = {};  // In a true arm, whose false arm is the next region: what chooses.
  };
  struct Demand {
    int region = root;
    int uses = 0;     // Seen so far within its stretch.
    int stretch = 0;  // A part of a block without writes, within which loads may move.
    int arms = 0;     // Of a lazy operation: its true arm.
  };

  void rewrite_block(const Block& block) override {
    assign_regions(block);
    for (const Value value : block) {
      const int region = branch_around(demands_[value].region);
      if (region != root) {
        regions_[region].members.push_back(value);
      } else {
        visit(value);
      }
    }
  }

  Value rewrite(Value value, const Instr& instr) override {
    if (!is_lazy(instr.op)) return copy(value, instr);
    const int arms = demands_[value].arms;
    if (!regions_[arms].has_load && !regions_[arms + 1].has_load) {
      if (instr.op == Op::select) return copy(value, instr);
      return instr.op == Op::logical_and ? arg(instr, 0) & arg(instr, 1)
                                         : arg(instr, 0) | arg(instr, 1);
    }
    if (value == regions_[arms].choices.back()) emit_branch(arms, arg(instr, 0));
    return new_value[value];
  }

  void emit_branch(int arms, Expr condition) {
    const Block choices = regions_[arms].choices;
    Block results;
    for (const Value choice : choices) {
      results.push_back(
          out.variable(in[choice].op == Op::select ? out.constant(in[choice].type, 0) : condition));
    }
    const auto emit_arm = [&](int arm) {
      for (const Value member : regions_[arms + arm].members) visit(member);
      for (std::size_t k = 0; k < choices.size(); ++k) {
        const Instr& choice = in[choices[k]];
        for (int position = 1; position < std::ssize(choice.args); ++position) {
          if (arm_of(choice, position) == arm) out.set(results[k], arg(choice, position));
        }
      }
    };
    out.if_(condition, [&] { emit_arm(0); }, [&] { emit_arm(1); });
    for (std::size_t k = 0; k < choices.size(); ++k) new_value[choices[k]] = out.get(results[k]);
  }

  static int arm_of(const Instr& choice, int position) {
    return position == 2 || choice.op == Op::logical_or ? 1 : 0;
  }

  void assign_regions(const Block& block) {
    ++stretch_;
    for (const Value value : block) {
      demands_[value].stretch = stretch_;
      if (in.any_of(value, [](const Instr& instr) {
            return ir::is_memory_write(instr.op) || instr.op == Op::barrier ||
                   instr.op == Op::declare;
          })) {
        ++stretch_;
      }
    }
    for (std::size_t end = block.size(); end > 0;) {
      const std::size_t begin = start_of_run(block, end);
      assign_run({block.begin() + static_cast<std::ptrdiff_t>(begin),
                  block.begin() + static_cast<std::ptrdiff_t>(end)});
      end = begin;
    }
  }

  /// A select on a record is a run of independent selects on one condition. They share their arms.
  std::size_t start_of_run(const Block& block, std::size_t end) const {
    const Instr& last = in[block[end - 1]];
    std::size_t begin = end - 1;
    if (last.op != Op::select) return begin;
    for (std::size_t next = begin; next > 0; --next) {
      const Instr& earlier = in[block[next - 1]];
      if (earlier.op == Op::constant) continue;
      if (earlier.op != Op::select || earlier.args[0] != last.args[0]) break;
      const auto uses_it = [&](Value later) {
        return std::ranges::count(in[later].args, block[next - 1]) != 0;
      };
      if (std::any_of(&block[next], &block[end - 1] + 1, uses_it)) break;
      begin = next - 1;
    }
    return begin;
  }

  void assign_run(Block run) {
    if (run.size() > 1) {
      std::erase_if(run, [&](Value value) { return in[value].op == Op::constant; });
    }
    int region = settled_region(run[0]);
    for (const Value value : run) region = common_ancestor(region, settled_region(value));
    int arms = 0;
    if (is_lazy(in[run[0]].op)) {
      arms = static_cast<int>(regions_.size());
      regions_.resize(regions_.size() + 2, {region, regions_[region].depth + 1});
      regions_[arms].choices = run;
    }
    for (const Value value : run) {
      const Instr& instr = in[value];
      demands_[value].region = region;
      demands_[value].arms = arms;
      for (int position = 0; position < std::ssize(instr.args); ++position) {
        Demand& demand = demands_[instr.args[position]];
        if (demand.stretch != demands_[value].stretch ||
            in[instr.args[position]].op == Op::constant)
          continue;
        const int wanted = arms != 0 && position > 0 ? arms + arm_of(instr, position) : region;
        demand.region = demand.uses++ == 0 ? wanted : common_ancestor(demand.region, wanted);
      }
      if (instr.op != Op::load || !in.guard_loads) continue;
      for (int at = region; at != root && !regions_[at].has_load; at = regions_[at].parent)
        regions_[at].has_load = true;
    }
  }

  int settled_region(Value value) const {
    const bool movable = ir::is_pure(in[value].op) || in[value].op == Op::load;
    return movable && demands_[value].uses == uses_[value] ? demands_[value].region : root;
  }

  int common_ancestor(int a, int b) const {
    while (a != b) {
      int& deeper = regions_[a].depth > regions_[b].depth ? a : b;
      deeper = regions_[deeper].parent;
    }
    return a;
  }

  /// The innermost region at or around `region` that becomes a branch.
  int branch_around(int region) const {
    while (region != root && !regions_[region].has_load) region = regions_[region].parent;
    return region;
  }

  std::vector<int> uses_;
  std::vector<Demand> demands_;
  std::vector<Region> regions_{1};
  int stretch_ = 0;
};

}  // namespace

Program guard_loads(const Program& program) { return Guard(program).run(); }

}  // namespace lanewise::detail::passes
