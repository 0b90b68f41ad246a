// Writes a kernel's statements for one vector of lanes.
#pragma once

#include "codegen/llvm/lifetimes.hpp"
#include "codegen/llvm/storage.hpp"
#include "passes/variation.hpp"

namespace lanewise::detail::llvm_ir {

/// What every copy of the body shares.
struct Context {
  Writer& out;
  const ir::Program& program;
  const Machine& machine;
  const Packing& packing;
  const passes::Variations& variations;
  const Lifetimes& lifetimes;
  const std::vector<Reg>& uniforms;
  Storage& storage;
  Schedule& schedule;
};

/// Barriers cut a kernel into phases. Each vector of a group runs one phase before any runs the
/// next; phase 0 starts at the top, and phase k after the k-th barrier of the text.
struct Phases {
  Reg current;
  Cell next;  // Set to 0 at the kernel's end.
};

/// `phases` is null for a kernel without barriers.
void write_body(const Context& context, const Position& position, const Phases* phases);

}  // namespace lanewise::detail::llvm_ir
