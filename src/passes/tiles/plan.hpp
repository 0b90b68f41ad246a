// Decides how a GPU runs a kernel's tiles: its threads, the map of each value, the way of each
// product, and how the factors reach shared memory.
#pragma once

#include "passes/tiles/products.hpp"
#include "passes/tiles/sides.hpp"

namespace lanewise::detail::passes {

/// A value, without the turns and spreads that lead to its use.
struct Source {
  Source(const Program& program, Value used);

  Value value;
  bool is_turned = false;
};

struct TilePlan {
  static constexpr int most_stages = 4;

  /// `stages` is the most that a pipeline may have. With 0, factors stay in registers, and pass
  /// through shared memory in slices. Throws `Unsupported` for a tile that is too large.
  TilePlan(const TileSides& sides, const Context& context, int stages);

  /// A factor that is put into shared memory where it is made.
  struct Staged {
    Value source;
    Panels panels;
    Value last_use;          // In the block of `source`.
    bool is_copied = false;  // Whether the copy engine brings it.
  };
  struct Product {
    Multiplier multiplier;
    ThreadMap map = {};
    int staged[2] = {-1, -1};
    bool holds_a = false;  // Whether matrix units take it from registers.
  };

  bool has_engines() const;

  int stages;
  std::vector<int> uses;
  int threads = 0;
  std::map<Value, Product> products;
  std::vector<Staged> staged;
  std::vector<ThreadMap> maps;  // For each node of `TileSides`.
  /// For each value: whether the threads must hold it.
  std::vector<bool> is_held;
  /// The loads of factors that can be made for a later iteration, each with its loop.
  std::map<Value, Value> prefetched;
};

/// The error for a tile that a device cannot hold.
[[noreturn]] void refuse_tile(const TileSides& sides, Value value, Sides tile, std::int64_t fitting,
                              const std::string& reason);

}  // namespace lanewise::detail::passes
