// The states of a loop, in the reverse order, from a fixed number of slots in `Local` arrays.
//
// A loop that has no more iterations than slots leaves each state in its own. For a longer one, the
// slots are a stack of checkpoints, from which it runs again. They are spaced as in Griewank's
// binomial scheme, so s slots and t more runs reach (s + t choose t) iterations: 32 slots and six
// runs reach 2.7 million.
#pragma once

#include <functional>

#include "derive/draft.hpp"

namespace lanewise::detail::derive {

class Checkpoints {
 public:
  /// Declares the slots, of `each` bytes, within about `bytes`. `most` bounds the iterations, if
  /// that is known.
  Checkpoints(Draft& draft, const std::vector<DType>& state, std::int64_t each, DType count_type,
              std::int64_t bytes, std::optional<std::int64_t> most, int site);

  /// For the start of each iteration of the first run. `state` has variables.
  void note(Expr iteration, const Block& state);
  /// Gives new variables with the state at the start of an iteration. It is asked for each of the
  /// `count`, from the last down. `advance(iteration, state)` emits one.
  Block restore(Expr iteration, Expr count, const std::function<void(Expr, const Block&)>& advance);

 private:
  void save(Expr slot, const Block& state);
  Expr stride(Expr distance, Expr slots);

  Draft& draft_;
  ir::Builder& out_;
  int site_;
  std::int64_t slots_;
  std::vector<int> arrays_;
  int positions_ = -1;    // The iteration that each checkpoint is of, if the loop can be long.
  Value top_ = no_value;  // A variable for the last checkpoint.
};

}  // namespace lanewise::detail::derive
