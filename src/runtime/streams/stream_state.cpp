#include "runtime/streams/stream_state.hpp"

#include <algorithm>

namespace lanewise::detail {

void StreamState::touch(Block& block, bool writes, bool ordered) {
  Use* own = nullptr;
  for (Use& use : block.uses) {
    StreamState& other = *use.stream;
    if (&other == this) {
      own = &use;
      continue;
    }
    const std::uint64_t needed =
        std::max({use.inherited, ordered ? use.write : 0, ordered && writes ? use.read : 0});
    if (needed == 0) continue;
    if (awaited.size() <= other.slot) awaited.resize(other.slot + 1);
    if (needed <= awaited[other.slot]) continue;
    if (needed > other.completed) queue->wait(*other.queue->signal(false));
    awaited[other.slot] = needed > other.completed ? other.submitted : other.completed;
  }
  if (own == nullptr) own = &block.uses.emplace_back(Use{this});
  (writes ? own->write : own->read) = submitted;
}

}  // namespace lanewise::detail
