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

  auto operator<=>(const Usage& other) const = default;
};

struct Survey {
  std::vector<Usage> arrays;
  /// The most iterations of each loop that has a known limit.
  std::map<Value, std::int64_t> trips;
};

/// The subject has no jumps but its loops' exits.
Survey survey(const Subject& subject, const passes::LaunchValues& launch);

}  // namespace lanewise::detail::derive
