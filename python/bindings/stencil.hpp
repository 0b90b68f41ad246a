// A stencil as `lanewise.Stencil` holds it.
#pragma once

#include <memory>

#include "lanewise/grid/stencil.hpp"

namespace lanewise::python {

struct RecordedStencil {
  std::shared_ptr<detail::grid::StencilState> state;
};

}  // namespace lanewise::python
