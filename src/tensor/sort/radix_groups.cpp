// A radix pass in which a group sorts its tile in shared memory, so that each digit's elements
// leave as one run.
#include <algorithm>
#include <tuple>

#include "lanewise/tensor/creation.hpp"
#include "lanewise/tensor/cumulative.hpp"
#include "tensor/sort/radix.hpp"

namespace lanewise::detail::tensor {
namespace {

using ir::Expr;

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
  return items;
}

Tensor count_digits(const RadixPass& pass, const Shape& tiles, int items) {
  Tensor counts = empty({tiles[0], tiles[1], digits}, position_type(pass.patterns.shape()[1]),
                        pass.patterns.device());
  Job job("radix count");
  const PassArguments arguments(job, pass, false);
  const Job::Argument table = job.writes(counts);
  job.launch(tiles, {1, lanes}, arguments.key() + key_of(items), [&](ir::Builder& out) {
    const Expr row = job.group_index(0);
    const Expr lane = out.flat_local_index();
    const int tally = add_shared(out, int32, digits);
    emit_store(out, tally, {lane}, lane.like(0));
    const auto count = [&](Expr pattern) {
      emit_atomic(out, Atomic::add, tally, {arguments.digit_of(pattern)}, lane.like(1));
    };
    const Expr begin = job.group_index(1) * (items * lanes);
    const Expr left = arguments.patterns.shape(1) - begin;
    const int width = std::min(items, 4);
    const Expr offset = lane.cast(begin.type());
    out.apply(Op::barrier, {});
    out.if_(
        left >= items * lanes,
        [&] {
          std::vector<Expr> patterns(items);
          for (int k = 0; k < items; ++k) {
            patterns[k] = arguments.patterns(
                {row, begin + offset * width + (k / width * width * lanes + k % width)});
          }
          std::ranges::for_each(patterns, count);
        },
        [&] {
          out.for_(left.like(0), (left - offset + (lanes - 1)) / lanes,
                   [&](Expr k) { count(arguments.patterns({row, begin + k * lanes + offset})); });
        });
    out.apply(Op::barrier, {});
    table.store({row, job.group_index(1), lane}, emit_load(out, tally, {lane}));
  });
  if (tiles[1] <= few_tiles) return counts;
  return cumulative_sum(counts, {.axis = 1, .dtype = counts.dtype()});
}

class MoveKernel {
 public:
  /// `table` has the counts of the tiles if a row has several: running ones, unless they are `few`.
  MoveKernel(ir::Builder& builder, const Job& job, const PassArguments& arguments,
             Job::Argument table, bool few, Expr one, int items, const RadixPass& pass)
      : out_(builder),
        arguments_(arguments),
        items_(items),
        by_subgroups_(teams_are_subgroups(pass)),
        one_(one),
        row_(job.group_index(0)),
        tile_(job.group_index(1)),
        lane_(builder.flat_local_index()),
        member_(lane_ & (team_lanes - 1)),
        team_base_((lane_ >> 5) * digits),
        counters_(add_shared(builder, int32, std::int64_t{teams} * digits)),
        votes_(by_subgroups_ ? -1 : add_shared(builder, uint32, std::int64_t{teams} * digits)),
        shifts_(add_shared(builder, job.index_type(), digits)) {
    const Expr begin = tile_ * (items * lanes);
    size_ = min(arguments.patterns.shape(1) - begin, begin.like(items * lanes)).cast(int32);
    for (int team = 0; team < teams; ++team) {
      emit_store(out_, counters_, {lane_ + team * digits}, lane_.like(0));
      if (!by_subgroups_)
        emit_store(out_, votes_, {lane_ + team * digits}, out_.constant(uint32, 0));
    }
    // Past the row's end are elements that sort last, and so stay behind the real ones.
    const Expr first = ((lane_ >> 5) * (team_lanes * items) + member_).cast(begin.type());
    const auto place = [&](int k) { return begin + first + k * team_lanes; };
    const Expr length = arguments.patterns.shape(1);
    std::vector<Expr> patterns(items), ranks(items);
    for (Expr& pattern : patterns)
      pattern = out_.variable(out_.constant(pass.order.pattern_type(), pass.order.last_pattern()));
    const auto load = [&](int k) { out_.set(patterns[k], arguments.patterns({row_, place(k)})); };
    each_item([&](int k) { return place(k) < length; }, load);
    out_.apply(Op::barrier, {});
    for (int k = 0; k < items; ++k) {
      patterns[k] = out_.get(patterns[k]);
      const Expr digit = arguments.digit_of(patterns[k]);
      // One register holds both until they are needed.
      ranks[k] = rank_in_team(digit) * digits + digit;
    }
    out_.apply(Op::barrier, {});
    place_digits(table, few, target_of(pass.patterns).known_subgroup_size());
    out_.apply(Op::barrier, {});

    const int sorted = add_shared(out_, patterns[0].type(), std::int64_t{items} * lanes);
    const int origins = arguments.moved_positions
                            ? add_shared(out_, job.index_type(), std::int64_t{items} * lanes)
                            : -1;
    for (int k = 0; k < items; ++k) {
      const Expr slot = emit_load(out_, counters_, {team_base_ + (ranks[k] & (digits - 1))}) +
                        (ranks[k] >> RadixPass::digit_bits);
      emit_store(out_, sorted, {slot}, patterns[k]);
      if (origins >= 0)
        emit_store(out_, origins, {slot}, arguments.origin_of(row_, min(place(k), length - 1)));
    }
    out_.apply(Op::barrier, {});
    write_runs(sorted, origins);
  }

