// A tile in shared memory, in the swizzled panels that `ir/matrix_units.hpp` describes. They also
// keep plain accesses to rows and to columns out of each other's banks.
#pragma once

#include "passes/tiles/group.hpp"

namespace lanewise::detail::passes {

struct Panels {
  Sides sides;
  int fast = 1;  // The axis along which memory runs.
  DType type = float32;

  Panels turned() const { return {sides.turned(), 1 - fast, type}; }
  bool operator==(const Panels& other) const = default;
};

class SharedTile {
 public:
  /// It starts at `start` in its room, if that is given.
  SharedTile(Group& group, const Panels& its_panels, const Room& its_room, Expr start = {});
  SharedTile turned() const;

  /// The elements across a panel.
  int width() const;
  /// Of a spot that starts a chunk which the swizzle leaves in place.
  Expr offset(Spot spot, const ThreadMap& map = {}) const;

  /// Writes the part of `tile` whose spots have the bits `chosen` within `fixed`. The other bits
  /// close up, so that part is as large as this.
  void write(const Registers& tile, Spot fixed = 0, Spot chosen = 0) const;
  /// Reads a tile of these sides, which starts at `origin`, and `moved` further along `axis`.
  Registers read(Sides sides, const ThreadMap& map, Spot origin = 0, int axis = 0,
                 Expr moved = {}) const;

  Panels panels;
  Room room;

 private:
  int plain(Spot spot) const;
  Expr plain(const ThreadMap& map) const;
  Expr place(Expr plain_part, Spot spot) const;
  int run_of(const ThreadMap& map, Sides sides) const;
  bool read_matrices(Registers& tile, Spot origin) const;

  Group* group_;
  Expr start_;
  DType word_;
};

/// The same tile in another map. With `most_bytes`, it goes through shared memory in parts of that
/// size if it can.
Registers rearranged(Group& group, const Registers& tile, const ThreadMap& map, int most_bytes);

}  // namespace lanewise::detail::passes
