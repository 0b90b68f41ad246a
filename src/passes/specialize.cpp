// A hot variant knows some of the launch's integers. As constants, they let loops unroll, divisions
// become products, and offsets become parts of instructions.
#include <algorithm>

#include "passes/passes.hpp"

namespace lanewise::detail::passes {

Program specialize(const Program& program, const Context& context) {
  Program special = program;
  for (Instr& instr : special.instrs) {
    if (!ir::has(instr.op, ir::trait::launch)) continue;
    const auto found = std::ranges::find_if(context.facts.known, [&](const Known& known) {
      return known == Known{instr.op, instr.array, instr.field, instr.axis, known.value};
    });
    if (found != context.facts.known.end())
      instr = {.type = instr.type, .bits = wrap(static_cast<Bits>(found->value), instr.type)};
  }
  return special;
}

}  // namespace lanewise::detail::passes
