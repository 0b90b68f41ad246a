#include "runtime/clear_view.hpp"

#include "core/report.hpp"
#include "runtime/library_kernels.hpp"
#include "runtime/transfers.hpp"

namespace lanewise::detail {

void clear_view(const ArrayRef& target) {
  if (target.layout.is_contiguous()) return clear_array(target);
  const Shape& shape = target.layout.shape;
  const DType index_type = shape.size() > narrow_index_limit ? int64 : int32;
  const ElementType& element = *target.element;
  std::string key =
      fmt::format("{} {} {} {}", element.name, element.size, shape.rank(), size_of(index_type));
  for (const Field& field : element.fields)
    key += fmt::format(" {}{}", to_string(field.type), field.offset);
  const auto kernel = library_kernel(key, "clear", [&](ir::Builder& out) {
    out.program().rank = shape.rank();
    const int array = add_parameter(out, Role::inout, element, shape.rank());
    std::vector<ir::Value> position;
    position.reserve(shape.rank());
    for (int axis = 0; axis < shape.rank(); ++axis)
      position.push_back(out.query(Op::index, index_type, axis));
    for (int field = 0; field < std::ssize(element.fields); ++field)
      emit_store(out, array, position, out.constant(element.fields[field].type, 0), field);
  });
  const Argument argument{.kind = Argument::Kind::array, .array = &target};
  kernel->launch(target.allocation->device, {shape}, {&argument, 1});
}

}  // namespace lanewise::detail
