// Points and vectors inside a kernel, with as many axes and of the type that the program chooses.
#pragma once

#include <vector>

#include "lanewise/derive/in_kernels.hpp"
#include "lanewise/lang/language.hpp"
#include "lang/linear.hpp"

namespace lanewise::detail::spatial {

/// Assign to its components: assigning to the whole may only rebind it on the host.
using Point = std::vector<Value>;

template <class Component>
Point make_point(std::size_t axes, const Component& component) {
  Point point(axes);
  for (int axis = 0; axis < std::ssize(point); ++axis) point[axis] = Value(component(axis));
  return point;
}

Point plus(const Point& a, const Point& b);
Point minus(const Point& a, const Point& b);
Point times(const Point& a, const Value& factor);
/// It is fused in one way wherever it stands, so equal operands give equal bits.
Value inner(const Point& a, const Point& b);
Point crossed(const Point& a, const Point& b);
Point without_slope(const Point& a);
Value largest_magnitude(const Point& a);
Value is_finite(const Point& a);

/// A row of an array with two axes.
Point row_of(const AnyArray& array, const Value& row, int axes);
/// Some fields of an element of an array with one axis.
Point fields_of(const AnyArray& array, const Value& position, int first, int count);
void store_fields(const AnyArray& array, const Value& position, int first, const Point& values);

/// In a build: unless the data is sound, this is a fault, and so is every query until the next.
void check_data(const Value& is_sound, const AnyArray& flaw, const std::string& problem,
                Location where = Location::here());

/// For a position that a structure's own data gives, and that is at most `last`. The prover can
/// see that the result is, and so leaves out the bounds check.
Value known_below(const Value& position, const Value& last);

struct Box {
  Point low, high;
};

}  // namespace lanewise::detail::spatial
