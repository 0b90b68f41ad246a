#include "tensor/run/program.hpp"

#include <algorithm>
#include <bit>
#include <unordered_map>

#include "core/host_threads.hpp"
#include "core/text.hpp"
#include "runtime/device/scopes.hpp"
#include "tensor/graph/storage.hpp"
#include "tensor/multiply/product.hpp"
#include "tensor/schedule/schedule.hpp"
#include "tensor/schedule/transforms.hpp"

namespace lanewise::detail::tensor {
namespace {

/// Once the cached plans are for this many vertices in all, they are forgotten.
constexpr std::size_t most_cached_vertices = 1 << 14;

ArrayRef view_of(const Snapshot& snapshot, int input) {
  const Input& given = snapshot.graph.inputs[input];
  ArrayRef array = snapshot.arrays[given.vertex];
  array.layout = {given.view.shape, given.view.strides, array.layout.offset + given.view.offset};
  return array;
}

void run_product(const Snapshot& snapshot, int product) {
  const Vertex& vertex = snapshot.graph[product];
  ArrayRef result = snapshot.arrays[product];
  result.layout = Layout::contiguous(vertex.shape);
  multiply({Storage::wrap(view_of(snapshot, vertex.first_input)),
            Storage::wrap(view_of(snapshot, vertex.first_input + 1)), Storage::wrap(result)},
           {vertex.operation.tf32, vertex.operation.portable});
}

// A vertex at a time, because a `KernelKey` is quick only while it is short.
std::string key_of(const DeviceState& device, const Graph& graph) {
  std::string bytes;
  bytes.reserve(160 * graph.vertices.size());
  for (int v = 0; v < graph.size(); ++v) {
    KernelKey key;
    key.add(reinterpret_cast<std::uintptr_t>(&device), graph[v], graph.inputs_of(v));
    bytes += key.bytes();
  }
  return bytes;
}

/// Whether no plan has had this form yet. It is a guess, on which only speed depends.
bool is_new(const DeviceState& device, const Form& form) {
  static std::array<std::atomic<std::size_t>, 4096> seen;
  KernelKey key;
  key.add(reinterpret_cast<std::uintptr_t>(&device), form);
  const std::size_t hash = TextHash()(key.bytes());
  return seen[hash % seen.size()].exchange(hash) != hash;
}

/// Holds the nodes that a plan will store. Otherwise one could end before its launch: a reader that
/// takes none of its elements, as a slice of a `concat` may, can be stored first.
class Results {
 public:
  Results(LiveGraph& graph, const Snapshot& snapshot, std::span<const Launch> launches)
      : graph_(graph), snapshot_(snapshot), rest_(launches) {
    const auto lock = graph_.lock();
    each_node(rest_, [](Node* node, int /*array*/) { ++node->handles; });
  }
  ~Results() {
    if (rest_.empty()) return;
    const auto lock = graph_.lock();
    release(rest_.size());
  }
  Results(const Results&) = delete;
  Results& operator=(const Results&) = delete;

  /// Stores those of the next launch.
  void publish() {
    const auto lock = graph_.lock();
    each_node(rest_.first(1), [&](Node* node, int array) {
      graph_.store(node, snapshot_.arrays[array].allocation);
    });
    release(1);
  }

 private:
  template <class Visit>
  void each_node(std::span<const Launch> launches, const Visit& visit) const {
    for (const Launch& launch : launches) {
      for (const Launch::Result& result : launch.results) {
        if (result.array < snapshot_.graph.size())
          visit(snapshot_.nodes[result.array], result.array);
      }
    }
  }
  void release(std::size_t launches) {
    each_node(rest_.first(launches), [&](Node* node, int /*array*/) { graph_.drop_handle(node); });
    rest_ = rest_.subspan(launches);
  }

