// A radix pass in which a group sorts its tile in shared memory, so that each digit's elements
// leave as one run.
#include <algorithm>
#include <tuple>

#include "lanewise/tensor/creation.hpp"
#include "lanewise/tensor/cumulative.hpp"
#include "tensor/sort/radix.hpp"

namespace lanewise::detail::tensor {
namespace {

constexpr int digits = RadixPass::digits;
constexpr int lanes = digits;  // Each lane looks after one digit.
/// A team ranks consecutive elements together. It is a subgroup where those have this size.
constexpr int team_lanes = 32;
constexpr int teams = lanes / team_lanes;

/// Up to this many tiles in a row, each group adds up their counts itself, which saves a launch.
constexpr int few_tiles = 32;

bool teams_are_subgroups(const RadixPass& pass) {
  return target_of(pass.patterns).known_subgroup_size() == team_lanes;
}

/// The elements of a lane: as many as the row has, and as registers and shared memory hold.
int items_for(const RadixPass& pass) {
  const std::int64_t length = pass.patterns.shape()[1];
  const int bytes = std::max(size_of(pass.order.type), 4) +
                    (pass.moved_positions ? size_of(position_type(length)) : 0);
  const std::int64_t tables = (teams_are_subgroups(pass) ? 1 : 2) * teams * digits * 4 + 3072;
  const std::int64_t room =
      std::min<std::int64_t>(pass.patterns.device().info().limits.shared_bytes, 48 << 10) - tables;
  int items = power_to_cover(divide_up(length, lanes), 16);
  while (std::int64_t{items} * lanes * bytes > room) items /= 2;
  // WebGPU has no way to bound a kernel's registers, and with more items few groups fit at once.
  return pass.patterns.device().name().starts_with("webgpu") ? std::min(items, 12) : items;
}

void count_kernel(const PassArguments& arguments, const AnyArray& table, int items) {
  const AnyLanes& launch = arguments.launch;
  const Value row = launch.group_index(0);
  const Value lane = flat_local_index();
  const AnyArray tally = shared_array(int32, digits, uninitialized);
  tally[lane] = 0;
  const auto count = [&](const Value& pattern) {
    atomic_add(tally[arguments.digit_of(pattern)], 1);
  };
  const Value begin = launch.group_index(1) * (items * lanes);
  const Value left = arguments.patterns.shape(1) - begin;
  const int width = std::min(items, 4);
  const Value offset = cast(lane, begin.dtype());
  barrier();
  if_(left >= items * lanes, [&] {
    std::vector<Value> patterns(items);
    for (int k = 0; k < items; ++k) {
      patterns[k] =
          arguments.patterns(row, begin + offset * width + (k / width * width * lanes + k % width));
    }
    std::ranges::for_each(patterns, count);
  }).else_([&] {
    for (const Value& k : range((left - offset + (lanes - 1)) / lanes))
      count(arguments.patterns(row, begin + k * lanes + offset));
  });
  barrier();
  table(row, launch.group_index(1), lane) = tally[lane];
}

Tensor count_digits(const RadixPass& pass, const Shape& tiles, int items) {
  Tensor counts = empty({tiles[0], tiles[1], digits}, position_type(pass.patterns.shape()[1]),
                        pass.patterns.device());
  run_pass({"radix count", {1, lanes}}, tiles, pass, false, count_kernel, as_inout(counts),
           fixed(items));
  if (tiles[1] <= few_tiles) return counts;
  return cumulative_sum(counts, {.axis = 1, .dtype = counts.dtype()});
}

struct MoveForm {
  int items;
  bool few;  // Whether a row has at most `few_tiles`.
  int subgroup_size;
};

class MoveKernel {
 public:
  /// `table` has the counts of the tiles if a row has several: running ones, unless they are few.
  static void record(const PassArguments& arguments, const AnyArray& table, const Value& one,
                     const MoveForm& form) {
    MoveKernel(arguments.launch, arguments, table, one, form);
  }

