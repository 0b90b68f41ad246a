#include "passes/passes.hpp"

namespace lanewise::detail::passes {

Program bind_parameters(const Program& program, const Context& context) {
  const std::vector<ParameterFacts>& parameters = context.facts.parameters;
  Program bound = program;
  for (int k = 0; k < program.parameter_count; ++k) {
    bound.arrays[k].binding = parameters[k].on_device ? k : -1;
    bound.arrays[k].restricted = parameters[k].restricted;
    bound.arrays[k].allocation = parameters[k].allocation;
  }
  for (Instr& instr : bound.instrs) {
    if (instr.op == Op::param && parameters[instr.array].on_device) instr.op = Op::load;
  }
  return bound;
}

}  // namespace lanewise::detail::passes
