// Chooses how many lanes a GPU thread takes on each axis. There are two reasons for several:
//
// - A thread that does little needs more loads in flight. Where rows are aligned its lanes are
//   adjacent, so that `merge_accesses` can make 16-byte accesses.
// - Lanes may load the same elements, as those of a convolution or a matrix product do. Then each
//   axis is doubled in turn, for as long as `thread_cost` finds a clear gain.
#include <algorithm>

#include "passes/alignment.hpp"
#include "passes/thread_cost.hpp"
#include "passes/widening.hpp"

namespace lanewise::detail::passes {
namespace {

constexpr int most_lanes = 32;
constexpr std::size_t most_copies = 12000;  // Of instructions, over all of a thread's lanes.
constexpr double clear_gain = 0.97;

bool has_loop(const Program& program) {
  return program.contains(Op::for_) || program.contains(Op::loop);
}

bool can_widen(const Program& program) {
  if (program.group.rank() != 0 || !program.functions().empty()) return false;
  const std::vector<int> uses = program.count_uses();
  const bool repeats = has_loop(program);
  bool can = !(repeats && program.is_tuned);
  program.walk(program.body, [&](Value value, const Instr& instr) {
    // A lane that waits for another in a loop must not share a thread with it.
    const bool may_wait = repeats && instr.op == Op::update && uses[value] != 0;
    if (may_wait || ir::sees_grouping(instr.op) || instr.op == Op::print ||
        (ir::is_access(instr.op) && !program.arrays[instr.array].is_global()))
      can = false;
  });
  return can;
}

/// Counts each instruction once, and again for each branch around it on which lanes may differ:
/// that branch has a copy for lanes that agree, and one for those that do not.
std::size_t count_copies(const Program& program, const Variations& variations, const Block& block,
                         std::size_t each) {
  std::size_t count = each * block.size();
  for (const Value value : block) {
    const std::size_t inner = each + (variations.splits[value] ? 1 : 0);
    count += count_copies(program, variations, program[value].body, inner) +
             count_copies(program, variations, program[value].else_body, inner);
  }
  return count;
}

class Planner {
 public:
  Planner(const Program& program, const Context& context)
      : program_(program),
        context_(context),
        along_row_(analyse_variation(program, Neighbours::row)) {
    program.walk(program.body, [&](Value, const Instr& instr) {
      if (streams(instr, along_row_)) streams_.push_back(&instr);
      reads_ += instr.op == Op::read ? 1 : 0;
    });
  }

  LaneSchedule choose() const {
    LaneSchedule best = arrange({}, width_for_memory());
    if (context_.target.is_eager) return arbitrary(best);
    if (context_.facts.spare_lanes == 1 || !may_share(program_)) return best;
    const ThreadCost model(program_, along_row_, context_);
    double cost = model.per_lane(best);
    if (!model.exceeds_memory(cost)) return best;
    for (bool has_gained = true; has_gained;) {
      const LaneSchedule from = best;
      double least = cost * clear_gain;
      has_gained = false;
      for (int axis = std::max(program_.rank - 3, 0); axis < program_.rank; ++axis) {
        for (const LaneSchedule& next : neighbours(from, axis)) {
          const double own = fits(next) ? model.per_lane(next) : least;
          if (own >= least) continue;
          best = next;
          least = cost = own;
          has_gained = true;
        }
      }
    }
    return best;
  }

 private:
  int last() const { return program_.rank - 1; }
  bool is_long(int axis) const { return (context_.facts.long_axes >> axis & 1) != 0; }

  /// Twice the lanes on `axis`, with or without as many on the last.
  std::vector<LaneSchedule> neighbours(const LaneSchedule& from, int axis) const {
    if (!is_long(axis)) return {};
    ir::Widening more = from.widening;
    more.lanes[axis] *= 2;
    std::vector<LaneSchedule> found{arrange(more, more.lanes[last()])};
    if (axis != last() && more.lanes[last()] > 1) {
      more.lanes[axis] *= more.lanes[last()] / 2;
      found.push_back(arrange(more, 1));
    }
    return found;
  }

  bool fits(const LaneSchedule& schedule) const {
    const int count = schedule.widening.count();
    const Variations variations = analyse_variation(program_, schedule.widening);
    return count <= std::min(most_lanes, context_.facts.spare_lanes) &&
           std::ranges::max(schedule.widening.lanes) <= 8 &&
           count * count_copies(program_, variations, program_.body, 1) <= most_copies;
  }

  LaneSchedule arbitrary(LaneSchedule schedule) const {
    const std::size_t choice = program_.instrs.size();
    if (choice * 8 > most_copies || choice % 4 == 0) return schedule;
    if (program_.rank > 1) schedule.widening.lanes[choice % last()] = 2 << choice % 3 / 2;
    return arrange(schedule.widening, 1 << choice / 4 % 3);
  }

  /// A loop, or a long list of loads, gives a thread enough to do already.
  int width_for_memory() const {
    constexpr int enough_reads = 12;
    const std::size_t longest = program_.is_tuned ? 4000 : 1600;
    if (context_.facts.rows == Rows::brief || streams_.empty() || has_loop(program_)) return 1;
    int largest = 0;
    for (const Instr* access : streams_)
      largest = std::max(largest, program_.arrays[access->array].element.size);
    const std::size_t copies = count_copies(program_, along_row_, program_.body, 1);
    int width = 1;
    while (2 * width * largest <= context_.target.vector_bytes &&
           program_.instrs.size() * 2 * width <= longest && copies * 2 * width <= most_copies)
      width *= 2;
    const bool is_aligned = are_aligned(width);
    const auto wide_reads = is_aligned ? std::ranges::count(streams_, Op::read, &Instr::op) : 0;
    if (reads_ - wide_reads >= enough_reads && !program_.is_tuned) return 1;
    return is_aligned ? width : std::min(width, 8);
  }

  bool are_aligned(int width) const {
    const auto is_column = [&](Value value) {
      return program_[value].op == Op::index && program_[value].axis == last();
    };
    return std::ranges::all_of(streams_, [&](const Instr* access) {
      return can_merge(program_, context_.facts, *access) &&
             program_.arrays[access->array].element.is_scalar() &&
             known_alignment(program_, split_offset(program_, access->args[0]).base, is_column) >=
                 width;
    });
  }

  /// Places `width` lanes on the last axis.
  LaneSchedule arrange(ir::Widening widening, int width) const {
    LaneSchedule schedule{widening, are_aligned(width) && !streams_.empty(),
                          context_.facts.rows == Rows::lengthy};
    schedule.widening.lanes[last()] = width;
    schedule.widening.phase = 0;
    // Starting a little early aligns a store such as `out[i + 1]`.
    for (const Instr* access : streams_) {
      if (!schedule.adjacent || access->op != Op::write) continue;
      const std::int64_t offset = split_offset(program_, access->args[0]).constant;
      schedule.widening.phase = static_cast<int>(offset & (width - 1));
    }
    return schedule;
  }

  const Program& program_;
  const Context& context_;
  Variations along_row_;
  std::vector<const Instr*> streams_;
  int reads_ = 0;
};

}  // namespace

Program widen_lanes(const Program& program, const Context& context) {
  if (context.target.placement != Placement::hardware || context.facts.counts != Counts::host ||
      !can_widen(program)) {
    return program;
  }
  const LaneSchedule schedule = Planner(program, context).choose();
  return schedule.widening.count() == 1 ? program : widen(program, schedule, context);
}

}  // namespace lanewise::detail::passes
