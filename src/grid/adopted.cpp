#include "grid/adopted.hpp"

#include <limits>
#include <map>
#include <mutex>
#include <thread>
#include <utility>

#include "core/report.hpp"

namespace lanewise::detail::grid {
namespace {

using RanksList = std::vector<std::shared_ptr<Ranks>>;

struct Registry {
  std::mutex mutex;  // Never held while a transport is called, which may run Python's code.
  Adoption latest = 0;
  std::map<Adoption, std::shared_ptr<Ranks>> owned;
  RanksList disowned;
};

Registry& registry() {
  static auto& instance = *new Registry;  // MPI may end after statics are destroyed.
  return instance;
}

RanksList take_disowned() {
  const std::lock_guard lock(registry().mutex);
  return std::exchange(registry().disowned, {});
}

void free_unused() {
  RanksList list = take_disowned();
  std::erase_if(list,
                [](const auto& ranks) { return ranks.use_count() == 1 && ranks->try_leaving(); });
  const std::lock_guard lock(registry().mutex);
  registry().disowned.insert(registry().disowned.end(), list.begin(), list.end());
}

void disown(Adoption first, Adoption last) {
  const std::lock_guard lock(registry().mutex);
  auto& owned = registry().owned;
  for (auto next = owned.lower_bound(first); next != owned.end() && next->first <= last;
       next = owned.erase(next))
    registry().disowned.push_back(std::move(next->second));
}

}  // namespace

Adoption adopt_ranks(std::unique_ptr<Transport> transport) {
  auto ranks = std::make_shared<Ranks>(std::move(transport));
  free_unused();
  const std::lock_guard lock(registry().mutex);
  registry().owned.emplace(++registry().latest, std::move(ranks));
  return registry().latest;
}

std::shared_ptr<Ranks> adopted_ranks(Adoption adoption) {
  const std::lock_guard lock(registry().mutex);
  const auto found = registry().owned.find(adoption);
  if (found != registry().owned.end()) return found->second;
  throw ValueError("a communicator is used while MPI is ending.",
                   "finish with every grid that has a communicator before the program ends.");
}

void disown_ranks(Adoption adoption) {
  disown(adoption, adoption);
  free_unused();
}

void leave_all_ranks() {
  disown(0, std::numeric_limits<Adoption>::max());
  for (RanksList list = take_disowned(); !list.empty(); std::this_thread::yield())
    std::erase_if(list, [](const auto& ranks) { return ranks->try_leaving(); });
}

}  // namespace lanewise::detail::grid
