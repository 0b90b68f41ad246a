// The processor's driver is LLVM.
#include <cstring>

#include "backends/cpu/cpu.hpp"
#include "backends/cpu/llvm_api.hpp"
#include "runtime/device/device_state.hpp"
#include "stress/sabotage.hpp"

namespace lanewise::tests {
namespace {

using detail::cpu::LlvmApi;

bool strikes(const char* function) { return Sabotage::get().strikes(function).has_value(); }

void* make_error() {
  void* const create = LlvmApi::get().library.find("LLVMCreateStringError");
  return reinterpret_cast<void* (*)(const char*)>(create)("sabotage");
}

int fail_with(char** message) {
  *message = strdup("sabotage");
  return 1;
}

#define LANEWISE_COUNT(function, kind, change)               \
  intercept(api.function, [](auto real, auto... arguments) { \
    Sabotage::get().count_handle(kind, change);              \
    return real(arguments...);                               \
  })

void count_handles(const LlvmApi& api) {
  LANEWISE_COUNT(CreateTargetMachine, "machine", 1);
  LANEWISE_COUNT(DisposeTargetMachine, "machine", -1);
  LANEWISE_COUNT(CreateTargetDataLayout, "layout", 1);
  LANEWISE_COUNT(DisposeTargetData, "layout", -1);
  LANEWISE_COUNT(ContextCreate, "context", 1);
  LANEWISE_COUNT(ContextDispose, "context", -1);
  LANEWISE_COUNT(CreatePassBuilderOptions, "options", 1);
  LANEWISE_COUNT(DisposePassBuilderOptions, "options", -1);
  LANEWISE_COUNT(OrcCreateLLJITBuilder, "jit", 1);
  LANEWISE_COUNT(OrcDisposeLLJIT, "jit", -1);
}

#define LANEWISE_FAIL(function)                                    \
  intercept(api.function, [](auto real, auto... arguments) {       \
    return strikes(#function) ? make_error() : real(arguments...); \
  })

void fail_compiling(const LlvmApi& api) {
  intercept(api.GetTargetFromTriple, [](auto real, const char* name, void** target, char** text) {
    return strikes("GetTargetFromTriple") ? fail_with(text) : real(name, target, text);
  });
  // A function that takes over its argument still runs.
  intercept(api.ParseIRInContext, [](auto real, void* owner, void* in, void** out, char** text) {
    const int failed = real(owner, in, out, text);
    return strikes("ParseIRInContext") ? fail_with(text) : failed;
  });
  intercept(api.VerifyModule, [](auto real, void* module, int action, char** text) {
    return strikes("VerifyModule") ? fail_with(text) : real(module, action, text);
  });
  LANEWISE_FAIL(RunPasses);
  intercept(api.TargetMachineEmitToMemoryBuffer,
            [](auto real, void* machine, void* module, int kind, char** text, void** buffer) {
              return strikes("Emit") ? fail_with(text) : real(machine, module, kind, text, buffer);
            });
}

void fail_linking(const LlvmApi& api) {
  intercept(api.OrcCreateLLJIT, [](auto real, void** jit, void* builder) {
    void* const error = real(jit, builder);
    if (!strikes("OrcCreateLLJIT")) return error;
    LlvmApi::get().OrcDisposeLLJIT(*jit);
    return make_error();
  });
  LANEWISE_FAIL(OrcCreateDynamicLibrarySearchGeneratorForProcess);
  intercept(api.OrcLLJITAddObjectFile, [](auto real, auto... arguments) {
    void* const error = real(arguments...);
    return strikes("OrcLLJITAddObjectFile") ? make_error() : error;
  });
  LANEWISE_FAIL(OrcLLJITLookup);
}

}  // namespace

SabotagedBackend sabotage_cpu() {
  count_handles(LlvmApi::get());
  fail_compiling(LlvmApi::get());
  fail_linking(LlvmApi::get());
  return {[] { return Device(detail::DeviceState::open(detail::discover_cpu().front())); },
          {Failure::once}};
}

}  // namespace lanewise::tests
