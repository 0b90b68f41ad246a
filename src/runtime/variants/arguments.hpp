// Checks a launch's arguments against the kernel, before any driver sees them.
#pragma once

#include <span>
#include <vector>

#include "ir/program.hpp"
#include "passes/facts.hpp"
#include "runtime/device/device_state.hpp"

namespace lanewise::detail {

/// The device of the first array among the arguments and the counts, or null.
DeviceState* device_of(const LaunchCounts& counts, std::span<const Argument> arguments);

/// A number or a struct from the host, kept for a later launch.
class HostValue {
 public:
  HostValue() = default;
  explicit HostValue(const Argument& given);

  /// Valid while both live.
  Argument argument(const ElementType& element) const;

 private:
  Number number_ = {};
  std::vector<std::byte> record_;
};

/// The arguments of one launch, once checked. It is reused, so that a launch allocates nothing.
class CheckedArguments {
 public:
  explicit CheckedArguments(const ir::Interface& kernel);
  explicit CheckedArguments(const ir::Program& kernel);

  /// Throws for a wrong count, kind, type, rank, device, writability or overlap.
  void check(DeviceState& device, std::span<const Argument> arguments);

  /// Null for a value from the host.
  const ArrayRef* array(int parameter) const { return arrays_[parameter]; }
  /// The fields of a value from the host, converted to the parameter's type.
  const Bits* fields(int parameter) const { return &fields_[first_field_[parameter]]; }
  const std::vector<ParameterFacts>& facts() const { return facts_; }
  /// If this argument is a permutation that sorts another, that one's position. Otherwise -1.
  int sorted_by(int parameter) const;

 private:
  void take_value(int parameter, const Argument& argument);
  void take_array(int parameter, const ArrayRef& array, DeviceState& device);
  void find_overlaps(const Target& target);
  std::string name(int parameter) const;

  const ir::Interface& kernel_;
  std::vector<const ElementType*> usual_elements_;  // Those that are known to suit, or null.
  std::vector<bool> gets_sums_;                     // Atomic ones, which any device may merge.
  std::vector<const ArrayRef*> arrays_;
  std::vector<std::size_t> first_field_;
  std::vector<Bits> fields_;
  std::vector<ParameterFacts> facts_;
};

}  // namespace lanewise::detail
