#include "runtime/reports/fault_queue.hpp"

#include <algorithm>
#include <utility>

#include "core/report.hpp"
#include "ir/report_format.hpp"

namespace lanewise::detail {

namespace record = ir::fault_record;

std::unique_ptr<Memory> allocate_words(DeviceCore& device, int words, MemoryKind kind) {
  const std::size_t bytes = (4 * static_cast<std::size_t>(words) + 255) / 256 * 256;
  if (std::unique_ptr<Memory> memory = device.backend->allocate(bytes, kind)) return memory;
  throw OutOfMemory(
      fmt::format("{} has no room for {} bytes of kernel reports.", device.info.name, bytes),
      "free some buffers, and call release_cached_memory().");
}

FaultQueue::FaultQueue(DeviceCore& device, int slots)
    : device_(device),
      claims_(allocate_words(device, slots, MemoryKind::device)),
      records_(
          allocate_words(device, record::start_of(slots),
                         device.backend->maps_pinned ? MemoryKind::pinned : MemoryKind::device)) {
  kernels_.reserve(slots);
}

FaultQueue::~FaultQueue() {
  if (!device_.is_out_of_reach()) return;
  [[maybe_unused]] const Memory* const left_alone[] = {claims_.release(), records_.release()};
}

void FaultQueue::bind(std::span<Binding> hidden, const std::shared_ptr<const KernelNames>& kernel,
                      bool prints) {
  auto& kept = prints ? printers_ : kernels_;
  if (std::find(kept.rbegin(), kept.rend(), kernel) == kept.rend()) kept.push_back(kernel);
  hidden[static_cast<int>(ir::Hidden::fault_claim)].place = {claims_.get()};
  hidden[static_cast<int>(ir::Hidden::fault_record)].place = {records_.get()};
}

void FaultQueue::forget_kernels() {
  kernels_.clear();
  printers_.clear();
}

bool FaultQueue::may_hold_faults() const {
  if (is_stale_) return false;
  return !device_.backend->maps_pinned ||
         reinterpret_cast<const volatile std::uint32_t*>(records_->host)[record::any] != 0;
}

std::vector<std::uint32_t> FaultQueue::read(Queue& queue, int slots) {
  if (!may_hold_faults()) return {};
  std::vector<std::uint32_t> words(record::start_of(slots));
  queue.download(words.data(), {records_.get()}, 4 * words.size());
  if (words[record::any] == 0) words.clear();
  return words;
}

void FaultQueue::make_ready(Queue& queue) {
  if (!is_stale_) return;
  queue.zero({claims_.get()}, claims_->bytes);
  queue.zero({records_.get()}, records_->bytes);
  queue.finish();
  is_stale_ = false;
}

std::uint32_t* claim_fault_record(const ir::Interface& kernel, const Dispatch& dispatch) {
  const auto words_of = [&](ir::Hidden hidden) {
    return reinterpret_cast<std::uint32_t*>(
        dispatch.bindings[kernel.binding_of(hidden)].place.memory->host);
  };
  if (std::exchange(words_of(ir::Hidden::fault_claim)[dispatch.report_slot], 1) != 0)
    return nullptr;
  words_of(ir::Hidden::fault_record)[record::any] = 1;
  std::uint32_t* const words =
      words_of(ir::Hidden::fault_record) + record::start_of(static_cast<int>(dispatch.report_slot));
  words[record::kernel] = dispatch.kernel_id;
  return words;
}

}  // namespace lanewise::detail
