// The processes that share a grid. <lanewise/grid/mpi.hpp> makes them from an `MPI_Comm`.
#pragma once

#include <memory>

#include "lanewise/tensor/tensor.hpp"

LANEWISE_EXPORT_BEGIN
namespace lanewise {
namespace detail {

namespace grid {
class Ranks;
}  // namespace grid

template <class Native>
struct NativeCommunicator {
  static std::shared_ptr<grid::Ranks> adopt(Native /*comm*/) {
    static_assert(sizeof(Native) == 0,
                  "lanewise: this is not a communicator. Fix: for an MPI_Comm, include "
                  "<lanewise/grid/mpi.hpp> and link lanewise::mpi.");
    return nullptr;
  }
};

}  // namespace detail

/// A handle to a set of ranks. Every rank makes the same calls on it, in the same order.
class Communicator {
 public:
  /// This process alone.
  Communicator() = default;
  /// The ranks of an `MPI_Comm`. From here on, a rank that stops early ends the whole job.
  template <class Native>
    requires std::is_scalar_v<Native>
  Communicator(Native comm) : ranks_(detail::NativeCommunicator<Native>::adopt(comm)) {}

  /// This process's number, and how many there are.
  int rank() const;
  int size() const;

  // Internal. They are null for this process alone.
  explicit Communicator(std::shared_ptr<detail::grid::Ranks> ranks) : ranks_(std::move(ranks)) {}
  const std::shared_ptr<detail::grid::Ranks>& ranks() const { return ranks_; }

 private:
  std::shared_ptr<detail::grid::Ranks> ranks_;
};

/// How `all_reduce` combines.
enum class Reduce : std::uint8_t { sum, min, max };

/// Combines the ranks' tensors element by element, and gives every rank the same bits. NaN
/// propagates. With several ranks it waits.
Tensor all_reduce(const Tensor& x, Reduce op, const Communicator& comm);

}  // namespace lanewise
LANEWISE_EXPORT_END
