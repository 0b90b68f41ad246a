// Reads an mpi4py communicator, or None for this process alone.
#pragma once

#include "bindings/convert.hpp"
#include "lanewise/grid/communicator.hpp"

namespace lanewise::python {

LANEWISE_READER(Communicator, "typing.Any");

}  // namespace lanewise::python
