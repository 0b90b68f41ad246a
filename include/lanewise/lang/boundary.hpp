// What lies beyond the edges of an array.
#pragma once

#include <initializer_list>
#include <span>

#include "lanewise/lang/handle.hpp"

namespace lanewise {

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

  // Internal.
  enum class Kind : std::uint8_t { stored, periodic, clamp, constant, mirror };
  Kind kind;
  detail::Number value;

 private:
  Boundary(Kind its_kind, detail::Number its_value) : kind(its_kind), value(its_value) {}
};

/// One boundary for all sides, or `{{before, after}, ...}` with a pair for each axis.
class Boundaries {
 public:
  struct Sides {
    Boundary before = Boundary::stored();
    Boundary after = before;
  };

  Boundaries(Boundary all = Boundary::stored());
  Boundaries(std::initializer_list<Sides> axes) : Boundaries(std::span(axes)) {}
  explicit Boundaries(std::span<const Sides> axes);

  /// The sides of one of `rank` axes. Throws if pairs were given for another number of axes.
  const Sides& of(int axis, int rank) const;

 private:
  Sides axes_[max_rank];
  int rank_ = -1;
};

namespace detail {

/// Like `load`, for any position.
void load_extended(ArrayHandle array, const Operand* indices, const Boundaries& boundaries,
                   Location where, Handle* fields);

}  // namespace detail
}  // namespace lanewise
