// What the sizes of one launch prove about the positions that its lanes touch.
#pragma once

#include <map>
#include <span>

#include "derive/subject.hpp"
#include "passes/prover.hpp"

namespace lanewise::detail::derive {

/// How often one element of an array can be reached by its loads, or by its stores.
enum class Overlap : std::uint8_t { any_lanes, one_lane, once };

struct Usage {
  Overlap loads = Overlap::any_lanes;
  Overlap stores = Overlap::any_lanes;
  /// Whether no load sees what the launch has written.
  bool reads_first = false;
  /// Whether there may be loads for half of its elements, so that a new array of its size is cheap.
  bool is_dense = false;
  /// Its shape, if it is small, and each lane loads its elements several times over. A lane then
  /// sums their cotangents for itself.
  std::vector<std::int64_t> private_shape = {};
  /// Whether its loads keep to a box of at most half its size, which is all that need be kept.
  bool has_window = false;

  auto operator<=>(const Usage& other) const = default;
};

/// As many iterations as this need no checkpoints: each has a slot for its state.
inline constexpr std::int64_t short_loop = 32;

/// All that an adjoint's code may depend on.
struct Findings {
  std::vector<Usage> arrays;
  Block short_loops = {};
  Block bounded_loops = {};  // Those that `Survey::trips` has, in a launch that the host counts.
  /// Whether it is worth a kernel to avoid the atomics that all lanes aim at one element. A
  /// processor's vectors sum those at little cost.
  bool avoids_crowds = false;

  auto operator<=>(const Findings& other) const = default;
};

struct Window {
  Shape origin, shape;
};

struct Survey {
  Findings findings;
  std::map<int, Window> windows;  // By parameter.
  /// The most iterations of each loop that has a known limit.
  std::map<Value, std::int64_t> trips;
};

/// The subject has no jumps but its loops' exits.
Survey survey(const Subject& subject, const passes::LaunchValues& launch);

}  // namespace lanewise::detail::derive
