#include "backends/cpu/compiler.hpp"

#include <atomic>
#include <bit>
#include <cstdlib>
#include <mutex>
#include <utility>

#include "backends/cpu/llvm_api.hpp"
#include "backends/cpu/one_section.hpp"
#include "core/process.hpp"
#include "core/report.hpp"

namespace lanewise::detail::cpu {
namespace {

// The values of LLVM's enumerations.
constexpr int default_optimisation = 2;
constexpr int position_independent = 2;
constexpr int default_code_model = 0;
constexpr int return_status = 2;
constexpr int assembly_file = 0;
constexpr int object_file = 1;

/// Before version 18, the newer linker looks for LLVM's own symbols among the process's global
/// ones, where a library that was loaded privately has none. The older linker needs none.
bool uses_older_linker(const LlvmApi& api) { return api.version < 18; }

/// The code is vectorised already, so a short list does the work of -O2 in a fraction of its time.
std::string passes(const LlvmApi& api) {
  // From version 18, a bare `instcombine` aborts if a second run would find more to do.
  const char* combine = api.version >= 18 ? "instcombine<no-verify-fixpoint>" : "instcombine";
  return fmt::format(
      "function(simplifycfg,sroa,early-cse,{0},simplifycfg,loop-mssa(loop-rotate,licm),"
      "loop(indvars,loop-unroll-full),sroa,early-cse<memssa>,{0},simplifycfg)",
      combine);
}

/// LLVM 17 and 19 may swap the operands of an AVX512-FP16 comparison, and keep its predicate.
std::string usable_features(const llvm_ir::Machine& machine) {
  return machine.features + (machine.has("avx512fp16") ? ",-avx512fp16" : "");
}

/// Once the process is exiting, LLVM's own static objects may be gone.
std::atomic<bool> exiting = false;

void dispose_jit(void* jit) {
  if (exiting) return;
  const LlvmApi& api = LlvmApi::get();
  if (void* error = api.OrcDisposeLLJIT(jit))
    warn("could not unload a kernel: " + api.take_error(error));
}

void check_linking(void* error) {
  if (error == nullptr) return;
  throw DeviceError(
      "LLVM could not load a kernel: " + LlvmApi::get().take_error(error) + ".",
      "allow this process to map executable memory, or use the device \"reference\".");
}

void* make_jit_builder(const LlvmApi& api) {
  void* builder = api.OrcCreateLLJITBuilder();
  if (!uses_older_linker(api)) return builder;
  api.OrcLLJITBuilderSetObjectLinkingLayerCreator(
      builder,
      [](void* /*context*/, void* session, const char* /*triple*/) {
        return LlvmApi::get().OrcCreateRTDyldObjectLinkingLayerWithSectionMemoryManager(session);
      },
      nullptr);
  return builder;
}

}  // namespace

std::string why_no_llvm() {
  return "libLLVM 15 or later could not be loaded: " + LlvmApi::get().library.error();
}

llvm_ir::Machine host_machine() {
  const LlvmApi& api = LlvmApi::get();
  llvm_ir::Machine host{api.take_message(api.GetDefaultTargetTriple()),
                        api.take_message(api.GetHostCPUName()),
                        api.take_message(api.GetHostCPUFeatures())};
  const std::string limit = environment("LANEWISE_CPU_ISA");
  if (limit.empty()) return host;
  if (limit == "sse4.2" && host.has("sse4.2")) return {host.triple, "x86-64-v2", "+sse4.2"};
  if (limit == "avx2" && host.has("avx2")) return {host.triple, "x86-64-v3", "+avx2,+f16c"};
  throw ValueError(
      fmt::format("LANEWISE_CPU_ISA is \"{}\", which the processor {} cannot be limited to.", limit,
                  host.cpu),
      "unset it, or set it to sse4.2 or avx2 on an x86-64 processor that has them.");
}

std::string compiler_id(const llvm_ir::Machine& machine) {
  const LlvmApi& api = LlvmApi::get();
  return fmt::format("LLVM {} {} {} {} {}{}", api.version, passes(api), machine.triple, machine.cpu,
                     usable_features(machine), uses_older_linker(api) ? " in one section" : "");
}

std::string compile(const std::string& source, const llvm_ir::Machine& machine) {
  const LlvmApi& api = LlvmApi::get();
  char* message = nullptr;
  const auto check = [&](int failed, const char* step) {
    const std::string text = api.take_message(std::exchange(message, nullptr));
    if (failed != 0)
      internal_error(fmt::format("LLVM {} could not {}: {}", api.version, step, text));
  };

  void* target = nullptr;
  if (api.GetTargetFromTriple(machine.triple.c_str(), &target, &message) != 0) {
    throw Unsupported(fmt::format("{} cannot compile for {}: {}.", api.library.name(),
                                  machine.triple, api.take_message(message)),
                      "use an x86-64 or AArch64 host, or the device \"reference\".");
  }
  const LlvmHandle generator(
      api.CreateTargetMachine(target, machine.triple.c_str(), machine.cpu.c_str(),
                              usable_features(machine).c_str(), default_optimisation,
                              position_independent, default_code_model),
      api.DisposeTargetMachine);
  const LlvmHandle layout(api.CreateTargetDataLayout(generator.get()), api.DisposeTargetData);
  const LlvmHandle context(api.ContextCreate(), api.ContextDispose);

  void* module = nullptr;  // The context owns it, and the parser owns the buffer.
  void* text = api.CreateMemoryBufferWithMemoryRangeCopy(source.data(), source.size(), "kernel");
  check(api.ParseIRInContext(context.get(), text, &module, &message), "parse a kernel");
  check(api.VerifyModule(module, return_status, &message), "verify a kernel");
  const auto aim = [&] {
    api.SetTarget(module, machine.triple.c_str());
    api.SetModuleDataLayout(module, layout.get());
  };
  aim();

  const LlvmHandle options(api.CreatePassBuilderOptions(), api.DisposePassBuilderOptions);
  if (void* error = api.RunPasses(module, passes(api).c_str(), generator.get(), options.get())) {
    internal_error(
        fmt::format("LLVM {} could not optimise a kernel: {}", api.version, api.take_error(error)));
  }
  const auto emit = [&](int kind) -> std::string {
    void* buffer = nullptr;
    check(api.TargetMachineEmitToMemoryBuffer(generator.get(), module, kind, &message, &buffer),
          "compile a kernel");
    const LlvmHandle file(buffer, api.DisposeMemoryBuffer);
    return {api.GetBufferStart(buffer), api.GetBufferSize(buffer)};
  };
  if (uses_older_linker(api)) {
    const std::string assembly = in_one_section(emit(assembly_file));
    module = api.ModuleCreateWithNameInContext("kernel", context.get());
    aim();
    api.SetModuleInlineAsm2(module, assembly.data(), assembly.size());
  }
  return emit(object_file);
}

LoadedObject::LoadedObject(const std::string& object) : jit_(nullptr, dispose_jit) {
  const LlvmApi& api = LlvmApi::get();
  // Each kernel has its own JIT, so that names never clash and its memory is freed with it.
  void* jit = nullptr;
  check_linking(api.OrcCreateLLJIT(&jit, make_jit_builder(api)));
  jit_.reset(jit);
  void* library = api.OrcLLJITGetMainJITDylib(jit);
  void* process = nullptr;  // For `memset`, and for `fmaf` where the processor has none.
  check_linking(
      api.OrcCreateDynamicLibrarySearchGeneratorForProcess(&process, '\0', nullptr, nullptr));
  api.OrcJITDylibAddGenerator(library, process);
  check_linking(api.OrcLLJITAddObjectFile(
      jit, library,
      api.CreateMemoryBufferWithMemoryRangeCopy(object.data(), object.size(), "kernel")));
  function = reinterpret_cast<llvm_ir::KernelFunction*>(find(llvm_ir::function_symbol));
  launch_info = *static_cast<const llvm_ir::LaunchInfo*>(find(llvm_ir::launch_info_symbol));

  static std::once_flag once;
  std::call_once(once, [] { std::atexit([] { exiting = true; }); });
}

void* LoadedObject::find(const char* symbol) const {
  std::uint64_t address = 0;
  check_linking(LlvmApi::get().OrcLLJITLookup(jit_.get(), &address, symbol));
  return std::bit_cast<void*>(address);
}

}  // namespace lanewise::detail::cpu
