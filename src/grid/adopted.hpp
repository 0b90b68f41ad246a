// The lives of the duplicates that Lanewise makes of the user's communicators. MPI has only so
// many: about 2,000 in MPICH, and 65,000 in Open MPI.
//
// A duplicate is freed once the user has freed the original, and no grid or `Communicator` is left
// that uses it. Handles end on any thread, and in any order between ranks. So that is looked for
// only where the user is calling MPI anyway, and never waited for. `MPI_Comm_free` counts as
// collective, but the standard expects it to be local, as it is in both of those.
#pragma once

#include "grid/ranks.hpp"

namespace lanewise::detail::grid {

/// Names an adopted communicator. The user's own carries it as an attribute.
using Adoption = std::intptr_t;

LANEWISE_EXPORT Adoption adopt_ranks(std::unique_ptr<Transport> transport);
LANEWISE_EXPORT std::shared_ptr<Ranks> adopted_ranks(Adoption adoption);
/// The user is freeing the original.
LANEWISE_EXPORT void disown_ranks(Adoption adoption);
/// MPI is about to end. It waits for the other ranks.
LANEWISE_EXPORT void leave_all_ranks();

}  // namespace lanewise::detail::grid
