#include <algorithm>

#include "passes/passes.hpp"

namespace lanewise::detail::passes {

Program bind_uniforms(const Program& program) {
  Program bound = program;
  for (Instr& instr : bound.instrs) {
    if (!ir::has(instr.op, ir::trait::launch)) continue;
    const ir::Uniform uniform{instr.op, instr.type, instr.array, instr.field, instr.axis};
    const Bits position = std::ranges::find(bound.uniforms, uniform) - bound.uniforms.begin();
    if (position == bound.uniforms.size()) bound.uniforms.push_back(uniform);
    instr = {.op = Op::uniform, .type = instr.type, .bits = position};
  }
  return bound;
}

}  // namespace lanewise::detail::passes
