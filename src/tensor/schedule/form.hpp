// All that the code of a scheduled kernel depends on. Sizes, strides and offsets are parameters, so
// one form serves many shapes.
#pragma once

#include "tensor/schedule/step.hpp"

namespace lanewise::detail::tensor {

/// How lanes share a kernel's indices.
enum class Style : std::uint8_t {
  lanes,       // A processor's lane for each element.
  threads,     // A GPU's thread for each tile, or several.
  transposed,  // A group for each square of the last two axes, which transposes some loads in
               // shared memory.
  teams,       // For reductions: a team of lanes for each tile of the kept axes.
  end,         // It is one end of a transform, whose kernel chooses the points.
};

struct Teams {
  /// Whether a team's lanes are neighbours. Otherwise neighbours have neighbouring results.
  bool along_rows = true;
  int size = 1;
  int count = 1;  // In a group.
  int subgroup_size = 1;
};

struct Transposition {
  int side = 64;
  int across = 0, down = 0;  // Lanes.
  int width = 1;             // Adjacent elements of a lane.
  /// Steps: those that are transposed, and the others that every element needs.
  std::vector<int> loads = {}, straight_loads = {};
};

struct Tiling {
  Style style = Style::lanes;
  bool is_gpu = false;
  /// The kept axes, slowest first. A group has one index on the outer ones.
  std::vector<int> outer = {}, inner = {};
  int reduced = -1, chunk = -1;
  /// The tiles of a thread, a group's length apart.
  int repeats = 1;
  Teams teams = {};
  Transposition transposition = {};
};

/// `factor`, times a parameter if there is one.
struct Amount {
  std::int64_t factor = 0;
  int parameter = -1;
};

struct AxisForm {
  int tile = 1;
  /// Whether the tile divides the size. False unless the code relies on it.
  bool is_whole = true;
  std::vector<int> digits = {};
  Walk walk = {};
  /// Parameters. After `tiles` come the two that divide by it.
  int size = -1, tiles = -1;
};

/// `base + constant + sum(by * (index + shift)) + sum(picked * operand)`.
struct PlaceForm {
  struct Term {
    int axis;
    Amount by;
    int shift;
  };

  Amount base;
  std::int64_t constant;
  std::vector<Term> terms;
  std::vector<Amount> picked;
  /// A power of two that divides all the amounts that have parameters, and `size`.
  int unit;
  /// Of the array, if the place may be outside it, and must be brought back.
  std::optional<Amount> size;
};

/// A step's `item` counts among the kernel's own arguments: the arrays that it reads and then those
/// that it writes; its numbers; or its gathers' sources.
struct Form {
  bool is_wide;  // Whether indices have 64 bits.
  Tiling tiling;
  std::vector<AxisForm> axes;
  std::vector<Step> steps;
  std::vector<PlaceForm> places;
  std::vector<Store> stores;
  /// Parameters: the tiles on all the inner axes, and those in a chunk of the reduced one.
  int inner_tiles = -1, chunk_tiles = -1;
};

}  // namespace lanewise::detail::tensor
