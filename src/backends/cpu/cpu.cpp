#include "backends/cpu/cpu.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <cstring>

#include "backends/cpu/compiler.hpp"
#include "backends/cpu/lapack.hpp"
#include "backends/cpu/levels.hpp"
#include "backends/cpu/linked_object.hpp"
#include "backends/cpu/llvm_api.hpp"
#include "backends/cpu/openblas.hpp"
#include "backends/cpu/thread_pool.hpp"
#include "backends/cpu/tiling.hpp"
#include "backends/host/host_queue.hpp"
#include "codegen/llvm/generate.hpp"
#include "core/float_mode.hpp"
#include "core/process.hpp"
#include "core/report.hpp"

namespace lanewise::detail {
namespace cpu {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::int64_t max_threads = 4096;
/// Enough that uneven work balances, and few enough that each streams through memory.
constexpr std::int64_t pieces_per_thread = 32;
/// Operations on single lanes that take a microsecond or two, as handing over a piece does.
constexpr std::int64_t piece_operations = 1 << 15;
constexpr std::chrono::microseconds brief_time{4};
constexpr std::size_t piece_bytes = std::size_t{512} << 10;

struct CpuCode : Code {
  /// Of a `LoadedObject` or a `LinkedObject`.
  template <class Object>
  explicit CpuCode(const std::shared_ptr<Object>& object)
      : owner(object), function(object->function), launch_info(object->launch_info) {}

  std::shared_ptr<void> owner;
  llvm_ir::KernelFunction* function;
  llvm_ir::LaunchInfo launch_info;
  std::int64_t piece_lanes = piece_operations / (launch_info.size + 1) + 1;
  bool was_brief = false;  // Whether the last launch was, for a kernel with loops.
};

/// The threads of the device. The runtime's lock lets one queue at a time use them.
class Executor {
 public:
  explicit Executor(int threads) : pool_(threads) {}

  void launch(CpuCode& code, const Dispatch& dispatch) {
    const llvm_ir::LaunchInfo& launch_info = code.launch_info;
    std::array<std::byte*, ir::max_parameters + ir::hidden_count> bindings;
    std::ranges::transform(dispatch.bindings, bindings.begin(), [](const Binding& binding) {
      return binding.place.memory == nullptr ? nullptr
                                             : binding.place.memory->host + binding.place.offset;
    });
    const std::size_t scratch_bytes = reserve_scratch(launch_info.scratch_bytes);
    const auto run = [&](const llvm_ir::Box& box, int thread) {
      std::byte* scratch = scratch_bytes == 0 ? nullptr : scratch_->host + thread * scratch_bytes;
      code.function(bindings.data(), dispatch.uniforms.data(), &box, scratch);
    };

    const llvm_ir::Box whole = whole_box(launch_info, dispatch.geometry);
    std::int64_t wanted = pool_.threads() == 1 ? 1 : pieces_per_thread * pool_.threads();
    if (launch_info.loops == 0) {
      std::int64_t lanes = 1;  // The runtime has checked the product already.
      for (const std::int64_t size : dispatch.geometry.lanes) lanes *= size;
      if (lanes < 4 * code.piece_lanes) return run(whole, 0);
      wanted = std::min(wanted, lanes / code.piece_lanes);
    }
    const Tiling tiling(launch_info, whole, wanted);
    if (tiling.count() == 1) return run(whole, 0);

    // Only a clock can tell how long loops take. If they were brief last time, this thread starts
    // alone, and calls for help once they turn out not to be.
    const Clock::time_point start = Clock::now();
    std::int64_t done = 0;
    while (code.was_brief && done < tiling.count() && Clock::now() - start < 2 * brief_time) {
      for (const std::int64_t stop = std::min(4 * done + 2, tiling.count()); done < stop;)
        run(tiling.take(done, stop), 0);
    }
    if (done < tiling.count()) {
      const auto run_piece = [&](std::int64_t piece, int thread) { run(tiling[piece], thread); };
      pool_.run(done, tiling.count(), std::cref(run_piece));
    }
    code.was_brief = launch_info.loops != 0 && Clock::now() - start < 2 * brief_time;
  }

  /// Calls `work(offset, bytes)` for the parts of a range of bytes.
  template <class Work>
  void share_bytes(std::size_t bytes, const Work& work) {
    if (bytes <= 2 * piece_bytes) return work(0, bytes);
    const auto count = static_cast<std::int64_t>((bytes - 1) / piece_bytes + 1);
    pool_.run(0, count, [&](std::int64_t piece, int /*thread*/) {
      const std::size_t offset = piece * piece_bytes;
      work(offset, std::min(piece_bytes, bytes - offset));
    });
  }

 private:
  /// Returns the distance between the threads' parts, which share no page.
  std::size_t reserve_scratch(std::int64_t bytes) {
    if (bytes == 0) return 0;
    const std::size_t each = static_cast<std::size_t>(bytes + 4095) / 4096 * 4096;
    const std::size_t total = each * pool_.threads();
    if (scratch_ != nullptr && scratch_->bytes >= total) return each;
    scratch_ = std::make_unique<HostMemory>(total);
    if (scratch_->host != nullptr) return each;
    throw OutOfMemory(
        fmt::format(
            "device \"cpu\" could not allocate {} for the shared and local arrays of {} threads.",
            describe_bytes(total), pool_.threads()),
        "use smaller arrays, or set LANEWISE_THREADS to fewer.");
  }

