// Turns LLVM IR into object code, and loads it.
#pragma once

#include <memory>
#include <string>

#include "codegen/llvm/calling.hpp"
#include "codegen/llvm/machine.hpp"

namespace lanewise::detail::cpu {

/// For when `LlvmApi::get()` has not found the library.
std::string why_no_llvm();
inline constexpr const char* advice_for_llvm =
    "install it (on Debian: apt install libllvm19), or set LANEWISE_LLVM to its path.";

// All of these need `LlvmApi::get()` to have found the library.

/// This processor, limited to the instruction set that `LANEWISE_CPU_ISA` names.
llvm_ir::Machine host_machine();

/// What the result of `compile` depends on, beside the source.
std::string compiler_id(const llvm_ir::Machine& machine);

/// Returns an object file.
std::string compile(const std::string& source, const llvm_ir::Machine& machine);

/// An object file, linked into this process.
class LoadedObject {
 public:
  explicit LoadedObject(const std::string& object);

  llvm_ir::KernelFunction* function = nullptr;
  llvm_ir::LaunchInfo launch_info;

 private:
  void* find(const char* symbol) const;

  std::unique_ptr<void, void (*)(void*)> jit_;
};

}  // namespace lanewise::detail::cpu
