#include "tensor/autotune.hpp"

#include <limits>
#include <map>
#include <mutex>

#include "core/process.hpp"
#include "core/report.hpp"
#include "lanewise/compute/stream.hpp"
#include "runtime/disk_cache.hpp"
#include "runtime/submit.hpp"

namespace lanewise::detail::tensor {
namespace {

int time_choices(const Device& device, int count, const std::function<void(int)>& work) {
  int best = 0;
  double least = std::numeric_limits<double>::infinity();
  for (int choice = 0; choice < count; ++choice) {
    work(choice);  // It compiles, and wakes the device.
    const Event start = Event::record(device);
    work(choice);
    const double seconds = Event::record(device).seconds_since(start);
    if (seconds < least) best = choice;
    least = std::min(least, seconds);
  }
  return best;
}

}  // namespace

void run_fastest(const Device& device, const std::string& problem, int count,
                 const std::function<void(int)>& work) {
  if (count == 1 || environment_integer("LANEWISE_TUNE", 1) == 0) return work(0);
  static auto& mutex = *new std::mutex;
  static auto& known = *new std::map<Hash, int>;
  const Hash key = hash_of(fmt::format("tuned {} {} {} {}", device.info().description,
                                       device.state().backend->compiler_id, problem, count));
  std::unique_lock lock(mutex);
  if (!known.contains(key)) {
    const std::string stored = read_cache_entry(key).value_or("");
    if (stored.size() == 1 && static_cast<unsigned char>(stored[0]) < count)
      known[key] = static_cast<unsigned char>(stored[0]);
  }
  const int choice = known.contains(key) ? known[key] : -1;
  lock.unlock();
  if (choice >= 0 || active_recording(device.state()) != nullptr) return work(std::max(choice, 0));

  const int best = time_choices(device, count, work);
  write_cache_entry(key, std::string(1, static_cast<char>(best)));
  lock.lock();
  known[key] = best;
}

}  // namespace lanewise::detail::tensor