  ThreadPool pool_;
  std::unique_ptr<HostMemory> scratch_;
};

class CpuQueue : public HostQueue {
 public:
  explicit CpuQueue(Executor& executor) : executor_(executor) {}

  void launch(Code& code, const Dispatch& dispatch) override {
    // A `DefaultFloatMode` here would add several percent to a brief launch.
    const auto run = [&] { executor_.launch(static_cast<CpuCode&>(code), dispatch); };
    has_default_float_mode() ? run() : call_in_default_float_mode(run);
  }
  void zero(Place target, std::size_t bytes) override {
    executor_.share_bytes(bytes, [&](std::size_t offset, std::size_t part) {
      HostQueue::zero({target.memory, target.offset + offset}, part);
    });
  }
  void copy(Place target, Place source, std::size_t bytes) override {
    upload(target, source.memory->host + source.offset, bytes);
  }
  void upload(Place target, const void* source, std::size_t bytes) override {
    executor_.share_bytes(bytes, [&](std::size_t offset, std::size_t part) {
      HostQueue::upload({target.memory, target.offset + offset},
                        static_cast<const std::byte*>(source) + offset, part);
    });
  }

 private:
  Executor& executor_;
};

int thread_count() {
  const std::int64_t threads = environment_integer("LANEWISE_THREADS", usable_cores(), 1);
  if (threads <= max_threads) return static_cast<int>(threads);
  throw ValueError(
      fmt::format("LANEWISE_THREADS is {}, and the limit is {}.", threads, max_threads),
      "unset it to use one thread for each core.");
}

class CpuBackend : public Backend, public CodeLoader {
 public:
  explicit CpuBackend(llvm_ir::Machine machine)
      : machine_(std::move(machine)), executor_(thread_count()) {
    target = machine_.target();
    target.resident_groups = thread_count();
    runs_on_host = true;
    if (LlvmApi::get().library.ok()) {
      compiler_id = cpu::compiler_id(machine_);
    } else {
      no_compiler = why_no_llvm();
      compiler_fix = advice_for_llvm;
    }
  }

  std::unique_ptr<Memory> allocate(std::size_t bytes, MemoryKind /*kind*/) override {
    auto memory = std::make_unique<HostMemory>(bytes);
    return memory->host == nullptr ? nullptr : std::move(memory);
  }
  std::unique_ptr<Queue> create_queue() override { return std::make_unique<CpuQueue>(executor_); }
  std::string generate(const ir::Program& program) override {
    return llvm_ir::generate(program, machine_);
  }
  std::string compile(const std::string& source) override { return cpu::compile(source, machine_); }
  std::unique_ptr<Code> load(const std::string& binary, const ir::Program& /*program*/) override {
    return std::make_unique<CpuCode>(std::make_shared<LoadedObject>(binary));
  }
  Fit fit_of(const std::string& name) const override {
    return usable_level(name) ? Fit::runs : Fit::none;
  }
  std::unique_ptr<Code> load_stored(const std::string& binary,
                                    const ir::Program& /*program*/) override {
    return std::make_unique<CpuCode>(std::make_shared<LinkedObject>(binary));
  }
  std::shared_ptr<GemmPlan> plan_gemm(const Gemm& gemm) override { return plan_openblas(gemm); }
  std::shared_ptr<FactoringPlan> plan_factoring(const Factoring& factoring) override {
    return plan_lapack(factoring);
  }

 private:
  llvm_ir::Machine machine_;
  Executor executor_;
};

/// The highest level that a loaded file has code for, and that this processor runs.
std::optional<llvm_ir::Machine> offered_machine() {
  std::vector<std::string> targets = offered_targets("cpu:");
  std::ranges::sort(targets, std::greater());
  for (const std::string& target : targets) {
    if (std::optional<llvm_ir::Machine> machine = usable_level(target)) return machine;
  }
  return std::nullopt;
}

}  // namespace
}  // namespace cpu

std::vector<Candidate> discover_cpu() {
  const cpu::LlvmApi& api = cpu::LlvmApi::get();
  DeviceInfo info{.name = "cpu", .description = "The host's processor"};
  const std::optional<llvm_ir::Machine> found =
      api.library.ok() ? cpu::host_machine() : cpu::offered_machine();
  if (!found) {
    info.reason = cpu::why_no_llvm();
    info.fix = std::string(cpu::advice_for_llvm) +
               " To run only a file's machine code, load the file first.";
    return {{info}};
  }
  const llvm_ir::Machine& machine = *found;
  info.description =
      fmt::format("{}, {}-bit vectors, {}", machine.cpu, 8 * machine.register_bytes(),
                  api.library.ok() ? fmt::format("LLVM {}", api.version) : "no compiler");
  info.available = true;
  info.limits = host_limits(machine.lanes());
  return {{info, [machine] { return std::make_unique<cpu::CpuBackend>(machine); }}};
}

}  // namespace lanewise::detail
