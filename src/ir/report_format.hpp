// How a running kernel tells the host about faults and prints: positions in arrays of 32-bit words.
#pragma once

#include <cstdint>

#include "lanewise/core/shape.hpp"

namespace lanewise::detail::ir {

/// Each launch has a slot: a word of `Hidden::fault_claim`, and a record in `Hidden::fault_record`.
/// The first lane to swap that word from 0 to 1 fills the record, and sets the word `any`, which
/// comes before all the records. A coordinate takes two words, the low one first.
namespace fault_record {

enum class Kind : std::uint8_t { site, race, uninitialized, launch_counts, loop_limit };

inline constexpr int kernel = 0;  // Never 0 once the record is filled.
inline constexpr int kind = 1;    // `site` is a failed check or access, as the site says.
inline constexpr int site = 2;
inline constexpr int other_site = 3;  // Of the earlier access in a race.
inline constexpr int lane = 4;
inline constexpr int other_lane = lane + 2 * max_rank;
inline constexpr int index = other_lane + 2 * max_rank;
inline constexpr int shape = index + 2 * max_rank;  // Only for parameters.
inline constexpr int words = shape + 2 * max_rank;

inline constexpr int any = 0;
constexpr int start_of(int slot) { return 1 + slot * words; }

}  // namespace fault_record

/// `Hidden::print_log` holds the words used, a flag for lost lines, and then the entries. An entry
/// is the kernel's id, the site, and two words for each value.
namespace print_log {

inline constexpr int used = 0;
inline constexpr int overflowed = 1;
inline constexpr int entries = 2;
inline constexpr int words = 1 << 20;

}  // namespace print_log
}  // namespace lanewise::detail::ir
