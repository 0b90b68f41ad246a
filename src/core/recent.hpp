// A cache of bounded size, which forgets what was used least recently.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>

namespace lanewise::detail {

/// It has no lock. The latest item always stays, even if it alone passes the bound on bytes.
template <class Key, class Item>
class Recent {
 public:
  Recent(std::size_t most_items, std::int64_t most_bytes)
      : most_items_(most_items), most_bytes_(most_bytes) {}

  /// Null if it is not there.
  const Item* find(const Key& key) {
    const auto found = entries_.find(key);
    if (found == entries_.end()) return nullptr;
    found->second.used = ++clock_;
    return &found->second.item;
  }

  void add(const Key& key, const Item& item, std::int64_t bytes) {
    if (!entries_.try_emplace(key, Entry{item, bytes, ++clock_}).second) return;
    bytes_ += bytes;
    while (entries_.size() > 1 && (entries_.size() > most_items_ || bytes_ > most_bytes_)) {
      const auto oldest =
          std::ranges::min_element(entries_, {}, [](const auto& each) { return each.second.used; });
      bytes_ -= oldest->second.bytes;
      entries_.erase(oldest);
    }
  }

 private:
  struct Entry {
    Item item;
    std::int64_t bytes;
    std::uint64_t used;
  };

  std::size_t most_items_;
  std::int64_t most_bytes_;
  std::map<Key, Entry> entries_;
  std::int64_t bytes_ = 0;
  std::uint64_t clock_ = 0;
};

}  // namespace lanewise::detail
