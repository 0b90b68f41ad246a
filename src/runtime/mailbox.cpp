#include "runtime/mailbox.hpp"

#include <algorithm>
#include <cstdio>

#include "core/report.hpp"
#include "ir/report_format.hpp"
#include "runtime/device_state.hpp"
#include "runtime/reports.hpp"

namespace lanewise::detail {
namespace {

std::vector<std::uint32_t> read_words(Queue& queue, Memory& memory, std::size_t count) {
  std::vector<std::uint32_t> words(count);
  queue.download(words.data(), {&memory}, 4 * count);
  return words;
}

}  // namespace

Mailbox::Mailbox(DeviceState& device)
    : device_(device),
      claim_(allocate_words(1, MemoryKind::device)),
      record_(allocate_words(ir::fault_record::words, device.backend->maps_pinned
                                                          ? MemoryKind::pinned
                                                          : MemoryKind::device)) {}

Mailbox::~Mailbox() {
  if (!device_.is_out_of_reach()) return;
  [[maybe_unused]] const Memory* const left_alone[] = {claim_.release(), record_.release(),
                                                       log_.release()};
}

std::unique_ptr<Memory> Mailbox::allocate_words(int words, MemoryKind kind) {
  const std::size_t bytes = (4 * static_cast<std::size_t>(words) + 255) / 256 * 256;
  std::unique_ptr<Memory> memory = device_.backend->allocate(bytes, kind);
  if (memory == nullptr) {
    throw OutOfMemory(
        fmt::format("{} has no room for {} bytes of kernel reports.", device_.info.name, bytes),
        "free some buffers, and call release_cached_memory().");
  }
  // A queue of its own, so that this waits for no other work.
  const std::unique_ptr<Queue> queue = device_.backend->create_queue();
  queue->zero({memory.get()}, bytes);
  queue->finish();
  return memory;
}

void Mailbox::bind(std::span<Binding> hidden, bool prints) {
  if (prints && log_ == nullptr) log_ = allocate_words(ir::print_log::words, MemoryKind::device);
  hidden[static_cast<int>(ir::Hidden::fault_claim)].place = {claim_.get()};
  hidden[static_cast<int>(ir::Hidden::fault_record)].place = {record_.get()};
  hidden[static_cast<int>(ir::Hidden::print_log)].place = {log_.get()};
}

bool Mailbox::may_hold_news() const {
  if (log_ != nullptr || !device_.backend->maps_pinned) return true;
  return reinterpret_cast<const volatile std::uint32_t*>(record_->host)[ir::fault_record::kernel] !=
         0;
}

void Mailbox::deliver_prints(Queue& queue) {
  namespace log = ir::print_log;
  const std::vector<std::uint32_t> header = read_words(queue, *log_, log::entries);
  if (header[log::used] == 0) return;
  const std::size_t count =
      std::min<std::size_t>(log::entries + std::size_t{header[log::used]}, log::words);
  const std::vector<std::uint32_t> words = read_words(queue, *log_, count);
  queue.zero({log_.get()}, 4 * count);
  queue.finish();
  const std::string text = format_prints(std::span(words).subspan(log::entries));
  std::fwrite(text.data(), 1, text.size(), stdout);
  std::fflush(stdout);
  if (header[log::overflowed] != 0) {
    warn(fmt::format(
        "kernels printed more than {} MiB between two waits, and later lines were dropped.",
        log::words * 4 >> 20));
  }
}

std::vector<std::uint32_t> Mailbox::empty_out(Queue& queue) {
  if (log_ != nullptr) deliver_prints(queue);
  std::vector<std::uint32_t> words = read_words(queue, *record_, ir::fault_record::words);
  if (words[ir::fault_record::kernel] == 0) return {};
  // The claim first: if it stayed without a record, no later fault would be reported.
  queue.zero({claim_.get()}, 4);
  queue.zero({record_.get()}, 4 * words.size());
  queue.finish();
  return words;
}

}  // namespace lanewise::detail
