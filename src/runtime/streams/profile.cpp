#include "runtime/streams/profile.hpp"

#include <atomic>
#include <cerrno>
#include <chrono>
#include <cstdio>
#include <cstring>
#include <mutex>

#include "core/process.hpp"
#include "core/report.hpp"

namespace lanewise::detail {
namespace {

std::string quoted(std::string_view text) {
  std::string result = "\"";
  for (const char letter : text) {
    const bool plain = static_cast<unsigned char>(letter) >= ' ' && letter != '"' && letter != '\\';
    result += plain ? std::string(1, letter) : fmt::format("\\u{:04x}", static_cast<int>(letter));
  }
  return result + "\"";
}

/// A file that is a whole JSON array after every event, so that a crash loses only the latest.
class Trace {
 public:
  Trace() {
    const std::string path = environment("LANEWISE_PROFILE");
    if (path.empty()) return;
    file_ = std::fopen(path.c_str(), "w");
    if (file_ == nullptr) {
      throw ValueError(fmt::format("LANEWISE_PROFILE names \"{}\", which cannot be written: {}.",
                                   path, std::strerror(errno)),
                       "name a file in a folder that exists and is writable.");
    }
    add_process("host");
  }

  bool enabled() const { return file_ != nullptr; }
  double microseconds() const {
    return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start_)
        .count();
  }

  int add_process(const std::string& name) {
    const int process = ++processes_;
    append(fmt::format(R"({{"ph":"M","name":"process_name","pid":{},"args":{{"name":{}}}}})",
                       process, quoted(name)));
    return process;
  }

  void add_span(int process, std::size_t track, const char* category, std::string_view name,
                double start, double duration) {
    append(fmt::format(
        R"({{"ph":"X","pid":{},"tid":{},"cat":"{}","name":{},"ts":{:.3f},"dur":{:.3f}}})", process,
        track, category, quoted(name), start, duration));
  }

 private:
  void append(const std::string& event) {
    if (fork_generation() != generation_) return;
    const std::lock_guard lock(mutex_);
    if (!empty_) std::fseek(file_, -3, SEEK_END);
    std::fprintf(file_, "%s\n%s\n]\n", empty_ ? "[" : ",", event.c_str());
    std::fflush(file_);
    empty_ = false;
  }

  std::FILE* file_ = nullptr;
  std::mutex mutex_;
  bool empty_ = true;
  std::atomic<int> processes_ = 0;
  int generation_ = fork_generation();
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

Trace& trace() {
  static auto& instance = *new Trace;  // Devices write to it at exit.
  return instance;
}

}  // namespace

HostSpan::HostSpan(const char* category, std::string_view name)
    : category_(category), name_(name), start_(trace().enabled() ? trace().microseconds() : 0) {}

HostSpan::~HostSpan() {
  if (!trace().enabled()) return;
  static std::atomic<std::size_t> threads = 0;
  thread_local const std::size_t track = ++threads;
  trace().add_span(1, track, category_, name_, start_, trace().microseconds() - start_);
}

DeviceProfile::DeviceProfile(const std::string& device_name) {
  if (enabled()) process_ = trace().add_process(device_name);
}

bool DeviceProfile::enabled() { return trace().enabled(); }

std::unique_ptr<Fence> DeviceProfile::begin(Queue& queue) {
  if (anchor_ == nullptr) {
    anchor_ = queue.signal(true);
    anchor_->wait();
    anchor_time_ = trace().microseconds();
  }
  return queue.signal(true);
}

void DeviceProfile::end(Queue& queue, std::unique_ptr<Fence> start, std::size_t stream,
                        const char* category, std::string_view name) {
  spans_.push_back({std::move(start), queue.signal(true), stream, category, std::string(name)});
  if (spans_.size() >= 1024) flush();
}

void DeviceProfile::flush() {
  for (const Span& span : spans_) {
    span.end->wait();
    trace().add_span(process_, span.stream + 1, span.category, span.name,
                     anchor_time_ + 1e6 * span.start->seconds_since(*anchor_),
                     1e6 * span.end->seconds_since(*span.start));
  }
  spans_.clear();
  anchor_ = nullptr;
}

}  // namespace lanewise::detail
