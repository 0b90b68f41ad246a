#include "passes/tiles/sides.hpp"

#include <utility>

#include "lanewise/core/error.hpp"

namespace lanewise::detail::passes {

using ir::Instr;
using ir::Value;

namespace {

constexpr int most_positional_steps = 24;

}  // namespace

TileSides::TileSides(const ir::Program& its_program)
    : program(its_program),
      sides_(joins.size() + program.arrays.size()),
      steps_(program.instrs.size()) {
  for (bool has_grown = true; std::exchange(has_grown, false);) {
    const auto widen = [&](Value node, Sides sides) {
      has_grown =
          std::exchange(sides_[node], sides_[node].with(sides)) != sides_[node] || has_grown;
    };
    program.walk(program.body, [&](Value value, const Instr& instr) {
      sides_[value] = infer(value, instr);
      for (int k = 0; k < instr.passed_count(); ++k)
        widen(joins.fed_by(value) + k, sides_[instr.args[instr.first_passed() + k]]);
      if (instr.op == Op::store && program.arrays[instr.array].role == Role::local)
        widen(cell_of(instr.array), sides_[instr.args.back()]);
    });
  }
  program.walk(program.body, [&](Value value, const Instr& instr) {
    const bool is_light = ir::is_arithmetic(instr.op) || instr.op == Op::tile_column ||
                          instr.op == Op::tile_inside || instr.op == Op::tile_turn ||
                          instr.op == Op::tile_spread;
    if (!is_light || !sides_[value].is_tile()) return;
    int steps = 1;
    for (const Value operand : instr.args) {
      if (sides_[operand].is_tile())
        steps += is_positional(operand) ? steps_[operand] : most_positional_steps;
    }
    steps_[value] = steps <= most_positional_steps ? steps : 0;
  });
}

Sides TileSides::infer(Value value, const Instr& instr) const {
  switch (instr.op) {
    case Op::tile_column:
    case Op::tile_inside:
    case Op::tile_spread:
    case Op::tile_product: return Sides::of(instr);
    case Op::tile_turn: return sides_[instr.args[0]].turned();
    case Op::tile_reduce: {
      Sides kept = Sides::of(instr);
      kept[instr.field] = 1;
      return kept;
    }
    case Op::load: return Sides::of(instr).with(sides_[cell_of(instr.array)]);
    case Op::argument:
    case Op::result: return sides_[joins.read_by(value)];
    default: break;
  }
  Sides sides;
  for (const Value operand : instr.args) {
    if (ir::is_pure(instr.op) || instr.op == Op::require) sides = sides.with(sides_[operand]);
  }
  return sides;
}

int TileSides::site_of(Value value) const {
  for (Value earlier = std::min<Value>(value + 1, program.instrs.size()); earlier > 0; --earlier) {
    if (program[earlier - 1].site != 0) return program[earlier - 1].site;
  }
  return 0;
}

void require_single_values(const ir::Program& program) {
  if (!program.tiled) return;
  const TileSides sides(program);
  program.walk(program.body, [&](Value value, const Instr& instr) {
    const bool holds_tiles = ir::is_tile_access(instr) || sides.is_tile_in_cell(instr);
    const bool is_elementwise =
        (ir::is_pure(instr.op) && instr.op != Op::tile_inside) || instr.op == Op::check;
    const int count = is_elementwise ? 0
                      : holds_tiles  ? program.arrays[instr.array].rank
                                     : instr.first_passed();
    for (int k = 0; k < count; ++k) {
      if (!sides[instr.args[k]].is_tile()) continue;
      throw CompileError(program.describe(sides.site_of(value)) +
                             ": an element of a tile decides a branch, a loop or an index, or is "
                             "stored or printed alone.",
                         "choose with lw::select, and reduce the tile where one value is needed.");
    }
  });
}

std::vector<bool> find_tiles(const ir::Program& program) {
  std::vector<bool> found(program.instrs.size());
  if (!program.tiled) return found;
  const TileSides sides(program);
  for (Value value = 0; value < found.size(); ++value) found[value] = sides[value].is_tile();
  return found;
}

}  // namespace lanewise::detail::passes
