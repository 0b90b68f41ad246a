// A call hides a function from every other pass, and a copy at each call makes the driver's
// compiler slow. So all calls are inlined while the kernel stays short, and past that the longest
// functions that have several calls stay as they are.
#include <algorithm>

#include "passes/passes.hpp"

namespace lanewise::detail::passes {
namespace {

constexpr std::int64_t unbounded = std::int64_t{1} << 40;

/// Decides which functions stay.
class Choice {
 public:
  Choice(const Program& program, std::int64_t budget)
      : kept(program.instrs.size()),
        program_(program),
        calls_(program.count_uses()),
        sizes_(program.instrs.size()),
        // A call may be made by only some lanes, and sees only the arrays in device memory.
        is_bound_(program.functions_with([&](const Instr& instr) {
          return instr.op == Op::barrier || ir::is_subgroup(instr.op) ||
                 (ir::has(instr.op, ir::trait::named) && !program.arrays[instr.array].is_global());
        })) {
    program.walk(program.body, [&](Value, const Instr& instr) {
      if (instr.op == Op::argument) --calls_[instr.args[0]];
    });
    for (const std::int64_t shortest : {unbounded, 1024L, 256L, 96L, 40L}) {
      if (keep_from(shortest) <= budget) break;
    }
  }

  std::vector<bool> kept;

 private:
  std::int64_t size_of(const Block& block) const {
    std::int64_t size = program_.count_operations(block);
    program_.walk(block, [&](Value, const Instr& instr) {
      if (instr.op == Op::call && !kept[instr.args[0]]) size += sizes_[instr.args[0]];
    });
    return std::min(size, unbounded - 1);
  }

  /// Gives the size of the whole program.
  std::int64_t keep_from(std::int64_t shortest) {
    std::int64_t total = 0;
    for (const Value function : program_.functions()) {
      const Instr& instr = program_[function];
      sizes_[function] = size_of(instr.body);
      kept[function] = calls_[function] > 1 && !is_bound_[function] &&
                       (instr.is_rare() || sizes_[function] >= shortest);
      if (kept[function]) total += sizes_[function];
    }
    return total +
           size_of({program_.body.begin() + std::ssize(program_.functions()), program_.body.end()});
  }

  const Program& program_;
  std::vector<int> calls_;
  std::vector<std::int64_t> sizes_;  // With the calls that are inlined.
  std::vector<bool> is_bound_;
};

class Inliner : public Rewriter {
 public:
  Inliner(const Program& source, std::vector<bool> kept, bool copies_sites)
      : Rewriter(source), kept_(std::move(kept)), copies_sites_(copies_sites) {}

 private:
  Value rewrite(Value value, const Instr& instr) override {
    if (instr.op == Op::call && !kept_[instr.args[0]]) {
      std::unordered_map<int, int> sites;
      auto* const outer = std::exchange(sites_, copies_sites_ ? &sites : nullptr);
      replace_arguments(instr.args[0], passed_by(instr));
      replace_results(value, splice(in[instr.args[0]].body));
      sites_ = outer;
      return ir::no_value;
    }
    if (instr.op == Op::declare) {
      const bool is_first = !arrays_.contains(instr.array);
      arrays_[instr.array] = is_first ? instr.array : out.add_array(in.arrays[instr.array]);
    }
    if (!ir::has(instr.op, ir::trait::named) && instr.op != Op::require) return copy(value, instr);
    Instr moved = translated(instr);
    if (instr.op != Op::require && arrays_.contains(instr.array))
      moved.array = arrays_[instr.array];
    if (sites_ != nullptr && (ir::is_checked_access(instr.op) || instr.op == Op::require)) {
      const auto [entry, is_new] = sites_->try_emplace(instr.site);
      if (is_new) entry->second = out.add_site(in.sites[instr.site]);
      moved.site = entry->second;
    }
    return out.emit(std::move(moved));
  }

  std::vector<bool> kept_;
  bool copies_sites_;  // So that each copy of an access gets a proof of its own.
  std::unordered_map<int, int>* sites_ = nullptr;
  std::unordered_map<int, int> arrays_;  // Each copy of a declaration has an array of its own.
};

}  // namespace

Program inline_functions(const Program& program) {
  if (program.tiled) return inline_every_function(program);
  if (program.functions().empty()) return program;
  return Inliner(program, Choice(program, inlining_budget).kept, true).run();
}

Program inline_every_function(const Program& program) {
  if (program.functions().empty()) return program;
  return Inliner(program, std::vector<bool>(program.instrs.size()), true).run();
}

Program inline_for_target(const Program& program, const Context& context) {
  if (program.functions().empty()) return program;
  std::vector<bool> kept(program.instrs.size());
  if (context.target.has_calls && !program.is_tuned) {
    kept = Choice(program, context.target.is_eager ? 0 : inlining_budget).kept;
  }
  return Inliner(program, std::move(kept), false).run();
}

}  // namespace lanewise::detail::passes
