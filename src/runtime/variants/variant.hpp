// A kernel compiled for one device and one set of facts, and a launch of it.
#pragma once

#include <memory>
#include <vector>

#include "passes/facts.hpp"
#include "runtime/driver/backend.hpp"
#include "runtime/reports/fault_tracker.hpp"
#include "runtime/variants/arguments.hpp"

namespace lanewise::detail {

/// What a `param` from the host, a `shape`, a `stride` or a `lane_count` is in one launch.
std::int64_t value_of(const Known& query, const CheckedArguments& arguments, const Shape& lanes);

/// Lowers a canonical program. Throws `Unsupported` if it passes the device's limits.
ir::Program lower_for(DeviceState& device, const ir::Program& canonical, const Facts& facts);

struct Variant {
  /// Compiles, or finds the code in a cache or among that which files have brought.
  Variant(DeviceState& its_device, const ir::Program& canonical, Facts its_facts,
          std::shared_ptr<const KernelNames> its_names, bool takes_stand_in = false);

  DeviceState& device;
  Facts facts;
  std::shared_ptr<const KernelNames> names;
  ir::Interface kernel;
  std::shared_ptr<Code> code;
  bool uses_subgroups = false;
  bool reports = false;  // Whether it needs a fault queue.
  bool prints = false;
  bool is_folded = false;  // As `Facts::folded`, of the code itself.
  /// Its code is from a file, and serves until the compiler has made some for just these facts.
  bool is_stand_in = false;
};

/// Everything that a queue needs for one launch. A graph keeps a copy.
class LaunchCommand {
 public:
  /// Sets what depends on the sizes. `lanes` is null for an indirect launch.
  void plan(std::shared_ptr<const Variant> variant, const Shape* lanes,
            const CheckedArguments& arguments);
  /// Sets the addresses and the values.
  void bind(const CheckedArguments& arguments, const ArrayRef* counts);
  /// Sets where faults and prints go. It is called under the device's lock.
  void report_to(FaultTracker::Slot slot);
  void run(Queue& queue);

  const Variant& variant() const { return *variant_; }

 private:
  void set_lanes(const Shape& lanes);
  bool read_counts_on_host();
  Bits compute(const ir::Instr& instr, const CheckedArguments& arguments) const;
  Dispatch dispatch() const {
    return {geometry_, bindings_, uniforms_, variant_->names->id, report_slot_};
  }

  std::shared_ptr<const Variant> variant_;
  Geometry geometry_;
  std::vector<Layout> layouts_;
  std::vector<Binding> bindings_;
  std::vector<Bits> prelude_;
  std::vector<Bits> uniforms_;
  std::uint32_t report_slot_ = 0;
};

}  // namespace lanewise::detail
