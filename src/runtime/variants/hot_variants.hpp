// A kernel that has run long enough with the same loop counts, divisors and row lengths is compiled
// again with them as constants. That happens in the background, and gives the same bits.
#pragma once

#include <atomic>
#include <bitset>
#include <memory>
#include <vector>

#include "runtime/variants/variant.hpp"

namespace lanewise::detail {

/// One set of constants, on its way to a variant.
class HotVariant {
 public:
  HotVariant(std::shared_ptr<const Variant> general, std::vector<Known> known)
      : general_(std::move(general)), known_(std::move(known)) {}

  bool matches(const Variant& general, const std::vector<Known>& known) const {
    return general_.get() == &general && known_ == known;
  }
  /// Whether it has no constants, and takes the place of a stand-in.
  bool is_successor() const { return known_.empty(); }
  /// Whether it has been compiled, or has failed to be. Only then may `variant` be read.
  bool is_settled() const { return is_settled_.load(std::memory_order_acquire); }

  std::shared_ptr<const Variant> variant;

 private:
  friend class HotVariants;
  void restart(const std::shared_ptr<const Variant>& general, const std::vector<Known>& known);
  void compile(const ir::Program& canonical) noexcept;

  std::shared_ptr<const Variant> general_;
  std::vector<Known> known_;
  double operations_ = 0;
  int launches_ = 0;
  bool has_started_ = false;
  std::atomic<bool> is_settled_ = false;
};

/// Those of one kernel, whose lock guards them.
class HotVariants {
 public:
  explicit HotVariants(const ir::Program& prepared);

  /// Whether a value of this parameter may become a constant.
  bool depends_on(int parameter) const { return parameters_[parameter]; }
  /// The one that suits a launch, or null if it has nothing to gain or there are enough already.
  std::shared_ptr<HotVariant> find(const std::shared_ptr<const Variant>& general,
                                   const CheckedArguments& arguments, const Shape& lanes);
  /// The one that replaces a stand-in. It is compiled at the second launch.
  std::shared_ptr<HotVariant> successor_of(const std::shared_ptr<const Variant>& stand_in);
  /// Counts a launch of so many operations, and starts compiling once there have been enough. A
  /// launch in a graph stands for many, and cannot be changed later, so there it compiles at once.
  void note_launch(const std::shared_ptr<HotVariant>& hot, const ir::Program& canonical,
                   double operations, bool is_in_graph);

 private:
  struct Candidate {
    Known query;
    bool must_be_small;
  };

  bool has_functions_;
  std::vector<Candidate> candidates_;
  std::bitset<ir::max_parameters> parameters_;  // Those whose values are candidates.
  std::vector<std::shared_ptr<HotVariant>> warming_, started_, successors_;
  std::vector<Known> known_;  // Reused.
};

}  // namespace lanewise::detail
