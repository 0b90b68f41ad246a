// The kernel that counts. Where the bins fit, each group counts in shared memory first.
#pragma once

#include "tensor/operands/kernels.hpp"

namespace lanewise::detail::tensor {

inline constexpr const char* negative_bin = "count only values of 0 or more.";

/// Adds one to a bin. It must exist, unless the tally has advice for a fault.
using Count = std::function<void(const Value& bin)>;

class Tally {
 public:
  /// `values` has rank 1. With `fix`, a bin that does not exist is a fault.
  Tally(Tensor values, std::int64_t bins, const char* fix = "");

  /// Gives the counts. `classify(value, count, extra...)` records the code for one value.
  template <class Classify, class... Extra>
  Tensor run(Classify* classify, const Extra&... extra) const {
    if (values_.size() == 0) return converted(counts_, int64);
    run_kernel(
        {"count", form_.lanes, fix_}, groups_,
        [](const AnyLanes& launch, const Form& form, const AnyArray& source, const AnyArray& totals,
           const Value& rounds, Classify* function, const auto&... rest) {
          record(launch, form, source, totals, rounds,
                 [&](const Value& value, const Count& count) { function(value, count, rest...); });
        },
        fixed(form_), as_in(values_), as_inout(counts_, "the bins"), rounds_, fixed(classify),
        extra...);
    return converted(counts_, int64);
  }

 private:
  struct Form {
    int lanes;
    int slots;         // In shared memory; 0 if the bins do not fit.
    int width, items;  // In a round, a lane loads `items` values, in vectors of `width`.
  };

  static void record(const AnyLanes& launch, const Form& form, const AnyArray& source,
                     const AnyArray& totals, const Value& rounds,
                     const std::function<void(const Value&, const Count&)>& classify);

  Tensor values_, counts_;
  const char* fix_;
  Form form_{};
  int rounds_ = 0;
  std::int64_t groups_ = 0;
};

/// The sum of the weights for each value.
Tensor tally_weights(const Tensor& values, const Tensor& weights, std::int64_t bins);

}  // namespace lanewise::detail::tensor