  LiveGraph& graph_;
  const Snapshot& snapshot_;
  std::span<const Launch> rest_;
};

}  // namespace

std::shared_ptr<Program> Program::find(DeviceState& device, const Graph& graph) {
  struct Cache {
    std::mutex mutex;
    std::unordered_map<std::string, std::shared_ptr<Program>, TextHash, std::equal_to<>> programs;
    std::size_t vertices = 0;
  };
  static auto& cache = *new Cache;
  std::string key = key_of(device, graph);
  std::unique_lock lock(cache.mutex);
  if (const auto found = cache.programs.find(key); found != cache.programs.end())
    return found->second;
  lock.unlock();
  Machine machine = machine_of(device);
  // Asking loads the library, so only a product that may use it does.
  machine.has_library = std::ranges::any_of(graph.vertices,
                                            [](const Vertex& vertex) {
                                              return vertex.kind() == Kind::product &&
                                                     is_float(vertex.type) &&
                                                     !vertex.operation.portable;
                                            }) &&
                        has_vendor_library(device);
  auto program = std::make_shared<Program>(device, schedule(graph, machine));
  lock.lock();
  if (cache.vertices >= most_cached_vertices) {
    cache.programs.clear();
    cache.vertices = 0;
  }
  cache.vertices += graph.vertices.size();
  cache.programs.try_emplace(std::move(key), program);
  return program;
}

Program::Program(DeviceState& device, Plan plan) : plan_(std::move(plan)) {
  for (Launch& launch : plan_.launches) {
    kernels_.emplace_back(launch);
    std::unique_ptr<Transformer>& transformer = transformers_.emplace_back();
    if (!launch.transform) continue;
    transformer = launch.transform->operation.transform.prepare(device, *launch.transform);
    launch.summary = transformer->describe() + launch.summary;
  }
}

// On stand-ins for the arrays, most of which do not exist yet.
void Program::compile_together(DeviceState& device, const Snapshot& snapshot) {
  std::vector<PlannedKernel*> fresh;
  std::vector<ArrayRef> arrays(plan_.arrays.size());
  for (std::size_t k = 0; k < kernels_.size(); ++k) {
    const Launch& launch = plan_.launches[k];
    if (launch.product >= 0 || launch.transform || !is_new(device, launch.form)) continue;
    fresh.push_back(&kernels_[k]);
    for (const std::vector<int>* list : {&launch.read, &launch.written}) {
      for (const int array : *list) {
        arrays[array] = allocate_array(device, scalar_element(plan_.arrays[array].type), 1);
        arrays[array].layout.shape = plan_.arrays[array].size;
        arrays[array].layout.offset = plan_.arrays[array].is_aligned ? 0 : 1;
      }
    }
  }
  if (fresh.size() < 2) return;
  std::atomic<std::size_t> next = 0;
  on_host_threads(std::bit_ceil(fresh.size()),
                  [&](std::size_t /*thread*/, std::size_t /*threads*/) {
                    for (std::size_t k = next++; k < fresh.size(); k = next++)
                      fresh[k]->compile(device, {snapshot.graph, arrays, snapshot.numbers});
                  });
}

void Program::run(LiveGraph& graph, Snapshot& snapshot, bool is_recorded) {
  const ThreadChoice as_planned(Reproducible::no);  // Each node has noted the scope that made it.
  if (kernels_.size() > 1 && !has_run_.exchange(true)) compile_together(graph.device, snapshot);
  std::vector<ArrayRef>& arrays = snapshot.arrays;
  arrays.resize(plan_.arrays.size());
  Results results(graph, snapshot, plan_.launches);
  for (std::size_t k = 0; k < kernels_.size(); ++k) {
    const Launch& next = plan_.launches[k];
    for (const auto [array, reuses] : next.results) {
      const auto [type, size, is_aligned] = plan_.arrays[array];
      if (reuses >= 0) {
        arrays[array] = {arrays[reuses].allocation, &scalar_element(type), {size, 1, 0}};
        continue;
      }
      arrays[array] = allocate_array(graph.device, scalar_element(type), size);
      if (!is_recorded) arrays[array].allocation->birth = {};
    }
    if (next.transform) {
      transformers_[k]->run(arrays, snapshot.numbers);
    } else if (next.fused) {
      launch_in_tiles(*next.fused, arrays, snapshot.numbers);
    } else if (next.product >= 0) {
      run_product(snapshot, next.product);
    } else {
      kernels_[k].launch(graph.device, {snapshot.graph, arrays, snapshot.numbers});
    }
    results.publish();
    for (const int array : next.last_uses) arrays[array].allocation = nullptr;
  }
}

}  // namespace lanewise::detail::tensor
