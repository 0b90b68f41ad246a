#include "grid/derivative/cell.hpp"

namespace lanewise::detail::grid {

CellFunction::CellFunction(const Recipe& its_recipe, int its_rank, bool its_iterates)
    : recipe(its_recipe.with_marks()),
      rank(its_rank),
      iterates(its_iterates),
      piece{recipe.program, {}, ir::Block(recipe.results.size())} {
  std::map<Input, int> numbers;
  recipe.program.walk(recipe.program.body, [&](ir::Value value, const ir::Instr& instr) {
    if (instr.op == Op::store && instr.array >= recipe.first_result)
      piece.outputs[instr.array - recipe.first_result] = instr.args[0];
    const bool is_cell = instr.op == Op::load && recipe.is_field(instr.array);
    if (!is_cell && instr.op != Op::param) return;
    const Input input{instr.array, is_cell ? recipe.offset_of(instr) : Triple{}, instr.field,
                      instr.type};
    const auto [entry, is_new] = numbers.try_emplace(input, inputs.size());
    if (is_new) inputs.push_back(input);
    piece.inputs[value] = entry->second;
  });
}

int CellFunction::destination(int result) const {
  return iterates ? recipe.fields[result] : recipe.program.parameter_count + result;
}

bool CellFunction::varies(int parameter) const {
  return iterates && recipe.is_field(parameter) && parameter <= recipe.fields[result_count() - 1];
}

ir::Expr CellFunction::read(StageWriter& writer, const Input& input, int first_slot) const {
  const int slot = first_slot + input.parameter;
  if (recipe.is_field(input.parameter)) return writer.read(slot, input.type, input.at);
  return writer.value(slot, recipe.program.arrays[input.parameter].element, input.field);
}

ir::Block CellFunction::read(StageWriter& writer) const {
  ir::Block values;
  for (const Input& input : inputs) values.push_back(read(writer, input, 0));
  return values;
}

std::vector<bool> CellFunction::wanted(const Activity& activity) const {
  std::vector<bool> flags;
  flags.reserve(inputs.size());
  for (const Input& input : inputs)
    flags.push_back(activity.parameters[input.parameter] && is_float(input.type));
  return flags;
}

derive::Derived CellFunction::emit_tangents(StageWriter& writer, const Activity& activity) const {
  const std::vector<bool> flags = wanted(activity);
  ir::Block tangents;
  for (std::size_t k = 0; k < inputs.size(); ++k)
    tangents.push_back(flags[k] ? read(writer, inputs[k], slot_count()).value : ir::no_value);
  return derive::emit_tangents(writer.out, piece, read(writer), tangents, true);
}

Activity CellFunction::activity(const std::vector<bool>& active) const {
  Activity found{active, std::vector<bool>(result_count())};
  for (bool has_grown = true; has_grown;) {
    has_grown = false;
    StageWriter scratch(recipe, rank);
    const derive::Derived derived = emit_tangents(scratch, found);
    for (int k = 0; k < result_count(); ++k) {
      found.results[k] = derived.changes[k] != ir::no_value;
      if (!iterates) continue;
      const int field = recipe.fields[k];
      has_grown = has_grown || (found.results[k] && !found.parameters[field]);
      found.results[k] = found.parameters[field] = found.results[k] || found.parameters[field];
    }
  }
  return found;
}

Stage CellFunction::tangent(const Activity& activity) const {
  using Kind = StageWriter::Kind;
  StageWriter writer(recipe, rank);
  const derive::Derived derived = emit_tangents(writer, activity);
  for (int k = 0; k < result_count(); ++k) {
    if (iterates) writer.write(destination(k), derived.outputs[k], Kind::state_if_read);
    if (!activity.results[k]) continue;
    const ir::Value change = derived.changes[k];
    writer.write(slot_count() + destination(k),
                 change != ir::no_value ? change : writer.out.constant(recipe.results[k], 0).value,
                 iterates ? Kind::state : Kind::plain);
  }
  return writer.finish();
}

Recipe with_fields_merged(const Recipe& recipe, const std::vector<int>& same) {
  ir::Program program = recipe.with_marks().program;
  for (ir::Instr& instr : program.instrs) {
    if (instr.op != Op::load || !recipe.is_field(instr.array)) continue;
    instr.array = same[instr.array];
    program.arrays[instr.array].rank = program.rank;
  }
  return Recipe(std::move(program));
}

}  // namespace lanewise::detail::grid