 private:
  MoveKernel(const AnyLanes& launch, const PassArguments& arguments, const AnyArray& table,
             const Value& one, const MoveForm& form)
      : arguments_(arguments),
        items_(form.items),
        by_subgroups_(form.subgroup_size == team_lanes),
        one_(one),
        row_(launch.group_index(0)),
        tile_(launch.group_index(1)),
        lane_(flat_local_index()),
        member_(lane_ & (team_lanes - 1)),
        team_base_((lane_ >> 5) * digits),
        counters_(shared_array(int32, std::int64_t{teams} * digits, uninitialized)),
        votes_(by_subgroups_ ? AnyArray()
                             : shared_array(uint32, std::int64_t{teams} * digits, uninitialized)),
        shifts_(shared_array(launch.index_type(), digits, uninitialized)) {
    const int items = form.items;
    const Value begin = tile_ * (items * lanes);
    size_ = cast(min(arguments.patterns.shape(1) - begin, begin.like(items * lanes)), int32);
    for (int team = 0; team < teams; ++team) {
      counters_[lane_ + team * digits] = 0;
      if (!by_subgroups_) votes_[lane_ + team * digits] = 0;
    }
    // Past the row's end are elements that sort last, and so stay behind the real ones.
    const Value first = cast((lane_ >> 5) * (team_lanes * items) + member_, begin.dtype());
    const auto place = [&](int k) { return begin + first + k * team_lanes; };
    const Value length = arguments.patterns.shape(1);
    std::vector<Value> patterns(items), ranks(items);
    for (Value& pattern : patterns)
      pattern = cast(arguments.order.last_pattern(), arguments.order.pattern_type());
    const auto load = [&](int k) { patterns[k] = arguments.patterns(row_, place(k)); };
    each_item([&](int k) { return place(k) < length; }, load);
    barrier();
    for (int k = 0; k < items; ++k) {
      const Value digit = arguments.digit_of(patterns[k]);
      // One register holds both until they are needed.
      ranks[k] = rank_in_team(digit) * digits + digit;
    }
    barrier();
    place_digits(table, form.few, form.subgroup_size);
    barrier();

    const AnyArray sorted =
        shared_array(patterns[0].dtype(), std::int64_t{items} * lanes, uninitialized);
    const AnyArray origins =
        arguments.moved_positions
            ? shared_array(launch.index_type(), std::int64_t{items} * lanes, uninitialized)
            : AnyArray();
    for (int k = 0; k < items; ++k) {
      const Value slot =
          counters_[team_base_ + (ranks[k] & (digits - 1))] + (ranks[k] >> RadixPass::digit_bits);
      sorted[slot] = patterns[k];
      if (origins) origins[slot] = arguments.origin_of(row_, min(place(k), length - 1));
    }
    barrier();
    write_runs(sorted, origins);
  }

  /// Only a row's last tile tests which items exist.
  template <class Exists, class Visit>
  void each_item(const Exists& exists, const Visit& visit) {
    const auto all = [&](bool tests) {
      for (int k = 0; k < items_; ++k) tests ? void(if_(exists(k), [&] { visit(k); })) : visit(k);
    };
    if_(size_ == items_ * lanes, [&] { all(false); }).else_([&] { all(true); });
  }

  /// The team's lanes that have this digit, as bits.
  Value match(const Value& digit) {
    if (!by_subgroups_) {
      const Position slot = {team_base_ + digit};
      atomic_or(votes_[slot], cast(1, uint32) << as_unsigned(member_));
      barrier();
      return votes_[slot];
    }
    // Lane j finds the lanes whose low five bits are j, and those whose high three are. That takes
    // half the instructions of comparing its own digit with each vote.
    Value unlike[] = {cast(0, uint32), cast(0, uint32)};
    for (int bit = 0; bit < RadixPass::digit_bits; ++bit) {
      const Value votes = cast(subgroup_ballot((digit & (one_ << bit)) != 0), uint32);
      unlike[bit / 5] |= votes ^ as_unsigned(member_ << (31 - bit % 5) >> 31);
    }
    const Value low = subgroup_shuffle(unlike[0], digit & 31);
    return ~(low | subgroup_shuffle(unlike[1], digit >> 5));
  }

