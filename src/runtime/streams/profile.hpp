// The timeline that `LANEWISE_PROFILE=trace.json` asks for, in the Trace Event format.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/driver/backend.hpp"

namespace lanewise::detail {

/// Shows its own lifetime on the calling thread's track.
class HostSpan {
 public:
  HostSpan(const char* category, std::string_view name);
  ~HostSpan();
  HostSpan(const HostSpan&) = delete;
  HostSpan& operator=(const HostSpan&) = delete;

 private:
  const char* category_;
  std::string_view name_;
  double start_;
};

/// Times one device's work with fences, and reads them in batches. Used under the device's lock.
class DeviceProfile {
 public:
  explicit DeviceProfile(const std::string& device_name);
  static bool enabled();

  std::unique_ptr<Fence> begin(Queue& queue);
  void end(Queue& queue, std::unique_ptr<Fence> start, std::size_t stream, const char* category,
           std::string_view name);
  /// Waits for the timed work, and writes it out.
  void flush();

 private:
  struct Span {
    std::unique_ptr<Fence> start, end;
    std::size_t stream;
    const char* category;
    std::string name;
  };

  int process_ = 0;
  std::unique_ptr<Fence> anchor_;  // Ties the device's clock to the host's,
  double anchor_time_ = 0;         // at this time.
  std::vector<Span> spans_;
};

}  // namespace lanewise::detail
