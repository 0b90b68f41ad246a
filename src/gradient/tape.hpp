// Reverse mode: a list of the operations that carried a derivative, with the old values they need.
#pragma once

#include <unordered_map>

#include "gradient/derivative.hpp"
#include "gradient/trace.hpp"

namespace lanewise::detail::gradient {

/// Those that are missing are zeros.
using Cotangents = std::unordered_map<const Variable*, Derivative>;

class Region;

class Tape : public Trace {
 public:
  /// Turns the cotangents of the state after it into those of the state before.
  class Entry {
   public:
    Entry() = default;
    virtual ~Entry() = default;
    Entry(const Entry&) = delete;
    Entry& operator=(const Entry&) = delete;

    virtual void pull(Cotangents& cotangents) const = 0;

    /// Its way back is too, wherever that is taken.
    const bool is_reproducible = lanewise::is_reproducible();
  };

  Tape() : Trace(Mode::reverse) {}

  /// Through all entries, once it is closed. The last time, it lets go of each when it is done.
  void pull(Cotangents& cotangents, bool is_last);

  /// Between these, operations are noted so that they can be run again, and nothing is kept for
  /// them but their inputs.
  void begin_region();
  void end_region();

 private:
  std::vector<Tensor> pass(Passage& passage) override;

  std::vector<std::unique_ptr<Entry>> entries_;
  Region* region_ = nullptr;  // The last entry, while `depth_` is not 0.
  int depth_ = 0;
};

}  // namespace lanewise::detail::gradient