 private:
  /// Only a row's last tile tests which items exist.
  template <class Exists, class Visit>
  void each_item(const Exists& exists, const Visit& visit) {
    const auto all = [&](bool tests) {
      for (int k = 0; k < items_; ++k)
        out_.if_(tests ? exists(k) : out_.boolean(true), [&] { visit(k); });
    };
    out_.if_(size_ == items_ * lanes, [&] { all(false); }, [&] { all(true); });
  }

  /// The team's lanes that have this digit, as bits.
  Expr match(Expr digit) {
    if (!by_subgroups_) {
      const Position slot = {team_base_ + digit};
      emit_atomic(out_, Atomic::bit_or, votes_, slot,
                  out_.constant(uint32, 1) << as_unsigned(member_));
      out_.apply(Op::barrier, {});
      return emit_load(out_, votes_, slot);
    }
    // Lane j finds the lanes whose low five bits are j, and those whose high three are. That takes
    // half the instructions of comparing its own digit with each vote.
    Expr unlike[] = {out_.constant(uint32, 0), out_.constant(uint32, 0)};
    for (int bit = 0; bit < RadixPass::digit_bits; ++bit) {
      const Expr votes = out_.emit(
          {.op = Op::ballot,
           .type = uint32,
           .args = {(digit & (one_ << bit)) != 0, out_.query(Op::subgroup_active, int32)}});
      unlike[bit / 5] = unlike[bit / 5] | (votes ^ as_unsigned(member_ << (31 - bit % 5) >> 31));
    }
    const Expr low = shuffled(unlike[0], digit & 31);
    return ~(low | shuffled(unlike[1], digit >> 5));
  }

  /// How many of the team's earlier elements have this digit.
  Expr rank_in_team(Expr digit) {
    const Position slot = {team_base_ + digit};
    const Expr peers = match(digit);
    const auto count = [&](Expr bits) { return out_.apply(Op::popcount, {bits}).cast(int32); };
    const Expr below = count(peers & ((peers.like(1) << as_unsigned(member_)) - 1));
    const Expr leads = (peers >> as_unsigned(member_)) == 1;  // It is the last of them.
    if (by_subgroups_) {
      const Expr earlier = out_.variable(below.like(0));
      out_.if_(leads, [&] {
        out_.set(earlier, emit_atomic(out_, Atomic::add, counters_, slot, below + 1));
      });
      const Expr leader = below.like(31) - out_.apply(Op::countl_zero, {peers}).cast(int32);
      return below + shuffled(out_.get(earlier), leader & 31);
    }
    const Expr rank = emit_load(out_, counters_, slot) + below;
    out_.apply(Op::barrier, {});
    out_.if_(leads, [&] {
      emit_store(out_, counters_, slot, rank + 1);
      emit_store(out_, votes_, slot, peers.like(0));
    });
    out_.apply(Op::barrier, {});
    return rank;
  }

