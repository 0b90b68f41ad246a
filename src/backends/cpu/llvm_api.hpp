// The parts of LLVM's C API that the backend uses, loaded at run time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "core/library.hpp"

// Every handle is a `void*`, and so is an error, which is null for success.
// clang-format off
#define LANEWISE_LLVM_FUNCTIONS(X)                                                                 \
  X(void,        DisposeMessage, char*)                                                            \
  X(char*,       GetErrorMessage, void*)                                                           \
  X(void,        DisposeErrorMessage, char*)                                                       \
  X(char*,       GetDefaultTargetTriple, void)                                                     \
  X(char*,       GetHostCPUName, void)                                                             \
  X(char*,       GetHostCPUFeatures, void)                                                         \
  X(int,         GetTargetFromTriple, const char*, void**, char**)                                 \
  X(void*,       CreateTargetMachine, void*, const char*, const char*, const char*, int, int, int) \
  X(void,        DisposeTargetMachine, void*)                                                      \
  X(void*,       CreateTargetDataLayout, void*)                                                    \
  X(void,        DisposeTargetData, void*)                                                         \
  X(void*,       ContextCreate, void)                                                              \
  X(void,        ContextDispose, void*)                                                            \
  X(void*,       CreateMemoryBufferWithMemoryRangeCopy, const char*, std::size_t, const char*)     \
  X(const char*, GetBufferStart, void*)                                                            \
  X(std::size_t, GetBufferSize, void*)                                                             \
  X(void,        DisposeMemoryBuffer, void*)                                                       \
  X(int,         ParseIRInContext, void*, void*, void**, char**)                                   \
  X(int,         VerifyModule, void*, int, char**)                                                 \
  X(void*,       ModuleCreateWithNameInContext, const char*, void*)                                \
  X(void,        SetModuleInlineAsm2, void*, const char*, std::size_t)                             \
  X(void,        SetTarget, void*, const char*)                                                    \
  X(void,        SetModuleDataLayout, void*, void*)                                                \
  X(void*,       CreatePassBuilderOptions, void)                                                   \
  X(void,        DisposePassBuilderOptions, void*)                                                 \
  X(void*,       RunPasses, void*, const char*, void*, void*)                                      \
  X(int,         TargetMachineEmitToMemoryBuffer, void*, void*, int, char**, void**)               \
  X(void*,       OrcCreateLLJITBuilder, void)                                                      \
  X(void,        OrcLLJITBuilderSetObjectLinkingLayerCreator, void*, LinkerMaker*, void*)          \
  X(void*,       OrcCreateRTDyldObjectLinkingLayerWithSectionMemoryManager, void*)                 \
  X(void*,       OrcCreateLLJIT, void**, void*)                                                    \
  X(void*,       OrcDisposeLLJIT, void*)                                                           \
  X(void*,       OrcLLJITGetMainJITDylib, void*)                                                   \
  X(void*,       OrcCreateDynamicLibrarySearchGeneratorForProcess, void**, char, void*, void*)     \
  X(void,        OrcJITDylibAddGenerator, void*, void*)                                            \
  X(void*,       OrcLLJITAddObjectFile, void*, void*, void*)                                       \
  X(void*,       OrcLLJITLookup, void*, std::uint64_t*, const char*)                               \
  X(void,        OrcExecutionSessionLookup, void)  /* Unused: it first appears in LLVM 15. */
// clang-format on

namespace lanewise::detail::cpu {

using LinkerMaker = void*(void* context, void* session, const char* triple);

/// The names under which libLLVM is looked for, in order. A wheel has only its own.
std::vector<std::string> llvm_sonames();

struct LlvmApi {
  /// The first of `llvm_sonames`, or the one that `LANEWISE_LLVM` names. Check `library.ok()`.
  static const LlvmApi& get();

  /// Frees a message, and returns its text.
  std::string take_message(char* message) const;
  std::string take_error(void* error) const;

  Library library;
  unsigned version = 15;

#define LANEWISE_LLVM_POINTER(result, name, ...) result (*name)(__VA_ARGS__) = nullptr;
  LANEWISE_LLVM_FUNCTIONS(LANEWISE_LLVM_POINTER)
#undef LANEWISE_LLVM_POINTER

 private:
  LlvmApi();
};

/// Owns a handle.
using LlvmHandle = std::unique_ptr<void, void (*)(void*)>;

}  // namespace lanewise::detail::cpu
