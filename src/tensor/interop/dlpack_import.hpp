// Arrays over the memory that a DLPack tensor describes.
#pragma once

#include "lanewise/tensor/tensor.hpp"
#include "runtime/device/peers.hpp"
#include "tensor/interop/dlpack_abi.hpp"

namespace lanewise::detail::dlpack {

/// See `Block::lender`. Nothing is ordered after the producer's work.
LANEWISE_EXPORT ArrayRef array_over(const View& view, DeviceState& device,
                                    std::shared_ptr<void> lender, bool writable);

/// As `from_dlpack`. Without a peer, the producer has made this thread's stream wait for its work.
LANEWISE_EXPORT Tensor borrow(Versioned* managed, const std::shared_ptr<Peer>& peer);
LANEWISE_EXPORT Tensor borrow(Unversioned* managed, const std::shared_ptr<Peer>& peer);

}  // namespace lanewise::detail::dlpack
