#include "grid/frame.hpp"

#include "grid/accesses.hpp"
#include "runtime/launch/launch.hpp"

namespace lanewise::detail::grid {

std::string Setting::key() const {
  std::string text;
  add_to_key(text, rank, periodic, is_split);
  for (const Triple& margin : margins) add_to_key(text, margin);
  for (const Edges& each : edges) add_edges_to_key(text, each);
  return text;
}

ir::Interface frame_interface(const Recipe& recipe) {
  ir::Interface kernel;
  kernel.name = recipe.program.name.empty() ? "stencil" : recipe.program.name;
  kernel.sites = {recipe.program.sites[0]};
  kernel.rank = 3;
  kernel.bounds = Bounds::unchecked;
  kernel.is_users = false;
  kernel.guard_loads = false;
  return kernel;
}

Frame::Frame(ir::Builder& builder, const Recipe& its_recipe, const Setting& its_setting, int most)
    : out(builder), recipe(its_recipe), setting(its_setting) {
  for (int k = 0; k < recipe.program.parameter_count; ++k) {
    const ir::Array& parameter = recipe.program.arrays[k];
    add_parameter(out, parameter.role, parameter.element, recipe.is_field(k) ? 3 : 0);
    values.emplace_back();
    for (int field = 0; field < std::ssize(parameter.element.fields) && !recipe.is_field(k);
         ++field) {
      values[k].push_back(out.emit({.op = Op::param,
                                    .type = parameter.element.fields[field].type,
                                    .array = k,
                                    .field = field}));
    }
  }
  for (const DType type : recipe.results) add_parameter(out, Role::inout, scalar_element(type), 3);
  const int count = out.program().parameter_count;
  arrays_.assign(most, std::vector<int>(count));
  for (int step = 0; step < most; ++step) {
    for (int k = 0; k < count; ++k) {
      const ir::Array first = out.program().arrays[k];
      const bool is_own = first.role == Role::in ? recipe.is_feed(k) : k >= count - recipe.taps;
      arrays_[step][k] = step > 0 && is_own ? add_parameter(out, first.role, first.element, 3) : k;
    }
  }
  const auto next = [&] {
    return out.query(Op::param, int32, 0,
                     add_parameter(out, Role::value, scalar_element(int32), 0));
  };
  // In the order of `Pass::launch`. What an absent axis has is known, and folds away.
  for (Cell* triple : {&begin, &end, &size, &origin, &whole, &tile}) {
    for (const int axis : axes) {
      const ir::Expr given = next();
      const bool is_start = triple == &begin || triple == &origin;
      (*triple)[axis] = has_axis(axis, setting.rank) ? given : integer(is_start ? 0 : 1);
    }
  }
  steps = next();
  begin[x] = begin[x] & -box_alignment;  // It changes nothing, and tells the alignment analysis.
}

std::vector<ir::Value> Frame::indices(int array, const Cell& cell) const {
  std::vector<ir::Value> result;
  for (const int axis : axes) {
    result.push_back(has_axis(axis, setting.rank) ? cell[axis] + setting.margins[array][axis]
                                                  : integer(0));
  }
  return result;
}

ir::Expr Frame::load(int field, const Cell& cell, int step) const {
  return emit_load(out, arrays_[step][field], indices(field, cell));
}

void Frame::store(int result, const Cell& cell, ir::Value value, int step) const {
  const int array = recipe.program.parameter_count + result;
  emit_store(out, arrays_[step][array], indices(array, cell), value);
}

ir::Expr Frame::inside_margin(int field, int axis, ir::Expr position) const {
  const int margin = setting.margins[field][axis];
  return max(min(position, size[axis] + (margin - 1)), integer(-margin));
}

void Pass::launch(KernelState& kernel, const LaunchCounts& counts, const Triple& tile) const {
  std::vector<Argument> all;
  all.reserve(arguments.size() + frame_parameters);
  all.assign(arguments.begin(), arguments.end());
  for (const Triple& triple : {box.begin, box.end, grid.size, grid.origin, grid.whole, tile}) {
    for (const int value : triple) all.push_back({.number = value});
  }
  all.push_back({.number = steps});
  launch_kernel(kernel, grid.device, counts, all);
}

void Pass::launch_tiles(KernelState& kernel, const Triple& tile) const {
  Shape groups = box.shape();
  for (const int axis : axes) groups[axis] = divide_up(groups[axis], tile[axis]);
  launch(kernel, {groups, true}, tile);
}

}  // namespace lanewise::detail::grid
