#include "support/other_processors.hpp"

#include "backends/cpu/compiler.hpp"
#include "backends/host/host_queue.hpp"
#include "backends/reference/reference.hpp"
#include "codegen/llvm/generate.hpp"
#include "lanewise/platform/device.hpp"

namespace lanewise::tests {
namespace {

using namespace detail;

class CrossCompiler : public Backend {
 public:
  explicit CrossCompiler(llvm_ir::Machine machine)
      : machine_(std::move(machine)), inner_(make_interpreter(machine_.target())) {
    target = machine_.target();
    runs_on_host = true;
  }

  std::unique_ptr<Memory> allocate(std::size_t bytes, MemoryKind kind) override {
    return inner_->allocate(bytes, kind);
  }
  std::unique_ptr<Memory> borrow(std::uint64_t address, std::size_t bytes) override {
    return inner_->borrow(address, bytes);
  }
  std::unique_ptr<Queue> create_queue() override { return inner_->create_queue(); }
  std::string generate(const ir::Program& program) override {
    return llvm_ir::generate(program, machine_) + '\0' + inner_->generate(program);
  }
  std::string compile(const std::string& source) override {
    return cpu::compile(source.substr(0, source.find('\0')), machine_);
  }
  std::unique_ptr<Code> load(const std::string& binary, const ir::Program& program) override {
    return inner_->load(binary, program);
  }

 private:
  llvm_ir::Machine machine_;
  std::unique_ptr<Backend> inner_;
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
