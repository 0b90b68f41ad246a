#include "backends/cuda/gpu_backend.hpp"

#include <algorithm>
#include <atomic>

#include "backends/cuda/addresses.hpp"
#include "backends/cuda/architectures.hpp"
#include "backends/cuda/cublas.hpp"
#include "backends/cuda/cufft.hpp"
#include "backends/cuda/cusolver.hpp"
#include "backends/cuda/loops.hpp"
#include "backends/cuda/queue.hpp"
#include "codegen/c_family/generate.hpp"
#include "core/report.hpp"
#include "runtime/work/borrowed_arrays.hpp"

namespace lanewise::detail::cuda {
namespace {

std::atomic<const GpuDescription*> first_listed = nullptr;

Context retain_context(const GpuDescription& gpu) {
  Context context{*gpu.driver, nullptr};
  gpu.driver->check(gpu.driver->context_retain(&context.handle, gpu.device), "open the device");
  return context;
}

class GpuBackend : public Backend,
                   public FourierLibrary,
                   public LoopCapture,
                   public CodeLoader,
                   public AddressCheck {
 public:
  explicit GpuBackend(const GpuDescription& gpu)
      : gpu_(gpu),
        context_(retain_context(gpu)),
        ring_(context_),
        cublas_(context_, gpu.newest_cublas),
        cusolver_(context_, gpu.newest_cublas) {
    target = gpu.target;
    compiler_id = cuda::compiler_id(gpu.compiler, gpu.options);
    no_compiler = gpu.compiler.error;
    compiler_fix = gpu.compiler_fix;
  }

  std::unique_ptr<Memory> allocate(std::size_t bytes, MemoryKind kind) override {
    return GpuMemory::allocate(context_, bytes, kind);
  }
  std::uint64_t reach(std::uint64_t address, std::uint64_t bytes) override {
    return reach_from(context_, gpu_.device, address, bytes);
  }
  std::unique_ptr<Queue> create_queue() override {
    return std::make_unique<GpuQueue>(context_, ring_, std::nullopt);
  }
  std::unique_ptr<Queue> create_default_queue() override {
    return std::make_unique<GpuQueue>(context_, ring_, std::nullopt, stream_follows_default);
  }
  std::unique_ptr<Queue> wrap_queue(void* native) override {
    return std::make_unique<GpuQueue>(context_, ring_, native);
  }

  std::uint64_t capture_on(void* native) override { return capture_info(native).first; }
  std::weak_ptr<void> lifetime_of_capture(void* native) override {
    const Handle graph = capture_info(native).second;
    auto owner = std::make_unique<std::shared_ptr<int>>(std::make_shared<int>());
    const std::weak_ptr<void> lifetime = *owner;
    const auto destroy = [](void* ended) { delete static_cast<std::shared_ptr<int>*>(ended); };
    const Current driver(context_);
    Handle object = nullptr;
    driver->check(
        driver->object_create(&object, owner.get(), destroy, 1, object_no_destructor_sync),
        "join a graph");
    [[maybe_unused]] const auto* const given = owner.release();
    driver->check(driver->graph_retain_object(graph, object, 1, graph_object_move), "join a graph");
    return lifetime;
  }
  void finish_all() override {
    context_.driver.check(Unhindered(context_)->device_synchronize(), "run earlier work");
  }

  bool prepare_loops() override { return loops_.prepare(gpu_.compiler, gpu_.options); }
  void capture_loop(Queue& queue, const LoopTest& test,
                    const std::function<void(Queue&)>& body) override {
    loops_.capture(queue, test, body);
  }

  std::string generate(const ir::Program& program) override {
    return source_for(program, *gpu_.dialect);
  }

  std::shared_ptr<FourierPlan> plan_fourier(const Fourier& fourier) override {
    return gpu_.newest_cublas != 0 ? cufft_.plan(fourier) : nullptr;
  }

  std::string compile(const std::string& source) override {
    return gpu_.compiler.compile(source, gpu_.options);
  }

  std::unique_ptr<Code> load(const std::string& binary, const ir::Program& program) override {
    auto module = std::make_unique<GpuModule>(context_, binary, c_family::entry_name);
    module->reserve_shared(c_family::dynamic_shared_bytes(program, *gpu_.dialect));
    module->block[0] = program.hardware_lanes;
    for (const ir::Array& array : program.arrays) {
      if (array.binding >= 0) module->bindings.push_back(array.binding);
    }
    for (const ir::TileMap& map : program.tile_maps)
      module->tile_maps.push_back({map, program.arrays[map.array].element.size});
    return module;
  }

  Fit fit_of(const std::string& name) const override { return fit_on(gpu_.capability, name); }
  std::unique_ptr<Code> load_stored(const std::string& binary,
                                    const ir::Program& program) override {
    return load(binary, program);
  }

  std::vector<CudaCompiler> cuda_compilers() override {
    if (no_compiler.empty()) return gpu_.foreign_compilers();
    throw DeviceError("CUDA C++ cannot be compiled: " + no_compiler, compiler_fix);
  }

  std::unique_ptr<Code> load_cuda(const CudaEntry& entry) override {
    auto module = std::make_unique<GpuModule>(context_, entry.image, entry.symbol.c_str());
    const auto [x, y, z] = entry.block;
    if (const unsigned most = module->ask(function_max_threads); x * y * z > most) {
      throw Unsupported(
          fmt::format("{} has a block of {} threads, and its __launch_bounds__, or the registers "
                      "that it uses, allow {}.",
                      entry.description, x * y * z, most),
          "use a smaller block, or give it __launch_bounds__ of that size.");
    }
    const int fixed = module->ask(function_static_shared);
    if (entry.shared_bytes > gpu_.shared_bytes - fixed) {
      throw Unsupported(
          fmt::format("{} asks for {} bytes of shared memory beside the {} that it declares, and "
                      "the GPU allows {} in all.",
                      entry.description, entry.shared_bytes, fixed, gpu_.shared_bytes),
          "lower shared_bytes.");
    }
    module->reserve_shared(entry.shared_bytes);
    std::ranges::copy(entry.block, module->block);
    return module;
  }

  std::unique_ptr<Memory> find_variable(Code& code, const std::string& symbol) override {
    return static_cast<GpuModule&>(code).find_variable(symbol);
  }

  std::shared_ptr<GemmPlan> plan_gemm(const Gemm& gemm) override {
    return gpu_.newest_cublas != 0 ? cublas_.plan(gemm) : nullptr;
  }
  std::shared_ptr<FactoringPlan> plan_factoring(const Factoring& factoring) override {
    return gpu_.newest_cublas != 0 ? cusolver_.plan(factoring) : nullptr;
  }

 private:
  /// The number and the graph of the capture on a stream.
  std::pair<std::uint64_t, Handle> capture_info(Handle stream) const {
    int status = capture_status_none;
    unsigned long long number = 0;
    Handle graph = nullptr;
    context_.driver.check(
        Current(context_)->capture_info(stream, &status, &number, &graph, nullptr, nullptr),
        "examine another library's stream");
    return {status == capture_status_none ? 0 : number + 1, graph};
  }

  GpuDescription gpu_;
  Context context_;
  Cufft cufft_{context_, gpu_.newest_cublas};
  StagingRing ring_;
  Loops loops_{context_, ring_};
  Cublas cublas_;
  Cusolver cusolver_;
};

}  // namespace

DeviceInfo describe_gpu(std::string name, const Identity& identity, int shared_bytes_attribute,
                        int group_lanes_attribute, int subgroup_size) {
  return {.name = std::move(name),
          .description = identity.name,
          .available = true,
          .is_gpu = true,
          .limits = {.memory_bytes = identity.memory_bytes,
                     .buffer_bytes = identity.memory_bytes,
                     .shared_bytes = identity.ask(shared_bytes_attribute),
                     .local_bytes = 32 << 10,
                     .group_lanes = identity.ask(group_lanes_attribute),
                     .subgroup_size = subgroup_size}};
}

std::vector<Candidate> list_gpus(int count, const std::function<Candidate(int)>& describe,
                                 const Missing& missing, const char* fix) try {
  std::vector<Candidate> candidates;
  candidates.reserve(count);
  for (int ordinal = 0; ordinal < count; ++ordinal) candidates.push_back(describe(ordinal));
  return candidates;
} catch (const Error& error) {
  const std::string message = error.what();
  return missing(message.substr(0, message.find(".\nFix")), fix, true);
}

Candidate offer_gpu(const DeviceInfo& info, const GpuDescription& gpu) {
  static const GpuDescription* const first = new GpuDescription(gpu);
  first_listed = first;
  return {info, [gpu] { return std::make_unique<GpuBackend>(gpu); }};
}

std::vector<CudaCompiler> compilers_of_listed_gpu() {
  const GpuDescription* const gpu = first_listed;
  return gpu != nullptr && gpu->compiler.error.empty() ? gpu->foreign_compilers()
                                                       : std::vector<CudaCompiler>();
}

}  // namespace lanewise::detail::cuda
