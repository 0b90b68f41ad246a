// Has a GPU's copy engine bring tiles to shared memory, some iterations of a loop before they are
// needed. The tiles of one iteration make a stage, which has a signal. The stages make a ring.
#pragma once

#include "ir/matrix_units.hpp"
#include "passes/tiles/access.hpp"
#include "passes/tiles/shared_tile.hpp"

namespace lanewise::detail::passes {

class CopyRing {
 public:
  /// It is made at the start of the kernel. Its signals are in that array, from `first_signal` on.
  CopyRing(Group& group, std::vector<Panels> tiles, int stages, int signals, int first_signal);

  /// These two come before the first copy, and after the last use.
  void take_memory();
  void release_memory();

  /// For one thread: starts to fill the stage that is `ahead` of the present one.
  void fill(int ahead, const std::vector<TileAccess>& loads) const;
  /// Waits for the present stage, and gives its tiles.
  std::vector<SharedTile> await() const;
  void advance() const;

  const int stages;

 private:
  SharedTile tile_at(std::size_t position, Expr stage) const;
  void copy(const SharedTile& target, const TileAccess& load, Expr signal) const;

  Group& group_;
  std::vector<Panels> tiles_;
  std::vector<Room> rooms_;
  int signals_, first_signal_;
  Value stage_, parity_;  // Variables.
};

void emit_signal(ir::Builder& out, ir::Signal kind, int signals, Expr which, Expr number);

}  // namespace lanewise::detail::passes
