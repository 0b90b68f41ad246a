// Gives each number in a cell the boundaries of its own plane.
#include "core/report.hpp"
#include "lanewise/grid/cells.hpp"

namespace lanewise {
namespace {

using detail::grid::CellType;

/// One constant for a whole cell is a real number.
void add_fields(std::vector<Boundary>& fields, const Boundary& all, const CellType& cell) {
  for (const CellType& member : cell.members) add_fields(fields, all, member);
  if (!cell.members.empty()) return;
  const bool is_constant = detail::rule_of(all).kind == detail::BoundaryRule::Kind::constant;
  for (std::int64_t k = 0; k < cell.shape.size(); ++k) {
    fields.push_back(all);
    if (detail::is_complex(cell.dtype)) fields.push_back(is_constant ? Boundary::constant(0) : all);
  }
}

}  // namespace

CellBoundary CellBoundary::mirror(const std::vector<int>& signs) {
  std::vector<Boundary> components;
  components.reserve(signs.size());
  for (const int sign : signs) components.push_back(Boundary::mirror(sign));
  return CellBoundary(std::move(components));
}

std::vector<Boundary> CellBoundary::for_each_field(const CellType& cell) const {
  std::vector<Boundary> fields = components_;
  if (all_) add_fields(fields, *all_, cell);
  if (fields.size() == cell.element.fields.size()) return fields;
  throw ValueError(fmt::format("a boundary has {} components, but a cell of {} has {}.",
                               fields.size(), cell.element.name, cell.element.fields.size()),
                   "give one sign or value for the whole cell, or one for each number in it.");
}

std::vector<Boundaries> CellBoundaries::for_each_field(const CellType& cell, int rank) const {
  std::vector<Sides> axes = axes_;
  for (int axis = 0; axis < rank; ++axis) {
    if (all_) axes.push_back({*all_});
    if (!plain_) continue;
    const Boundaries::Sides& sides = detail::BoundaryList::sides(*plain_, axis, rank);
    axes.push_back({sides.before, sides.after});
  }
  std::vector<std::vector<Boundaries::Sides>> fields(cell.element.fields.size());
  for (const Sides& sides : axes) {
    const std::vector<Boundary> before = sides.before.for_each_field(cell);
    const std::vector<Boundary> after = sides.after.for_each_field(cell);
    for (std::size_t k = 0; k < fields.size(); ++k) fields[k].push_back({before[k], after[k]});
  }
  std::vector<Boundaries> all;
  all.reserve(fields.size());
  for (const std::vector<Boundaries::Sides>& field : fields) all.emplace_back(std::span(field));
  return all;
}

}  // namespace lanewise
