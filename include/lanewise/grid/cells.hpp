// What a grid's cells hold, and the boundaries of their components.
#pragma once

#include <optional>
#include <vector>

#include "lanewise/lang/boundary.hpp"
#include "lanewise/lang/complex.hpp"

LANEWISE_EXPORT_BEGIN
namespace lanewise {
namespace detail::grid {

/// Numbers of one type, which a tensor can view, or else a struct of such members.
struct CellType {
  static CellType of_number(DType type) { return {scalar_element(type), type}; }

  ElementType element;
  DType dtype = float32;  // Of the numbers.
  Shape shape = {};       // Their axes.
  /// Their fields follow each other in those of `element`.
  std::vector<CellType> members = {};
};

template <class T>
inline constexpr int rows_in_cell = 0;
template <class T, int R, int C>
inline constexpr int rows_in_cell<Mat<T, R, C>> = R;

template <class T>
CellType cell_type_of() {
  CellType cell{element_of<T>()};
  if constexpr (!Record<T> || HostComplex<T>) {
    cell.dtype = cell.element.dtype();
  } else {
    T sample{};
    Parts<T>::each([&]<class Member>(Member&) { cell.members.push_back(cell_type_of<Member>()); },
                   sample);
    if (requires { typename Parts<T>::Host; } || !cell.members[0].members.empty()) return cell;
    const std::int64_t count = std::ssize(cell.members);
    if constexpr (rows_in_cell<T> != 0) {
      cell.shape = {rows_in_cell<T>, count / rows_in_cell<T>};
    } else {
      cell.shape = {count};
    }
    for (const std::int64_t size : cell.members[0].shape) cell.shape.push_back(size);
    cell.dtype = cell.members[0].dtype;
    cell.members.clear();
  }
  return cell;
}

}  // namespace detail::grid

/// One side of a grid: a `Boundary` for the whole cell, or one for each number in it, in the order
/// of their declaration. A complex number counts as two.
class CellBoundary {
 public:
  CellBoundary(const Boundary& all = Boundary::stored()) : all_(all) {}
  explicit CellBoundary(std::vector<Boundary> components) : components_(std::move(components)) {}

  /// The reflection, with a sign for each component. A wall has -1 for the velocity across it.
  static CellBoundary mirror(const std::vector<int>& signs);

  /// The same cell everywhere.
  template <detail::Record T>
  static CellBoundary constant(const T& cell) {
    std::vector<Boundary> components;
    detail::each_scalar<T>(
        [&]<class Leaf>(const Leaf& leaf) {
          components.push_back(Boundary::constant(static_cast<detail::Stored<Leaf>>(leaf)));
        },
        cell);
    return CellBoundary(std::move(components));
  }

  // Internal.
  std::vector<Boundary> for_each_field(const detail::grid::CellType& cell) const;

 private:
  std::optional<Boundary> all_;
  std::vector<Boundary> components_;
};

/// One boundary for all sides of a grid, or `{{before, after}, ...}` with a pair for each axis.
class CellBoundaries {
 public:
  /// The two ends of one axis.
  struct Sides {
    CellBoundary before = {};
    CellBoundary after = before;
  };

  CellBoundaries(const CellBoundary& all = {}) : all_(all) {}
  CellBoundaries(const Boundary& all) : all_(all) {}
  CellBoundaries(const Boundaries& plain) : plain_(plain) {}
  CellBoundaries(std::initializer_list<Sides> axes) : axes_(axes) {}
  template <std::same_as<Boundaries::Sides> Plain>
  CellBoundaries(std::initializer_list<Plain> axes) : plain_(axes) {}
  explicit CellBoundaries(std::vector<Sides> axes) : axes_(std::move(axes)) {}

  // Internal.
  std::vector<Boundaries> for_each_field(const detail::grid::CellType& cell, int rank) const;

 private:
  // One of the three is given.
  std::optional<CellBoundary> all_;
  std::optional<Boundaries> plain_;
  std::vector<Sides> axes_;
};

}  // namespace lanewise
LANEWISE_EXPORT_END
