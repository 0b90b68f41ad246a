#include "grid/recipe.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

#include "core/report.hpp"
#include "grid/accesses.hpp"
#include "lang/accesses.hpp"
#include "passes/drop_slope_marks.hpp"
#include "passes/lower.hpp"
#include "passes/passes.hpp"
#include "passes/termination.hpp"

namespace lanewise::detail::grid {
namespace {

/// A schedule decides which lanes compute a cell, and how often.
void require_independent_cells(const Recipe& recipe) {
  const ir::Program& program = recipe.program;
  program.walk(program.body, [&](ir::Value, const ir::Instr& instr) {
    const Op op = instr.op;
    const bool shares = op == Op::declare && program.arrays[instr.array].role == Role::shared;
    if (op == Op::return_) {
      throw CompileError(recipe.describe() + " uses lw::return_, which leaves it without results.",
                         "assign the results in lw::if_, and return them at the end.");
    }
    if (shares || program.tiled || op == Op::barrier || ir::sees_grouping(op)) {
      throw CompileError(fmt::format("{} uses {}, but a stencil has no groups.", recipe.describe(),
                                     program.tiled ? "tiles"
                                     : shares      ? "a Shared array"
                                                   : ir::info(op).name),
                         "write a kernel over grid.padded() instead.");
    }
  });
}

/// Only its name and its fields' types mean anything.
ElementType type_holding(const std::vector<Handle>& parts) {
  ElementType element;
  std::vector<std::string> names;
  for (const Handle part : parts) {
    element.fields.push_back({Recorder::current().read(part).type(), 0});
    names.push_back(to_string(element.fields.back().type));
  }
  const bool is_uniform = std::ranges::count(names, names[0]) == std::ssize(names);
  element.name = names.size() == 1 ? names[0]
                 : is_uniform      ? fmt::format("{} numbers of {}", names.size(), names[0])
                                   : fmt::format("the numbers {}", fmt::join(names, ", "));
  return element;
}

}  // namespace

Handle read_near(ArrayHandle field, int part, const Shape& offsets, Location where) {
  Recorder& recorder = Recorder::current();
  ir::Builder& out = recorder.builder;
  const int array = recorder.array(field) + part;
  int& rank = out.program().rank;
  if (offsets.rank() < 1 || offsets.rank() > 3 || (rank != 0 && rank != offsets.rank())) {
    recorder.fail(recorder.site(where),
                  fmt::format("a field is read with {} offsets, but the stencil has {} axes.",
                              offsets.rank(), rank != 0 ? std::to_string(rank) : "one to three"),
                  "give one offset for each axis of the grid.");
  }
  out.program().arrays[array].rank = rank = offsets.rank();
  std::vector<ir::Value> indices;
  for (const std::int64_t offset : offsets) {
    if (offset < -1'000'000'000 || offset > 1'000'000'000) {
      recorder.fail(recorder.site(where), fmt::format("no halo reaches the offset {}.", offset),
                    "give distances from the cell, not positions.");
    }
    indices.push_back(out.constant(int32, offset));
  }
  return recorder.hold(load_fields(out, array, indices, where)[0]);
}

Recipe::Recipe(const std::string& name, const std::vector<Parameter>& parameters,
               const std::function<StencilResults()>& body, Location where) {
  ir::Interface interface;
  interface.name = name;
  interface.sites = {{where.file, where.line}};
  interface.guard_loads = false;
  ir::Builder out(interface);
  for (const Parameter& parameter : parameters) {
    const bool is_field = parameter.role == Role::in;
    const ElementType& given = *parameter.element;
    written_parameters.push_back(is_field ? given : scalar_element(int32));
    for (const Field& plane : written_parameters.back().fields) {
      const int position =
          add_parameter(out, parameter.role, is_field ? scalar_element(plane.type) : given, 0);
      out.program().arrays[position].name = fmt::format("argument {}", written_parameters.size());
      if (is_field) fields.push_back(position);
    }
  }
  {
    Recorder recorder(out);
    std::vector<Handle> handles;
    for (const std::vector<Handle>& parts : body()) {
      written_results.push_back(type_holding(parts));
      handles.insert(handles.end(), parts.begin(), parts.end());
    }
    first_result = static_cast<int>(out.program().arrays.size());
    for (const Handle handle : handles) {
      const ir::Expr value = recorder.read(handle);
      results.push_back(value.type());
      const int array = out.add_array(
          {.name = "a result", .role = Role::inout, .element = scalar_element(value.type())});
      emit_store(out, array, {}, value);
    }
    recorder.finish();
  }
  program = out.finish();
  rank = program.rank;
  require_within_limits();
  require_independent_cells(*this);
  program = passes::inline_every_function(passes::promote_variables(program));
  program = passes::prepare(passes::canonicalize(std::move(program)));
  passes::require_termination(program);
  survey();
}

Recipe::Recipe(ir::Program prepared) : program(std::move(prepared)), rank(program.rank) {
  find_arrays();
  survey();
}

Recipe::Recipe(ir::Program prepared, std::vector<ElementType> parameters,
               std::vector<ElementType> its_results)
    : program(std::move(prepared)),
      rank(program.rank),
      written_parameters(std::move(parameters)),
      written_results(std::move(its_results)) {
  find_arrays();
  require_within_limits();
  require_independent_cells(*this);
  passes::require_termination(program);
  survey();
}

void Recipe::find_arrays() {
  for (int array = 0; array < std::ssize(program.arrays); ++array) {
    if (is_field(array)) fields.push_back(array);
    if (program.arrays[array].role == Role::inout) results.push_back(type_of(array));
  }
  first_result = static_cast<int>(program.arrays.size() - results.size());
}

void Recipe::require_within_limits() const {
  const std::size_t most = ir::max_parameters - frame_parameters;
  if (rank > 3 || results.empty() || program.parameter_count + results.size() > most) {
    throw CompileError(
        fmt::format("{} has {} axes, {} parameters and {} results.", describe(), rank,
                    program.parameter_count, results.size()),
        fmt::format("use up to 3 axes, at least one result, and up to {} parameters and results, "
                    "where a grid counts once for each number in its cells.",
                    most));
  }
}

void Recipe::survey() {
  values = program;
  for (const int field : fields)
    values.arrays[field] = {.name = {}, .role = Role::value, .element = scalar_element(int32)};

  spreads.assign(program.parameter_count, true);
  radius.resize(program.parameter_count);
  program.walk(program.body, [&](ir::Value, const ir::Instr& instr) {
    if (instr.op != Op::load || !is_field(instr.array)) return;
    for (const int axis : axes) {
      int& farthest = radius[instr.array][axis];
      farthest = std::max(farthest, std::abs(offset_of(instr)[axis]));
      widest[axis] = std::max(widest[axis], farthest);
    }
  });
  if (!program.any_of(program.body, ir::is_slope_mark)) return;
  marked_ = std::make_shared<Recipe>(*this);
  program = passes::prepare(passes::drop_slope_marks(program));
}

std::string Recipe::describe() const {
  return "stencil" + program.describe().substr(std::string_view("kernel").size());
}

Triple Recipe::offset_of(const ir::Instr& load) const {
  Shape offsets;
  for (const ir::Value index : load.args)
    offsets.push_back(static_cast<std::int64_t>(program[index].bits));
  return to_triple(offsets, 0);
}

}  // namespace lanewise::detail::grid