  /// How many of the team's earlier elements have this digit.
  Value rank_in_team(const Value& digit) {
    const Position slot = {team_base_ + digit};
    const Value peers = match(digit);
    const auto count = [&](const Value& bits) { return cast(popcount(bits), int32); };
    const Value below = count(peers & ((peers.like(1) << as_unsigned(member_)) - 1));
    const Value leads = (peers >> as_unsigned(member_)) == 1;  // It is the last of them.
    if (by_subgroups_) {
      Value earlier = below.like(0);
      if_(leads, [&] { earlier = atomic_add(counters_[slot], below + 1); });
      const Value leader = 31 - cast(countl_zero(peers), int32);
      return below + subgroup_shuffle(earlier, leader & 31);
    }
    const Value rank = counters_[slot] + below;
    barrier();
    if_(leads, [&] {
      counters_[slot] = rank + 1;
      votes_[slot] = 0;
    });
    barrier();
    return rank;
  }

  /// The count of this lane's digit in the whole row, and in the tiles before this one.
  std::pair<Value, Value> look_up(const AnyArray& table, bool few) {
    const Value zero = tile_.like(0);
    const auto entry = [&](const Value& tile) {
      return cast(table(row_, tile, lane_), zero.dtype());
    };
    if (!few) return {entry(table.shape(1) - 1), select(tile_ > 0, entry(tile_ - 1), zero)};
    Value all = zero;
    Value earlier = zero;
    for (const Value& tile : range(table.shape(1))) {
      const Value count = entry(tile);
      all += count;
      earlier += select(tile < tile_, count, zero);
    }
    return {all, earlier};
  }

  /// Turns each counter into its team's start in the sorted tile, and finds how far each digit's
  /// run moves from there.
  void place_digits(const AnyArray& table, bool few, int subgroup_size) {
    const DType type = tile_.dtype();
    std::vector<Value> before = {lane_.like(0)};
    for (int team = 0; team < teams; ++team)
      before.push_back(before.back() + counters_[lane_ + team * digits]);
    std::vector<Value> counts = {cast(before.back(), type)};
    Value earlier = tile_.like(0);
    if (table) std::tie(counts.emplace_back(), earlier) = look_up(table, few);
    const std::vector<Scanned> starts = group_scan(ScanBy::sum, counts, subgroup_size);
    for (int team = 0; team < teams; ++team) {
      counters_[lane_ + team * digits] = cast(starts[0].exclusive, int32) + before[team];
    }
    shifts_[lane_] = starts.back().exclusive + earlier - starts[0].exclusive;
  }

  void write_runs(const AnyArray& sorted, const AnyArray& origins) {
    const auto write = [&](int k) {
      const Value slot = lane_ + k * lanes;
      const Value pattern = sorted[slot];
      const Position target = {row_,
                               shifts_[arguments_.digit_of(pattern)] + cast(slot, row_.dtype())};
      if (arguments_.moved_patterns) arguments_.moved_patterns[target] = pattern;
      if (origins) arguments_.moved_positions[target] = origins[slot];
    };
    each_item([&](int k) { return lane_ + k * lanes < size_; }, write);
  }

  const PassArguments& arguments_;
  int items_;
  bool by_subgroups_;
  Value one_, row_, tile_, lane_, member_, team_base_, size_;
  AnyArray counters_, votes_, shifts_;
};

}  // namespace

void move_in_groups(const RadixPass& pass) {
  const int items = items_for(pass);
  const Shape tiles{pass.patterns.shape()[0],
                    divide_up(pass.patterns.shape()[1], std::int64_t{items} * lanes)};
  const std::optional<Tensor> table =
      tiles[1] > 1 ? std::optional(count_digits(pass, tiles, items)) : std::nullopt;
  const MoveForm form{items, tiles[1] <= few_tiles, target_of(pass.patterns).known_subgroup_size()};
  // NVRTC tests a bit with a constant mask in three instructions, and with an unknown one in one.
  const int one = 1;
  run_pass({"radix move", {1, lanes}}, tiles, pass, true, MoveKernel::record, as_in(table), one,
           fixed(form));
}

}  // namespace lanewise::detail::tensor
