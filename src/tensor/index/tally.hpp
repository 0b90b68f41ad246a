// The kernel that counts. Where the bins fit, each group counts in shared memory first.
#pragma once

#include "tensor/job.hpp"

namespace lanewise::detail::tensor {

inline constexpr const char* negative_bin = "count only values of 0 or more.";

class Tally {
 public:
  /// Adds one to a bin. It must exist, unless `job` checks its bounds.
  using Count = std::function<void(ir::Expr bin)>;

  /// `values` has rank 1.
  Tally(Tensor values, std::int64_t bins) : values_(std::move(values)), bins_(bins) {}

  /// Gives the counts. `classify` emits the code for one value, and `key` tells such code apart.
  Tensor run(const char* key, const std::function<void(ir::Expr, const Count&)>& classify);

  Job job{"count"};  // For the arguments that `classify` needs.

 private:
  Tensor values_;
  std::int64_t bins_;
};

/// The sum of the weights for each value.
Tensor tally_weights(const Tensor& values, const Tensor& weights, std::int64_t bins);

}  // namespace lanewise::detail::tensor
