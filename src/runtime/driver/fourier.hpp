// A Fourier transform that a vendor's library may be able to do.
#pragma once

#include <tuple>

#include "runtime/driver/backend.hpp"

namespace lanewise::detail {

/// A batch of transforms over the last one to three axes of a contiguous array, without scaling.
/// Only a complex one may be in place, and one to real numbers destroys its input.
struct Fourier {
  enum class Domain : std::uint8_t { complex, from_real, to_real };

  bool operator<(const Fourier& other) const {
    return std::tie(type, domain, batch, lengths) <
           std::tie(other.type, other.domain, other.batch, other.lengths);
  }

  DType type;  // Of the parts.
  Domain domain;
  std::int64_t batch;
  /// Slowest first. A real axis has the signal's length.
  std::vector<std::int64_t> lengths;
};

struct FourierPlan : Resource {
  std::size_t workspace_bytes = 0;

  /// Adds the transform to a queue. Only a complex one has a choice of direction.
  virtual void run(Queue& queue, Place source, Place target, Place workspace, bool is_inverse) = 0;
};

/// A second base of the backends that have such a library.
class FourierLibrary {
 public:
  /// Null if it cannot be loaded, or cannot do this transform.
  virtual std::shared_ptr<FourierPlan> plan_fourier(const Fourier& fourier) = 0;

 protected:
  ~FourierLibrary() = default;
};

}  // namespace lanewise::detail
