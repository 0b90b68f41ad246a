// A recorded kernel with its compiled variants, and the plans of its recent launches.
#pragma once

#include <bitset>
#include <mutex>
#include <optional>
#include <span>

#include "passes/prover.hpp"
#include "runtime/variants/hot_variants.hpp"
#include "runtime/work/submit.hpp"

namespace lanewise::detail {

class ReproducibleKernel;

class KernelState {
 public:
  /// Takes a program as it was recorded. Throws `CompileError` if it is not valid.
  explicit KernelState(ir::Program recorded);
  /// Takes one that has been through `canonicalize`, such as a derivative.
  KernelState(ir::Program canonical, bool any_rank);

  /// Sets an `Out` array to zeros. That can take a launch of its own, so the caller supplies it.
  using Clear = void (*)(const ArrayRef&);
  /// Only `launch_unchanged` calls it.
  void launch(DeviceState& device, const LaunchCounts& counts, std::span<const Argument> arguments,
              Clear clear);
  /// For a user's kernel: throws if this thread is in a reproducible scope, and the kernel cannot
  /// obey it.
  void require_reproducible() const;

  /// Compiles what such a launch needs, and runs nothing. It has lanes, which the host counts.
  void compile(DeviceState& device, const LaunchCounts& counts,
               std::span<const Argument> arguments);

  /// The source of the latest launch on `device`, or else of one with contiguous, disjoint arrays.
  std::string source(DeviceState& device);

  const ir::Program& program() const { return program_; }
  /// The same with its slope marks.
  const ir::Program& marked_program() const { return marked_ ? *marked_ : program_; }
  /// Whether it never asks where a lane is, and so takes a launch of any rank.
  bool takes_any_rank() const { return any_rank_; }
  /// Whether a reproducible scope must run something else in its place.
  bool depends_on_order() const { return depends_on_order_; }
  const std::shared_ptr<const KernelNames>& names() const { return names_; }
  /// The lanes of a launch whose counts the host gives, with the axes as they were given.
  LANEWISE_EXPORT Shape lanes_as_given(const LaunchCounts& counts) const;

  /// The derivatives that have been made of it. The `gradient` layer owns and guards them.
  std::shared_ptr<void> derivatives;
  /// Whether it is one of those, and so as reproducible as its origin.
  bool is_derivative = false;
  /// What a reproducible scope runs in its place. `launch_kernel` makes it at the first need.
  std::shared_ptr<ReproducibleKernel> reproducible;
  std::once_flag makes_reproducible;

 private:
  /// All that follows from a launch's sizes, which a launch with the same signature reuses.
  struct Plan {
    std::vector<std::int64_t> signature;
    LaunchCommand command;
    std::bitset<ir::max_parameters> clears;
    std::shared_ptr<HotVariant> hot;  // Until the command has taken its variant.
    double operations = 0;            // Of one launch, roughly.
  };

  std::span<const std::int64_t> sign(const DeviceState& device, Counts counts, const Shape& lanes);
  /// These four give false or null if the variant for `facts_` has yet to be compiled.
  bool try_launch(DeviceState& device, const LaunchCounts& counts,
                  std::span<const Argument> arguments, Clear clear);
  Plan* find_plan(DeviceState& device, Counts counts, const Shape& lanes);
  bool make_plan(Plan& plan, DeviceState& device, Counts counts, const Shape* lanes);
  std::shared_ptr<const Variant> find_variant(DeviceState& device);
  /// The one for `facts_`. The launches of other threads go on while it is compiled.
  void add_variant(DeviceState& device, std::unique_lock<std::mutex>& lock);
  void warm(Plan& plan, DeviceState& device, const Shape* lanes);
  void require_32_bit_sizes(const Shape* lanes) const;
  bool needs_wide_index(const Geometry* geometry) const;
  void enqueue(DeviceState& device, LaunchCommand& command, const ArrayRef* counts);

  bool any_rank_;
  std::optional<ir::Program> marked_;
  ir::Program program_;
  std::shared_ptr<const KernelNames> names_;
  std::string label_;
  bool uses_subgroups_;
  std::vector<ir::Instr> narrow_queries_;  // Sizes and positions that the kernel holds as int32.

  bool depends_on_order_;
  mutable std::atomic<bool> can_be_reproduced_ = false;  // Once it is known to.

  std::mutex mutex_;  // Guards the rest, which launches reuse so that they allocate nothing.
  passes::Prover prover_;
  HotVariants hot_;
  CheckedArguments arguments_;
  std::vector<std::shared_ptr<const Variant>> variants_;
  std::vector<Plan> plans_;
  std::size_t next_victim_ = 0;
  const Variant* latest_ = nullptr;
  std::vector<std::int64_t> signature_;  // Room for the longest.
  std::vector<passes::ParameterValues> values_;
  std::vector<Touch> touches_;
  Facts facts_;
};

}  // namespace lanewise::detail
