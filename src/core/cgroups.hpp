// The limits that Linux's control groups put on this process, as a container or a batch job has.
// Neither `sysconf` nor the affinity mask shows them, and `malloc` succeeds past them.
#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <vector>

namespace lanewise::detail {

/// Both versions are read, because a system may have some controllers in each. The limits of a
/// group's ancestors hold for it too.
class Cgroups {
 public:
  static constexpr std::uint64_t unlimited = std::numeric_limits<std::uint64_t>::max();

  /// This process's, as they were at the first call.
  static const Cgroups& own();
  /// Reads `/proc` and `/sys` below `root`, which is "" for the real ones.
  explicit Cgroups(const std::string& root);

  /// The quota of processor time, rounded up to whole cores.
  std::uint64_t cores() const { return cores_; }
  std::uint64_t memory_bytes() const { return memory_bytes_; }
  /// Whether `bytes` more could be touched now. Cached files give way, so they count as room.
  bool have_room(std::uint64_t bytes) const;

 private:
  struct MemoryLimit {
    std::uint64_t bytes;
    std::string folder;
    bool is_version_2;
  };

  void read_limits(const std::string& folder, bool is_version_2);

  std::uint64_t cores_ = unlimited;
  std::uint64_t memory_bytes_ = unlimited;
  std::vector<MemoryLimit> memory_limits_;
};

}  // namespace lanewise::detail
