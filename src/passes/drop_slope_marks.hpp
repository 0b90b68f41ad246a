// Removes from a canonical program what only its derivatives need: see `ir/slope_marks.hpp`.
#pragma once

#include "ir/slope_marks.hpp"
#include "passes/passes.hpp"

namespace lanewise::detail::passes {

inline Program drop_slope_marks(const Program& program) {
  return remove_dead_code_and_loads(expand_each(program, [](ir::Builder&, const Instr& instr) {
    return ir::is_slope_mark(instr) ? instr.args[1] : ir::no_value;
  }));
}

}  // namespace lanewise::detail::passes
