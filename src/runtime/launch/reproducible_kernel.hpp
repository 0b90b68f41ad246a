// Launches a kernel in a reproducible scope, if it is one that `passes::make_reproducible` must
// change.
#pragma once

#include <functional>
#include <map>
#include <mutex>

#include "runtime/variants/arguments.hpp"

namespace lanewise::detail {

/// While it lives, the sums of this thread's launches take in those of other processes, each of
/// which makes the same launches on arrays of the same shapes.
class PooledSums {
 public:
  enum class By : std::uint8_t { sum, max };
  /// Replaces a contiguous array of unsigned integers by what all the processes have.
  using Pool = std::function<void(const ArrayRef&, By)>;

  explicit PooledSums(Pool pool);
  ~PooledSums();
  PooledSums(const PooledSums&) = delete;
  PooledSums& operator=(const PooledSums&) = delete;

 private:
  Pool pool_;
};

class ReproducibleKernel {
 public:
  /// It refers to the program.
  ReproducibleKernel(const ir::Program& program, bool any_rank)
      : program_(program), any_rank_(any_rank) {}

  void launch(DeviceState& device, const LaunchCounts& counts, std::span<const Argument> arguments);

  struct Kernels;

 private:
  std::shared_ptr<Kernels> kernels_for(DeviceState& device, std::span<const Argument> arguments);

  const ir::Program& program_;
  bool any_rank_;
  std::mutex mutex_;
  std::unique_ptr<CheckedArguments> arguments_;
  /// By the two members of `passes::RewriteOptions`.
  std::map<std::pair<std::vector<int>, bool>, std::shared_ptr<Kernels>> kernels_;
};

}  // namespace lanewise::detail
