// The few things about a launch that its code may depend on. Sizes and values are among them only
// in a hot variant.
#pragma once

#include <cstdint>
#include <vector>

#include "lanewise/ir/op.hpp"

namespace lanewise::detail {

/// Offsets and lane positions stay in 32 bits below this. The margin leaves room for a partial
/// group, and for a constant that code generation moves out of an offset.
inline constexpr std::int64_t narrow_index_limit = (std::int64_t{1} << 31) - (1 << 21);

/// Of an array that tiles are taken from. Pairs are for its last axis but one, and its last.
struct TileFacts {
  /// The one of those along which memory runs, or -1.
  int fast = -1;
  /// Whether every run along it starts on a multiple of 16 bytes, and whether it ends on one.
  bool starts_aligned = false, ends_aligned = false;
  /// Whether a `TileMap` can describe it.
  bool can_be_mapped = false;
  /// Whether each of the kernel's tiles divides that axis.
  bool is_whole[2] = {};

  bool operator==(const TileFacts& other) const = default;
};

struct ParameterFacts {
  bool on_device = true;   // False for a value that the host supplies.
  bool contiguous = true;  // The last axis has stride 1.
  bool aligned = true;     // So has it, and every row starts on a multiple of 16 bytes.
  bool restricted = true;  // See `ir::Array`.
  int allocation = -1;     // See `ir::Array`.
  /// If many lanes add to a small array, a power of two above all its offsets. Otherwise 0.
  int crowded_span = 0;
  TileFacts tiles = {};

  bool operator==(const ParameterFacts& other) const = default;
};

/// Where a launch's size comes from.
enum class Counts : std::uint8_t { host, device_lanes, device_groups };

/// The length of a launch's last axis: not worth widening; worth it; or so long that every row of
/// a group has whole runs of `run_threads` threads.
enum class Rows : std::uint8_t { brief, medium, lengthy };
inline constexpr int run_threads = 32;

/// An integer that the host supplies, such as a `shape`, and the value that it is known to have.
struct Known {
  detail::Op op;
  int array, field, axis;
  std::int64_t value = 0;

  bool operator==(const Known& other) const = default;
};

struct Facts {
  std::vector<ParameterFacts> parameters;
  /// For each site, a bit for each axis on which its accesses are proved in range. That of an
  /// `overflows` has the first bit if it is proved false.
  std::vector<std::uint8_t> proved;
  Counts counts = Counts::host;
  bool wide_index = false;  // Offsets and positions need 64 bits.
  bool folded = false;      // The groups do not fit the hardware's grid axis by axis.
  Rows rows = Rows::medium;
  /// How many lanes a thread can take, with enough threads left to fill the device; and if that is
  /// above 1, a bit for each axis that is long enough to give them.
  int spare_lanes = 1;
  unsigned long_axes = 0;
  /// A parameter with a position for each lane, by which they are dealt out; or -1.
  int lane_order = -1;
  std::vector<Known> known = {};

  bool operator==(const Facts& other) const = default;
};

}  // namespace lanewise::detail
