// Arrays over the memory that a DLPack tensor describes.
#pragma once

#include "lanewise/tensor/tensor.hpp"
#include "runtime/peers.hpp"
#include "tensor/dlpack_abi.hpp"

namespace lanewise::detail::dlpack {

/// See `Block::lender`. Nothing is ordered after the producer's work.
ArrayRef array_over(const View& view, DeviceState& device, std::shared_ptr<void> lender,
                    bool writable);

/// As `from_dlpack`. Without a peer, the producer has made this thread's stream wait for its work.
Tensor borrow(Versioned* managed, const std::shared_ptr<Peer>& peer);
Tensor borrow(Unversioned* managed, const std::shared_ptr<Peer>& peer);

}  // namespace lanewise::detail::dlpack
