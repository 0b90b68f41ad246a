// Sharing tensors with other libraries through DLPack, without copies. Include <dlpack/dlpack.h>
// to look inside the structs. Work that reads shared memory is never deferred.
#pragma once

#include "lanewise/tensor/tensor.hpp"

struct DLManagedTensorVersioned;
struct DLManagedTensor;

LANEWISE_EXPORT_BEGIN
namespace lanewise {

/// The options of `to_dlpack`.
struct DLPackOptions {
  /// On a GPU, the consumer's stream, which is made to wait for the work on the tensor so far.
  /// Null is the driver's default stream. With `std::nullopt`, nothing waits.
  std::optional<void*> stream = nullptr;
};

/// Shares the elements until the consumer calls the result's deleter. Throws `Unsupported` on
/// `webgpu`, whose memory has no address.
DLManagedTensorVersioned* to_dlpack(const Tensor& x, const DLPackOptions& options = {});
/// For consumers from before DLPack 1.0, which cannot be told that a tensor is read-only.
DLManagedTensor* to_dlpack_unversioned(const Tensor& x, const DLPackOptions& options = {});

/// A tensor over another library's memory; host memory is on `cpu`. It owns `managed`, even if it
/// throws. On a GPU, the producer's work must be in the driver's default stream, be over, or be
/// ordered before this thread's `Stream`.
Tensor from_dlpack(DLManagedTensorVersioned* managed);
Tensor from_dlpack(DLManagedTensor* managed);

}  // namespace lanewise
LANEWISE_EXPORT_END
