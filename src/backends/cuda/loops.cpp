#include "backends/cuda/loops.hpp"

#include "backends/cuda/queue.hpp"

namespace lanewise::detail::cuda {
namespace {

constexpr int first_version = 12040;  // Of the driver and of NVRTC.
constexpr unsigned replace_dependencies = 1;

/// Where a capture stands: its graph, and the nodes that the next one follows.
struct Frontier {
  Frontier(const Current& driver, Handle stream) {
    int status = capture_status_none;
    driver->check(driver->capture_info(stream, &status, nullptr, &graph, &nodes, &count),
                  "add a loop to a graph");
  }

  Handle graph = nullptr;
  const Handle* nodes = nullptr;
  std::size_t count = 0;
};

// The driver supplies the function as it loads the module.
constexpr const char* loop_test_source = R"(
extern "C" __device__ __cudart_builtin__ void cudaGraphSetConditional(unsigned long long, unsigned);

extern "C" __global__ void loop_test(unsigned long long condition, const unsigned char* flag,
                                     int flag_bytes, const unsigned* fault_claim) {
  bool is_set = false;
  for (int k = 0; k < flag_bytes; ++k) is_set |= flag[k] != 0;
  cudaGraphSetConditional(condition, is_set && (fault_claim == nullptr || *fault_claim == 0));
}
)";

}  // namespace

bool Loops::prepare(const Compiler& compiler, const std::vector<std::string>& options) {
  const Driver& driver = context_.driver;
  const std::lock_guard lock(mutex_);
  if (test_ != nullptr) return true;
  int version = 0;
  if (driver.condition_create == nullptr || driver.driver_version(&version) != success ||
      version < first_version || 1000 * compiler.major + 10 * compiler.minor < first_version)
    return false;
  test_ = std::make_unique<GpuModule>(context_, compiler.compile(loop_test_source, options),
                                      "loop_test");
  return true;
}

void Loops::add_test(Queue& queue, std::uint64_t condition, const LoopTest& test) {
  Address flag = address_of(test.flag);
  int flag_bytes = test.flag_bytes;
  Address claim = test.fault_claim.memory != nullptr ? address_of(test.fault_claim) : 0;
  void* values[] = {&condition, &flag, &flag_bytes, &claim};
  const std::uint32_t grid[] = {1, 1, 1};
  queue.launch_cuda(*test_, grid, values);
}

void Loops::capture(Queue& queue, const LoopTest& test, const std::function<void(Queue&)>& body) {
  const Current driver(context_);
  const auto check = [&](Status status) { driver->check(status, "add a loop to a graph"); };
  const Handle stream = queue.native_handle();
  static_cast<GpuQueue&>(queue).note_loop();
  LoopNode loop{.context = context_.handle};
  check(driver->condition_create(&loop.condition, Frontier(driver, stream).graph, context_.handle,
                                 0, 0));
  add_test(queue, loop.condition, test);
  const Frontier frontier(driver, stream);
  Handle node = nullptr;
  check(driver->graph_add_node(&node, frontier.graph, frontier.nodes, frontier.count, &loop));
  check(driver->capture_follow(stream, &node, 1, replace_dependencies));

  GpuQueue inner(context_, ring_, std::nullopt);
  Handle turn = loop.bodies[0];  // The node owns it.
  check(
      driver->capture_into(inner.native_handle(), turn, nullptr, nullptr, 0, capture_mode_relaxed));
  try {
    body(inner);
    add_test(inner, loop.condition, test);
  } catch (...) {
    driver->capture_end(inner.native_handle(), &turn);
    throw;
  }
  check(driver->capture_end(inner.native_handle(), &turn));
}

}  // namespace lanewise::detail::cuda
