// Fuses a Fourier transform with the work around it. Its first kernel computes the operands in
// place of loading them, and its last one goes on to the maps that follow:
//
//   a = x * h;  b = fft(a);  c = abs(b)      becomes      operands: x * h      results: c = abs(.)
//
// These two *ends* are bodies like any other. But the transform chooses which lane has which
// element, so each has three axes: the one that its kernel transforms, and all those before and
// after it.
#pragma once

#include "tensor/schedule/lower.hpp"
#include "tensor/schedule/plan.hpp"

namespace lanewise::detail::tensor {

struct TransformBodies {
  /// The vertices that they load.
  std::vector<int> inputs() const;

  Body operands, results;
};

/// The first root is a transform. Nothing if they make no kernel; `obstacle` is then as in
/// `Lowered`.
std::optional<TransformBodies> lower_transform(const LoweringSource& source,
                                               std::span<const int> roots, int& obstacle);

/// All that the code of an end depends on.
struct EndForm {
  Form form;
  int before, along, after;  // Axes.
  /// The steps of the real part, and of the imaginary one. -1 for a part of a result that is
  /// unused.
  std::vector<int> parts;
};

struct End {
  EndForm form;
  /// Its arguments. The form has been moved out of it.
  Launch launch;
  /// Set if it only moves the elements, in order, from or to an array from this position on, which
  /// is aligned as a complex number is.
  std::optional<std::int64_t> plain_from = {};
  /// Whether most of its memory is closer along another axis than along the transformed one.
  bool lies_across = false;
};

struct PlannedTransform {
  Operation operation;
  DType type;
  Shape shape;  // Of the operands.
  End operands, results;
};

/// Fills in a launch. Its summary lacks the start, which says how the transform is done.
void plan_transform(const Graph& graph, int transform, TransformBodies bodies,
                    const std::vector<ArrayInfo>& arrays, const Machine& machine, Launch& launch);

}  // namespace lanewise::detail::tensor
