#include "lanewise/lang/any_array.hpp"

#include "core/report.hpp"
#include "lang/accesses.hpp"
#include "lang/refusal.hpp"

namespace lanewise {

using namespace detail;

namespace {

ir::Array& array_behind(ArrayHandle handle) {
  if (handle.recording == 0) {
    refuse("an lw::AnyArray that names no array is used.",
           "test an optional argument with a native if before using it.");
  }
  Recorder& recorder = Recorder::current();
  return recorder.builder.program().arrays[recorder.array(handle)];
}

AnyArray declare(Role role, DType type, const Shape& shape, bool zeroed, Location where) {
  return {declare_array(role, scalar_element(type), shape.rank(), shape, zeroed, where), int32};
}

}  // namespace

int AnyArray::rank() const { return array_behind(handle_).rank; }

int AnyArray::field_count() const {
  return field_ >= 0 ? 1 : static_cast<int>(array_behind(handle_).element.fields.size());
}

AnyArray AnyArray::field(int position) const {
  if (position < 0 || position >= field_count()) {
    refuse(fmt::format("{} has {} fields, so it has no field {}.", array_behind(handle_).name,
                       field_count(), position),
           "ask for a field below field_count().");
  }
  AnyArray part = *this;
  if (field_ < 0) part.field_ = position;
  return part;
}

int AnyArray::chosen_field() const {
  if (field_count() == 1) return std::max(field_, 0);
  const ir::Array& array = array_behind(handle_);
  refuse(
      fmt::format("{} holds {}, which is more than one lw::Value.", array.name, array.element.name),
      "take one scalar of it with field(k).");
}

DType AnyArray::dtype() const { return array_behind(handle_).element.fields[chosen_field()].type; }

// As with a typed array, the load is recorded at once, and is removed if it is only stored to.
Value&& AnyArray::operator[](const Indices& indices) const {
  const DType type = dtype();
  if (std::ssize(indices.all) != rank()) {
    refuse(fmt::format("{} has rank {}, but is given {} indices.", array_behind(handle_).name,
                       rank(), indices.all.size()),
           "give one index for each axis.", indices.where);
  }
  Operand operands[max_rank];
  for (int axis = 0; axis < rank(); ++axis) {
    const TypedOperand& index = indices.all[axis];
    if (!is_integer(index.typing.type)) {
      refuse(fmt::format("an index must be an integer, and is {}.", to_string(index.typing.type)),
             "use lw::cast(value, lw::int32).", indices.where);
    }
    operands[axis] = index.operand;
  }
  Recorder& recorder = Recorder::current();
  ir::Builder& out = recorder.builder;
  ir::Instr load{.op = Op::load,
                 .type = type,
                 .args = read_indices(recorder, handle_.array, operands),
                 .array = handle_.array,
                 .field = chosen_field()};
  ir::Site site{.file = indices.where.file,
                .line = indices.where.line,
                .array = handle_.array,
                .fix = out.program().sites[0].fix};
  for (const ir::Value index : load.args) site.types.push_back(out.at(index).type());
  load.site = out.add_site(std::move(site));
  const ir::Value loaded = out.emit(std::move(load));
  Handle element = recorder.hold(loaded);
  element.place = loaded + 1;
  return std::move(*new (element_storage(sizeof(Value))) Value(element, type));
}

Value AnyArray::shape(int axis) const {
  array_behind(handle_);
  return {array_shape(handle_, axis, index_type_), index_type_};
}

Value AnyArray::shape64(int axis) const { return AnyArray(handle_, int64).shape(axis); }

void AnyArray::rename(const std::string& name) const { array_behind(handle_).name = name; }
void AnyArray::mark_streamed() const { array_behind(handle_).is_streamed = true; }

AnyArray shared_array(DType type, const Shape& shape, Location where) {
  return declare(Role::shared, type, shape, true, where);
}
AnyArray shared_array(DType type, const Shape& shape, Uninitialized /*tag*/, Location where) {
  return declare(Role::shared, type, shape, false, where);
}
AnyArray local_array(DType type, const Shape& shape, Location where) {
  return declare(Role::local, type, shape, true, where);
}
AnyArray local_array(DType type, const Shape& shape, Uninitialized /*tag*/, Location where) {
  return declare(Role::local, type, shape, false, where);
}

}  // namespace lanewise
