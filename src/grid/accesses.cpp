#include "grid/accesses.hpp"

#include "core/report.hpp"

namespace lanewise::detail::grid {
namespace {

ir::Instr access(ir::Builder& out, Op op, int array, const std::vector<ir::Value>& indices) {
  ir::Site site{.file = "lanewise", .array = array};
  for (const ir::Value index : indices) site.types.push_back(out.at(index).type());
  return {.op = op,
          .type = out.program().arrays[array].element.fields[0].type,
          .args = indices,
          .array = array,
          .site = out.add_site(site)};
}

}  // namespace

int add_parameter(ir::Builder& out, Role role, const ElementType& element, int rank) {
  return out.add_array({.name = fmt::format("argument {}", ++out.program().parameter_count),
                        .role = role,
                        .element = element,
                        .rank = rank});
}

ir::Expr emit_load(ir::Builder& out, int array, const std::vector<ir::Value>& indices) {
  return out.emit(access(out, Op::load, array, indices));
}

void emit_store(ir::Builder& out, int array, const std::vector<ir::Value>& indices,
                ir::Value value) {
  ir::Instr store = access(out, Op::store, array, indices);
  store.args.push_back(value);
  out.emit(std::move(store));
}

}  // namespace lanewise::detail::grid