  /// The count of this lane's digit in the whole row, and in the tiles before this one.
  std::pair<Expr, Expr> look_up(Job::Argument table, bool few) {
    const Expr zero = tile_.like(0);
    const auto entry = [&](Expr tile) { return table({row_, tile, lane_}).cast(zero.type()); };
    if (!few) return {entry(table.shape(1) - 1), out_.select(tile_ > 0, entry(tile_ - 1), zero)};
    const Expr all = out_.variable(zero);
    const Expr earlier = out_.variable(zero);
    out_.for_(zero, table.shape(1), [&](Expr tile) {
      const Expr count = entry(tile);
      out_.set(all, out_.get(all) + count);
      out_.set(earlier, out_.get(earlier) + out_.select(tile < tile_, count, zero));
    });
    return {out_.get(all), out_.get(earlier)};
  }

  /// Turns each counter into its team's start in the sorted tile, and finds how far each digit's
  /// run moves from there.
  void place_digits(Job::Argument table, bool few, int subgroup_size) {
    const DType type = tile_.type();
    std::vector<Expr> before = {lane_.like(0)};
    for (int team = 0; team < teams; ++team)
      before.push_back(before.back() + emit_load(out_, counters_, {lane_ + team * digits}));
    std::vector<Expr> counts = {before.back().cast(type)};
    Expr earlier = tile_.like(0);
    if (table) std::tie(counts.emplace_back(), earlier) = look_up(table, few);
    const std::vector<ir::GroupScan> starts = ir::scan_group(out_, Op::add, counts, subgroup_size);
    for (int team = 0; team < teams; ++team) {
      emit_store(out_, counters_, {lane_ + team * digits},
                 starts[0].exclusive.cast(int32) + before[team]);
    }
    emit_store(out_, shifts_, {lane_}, starts.back().exclusive + earlier - starts[0].exclusive);
  }

  void write_runs(int sorted, int origins) {
    const auto write = [&](int k) {
      const Expr slot = lane_ + k * lanes;
      const Expr pattern = emit_load(out_, sorted, {slot});
      const Position target = {
          row_, emit_load(out_, shifts_, {arguments_.digit_of(pattern)}) + slot.cast(row_.type())};
      if (arguments_.moved_patterns) arguments_.moved_patterns.store(target, pattern);
      if (origins >= 0) arguments_.moved_positions.store(target, emit_load(out_, origins, {slot}));
    };
    each_item([&](int k) { return lane_ + k * lanes < size_; }, write);
  }

  ir::Builder& out_;
  const PassArguments& arguments_;
  int items_;
  bool by_subgroups_;
  Expr one_, row_, tile_, lane_, member_, team_base_, size_;
  int counters_, votes_, shifts_;
};

}  // namespace

void move_in_groups(const RadixPass& pass) {
  const int items = items_for(pass);
  const Shape tiles{pass.patterns.shape()[0],
                    divide_up(pass.patterns.shape()[1], std::int64_t{items} * lanes)};
  Job job("radix move");
  const PassArguments arguments(job, pass, true);
  const Job::Argument table =
      tiles[1] > 1 ? job.reads(count_digits(pass, tiles, items)) : Job::Argument();
  // NVRTC tests a bit with a constant mask in three instructions, and with an unknown one in one.
  const Job::Argument one = job.takes(1);
  const bool few = tiles[1] <= few_tiles;
  job.launch(tiles, {1, lanes}, arguments.key() + key_of(items, few), [&](ir::Builder& out) {
    MoveKernel(out, job, arguments, table, few, one.value(), items, pass);
  });
}

}  // namespace lanewise::detail::tensor
