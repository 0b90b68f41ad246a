// `lanewise cache`.
#include "commands.hpp"
#include "core/report.hpp"
#include "runtime/device/disk_cache.hpp"

namespace lanewise::cli {

void describe_cache() {
  const detail::CacheSummary cache = detail::summarize_cache();
  fmt::print("folder:  {}\nentries: {}\nsize:    {}\nlimit:   {}\n",
             cache.folder.empty() ? "none: the cache is off" : cache.folder, cache.entries,
             detail::describe_bytes(cache.bytes), detail::describe_bytes(cache.cap_bytes));
}

void clear_cache() {
  const detail::CacheSummary before = detail::summarize_cache();
  const std::uint64_t left = detail::empty_cache();
  if (left != 0) {
    throw Error(fmt::format("{} entries in \"{}\" cannot be removed.", left, before.folder),
                "check the folder's permissions.");
  }
  fmt::print("Removed {} entries, {}.\n", before.entries, detail::describe_bytes(before.bytes));
}

}  // namespace lanewise::cli
