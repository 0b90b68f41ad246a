// Index arithmetic. Every position in a kernel is a sum of multiples of its axes' indices.
#pragma once

#include <array>
#include <optional>

#include "tensor/graph/graph.hpp"

namespace lanewise::detail::tensor {

inline constexpr int max_axes = 20;
/// A bit for each axis.
using AxisSet = std::uint32_t;
inline AxisSet only(int axis) { return AxisSet{1} << axis; }

/// The indices that each axis takes, both ends included.
struct Box {
  /// Over the axes of a shape.
  static Box of(std::span<const std::int64_t> sizes);

  std::array<std::int64_t, max_axes> low = {}, high = {};
};

struct Affine {
  /// The row-major position among some of the axes.
  static Affine row_major(std::span<const std::int64_t> sizes, AxisSet axes = ~AxisSet{0});

  AxisSet axes() const;
  std::int64_t least(const Box& box) const;
  std::int64_t greatest(const Box& box) const;
  /// Without the axes that have only one index in the box.
  Affine within(const Box& box) const;
  void add(const Affine& other, std::int64_t times);
  bool operator==(const Affine& other) const = default;

  std::array<std::int64_t, max_axes> by = {};
  std::int64_t start = 0;
};

/// Cutting an axis in two, of which the second has `inner` indices.
struct Split {
  int axis = -1;
  std::int64_t inner = 0;
};

/// Where a view's element number `position` is, in the value that it is a view of. Nothing if that
/// is not affine in the box; `remedy` is then set if a split would bring it closer.
std::optional<Affine> through(const Layout& view, Affine position, const Box& box, Split& remedy);

/// One operand of a join, at the positions where it is chosen.
struct Piece {
  int input;
  Box box;
  Affine position;  // In the operand's vertex.
  /// It is negative for this piece and those before.
  Affine test;
  std::int64_t length;  // On the join's axis, within the box.
};
/// The pieces that a join's element number `position` may be in. None if that is not affine.
std::vector<Piece> pieces_of(const Graph& graph, int join, const Affine& position, const Box& box,
                             Split& remedy);

}  // namespace lanewise::detail::tensor
