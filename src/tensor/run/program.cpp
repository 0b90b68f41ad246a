#include "tensor/run/program.hpp"

#include <algorithm>
#include <memory_resource>
#include <unordered_map>

#include "core/text.hpp"
#include "runtime/library_kernels.hpp"
#include "tensor/emit/emit.hpp"
#include "tensor/graph/storage.hpp"
#include "tensor/index/selection.hpp"
#include "tensor/matmul/product.hpp"
#include "tensor/run/run.hpp"
#include "tensor/schedule/schedule.hpp"

namespace lanewise::detail::tensor {
namespace {

/// Once the cached plans are for this many vertices in all, they are forgotten.
constexpr std::size_t most_cached_vertices = 1 << 14;

thread_local bool thread_is_launching = false;

struct Launching {
  Launching() { thread_is_launching = true; }
  ~Launching() { thread_is_launching = false; }
  Launching(const Launching&) = delete;
  Launching& operator=(const Launching&) = delete;
};

/// Each number has 8 bytes, as `Bits` hold it.
template <class Numbers>
ElementType record_of(const Numbers& numbers) {
  ElementType record;
  for (const auto& number : numbers)
    record.fields.push_back({number.type, std::exchange(record.size, record.size + 8)});
  return record;
}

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

void publish(LiveGraph& graph, const Snapshot& snapshot, const Launch& launch) {
  const auto each_node = [&](const auto& visit) {
    for (const Launch::Result& result : launch.results) {
      if (result.array < snapshot.graph.size()) visit(snapshot.nodes[result.array], result.array);
    }
  };
  // One may be the last reader of another.
  const auto lock = graph.lock();
  each_node([](Node* node, int /*array*/) { ++node->handles; });
  each_node([&](Node* node, int array) { graph.store(node, snapshot.arrays[array].allocation); });
  each_node([&](Node* node, int /*array*/) { graph.drop_handle(node); });
}

}  // namespace

std::shared_ptr<Program> Program::find(DeviceState& device, const Graph& graph) {
  struct Cache {
    std::mutex mutex;
    std::unordered_map<std::string, std::shared_ptr<Program>, TextHash, std::equal_to<>> programs;
    std::size_t vertices = 0;
  };
  static auto& cache = *new Cache;
  KernelKey key;
  key.add(reinterpret_cast<std::uintptr_t>(&device), graph);
  std::unique_lock lock(cache.mutex);
  if (const auto found = cache.programs.find(key.bytes()); found != cache.programs.end())
    return found->second;
  lock.unlock();
  auto program = std::make_shared<Program>(schedule(graph, machine_of(device)));
  lock.lock();
  if (cache.vertices >= most_cached_vertices) {
    cache.programs.clear();
    cache.vertices = 0;
  }
  cache.vertices += graph.vertices.size();
  cache.programs.try_emplace(std::string(key.bytes()), program);
  return program;
}

Program::Program(Plan plan) : plan_(std::move(plan)) {
  for (const Launch& launch : plan_.launches) {
    Prepared& prepared = prepared_.emplace_back();
    prepared.sizes = record_of(launch.sizes);
    prepared.numbers = record_of(launch.numbers);
    for (const Number size : launch.sizes) prepared.size_values.push_back(size.bits);
  }
}

bool Program::is_launching() { return thread_is_launching; }

void Program::run(LiveGraph& graph, Snapshot& snapshot, bool is_recorded) {
  std::vector<ArrayRef>& arrays = snapshot.arrays;
  arrays.resize(plan_.arrays.size());
  for (std::size_t k = 0; k < prepared_.size(); ++k) {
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
    if (next.product >= 0) {
      run_product(snapshot, next.product);
    } else {
      launch(graph.device, next, prepared_[k], snapshot);
    }
    publish(graph, snapshot, next);
    for (const int array : next.last_uses) arrays[array].allocation = nullptr;
  }
}

void Program::launch(DeviceState& device, const Launch& launch, Prepared& prepared,
                     const Snapshot& snapshot) {
  std::array<std::byte, 4096> room;  // So that a small launch allocates nothing.
  std::pmr::monotonic_buffer_resource memory(room.data(), room.size());
  std::pmr::vector<Bits> numbers(&memory);
  for (const Launch::Given& number : launch.numbers)
    numbers.push_back(snapshot.numbers[number.input].bits);
  std::vector<ArrayRef> sources;
  for (const int input : launch.sources) {
    // Only its shape matters, since it is read only at bad indices.
    ArrayRef& source = sources.emplace_back(
        snapshot.arrays[(launch.read.empty() ? launch.written : launch.read)[0]]);
    source.layout.shape = source.layout.strides = snapshot.graph.inputs[input].view.shape;
    for (int axis = 0; axis < source.layout.shape.rank(); ++axis) source.layout.strides[axis] = 0;
  }

  std::unique_lock lock(mutex_);
  KernelState* kernel = prepared.kernel.get();
  lock.unlock();
  if (kernel == nullptr) {
    const auto listed = [&](const std::vector<int>& list) {
      std::vector<ArrayRef> arrays;
      for (const int array : list) arrays.push_back(snapshot.arrays[array]);
      return arrays;
    };
    const std::vector<ArrayRef> read = listed(launch.read), written = listed(launch.written);
    LibraryLaunch finder({.name = launch.name,
                          .group = launch.group,
                          .fix = sources.empty() ? "" : bad_index,
                          .guards_itself = true},
                         launch.counts);
    std::shared_ptr<KernelState> found = finder.call().find_kernel(
        &emit_kernel, fixed(launch.form), as_in(read), as_inout(written),
        as_in(sources, "the tensor"), PackedNumbers{prepared.sizes, nullptr},
        PackedNumbers{prepared.numbers, nullptr});
    lock.lock();
    if (prepared.kernel == nullptr) prepared.kernel = std::move(found);
    kernel = prepared.kernel.get();
    lock.unlock();
  }

  std::pmr::vector<Argument> arguments(&memory);
  arguments.reserve(launch.read.size() + launch.written.size() + sources.size() + 2);
  const auto add_array = [&](const ArrayRef& array) {
    arguments.push_back({.kind = Argument::Kind::array, .array = &array});
  };
  const auto add_record = [&](const ElementType& element, const Bits* values) {
    if (element.size != 0)
      arguments.push_back({.kind = Argument::Kind::record, .element = &element, .data = values});
  };
  for (const int array : launch.read) add_array(snapshot.arrays[array]);
  for (const int array : launch.written) add_array(snapshot.arrays[array]);
  std::ranges::for_each(sources, add_array);
  add_record(prepared.sizes, prepared.size_values.data());
  add_record(prepared.numbers, numbers.data());
  const Launching launching;
  kernel->launch(device, {launch.counts, launch.group.rank() != 0}, arguments);
}

}  // namespace lanewise::detail::tensor
