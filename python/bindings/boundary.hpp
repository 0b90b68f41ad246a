// Reads one boundary for all sides, or a (before, after) pair for each axis.
#pragma once

#include "bindings/convert.hpp"
#include "lanewise/grid/cells.hpp"

namespace lanewise::python {

LANEWISE_READER(Boundaries,
                "lanewise._core.Boundary | collections.abc.Sequence[lanewise._core.Boundary | "
                "tuple[lanewise._core.Boundary, lanewise._core.Boundary]]");
LANEWISE_READER(CellBoundaries,
                "lanewise._core.Boundary | collections.abc.Sequence[lanewise._core.Boundary | "
                "tuple[lanewise._core.Boundary, lanewise._core.Boundary]]");

}  // namespace lanewise::python
