#include "runtime/clear_view.hpp"

#include "runtime/library_kernels.hpp"
#include "runtime/transfers.hpp"

namespace lanewise::detail {
namespace {

void clear(const AnyLanes& lanes, const AnyArray& target) {
  const std::vector<Value> position = lanes.position();
  for (int field = 0; field < target.field_count(); ++field) target.field(field)[position] = false;
}

}  // namespace

void clear_view(const ArrayRef& target) {
  if (target.layout.is_contiguous()) return clear_array(target);
  launch_library({"clear"}, target.layout.shape, clear, as_inout(target));
}

}  // namespace lanewise::detail
