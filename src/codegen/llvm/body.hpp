// Writes a kernel's statements for one vector of lanes.
#pragma once

#include <set>

#include "codegen/llvm/lifetimes.hpp"
#include "codegen/llvm/tallies.hpp"
#include "passes/variation.hpp"

namespace lanewise::detail::llvm_ir {

/// What all the functions of a kernel share.
struct Module {
  const ir::Program& program;
  const ir::Joins& joins;
  const Machine& machine;
  const Packing& packing;
  const passes::Variations& in_vector;
  const passes::Variations& in_one_lane;  // Everything is uniform.
  const Lifetimes& lifetimes;
  Storage& storage;
  LaunchInfo& launch_info;
  std::set<std::string>& written_functions;
};

/// What every copy of one function's body shares.
struct Context : Module {
  Context(const Module& module, Writer& writer, const ir::Block& block);

  Writer& out;
  const passes::Variations& variations;
  std::vector<Reg> uniforms;
  Tallies tallies;
};

/// Barriers cut a kernel into phases. Each vector of a group runs one phase before any runs the
/// next; phase 0 starts at the top, and phase k after the k-th barrier of the text.
struct Phases {
  Reg current;
  Cell next;  // Set to 0 at the kernel's end.
};

/// `phases` is null for a kernel without barriers.
void write_body(Context& context, const Position& position, const Phases* phases);
/// Gives the function's results.
std::vector<Reg> write_function_body(Context& context, ir::Value function, const Reg& mask,
                                     const std::vector<Reg>& arguments);

}  // namespace lanewise::detail::llvm_ir
