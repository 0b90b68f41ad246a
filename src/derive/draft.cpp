#include "derive/draft.hpp"

#include <algorithm>

#include "derive/activity.hpp"
#include "derive/changes.hpp"

namespace lanewise::detail::derive {

Draft::Draft(ir::Builder& builder) : out(builder) {
  for (int k = 0; k < out.program().parameter_count; ++k) slots[k] = {Slot::Kind::argument, k};
}

int Draft::add_parameter(Slot slot, Role role, const ElementType& element, int rank) {
  const bool is_of_argument = slot.kind == Slot::Kind::change || slot.kind == Slot::Kind::copy;
  std::string name = is_of_argument ? out.program().arrays[slot.item].name : "a helper array";
  if (slot.kind == Slot::Kind::change) name = "the derivative of " + name;
  const int array = out.add_array({.name = name, .role = role, .element = element, .rank = rank});
  slots[array] = slot;
  return array;
}

Expr Draft::ask(Slot slot, DType type) {
  const auto known = std::ranges::find_if(slots, [&](const auto& entry) {
    const Slot& other = entry.second;
    return other.kind == slot.kind && other.item == slot.item && other.axis == slot.axis &&
           out.program().arrays[entry.first].element == scalar_element(type);
  });
  const int array = known != slots.end()
                        ? known->first
                        : add_parameter(slot, Role::value, scalar_element(type), 0);
  return out.query(Op::param, type, 0, array);
}

int Draft::declare_local(DType type, std::int64_t size) {
  const int array = out.add_array({.name = "a history",
                                   .role = Role::local,
                                   .element = scalar_element(type),
                                   .rank = 1,
                                   .shape = size,
                                   .restricted = true});
  out.emit({.op = Op::declare, .array = array});
  return array;
}

int Draft::add_change(int parameter, Role role, DType type) {
  const ir::Array& array = out.program().arrays[parameter];
  const int rank = array.rank + (array.element.is_scalar() ? 0 : 1);
  return changes_[{parameter, 0}] =
             add_parameter({Slot::Kind::change, parameter}, role, scalar_element(type), rank);
}

void Draft::declare_change(int array, int field) {
  ir::Array change = out.program().arrays[array];
  change.name = "the derivative of " + change.name;
  change.element = scalar_element(change_type(change.element.fields[field].type));
  change.zeroed = true;
  out.emit({.op = Op::declare, .array = changes_[{array, field}] = out.add_array(change)});
}

std::pair<int, Block> Draft::mirror(const Instr& access) {
  const ir::Array& array = out.program().arrays[access.array];
  Block indices(access.args.begin(), access.args.begin() + array.rank);
  if (!array.is_global()) return {changes_.at({access.array, access.field}), indices};
  const Field field = array.element.fields[access.field];
  if (!array.element.is_scalar())
    indices.push_back(out.constant(int32, field.offset / size_of(field.type)));
  return {changes_.at({access.array, 0}), indices};
}

int Draft::site_for(int array, const Block& indices, int site, ir::Sides sides) {
  const ir::Site& line = out.program().sites[site];
  ir::Site made{.file = line.file, .line = line.line, .array = array};
  for (const Value index : indices) made.types.push_back(out.at(index).type());
  if (sides.is_tile())
    made.tile = indices.size() == 1 ? Shape(sides.columns) : Shape{sides.rows, sides.columns};
  return out.add_site(std::move(made));
}

Expr Draft::load(int array, Block indices, int site, ir::Sides sides) {
  const DType type = out.program().arrays[array].element.fields[0].type;
  site = site_for(array, indices, site, sides);
  return out.emit({.op = Op::load,
                   .type = type,
                   .args = std::move(indices),
                   .array = array,
                   .axis = sides.code(),
                   .site = site});
}

void Draft::store(int array, Block indices, Expr value, int site, ir::Sides sides) {
  site = site_for(array, indices, site, sides);
  indices.push_back(value.cast(out.program().arrays[array].element.fields[0].type));
  out.emit({.op = Op::store,
            .args = std::move(indices),
            .array = array,
            .axis = sides.code(),
            .site = site});
}

Expr Draft::atomic(Atomic kind, int array, Block indices, Expr value, int site, ir::Sides sides) {
  site = site_for(array, indices, site, sides);
  const bool compares = kind == Atomic::compare_exchange;
  if (kind == Atomic::exchange || compares) out.program().sites[site].text = any_winner;
  indices.insert(indices.end(), {value, compares ? value.like(0) : value});
  return out.emit({.op = Op::atomic,
                   .type = value.type(),
                   .args = std::move(indices),
                   .array = array,
                   .axis = sides.code(),
                   .bits = static_cast<Bits>(kind),
                   .site = site});
}

Derivative finish(Program program, const std::map<int, Slot>& slots) {
  std::map<int, Slot> all = slots;
  std::vector<bool> is_used(program.arrays.size());
  for (const auto& [array, slot] : slots) is_used[array] = program.arrays[array].role == Role::out;
  Block named;
  program.walk(program.body, [&](Value value, const Instr& instr) {
    if (!ir::has(instr.op, ir::trait::named)) return;
    named.push_back(value);
    if (instr.op != Op::shape) is_used[instr.array] = true;
  });
  // An array that is wanted only for its shape need not be kept, and takes no binding.
  std::map<std::tuple<int, int, DType>, int> sizes;
  for (const Value value : named) {
    Instr& instr = program.instrs[value];
    if (is_used[instr.array]) continue;
    const auto [entry, is_new] = sizes.try_emplace({instr.array, instr.axis, instr.type},
                                                   static_cast<int>(program.arrays.size()));
    if (is_new) {
      all[entry->second] = {Slot::Kind::size, slots.at(instr.array).item, instr.axis};
      program.arrays.push_back(
          {.name = "a size", .role = Role::value, .element = scalar_element(instr.type)});
      is_used.push_back(true);
    }
    instr = {.op = Op::param, .type = instr.type, .array = entry->second, .site = instr.site};
  }

  Derivative result;
  std::vector<ir::Array> arrays;
  std::vector<int> numbers(program.arrays.size(), -1);
  for (const bool is_parameter : {true, false}) {
    for (int k = 0; k < std::ssize(numbers); ++k) {
      if (!is_used[k] || all.contains(k) != is_parameter) continue;
      numbers[k] = static_cast<int>(arrays.size());
      arrays.push_back(program.arrays[k]);
      if (is_parameter) result.slots.push_back(all.at(k));
    }
  }
  for (const Value value : named) program.instrs[value].array = numbers[program[value].array];
  for (ir::Site& site : program.sites) {
    if (site.array >= 0) site.array = numbers[site.array];
  }
  program.arrays = std::move(arrays);
  program.parameter_count = static_cast<int>(result.slots.size());
  result.program = restore_convergence(program);
  return result;
}

}  // namespace lanewise::detail::derive
