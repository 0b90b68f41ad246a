#include "grid/derivative/stage.hpp"

#include "core/report.hpp"
#include "grid/accesses.hpp"
#include "passes/lower.hpp"
#include "passes/passes.hpp"

namespace lanewise::detail::grid {
namespace {

ir::Interface interface_like(const Recipe& origin, int rank) {
  ir::Interface interface = frame_interface(origin);
  interface.rank = rank;
  interface.bounds = origin.program.bounds;
  return interface;
}

/// Without the stores to other results than these, and without what only those needed.
template <class Results>
ir::Program storing(const ir::Program& program, const Results& results) {
  ir::Program kept = program;
  std::erase_if(kept.body, [&](ir::Value value) {
    const ir::Instr& instr = program[value];
    return instr.op == Op::store && program.arrays[instr.array].role == Role::inout &&
           std::ranges::none_of(results, [&](const auto& one) { return one.array == instr.array; });
  });
  return passes::remove_dead_code_and_loads(kept);
}

std::vector<bool> used_arrays(const ir::Program& program) {
  std::vector<bool> used(program.arrays.size());
  program.walk(program.body, [&](ir::Value, const ir::Instr& instr) {
    if (ir::has(instr.op, ir::trait::named)) used[instr.array] = true;
  });
  return used;
}

}  // namespace

StageWriter::StageWriter(const Recipe& origin, int rank, std::optional<Triple> inset)
    : out(interface_like(origin, rank)), rank_(rank), inset_(inset) {}

int StageWriter::array_for(int slot, Role role, const ElementType& element) {
  const auto [entry, is_new] = arrays_.try_emplace(slot);
  if (is_new) {
    entry->second = out.add_array({.name = fmt::format("argument {}", slot + 1),
                                   .role = role,
                                   .element = element,
                                   .rank = role == Role::in ? rank_ : 0});
  }
  return entry->second;
}

ir::Expr StageWriter::read(int slot, DType type, const Triple& at) {
  std::vector<ir::Value> indices;
  for (const std::int64_t offset : to_shape(at, rank_))
    indices.push_back(out.constant(int32, offset));
  return emit_load(out, array_for(slot, Role::in, scalar_element(type)), indices);
}

ir::Expr StageWriter::read_feed(int slot, DType type, const Triple& at) {
  feeds_.insert(slot);
  return read(slot, type, at);
}

ir::Expr StageWriter::value(int slot, const ElementType& element, int field) {
  return out.emit({.op = Op::param,
                   .type = element.fields[field].type,
                   .array = array_for(slot, Role::value, element),
                   .field = field});
}

ir::Expr StageWriter::query(Op op, int axis) {
  return out.query(op, int32, axis == x ? rank_ - 1 : axis);
}

void StageWriter::write(int slot, ir::Value value, Kind kind) {
  const ElementType& element = scalar_element(out.at(value).type());
  if (kind != Kind::plain) array_for(slot, Role::in, element);
  const int array = out.add_array({.name = "a result", .role = Role::inout, .element = element});
  emit_store(out, array, {}, value);
  results_.push_back({slot, array, kind});
}

std::vector<StageWriter::Result> StageWriter::needed(const ir::Program& program) const {
  std::vector<Result> kept = results_;
  for (bool has_grown = true; has_grown;) {
    std::vector<Result> sure = kept;
    std::erase_if(sure, [](const Result& result) { return result.kind == Kind::state_if_read; });
    const std::vector<bool> used = used_arrays(storing(program, sure));
    has_grown = false;
    for (Result& result : kept) {
      if (result.kind != Kind::state_if_read || !used[arrays_.at(result.slot)]) continue;
      result.kind = Kind::state;
      has_grown = true;
    }
  }
  std::erase_if(kept, [](const Result& result) { return result.kind == Kind::state_if_read; });
  std::ranges::sort(kept, {}, [](const Result& one) { return std::pair(one.kind, one.array); });
  return kept;
}

void StageWriter::arrange(ir::Program& program, const std::vector<Result>& results,
                          Stage& stage) const {
  const std::vector<bool> used = used_arrays(program);
  for (const Result& result : results) {
    stage.outputs.push_back(result.slot);
    if (result.kind != Kind::plain) stage.inputs.push_back(result.slot);
  }
  for (const bool is_feed : {false, true}) {
    for (const auto& [slot, array] : arrays_) {
      if (used[array] && feeds_.contains(slot) == is_feed && !stage.reads(slot))
        stage.inputs.push_back(slot);
    }
  }
  std::vector<ir::Array> arrays;
  std::vector<int> moved(used.size(), -1);
  const auto place = [&](int array) {
    moved[array] = static_cast<int>(arrays.size());
    arrays.push_back(program.arrays[array]);
  };
  for (const int slot : stage.inputs) place(arrays_.at(slot));
  for (int array = 0; array < std::ssize(used); ++array) {
    if (used[array] && program.arrays[array].role == Role::local) place(array);
  }
  for (const Result& result : results) place(result.array);
  program.arrays = std::move(arrays);
  program.parameter_count = static_cast<int>(stage.inputs.size());
  for (ir::Instr& instr : program.instrs) {
    if (ir::has(instr.op, ir::trait::named)) instr.array = moved[instr.array];
  }
  for (ir::Site& site : program.sites) site.array = site.array < 0 ? -1 : moved[site.array];
}

Stage StageWriter::finish() {
  const ir::Program whole =
      passes::simplify(passes::inline_every_function(passes::promote_variables(out.finish())));
  const std::vector<Result> results = needed(whole);
  ir::Program program = storing(whole, results);
  Stage stage;
  arrange(program, results, stage);

  Recipe recipe(passes::prepare(std::move(program)));
  recipe.inset = inset_;
  recipe.taps = static_cast<int>(std::ranges::count(results, Kind::plain, &Result::kind));
  recipe.sums = static_cast<int>(std::ranges::count(results, Kind::sum, &Result::kind));
  const auto others = std::span(results).first(recipe.updated() - recipe.sums);
  const std::vector<bool> spreads = used_arrays(storing(whole, others));
  for (int k = 0; k < std::ssize(stage.inputs); ++k) {
    recipe.feeds += feeds_.contains(stage.inputs[k]) ? 1 : 0;
    // A tap is stored only for a rank's own cells, but the state that it reads must be right
    // around them.
    recipe.spreads[k] = k < std::ssize(others) || spreads[arrays_.at(stage.inputs[k])];
  }
  stage.stencil = std::make_shared<StencilState>(std::move(recipe));
  return stage;
}

}  // namespace lanewise::detail::grid
