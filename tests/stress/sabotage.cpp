#include "stress/sabotage.hpp"

namespace lanewise::tests {

Sabotage& Sabotage::get() {
  static auto& instance = *new Sabotage;  // Drivers are called at exit too.
  return instance;
}

void Sabotage::arm(const std::string& function, int call, Failure failure) {
  const std::lock_guard lock(mutex_);
  function_ = function;
  call_ = call;
  failure_ = failure;
  struck_ = false;
  calls_.clear();
  handles_.clear();
}

void Sabotage::disarm() {
  const std::lock_guard lock(mutex_);
  function_.clear();
}

std::optional<Failure> Sabotage::strikes(const std::string& function) {
  const std::lock_guard lock(mutex_);
  const bool chosen = ++calls_[function] == call_ && function == function_;
  struck_ = struck_ || chosen;
  if (chosen || (struck_ && failure_ == Failure::device_lost)) return failure_;
  return std::nullopt;
}

bool Sabotage::has_struck() {
  const std::lock_guard lock(mutex_);
  return struck_;
}

Tally Sabotage::calls() {
  const std::lock_guard lock(mutex_);
  return calls_;
}

void Sabotage::count_handle(const std::string& kind, int change) {
  const std::lock_guard lock(mutex_);
  if ((handles_[kind] += change) == 0) handles_.erase(kind);
}

Tally Sabotage::handles() {
  const std::lock_guard lock(mutex_);
  return handles_;
}

}  // namespace lanewise::tests
