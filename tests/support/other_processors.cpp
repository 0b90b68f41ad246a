#include "support/other_processors.hpp"

#include "backends/cpu/compiler.hpp"
#include "backends/host/host_queue.hpp"
#include "backends/reference/reference.hpp"
#include "codegen/llvm/generate.hpp"
#include "lanewise/platform/device.hpp"
#include "support/interpreting_backend.hpp"

namespace lanewise::tests {
namespace {

using namespace detail;

class CrossCompiler : public InterpretingBackend {
 public:
  explicit CrossCompiler(llvm_ir::Machine machine)
      : InterpretingBackend(machine.target()), machine_(std::move(machine)) {}

  std::string generate(const ir::Program& program) override {
    return llvm_ir::generate(program, machine_) + '\0' + InterpretingBackend::generate(program);
  }
  std::string compile(const std::string& source) override {
    return cpu::compile(source.substr(0, source.find('\0')), machine_);
  }

 private:
  llvm_ir::Machine machine_;
};

}  // namespace

Candidate other_processor(const std::string& name) {
  const Device needs_llvm("cpu");
  const llvm_ir::Machine machine =
      name == "lowered_aarch64" ? llvm_ir::Machine{"aarch64-unknown-linux-gnu", "generic", "+neon"}
                                : llvm_ir::Machine{"x86_64-pc-linux-gnu", "skylake-avx512",
                                                   "+avx2,+f16c,+avx512f,+avx512bw"};
  return {{.name = name,
           .description = "test",
           .available = true,
           .limits = host_limits(machine.lanes())},
          [machine] { return std::make_unique<CrossCompiler>(machine); }};
}

}  // namespace lanewise::tests
