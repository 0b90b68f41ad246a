// What stands behind a `Shader`, and the checks of a launch that all the languages share.
#pragma once

#include <span>

#include "lanewise/compute/shader.hpp"
#include "runtime/device/device_state.hpp"
#include "runtime/driver/type_set.hpp"

namespace lanewise::detail {

using ShaderArguments = std::span<const ShaderArgument>;

class ShaderState : public Resource {
 public:
  /// What `compute_with_buffers` needs to know of a binding.
  struct Declared {
    std::string description;  // Such as `binding 1 ("y")`.
    bool used = true;
    bool writable = false;
    TypeSet types = {};
  };

  /// The start of a message, such as `WGSL shader "scale"`.
  virtual std::string describe() const = 0;
  /// Those that speak its language, best first.
  virtual std::span<const std::string_view> backends() const = 0;
  virtual std::optional<Declared> declared(DeviceState& device, const BindingKey& key) = 0;
  virtual void launch(DeviceState& device, const Xyz& groups, ShaderArguments arguments) = 0;
  /// A short cut. Where it does nothing and gives false, `launch` is called.
  virtual bool launch_plainly(const Xyz& /*groups*/, std::span<const PlainArgument> /*arguments*/) {
    return false;
  }

  /// Throws if this thread is in a reproducible scope.
  void refuse_if_reproducible() const;

  /// The device of the first buffer, or else one among its backends.
  DeviceState& choose_device(ShaderArguments arguments) const;

  /// Checks the type of data that is about to be copied as bytes.
  void check_input(DeviceState& device, const ShaderArgument& argument);

 protected:
  /// Names a binding in a message. It is called only on the way to an error.
  using Namer = std::function<std::string()>;

  /// That it is on the device and within its reach, and may be written if it will be.
  void check_array(const DeviceState& device, const Namer& binding, const ArrayRef& array,
                   bool written) const;
  void check_type(const Namer& binding, TypeSet types, const BoundData& data) const;
  /// A number in its binding's type, which it must fit.
  Bits fit_number(const Namer& binding, DType type, Number number) const;
  void check_counts(const DeviceState& device, const std::array<std::int64_t, 3>& counts) const;
  void check_counts(const DeviceState& device, const ArrayRef& counts) const;
  [[noreturn]] void refuse_device(const DeviceState& device) const;
};

/// The thread's choice if it is of one of these backends, or else the first that is.
Device device_among(std::span<const std::string_view> backends);

/// The device of the first buffer or texture among the arguments, or null.
DeviceState* device_of(ShaderArguments arguments);

/// Null if the data is only bytes.
const ElementType* element_in(const BoundData& data);

/// A new array of bytes that holds a copy of the data.
ArrayRef copy_to_device(DeviceState& device, const BoundData& data);

/// Text such as "binding 2", "binding {1, 0}" or `"gain"`.
LANEWISE_EXPORT std::string describe(const BindingKey& key);

}  // namespace lanewise::detail
