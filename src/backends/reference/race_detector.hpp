// Finds accesses to one place, by two lanes, that no barrier orders.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <unordered_map>

namespace lanewise::detail {

class RaceDetector {
 public:
  struct Access {
    std::uint32_t group = 0;
    std::uint32_t phase = 0;  // How many barriers came before, plus 1. 0 for no access.
    std::uint32_t site = 0;
    std::uint16_t lane = 0;
    bool atomic = false;
  };
  enum class Action : std::uint8_t { read, write, write_same_value };

  /// Notes an access to `size` bytes, and returns an earlier one that races with it, if any.
  /// `shared` memory belongs to one group at a time. Writes of equal values do not race.
  Access note(const void* address, int size, bool shared, Action action, const Access& access);

  /// Whatever comes next follows the accesses so far.
  void forget(const void* address, int size) { history_of(address, size) = {}; }

 private:
  struct History {
    Access writer;
    Access readers[2];  // Of different lanes, so that one differs from any writer.
  };
  static constexpr std::size_t page_size = 256;
  using Page = std::array<History, page_size>;

  History& history_of(const void* address, int size);

  std::unordered_map<std::uintptr_t, std::unique_ptr<Page>> pages_;
};

}  // namespace lanewise::detail
