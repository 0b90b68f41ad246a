// What lies beyond the edges of an array.
#pragma once

#include <initializer_list>
#include <span>

#include "lanewise/lang/handle.hpp"

LANEWISE_EXPORT_BEGIN
namespace lanewise {

class Boundary;

namespace detail {

struct BoundaryRule {
  enum class Kind : std::uint8_t { stored, periodic, clamp, constant, mirror };
  Kind kind;
  Number value;  // The constant, or the mirror's sign.
};

inline const BoundaryRule& rule_of(const Boundary& boundary);

struct BoundaryList;

}  // namespace detail

/// What a read beyond one edge of an array gives.
class Boundary {
 public:
  /// Nothing special: `at` checks its index like any other access.
  static Boundary stored() { return {Kind::stored, 0}; }
  /// The array repeats.
  static Boundary periodic() { return {Kind::periodic, 0}; }
  /// The nearest element.
  static Boundary clamp() { return {Kind::clamp, 0}; }
  /// `value`, in every field.
  static Boundary constant(detail::Number value) { return {Kind::constant, value}; }
  /// The array's reflection, which repeats the edge element, times `sign` (1 or -1).
  static Boundary mirror(int sign = 1);

 private:
  using Kind = detail::BoundaryRule::Kind;
  friend const detail::BoundaryRule& detail::rule_of(const Boundary& boundary);
  Boundary(Kind kind, detail::Number value) : rule_{kind, value} {}

  detail::BoundaryRule rule_;
};

inline const detail::BoundaryRule& detail::rule_of(const Boundary& boundary) {
  return boundary.rule_;
}

/// One boundary for all sides, or `{{before, after}, ...}` with a pair for each axis.
class Boundaries {
 public:
  /// The two ends of one axis.
  struct Sides {
    Boundary before = Boundary::stored();
    Boundary after = before;
  };

  Boundaries(Boundary all = Boundary::stored());
  Boundaries(std::initializer_list<Sides> axes) : Boundaries(std::span(axes)) {}
  explicit Boundaries(std::span<const Sides> axes);

 private:
  friend struct detail::BoundaryList;

  Sides axes_[max_rank];
  int rank_ = -1;
};

namespace detail {

struct BoundaryList {
  /// The sides of one of `rank` axes. Throws if pairs were given for another number of axes.
  static const Boundaries::Sides& sides(const Boundaries& list, int axis, int rank);
};

/// Like `load`, for any position.
void load_extended(ArrayHandle array, const Operand* indices, const Boundaries& boundaries,
                   Location where, Handle* fields);

}  // namespace detail
}  // namespace lanewise
LANEWISE_EXPORT_END
