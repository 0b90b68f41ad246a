// Arrays over the memory of a library whose stream is known.
#pragma once

#include "lanewise/tensor/pointers.hpp"
#include "runtime/device/peers.hpp"

namespace lanewise::detail {

/// As the public one. The array keeps `peer` alive.
LANEWISE_EXPORT ArrayRef array_at(const Device& device, const void* origin,
                                  const ElementType& element, const Shape& shape,
                                  const PointerOptions& options, bool writable, bool is_buffer,
                                  const std::shared_ptr<Peer>& peer);

}  // namespace lanewise::detail
