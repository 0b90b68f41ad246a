#include "backends/cpu/levels.hpp"

#include "backends/cpu/compiler.hpp"
#include "backends/cpu/llvm_api.hpp"
#include "backends/host/host_queue.hpp"
#include "codegen/llvm/generate.hpp"
#include "core/process.hpp"
#include "core/report.hpp"

#ifdef __x86_64__
#include <cpuid.h>
#endif

namespace lanewise::detail::cpu {
namespace {

/// 2, 3 or 4; or 0.
int level_of(const std::string& target) {
  for (const int level : {2, 3, 4}) {
    if (target == fmt::format("cpu:x86-64-v{}", level)) return level;
  }
  return 0;
}

llvm_ir::Machine machine_of(int level) {
  // LLVM knows the features from the name. These are the ones that code generation asks about.
  std::string features = "+sse4.2,+cx16";
  if (level >= 3) features += ",+avx2,+f16c";
  if (level >= 4) features += ",+avx512f,+avx512bw";
  return {"x86_64-pc-linux-gnu", fmt::format("x86-64-v{}", level), features};
}

int host_level() {
#ifdef __x86_64__
  const auto has = [](unsigned leaf, unsigned bits) {
    unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
    return __get_cpuid(leaf, &eax, &ebx, &ecx, &edx) != 0 && (ecx & bits) == bits;
  };
  constexpr unsigned extended = 0x80000001;
  // The built-in function also asks whether the system saves the wide registers.
  if (!has(1, bit_SSSE3 | bit_SSE4_2 | bit_POPCNT | bit_CMPXCHG16B)) return 1;
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("bmi2") ||
      !has(1, bit_FMA | bit_F16C | bit_MOVBE) || !has(extended, bit_LZCNT))
    return 2;
  const bool has_avx512 = __builtin_cpu_supports("avx512bw") &&
                          __builtin_cpu_supports("avx512cd") &&
                          __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
  return has_avx512 ? 4 : 3;
#else
  return 0;
#endif
}

}  // namespace

std::optional<llvm_ir::Machine> usable_level(const std::string& target) {
  static const int own = host_level();
  const std::string limit = environment("LANEWISE_CPU_ISA");
  const int allowed = limit == "sse4.2" ? 2 : limit == "avx2" ? 3 : 4;
  const int level = level_of(target);
  if (level == 0 || level > std::min(own, allowed)) return std::nullopt;
  return machine_of(level);
}

CrossCompiler cross_compiler(const std::string& target) {
  const int level = level_of(target);
  if (level == 0) {
    throw ValueError(fmt::format("there is no target \"{}\".", target),
                     "choose one of: cpu:x86-64-v2, cpu:x86-64-v3, cpu:x86-64-v4.");
  }
  if (const LlvmApi& api = LlvmApi::get(); !api.library.ok()) {
    throw DeviceError(fmt::format("{} cannot be compiled for: {}", target, why_no_llvm()),
                      advice_for_llvm);
  }
  const llvm_ir::Machine machine = machine_of(level);
  CrossCompiler compiler{
      machine.target(), host_limits(machine.lanes()), compiler_id(machine),
      [machine](const ir::Program& program) { return llvm_ir::generate(program, machine); },
      [machine](const std::string& source) { return compile(source, machine); }};
  compiler.target.resident_groups = 8;
  return compiler;
}

}  // namespace lanewise::detail::cpu
