#include "runtime/reports/print_log.hpp"

#include <algorithm>
#include <cstdio>

#include "core/report.hpp"
#include "ir/report_format.hpp"
#include "runtime/reports/fault_queue.hpp"

namespace lanewise::detail {

namespace log = ir::print_log;

Place PrintLog::place(DeviceCore& device, Queue& queue) {
  if (log_ == nullptr) {
    std::unique_ptr<Memory> memory = allocate_words(device, log::words, MemoryKind::device);
    queue.zero({memory.get()}, memory->bytes);
    queue.finish();
    log_ = std::move(memory);
  }
  return {log_.get()};
}

void PrintLog::deliver(Queue& queue) {
  if (!is_expecting()) return;
  std::vector<std::uint32_t> words(log::entries);
  queue.download(words.data(), {log_.get()}, 4 * words.size());
  if (words[log::used] != 0) {
    words.resize(std::min<std::size_t>(log::entries + std::size_t{words[log::used]}, log::words));
    queue.download(words.data(), {log_.get()}, 4 * words.size());
    queue.zero({log_.get()}, 4 * words.size());
    queue.finish();
    const std::string text = format_prints(std::span(words).subspan(log::entries));
    std::fwrite(text.data(), 1, text.size(), stdout);
    std::fflush(stdout);
  }
  printers_.clear();
  if (words[log::overflowed] != 0) {
    warn(fmt::format(
        "kernels printed more than {} MiB between two waits, and later lines were dropped.",
        log::words * 4 >> 20));
  }
}

}  // namespace lanewise::detail
