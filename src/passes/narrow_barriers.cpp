// A barrier that also orders global memory costs a WebGPU device a flush of its cache. Most need
// not: only one that stands between two accesses to the same array, of which one writes.
#include <algorithm>
#include <map>

#include "passes/passes.hpp"

namespace lanewise::detail::passes {
namespace {

/// A stretch of the text, by its values.
struct Stretch {
  Value first = ir::no_value, last = 0;

  void include(const Stretch& other) {
    first = std::min(first, other.first);
    last = std::max(last, other.last);
  }
};

struct Uses {
  Stretch all, writes;

  bool conflict_across(Value barrier) const {
    return (writes.first < barrier && barrier < all.last) ||
           (all.first < barrier && barrier < writes.last);
  }
};

}  // namespace

Program narrow_barriers(const Program& program) {
  Program result = program;
  if (!program.contains(Op::barrier) || !program.functions().empty()) return result;
  std::map<int, Uses> uses;  // Arrays that may overlap share an entry.
  const auto note = [&](const Instr& instr, const Stretch& stretch) {
    if (!ir::is_access(instr.op) || instr.array >= program.parameter_count) return;
    Uses& own = uses[program.arrays[instr.array].restricted ? instr.array : -1];
    own.all.include(stretch);
    if (ir::is_memory_write(instr.op)) own.writes.include(stretch);
  };
  Value loop_end = 0;
  program.walk(program.body, [&](Value value, const Instr& instr) {
    note(instr, {value, value});
    if (!ir::is_loop(instr.op) || value < loop_end) return;
    // What a loop holds happens both before and after each barrier in it.
    program.walk(value, [&](Value inner, const Instr&) { loop_end = inner + 1; });
    program.walk(value, [&](Value, const Instr& inner) { note(inner, {value, loop_end}); });
  });
  program.walk(program.body, [&](Value value, const Instr& instr) {
    const auto conflicts = [&](const auto& entry) { return entry.second.conflict_across(value); };
    if (instr.op == Op::barrier && std::ranges::none_of(uses, conflicts))
      result.instrs[value].bits = 1;
  });
  return result;
}

}  // namespace lanewise::detail::passes
