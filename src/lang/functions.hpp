// The functions that a recording has made, by what their calls must agree on.
#pragma once

#include <map>
#include <set>
#include <vector>

#include "ir/program.hpp"

namespace lanewise::detail {

class RecordedFunctions {
 public:
  using Key = std::vector<std::uint64_t>;

  struct Entry {
    ir::Value function = ir::no_value;      // Until it has been recorded.
    std::vector<std::size_t> changed = {};  // The arguments whose last values follow its results.
  };

  /// The variables from outside that a function, or one that it calls, uses and assigns.
  struct Captures {
    std::set<ir::Value> used, assigned;
  };
  std::map<ir::Value, Captures> captures;  // By function.

  const Entry* find(const Key& key) const;
  void add(const Key& key, Entry entry) { functions_[key] = std::move(entry); }
  void remove(const Key& key) { functions_.erase(key); }
  void forget_since(std::size_t instructions);

 private:
  std::map<Key, Entry> functions_;
};

}  // namespace lanewise::detail
