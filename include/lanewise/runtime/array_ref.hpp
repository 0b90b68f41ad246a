// Plain references to device memory, which buffers hand to the runtime. Internal.
#pragma once

#include <cstddef>
#include <memory>

#include "lanewise/core/element.hpp"
#include "lanewise/core/layout.hpp"
#include "lanewise/core/number.hpp"

LANEWISE_EXPORT_BEGIN
namespace lanewise::detail {

class Allocation;
class DeviceState;

/// A strided view of an allocation.
struct ArrayRef {
  std::shared_ptr<Allocation> allocation;
  const ElementType* element = nullptr;
  Layout layout;
  bool writable = true;
};

/// One argument of a launch.
struct Argument {
  enum class Kind : std::uint8_t { number, record, array, host_array };

  Kind kind = Kind::number;
  Number number = {};
  const ArrayRef* array = nullptr;
  const ElementType* element = nullptr;  // Of a record or a host array,
  const void* data = nullptr;            // which is here.
  const Layout* layout = nullptr;        // Of a host array; if null, it has one axis
  std::size_t count = 0;                 // of this size.
};

/// How many lanes or groups a launch has, as the host or an array on the device says.
struct LaunchCounts {
  Shape sizes;
  bool in_groups = false;
  const ArrayRef* on_device = nullptr;
};

}  // namespace lanewise::detail
LANEWISE_EXPORT_END
