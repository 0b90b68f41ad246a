// The tensor that a differentiated function gets in place of its caller's.
#pragma once

#include "gradient/trace.hpp"

namespace lanewise::detail::gradient {

/// It has memory of its own, so that the function may also reach the caller's tensor as a constant,
/// or get it twice. Where it can, it borrows the caller's memory, and the caller's tensor becomes a
/// deferred copy meanwhile. Then usually nothing is copied.
class Input {
 public:
  explicit Input(const Tensor& given);
  ~Input();
  Input(const Input&) = delete;
  Input& operator=(const Input&) = delete;

  bool was_written() const { return variable != nullptr && variable->was_written; }
  /// Whether the caller's memory has been written under another name.
  bool has_rival() const;
  /// Once the trace has closed: the caller's tensor gets what the function wrote.
  void write_back() const;

  Tensor own;
  std::shared_ptr<Variable> variable;  // Null unless it holds floats.

 private:
  bool borrow();

  Tensor given_;
  std::optional<Kept> witness_;  // It is made only if the caller's memory is written.
  bool has_borrowed_ = false;
};

}  // namespace lanewise::detail::gradient
