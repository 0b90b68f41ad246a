// One pass of a transform, which is one kernel: what its code depends on, and its numbers.
//
// The data is (before, along, after), and the pass works along the middle axis. An axis that is too
// long for one pass is cut into factors, as the stages of a Stockham transform: with `done` the
// product of the earlier passes' lengths, each of its `parts` is a *line* that
//
//   reads    x[part + k * parts],  times exp(-2 pi i k (part % done) / (done * length))
//   writes   y[part / done * done * length + part % done + k * done]
//
// The exponent is always negative. An inverse transform conjugates what it reads and writes.
#pragma once

#include <vector>

#include "lanewise/core/dtype.hpp"

namespace lanewise::detail::fourier {

/// How the numbers in memory stand for those of a pass. A real signal of even length is transformed
/// as half as many complex numbers, whose spectrum is *packed*.
enum class Fold : std::uint8_t {
  none,
  real,       // They have no imaginary parts.
  pairs,      // Two real neighbours are one complex number.
  far_pairs,  // The same for neighbours in a line, which are `parts` apart.
  hermitian,  // Half of a real signal's spectrum stands for the whole.
  packing,    // Such a half is packed as it is read.
  unpacking,  // A packed spectrum gives such a half.
  mirroring,  // A term of the other half is written as its conjugate in this one.
};

struct SideForm {
  bool is_real() const { return fold == Fold::real || fold == Fold::pairs; }

  Fold fold = Fold::none;
  /// Whether each element is multiplied by that of a table. One that is written is conjugated
  /// first.
  bool is_weighted = false;
  /// Whether elements from a limit on are read as zeros, or are not written.
  bool is_cut = false;
  /// Whether neighbouring lanes take neighbouring lines, and not neighbours in one line.
  bool is_across = false;
};

/// Among the passes of an axis.
enum class Order : std::uint8_t { only, first, middle, last };

enum class Strategy : std::uint8_t {
  copy,       // The length is 1, so a lane only moves an element.
  registers,  // The threads of a GPU's group share some lines.
  lanes,      // Each lane of a processor's vector has a line.
  columns,    // A processor's vector has one line, and each lane a column of that.
};

struct InRegisters {
  std::vector<int> radices = {};
  int threads = 1;  // For each line.
  int lines = 1;    // In a group.
  /// Whether the results pass through shared memory, to be written in the order of their addresses.
  bool writes_in_order = false;
};

struct InLanes {
  int lanes = 1;
  int capacity = 0;  // The longest column of a lane.
  bool has_odd_radices = false;
  /// For `Strategy::columns`: their number, and the longest line.
  int columns = 1, longest = 0;
};

struct PassForm {
  DType type = float32;
  Strategy strategy = Strategy::copy;
  Order order = Order::only;
  SideForm load = {}, store = {};
  bool has_after = false;
  /// Bluestein's convolution: a transform, a product with a filter, and the way back.
  bool convolves = false;
  /// Of (before, part, after), the one along which a launch's last axis runs, unless it has only
  /// one.
  int lane_axis = 0;
  InRegisters in_registers = {};
  InLanes in_lanes = {};
};

/// The positions of a kernel's numbers.
namespace number {
enum : std::uint8_t {
  // Indices.
  before,
  parts,
  after,
  done,
  length,
  real_length,
  load_extent,  // Of the middle axis in memory.
  store_extent,
  load_limit,
  store_limit,
  first,  // The index before that the launch starts at.
  // Floats.
  load_sign,
  real_scale,
  imaginary_scale,
  twiddle_unit,  // These two are a quarter turn over the period.
  real_unit,
  /// Only on a processor: the radices, from the lowest byte of an int64 on.
  radices,
};
}  // namespace number

/// The complex numbers of shared memory that a line may take, with its padding.
inline int room_for_line(int length) { return length + length / 8 + 16; }

}  // namespace lanewise::detail::fourier
