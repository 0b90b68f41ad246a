#include "core/report.hpp"
#include "passes/tiles/expander.hpp"

namespace lanewise::detail::passes {

Program expand_in_registers(const TileSides& sides, const Context& /*context*/) {
  throw Unsupported(sides.program.describe() + " has tiles.", "use the cpu device.");
}

}  // namespace lanewise::detail::passes
