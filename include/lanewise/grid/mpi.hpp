// Lets an `MPI_Comm` stand for a `Communicator`. Link `lanewise::mpi`.
#pragma once

#include <mpi.h>

#include "lanewise/grid/grid.hpp"

LANEWISE_EXPORT_BEGIN
namespace lanewise::detail {

template <>
struct NativeCommunicator<MPI_Comm> {
  /// The first call for a communicator is collective.
  static std::shared_ptr<grid::Ranks> adopt(MPI_Comm comm);
};

}  // namespace lanewise::detail
LANEWISE_EXPORT_END
