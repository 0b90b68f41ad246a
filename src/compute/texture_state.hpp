// What stands behind a `Texture`.
#pragma once

#include "runtime/device/device_state.hpp"

namespace lanewise::detail {

class TextureState {
 public:
  /// Zeros.
  TextureState(DeviceState& owner, const TextureLayout& its_layout);

  /// These take whole allocations whose rows have `layout.row_bytes()`.
  void copy_from(const ArrayRef& rows) const;
  void copy_to(const ArrayRef& rows) const;

  /// Text such as "640 x 480", from x on.
  std::string describe() const;

  DeviceState& device;
  const TextureLayout layout;
  const std::shared_ptr<DeviceTexture> texels;
  /// Work that touches the texels is said to touch this, so that they have the order and the faults
  /// of any array.
  const std::shared_ptr<Allocation> stand_in;
};

}  // namespace lanewise::detail
