// Records parameters, loads, stores and atomics.
#include "lang/accesses.hpp"

#include "core/report.hpp"

namespace lanewise::detail {
namespace {

/// An access of kind `op` to the element that `element` was loaded from.
ir::Instr access_to(Recorder& recorder, Handle element, Op op) {
  recorder.variable(element);
  const ir::Program& program = recorder.builder.program();
  if (element.place == 0 || !program.arrays[program[element.place - 1].array].is_writable()) {
    recorder.fail(static_cast<int>(program.sites.size()) - 1,
                  "a temporary value is assigned to, or given to an atomic.",
                  "assign to a named variable, or to an element of a writable array.");
  }
  ir::Instr access = program[element.place - 1];
  access.op = op;
  return access;
}

}  // namespace

std::vector<ir::Value> read_indices(Recorder& recorder, int array, const Operand* indices) {
  std::vector<ir::Value> values;
  for (int axis = 0; axis < recorder.builder.program().arrays[array].rank; ++axis) {
    const Operand& index = indices[axis];
    if (index.is_literal()) {
      values.push_back(recorder.read(index, fits(index.number, int32) ? int32 : index.number.type));
    } else {
      const ir::Expr value = recorder.read(index.handle);
      values.push_back(size_of(value.type()) < 4 ? value.cast(int32) : value);
    }
  }
  return values;
}

std::vector<ir::Value> load_fields(ir::Builder& builder, int array,
                                   const std::vector<ir::Value>& indices, Location where) {
  ir::Site site{.file = where.file, .line = where.line, .array = array};
  if (where.line == 0)
    site = {.file = builder.program().sites[0].file,
            .line = builder.program().sites[0].line,
            .array = array};
  for (const ir::Value index : indices) site.types.push_back(builder.at(index).type());
  ir::Instr instr{
      .op = Op::load, .args = indices, .array = array, .site = builder.add_site(std::move(site))};
  std::vector<ir::Value> values;
  for (const Field& field : builder.program().arrays[array].element.fields) {
    instr.type = field.type;
    values.push_back(builder.emit(instr));
    ++instr.field;
  }
  return values;
}

ir::Expr extent_of(ir::Builder& builder, int array, int axis, DType type) {
  const ir::Array& info = builder.program().arrays[array];
  return info.is_global() ? builder.query(Op::shape, type, axis, array)
                          : builder.constant(type, info.shape[axis]);
}

ArrayHandle parameter_array(int position) { return Recorder::current().hold_array(position); }

Handle parameter_value(int position, int field) {
  Recorder& recorder = Recorder::current();
  const DType type = recorder.builder.program().arrays[position].element.fields[field].type;
  return recorder.hold(
      recorder.builder.emit({.op = Op::param, .type = type, .array = position, .field = field}));
}

Handle array_shape(ArrayHandle array, int axis, DType type) {
  Recorder& recorder = Recorder::current();
  const ir::Array& info = recorder.builder.program().arrays[recorder.array(array)];
  if (axis < -info.rank || axis >= info.rank) {
    recorder.fail(0,
                  fmt::format("{} has rank {}, so it has no axis {}.", info.name, info.rank, axis),
                  "ask for an axis below the rank.");
  }
  return recorder.hold(
      extent_of(recorder.builder, array.array, axis < 0 ? axis + info.rank : axis, type));
}

// Every `x[i]` loads at once, so that `auto old = x[i]` is a copy. Where it is only stored to, the
// load is unused, and is removed before it can fault.
void load(ArrayHandle array, const Operand* indices, Location where, Handle* fields) {
  Recorder& recorder = Recorder::current();
  const int target = recorder.array(array);
  for (const ir::Value value :
       load_fields(recorder.builder, target, read_indices(recorder, target, indices), where)) {
    *fields = recorder.hold(value);
    fields++->place = value + 1;
  }
}

void store(Handle element, const Operand& value) {
  Recorder& recorder = Recorder::current();
  ir::Instr instr = access_to(recorder, element, Op::store);
  instr.args.push_back(recorder.read(value, instr.type));
  recorder.builder.emit(std::move(instr));
}

Handle atomic(Atomic kind, Handle element, const Operand& value, const Operand& expected) {
  Recorder& recorder = Recorder::current();
  ir::Instr instr = access_to(recorder, element, Op::atomic);
  if (recorder.builder.program().arrays[instr.array].role == Role::local) {
    recorder.fail(instr.site, "an atomic is applied to a Local array, which no other lane sees.",
                  "use a plain assignment.");
  }
  instr.bits = static_cast<Bits>(kind);
  instr.args.push_back(recorder.read(value, instr.type));
  instr.args.push_back(recorder.read(expected, instr.type));
  return recorder.hold(recorder.builder.emit(std::move(instr)));
}

}  // namespace lanewise::detail
