// The statements that reach a GPU's matrix units and its copy engine.
#pragma once

#include <span>
#include <string>

#include "ir/program.hpp"

namespace lanewise::detail::c_family {

/// What a program with `tile_maps`, or with those operations, needs before it.
extern const char* const matrix_prelude;

/// `args` has the text of the operands. Results are the elements of `v<value>.e`.
std::string matrix_statement(const ir::Program& program, ir::Value value,
                             std::span<const std::string> args);

}  // namespace lanewise::detail::c_family
