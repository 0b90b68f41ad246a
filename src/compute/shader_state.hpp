// A foreign shader with its code on each device: checks a launch, and submits it.
#pragma once

#include <map>
#include <mutex>

#include "lanewise/compute/shader.hpp"
#include "runtime/device_state.hpp"

namespace lanewise::detail {

/// An array on a device, and where it is bound.
struct BoundArray {
  BindingKey key;
  ArrayRef array;
};

class ShaderState {
 public:
  explicit ShaderState(ForeignShader reflected) : shader(std::move(reflected)) {}

  /// The device of the first buffer; else the thread's choice if it speaks the shader's language;
  /// else the first that does.
  DeviceState& choose_device(const std::vector<ShaderArgument>& arguments) const;
  /// The slot with this key, whether or not the entry point uses it, or null.
  const ForeignShader::Slot* find_slot(BindingKey key) const;

  /// For data that is about to be copied as bytes.
  void check_given_type(const ShaderArgument& argument) const;
  void launch(DeviceState& device, const Xyz& groups, const std::vector<BoundArray>& arrays);

  const ForeignShader shader;

 private:
  std::vector<const ArrayRef*> match(const DeviceState& device,
                                     const std::vector<BoundArray>& arrays) const;
  void check_array(const DeviceState& device, const ForeignShader::Slot& slot,
                   const ArrayRef& array) const;
  void check_type(const ForeignShader::Slot& slot, const ElementType& element) const;
  void check_overlaps(const std::vector<const ArrayRef*>& matched) const;
  void check_counts(const DeviceState& device, const std::array<std::int64_t, 3>& counts) const;
  void check_counts(const DeviceState& device, const ArrayRef& counts) const;
  std::shared_ptr<Code> code_for(DeviceState& device);

  std::mutex mutex_;
  std::map<const DeviceState*, std::shared_ptr<Code>> codes_;
};

/// The device of the first buffer among the arguments, or null.
DeviceState* device_of(const std::vector<ShaderArgument>& arguments);

/// A new array of bytes that holds a copy of the data.
ArrayRef copy_to_device(DeviceState& device, const BoundData& data);

/// Text such as "binding 2" or "binding {1, 0}".
std::string describe(BindingKey key);

}  // namespace lanewise::detail
