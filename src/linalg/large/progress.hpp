// The host queues an iteration's greatest number of launches, and those after convergence do
// nothing. This lets it stop early if the news happens to have arrived, without ever waiting.
#pragma once

#include <deque>

#include "linalg/batches.hpp"
#include "runtime/work/submit.hpp"

namespace lanewise::detail::dense {

class Progress {
 public:
  /// `is_active` tells which matrices have yet to converge, after the work so far.
  void note(const Tensor& is_active) {
    if (!is_recording()) reads_.push_back(any(is_active).read_async<bool>());
  }

  bool is_known_to_be_done() {
    for (; !reads_.empty() && reads_.front().ready(); reads_.pop_front()) {
      if (!reads_.front().get()[0]) return true;
    }
    return false;
  }

 private:
  std::deque<PendingRead<bool>> reads_;
};

}  // namespace lanewise::detail::dense
