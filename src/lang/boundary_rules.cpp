#include "lang/boundary_rules.hpp"

namespace lanewise::detail {

bool is_negating(const BoundaryRule& rule) {
  return rule.kind == BoundaryRule::Kind::mirror && to_double(rule.value) < 0;
}

Crossing cross_edge(const BoundaryRule& rule, int side, ir::Expr position, ir::Expr size,
                    bool is_near) {
  ir::Builder& builder = *position.builder;
  const bool is_mirror = rule.kind == BoundaryRule::Kind::mirror;
  if (is_near || (!is_mirror && rule.kind != BoundaryRule::Kind::periodic))
    return {near_source(rule, side, position, size, size.like(0)), builder.boolean(is_mirror)};
  // Farther out the array repeats, and in a mirror every other copy is a reflection.
  const ir::Expr wrapped = builder.apply(Op::floor_mod, {position, size});
  if (!is_mirror) return {wrapped, builder.boolean(false)};
  const ir::Expr is_reflected = (builder.apply(Op::floor_div, {position, size}) & 1) != 0;
  return {builder.select(is_reflected, size - 1 - wrapped, wrapped), is_reflected};
}

ir::Expr value_beyond(const BoundaryRule& rule, const Crossing& crossing, ir::Expr at_source) {
  if (rule.kind == BoundaryRule::Kind::constant) return at_source.like(rule.value);
  if (!is_negating(rule) || at_source.type() == bool_) return at_source;
  return at_source.builder->select(crossing.is_reflected, -at_source, at_source);
}

}  // namespace lanewise::detail
