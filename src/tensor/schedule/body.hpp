// What one kernel computes, with the sizes that it has in one plan.
#pragma once

#include "tensor/schedule/machine.hpp"
#include "tensor/schedule/reductions/fixed_order.hpp"
#include "tensor/schedule/step.hpp"

namespace lanewise::detail::tensor {

struct Axis {
  enum class Role : std::uint8_t { kept, reduced, inner, none };

  std::int64_t tiles() const { return (size - 1) / tile + 1; }

  std::int64_t size;
  Role role = Role::kept;
  /// The adjacent indices that a lane takes at once.
  int tile = 1;
  /// If it runs over several axes as one, those, whose indices come from its own by division.
  std::vector<int> digits = {};
  Walk walk = {};
  /// Of an inner axis, whose tile and walk are then set from the start.
  bool has_fixed_order = false;
};

/// A position in an array, or a number that depends on the indices.
struct Place {
  Affine index;
  /// The strides for a gather's indices.
  Shape picked = {};
};

/// An array that a plan uses. The first are the graph's vertices.
struct ArrayInfo {
  DType type;
  std::int64_t size;
  bool is_aligned = true;
};

/// A load or a store.
struct Access {
  int array, place;
  int step;  // -1 for a store.
  int element_bytes;
  double bytes;  // That it touches, each counted once.
};

struct Body {
  std::vector<int> axes_in(Axis::Role role) const;
  AxisSet set_of(Axis::Role role) const;
  std::int64_t size_of(Axis::Role role) const;
  /// Over the kept and the reduced axes.
  double elements() const;
  bool is_small() const;
  Box box() const;

  /// Whether a reduction's result is used along the axes that it reduces.
  bool has_phases() const;
  /// The work of the steps that depend on all of `with` and none of `without`, each once.
  double work(AxisSet with = 0, AxisSet without = 0) const;
  /// In the units of `code_of`, with a step counted in every branch that computes it. Counting
  /// stops soon after `most`.
  double code(const Machine& machine, double most) const;
  std::vector<Access> accesses() const;
  /// The loads that are computed even where they are not chosen, and so may be out of range.
  std::vector<bool> speculative_steps() const;

  /// It takes the number of one that is no longer used, if there is one.
  int add(Axis axis);
  int add(Step step);
  int add(const Place& place);
  /// Removes the steps and places that no store needs, and sets the rest's axes and phases.
  void annotate();

  std::vector<Axis> axes;
  std::vector<Step> steps;
  std::vector<Place> places;
  std::vector<Store> stores;
  /// The axis that counts the chunks into which the reduced one is cut, or -1.
  int chunk_axis = -1;
  /// Set if a reduction across it is reproducible.
  std::optional<FixedOrder> order;
};

/// How far `place` is from `anchor` on each axis, if it is only a few indices. Axes with stride 1
/// are counted in the result's `start`.
std::optional<Affine> shift_between(const Place& anchor, const Place& place);

}  // namespace lanewise::detail::tensor
