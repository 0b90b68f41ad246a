#include "backends/reference/reference.hpp"

#include <algorithm>
#include <cstring>

#include "backends/reference/interpreter.hpp"
#include "backends/reference/tracked_memory.hpp"
#include "core/float_mode.hpp"
#include "core/report.hpp"
#include "ir/text.hpp"

namespace lanewise::detail {
namespace {

constexpr int reference_subgroup_size = 32;

struct StoredProgram : Code {
  explicit StoredProgram(ir::Program lowered) : program(std::move(lowered)) {}
  ir::Program program;
};

class InterpreterQueue : public HostQueue {
 public:
  explicit InterpreterQueue(int subgroup_size) : subgroup_size_(subgroup_size) {}

  void launch(Code& code, const Dispatch& dispatch) override {
    const DefaultFloatMode mode;
    interpret(static_cast<StoredProgram&>(code).program, dispatch, subgroup_size_);
  }

  void zero(Place target, std::size_t bytes) override {
    HostQueue::zero(target, bytes);
    std::memset(written_flags(target), 1, bytes);
  }
  void copy(Place target, Place source, std::size_t bytes) override {
    HostQueue::copy(target, source, bytes);
    if (static_cast<TrackedMemory*>(target.memory)->pinned) return;
    std::memcpy(written_flags(target), written_flags(source), bytes);
  }
  void upload(Place target, const void* source, std::size_t bytes) override {
    HostQueue::upload(target, source, bytes);
    std::memset(written_flags(target), 1, bytes);
  }

 private:
  int subgroup_size_;
};

struct InterpreterBackend : Backend {
  std::unique_ptr<Memory> allocate(std::size_t bytes, MemoryKind kind) override {
    auto memory = std::make_unique<TrackedMemory>(bytes, kind == MemoryKind::pinned);
    if (memory->host == nullptr || memory->written.host == nullptr) return nullptr;
    memory->forget_contents();
    return memory;
  }
  std::unique_ptr<Memory> borrow(std::uint64_t address, std::size_t bytes) override {
    auto memory = std::make_unique<BorrowedMemory>(address, bytes);
    if (memory->own == nullptr || memory->written.host == nullptr) {
      throw OutOfMemory(fmt::format("reference cannot track {}.", describe_bytes(bytes)),
                        "use the cpu device.");
    }
    memory->assume_written();
    return memory;
  }
  std::unique_ptr<Queue> create_queue() override {
    return std::make_unique<InterpreterQueue>(target.max_subgroup_size);
  }
  std::string generate(const ir::Program& program) override { return ir::print(program); }
  std::string compile(const std::string& /*source*/) override { return {}; }
  std::unique_ptr<Code> load(const std::string& /*binary*/, const ir::Program& program) override {
    return std::make_unique<StoredProgram>(program);
  }
};

}  // namespace

std::unique_ptr<Backend> make_interpreter(const Target& target) {
  auto backend = std::make_unique<InterpreterBackend>();
  backend->target = target;
  backend->runs_on_host = true;
  return backend;
}

std::vector<Candidate> discover_reference() {
  DeviceInfo info{.name = "reference",
                  .description = "IR interpreter",
                  .available = true,
                  .limits = host_limits(reference_subgroup_size)};
  // Each byte has another that says whether it was written.
  info.limits.memory_bytes /= 2;
  info.limits.buffer_bytes /= 2;
  return {{info, [] {
             return make_interpreter(
                 {.passes = 0, .default_group_lanes = 64, .fast_transcendentals = true});
           }}};
}

}  // namespace lanewise::detail
