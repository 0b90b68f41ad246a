// Records parameters, and the loads, stores and atomics of elements and components.
#include "lang/accesses.hpp"

#include "core/report.hpp"

namespace lanewise::detail {
namespace {

/// Calls `act(item, chosen)` for each item that a lane's `v[k]` may stand for.
template <class Act>
void for_each_choice(Recorder& recorder, Handle component, const Act& act) {
  const Recorder::Choice& choice = recorder.choices.at(component.variable);
  for (int k = 0; k < std::ssize(choice.items); ++k)
    act(choice.items[k], recorder.builder.at(choice.position) == k);
}

/// An access of kind `op` to the element that `element` was loaded from.
ir::Instr access_to(Recorder& recorder, Handle element, Op op) {
  const ir::Program& program = recorder.builder.program();
  if (element.place == 0) {
    recorder.fail(recorder.last_site(), "a temporary value is assigned to, or given to an atomic.",
                  "assign to a named variable, or to an element of a writable array.");
  }
  ir::Instr access = program[element.place - 1];
  if (const ir::Array& array = program.arrays[access.array]; !array.is_writable()) {
    recorder.fail(access.site, array.name + " is written, but is read-only.",
                  "make it a writable array: an InOut or an Out.");
  }
  access.op = op;
  return access;
}

void store_value(Recorder& recorder, Handle element, ir::Value value) {
  ir::Builder& out = recorder.builder;
  if (element.place != Handle::component) {
    ir::Instr instr = access_to(recorder, element, Op::store);
    instr.args.push_back(value);
    out.emit(std::move(instr));
    return;
  }
  // Other lanes may own an element's other components, so those are not stored again.
  for_each_choice(recorder, element, [&](Handle item, ir::Expr chosen) {
    if (item.place == 0) {
      out.set(item.variable, out.select(chosen, value, recorder.read(item)));
    } else {
      out.if_(chosen, [&] { store_value(recorder, item, value); });
    }
  });
}

ir::Value update_value(Recorder& recorder, Atomic kind, Handle element, ir::Expr value,
                       ir::Expr expected) {
  ir::Builder& out = recorder.builder;
  if (element.place == Handle::component) {
    const ir::Value old = out.variable(value.like(0));
    for_each_choice(recorder, element, [&](Handle item, ir::Expr chosen) {
      out.if_(chosen, [&] { out.set(old, update_value(recorder, kind, item, value, expected)); });
    });
    return out.get(old);
  }
  ir::Instr instr = access_to(recorder, element, Op::atomic);
  if (out.program().arrays[instr.array].role == Role::local) {
    recorder.fail(instr.site, "an atomic is applied to a Local array, which no other lane sees.",
                  "use a plain assignment.");
  }
  instr.bits = static_cast<Bits>(kind);
  instr.args.insert(instr.args.end(), {value, expected});
  return out.emit(std::move(instr));
}

/// A value in the type of the variable that it is meant for.
ir::Expr read_for(Recorder& recorder, Handle target, const Operand& value) {
  return recorder.read(value, recorder.builder.at(recorder.variable(target)).type());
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
  const Handle value = recorder.hold(
      recorder.builder.emit({.op = Op::param, .type = type, .array = position, .field = field}));
  recorder.lost.note_parameter(value.variable, position);
  return value;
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

void* element_storage(std::size_t bytes) {
  return Recorder::current().elements.allocate(bytes, alignof(Handle));
}

ir::Expr position_among(Recorder& recorder, int count, const Operand& index, Location where) {
  const ir::Expr given =
      index.is_literal() ? recorder.read(index, index.number.type) : recorder.read(index.handle);
  const ir::Expr position = given.cast(arithmetic_type(given.type()));
  if (recorder.builder.program().bounds != Bounds::report) return position;
  return recorder.builder.require(
      position, as_unsigned(position) < count,
      {.file = where.file,
       .line = where.line,
       .text = fmt::format("an index is outside a sequence of {} items", count)},
      true);
}

void pick(const Handle* items, int count, int fields, const Operand& index, Location where,
          Handle* result) {
  Recorder& recorder = Recorder::current();
  ir::Builder& out = recorder.builder;
  const ir::Expr position = position_among(recorder, count, index, where);
  for (int field = 0; field < fields; ++field) {
    Recorder::Choice choice{position, {}};
    ir::Expr value = recorder.read(items[field]).like(0);
    for (int k = 0; k < count; ++k) {
      const ir::Expr item = recorder.read(choice.items.emplace_back(items[k * fields + field]));
      value = out.select(position == k, item, value);
    }
    result[field] = recorder.hold(value);
    result[field].place = Handle::component;
    recorder.choices[result[field].variable] = std::move(choice);
  }
}

void assign(Handle target, const Operand& value) {
  Recorder& recorder = Recorder::current();
  const ir::Expr content = read_for(recorder, target, value);
  if (target.place != 0) store_value(recorder, target, content);
  if (target.place != 0 && target.place != Handle::component) {
    recorder.references[target.variable] = target.place - 1;
  } else {
    recorder.builder.set(target.variable, content);
  }
}

void store(Handle element, const Operand& value) {
  Recorder& recorder = Recorder::current();
  store_value(recorder, element, read_for(recorder, element, value));
}

Handle atomic(Atomic kind, Handle element, const Operand& value, const Operand& expected) {
  Recorder& recorder = Recorder::current();
  const ir::Expr operand = read_for(recorder, element, value);
  // A sum wraps as a store does, but the low half of an integer has no place in an order.
  const Operand& compared = kind == Atomic::compare_exchange ? expected : value;
  if ((kind == Atomic::min || kind == Atomic::max || kind == Atomic::compare_exchange) &&
      !compared.is_literal() && is_integer(operand.type()) && size_of(operand.type()) < 8 &&
      size_of(recorder.builder.at(recorder.variable(compared.handle)).type()) == 8) {
    recorder.fail(recorder.last_site(),
                  fmt::format("an atomic compares an element of {} with a 64-bit value.",
                              lanewise::to_string(operand.type())),
                  "use an array of 64-bit integers, or convert the value if it is sure to fit.");
  }
  return recorder.hold(
      update_value(recorder, kind, element, operand, read_for(recorder, element, expected)));
}

}  // namespace lanewise::detail
