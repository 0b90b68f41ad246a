// Atomics on one element wait for each other, however many lanes make them. Where their results are
// unused and nothing reads the array, they can be combined first. This pass finds those that are
// likely to meet, while positions and loops can still be told apart.
#include <algorithm>
#include <map>
#include <set>

#include "ir/evaluate.hpp"
#include "ir/group_scan.hpp"
#include "passes/atomics.hpp"
#include "passes/dependence.hpp"
#include "passes/passes.hpp"
#include "passes/variation.hpp"

namespace lanewise::detail::passes {
namespace {

/// All of a kernel's shared memory stays within what every device has.
constexpr std::int64_t most_shared_bytes = 15 << 10;

using Place = std::tuple<int, int, Value>;  // An array, a field and an offset.

/// The values that depend only on a lane's place in its group. There are none if a thread cannot
/// take many groups in turn: a driver may cut that loop short, and groups may wait for each other.
std::vector<bool> find_columns(const Program& program, const Target& target) {
  std::vector<bool> is_column(program.instrs.size());
  const std::vector<int> uses = program.count_uses();
  bool can =
      target.placement == Placement::hardware && !target.cuts_loops && program.group.rank() != 0;
  program.walk(program.body, [&](Value value, const Instr& instr) {
    can = can && (instr.op != Op::update || uses[value] == 0);
    is_column[value] = ir::is_pure(instr.op) &&
                       (instr.op == Op::local_index || !ir::has(instr.op, ir::trait::position)) &&
                       std::ranges::all_of(instr.args, [&](Value each) { return is_column[each]; });
  });
  return can ? is_column : std::vector<bool>(is_column.size());
}

class AtomicPlanner : public Rewriter {
 public:
  AtomicPlanner(const Program& source, const Context& context, std::vector<bool> accumulated)
      : Rewriter(source),
        context_(context),
        accumulated_(std::move(accumulated)),
        dependence_(source),
        in_subgroup_(analyse_variation(source, Neighbours::subgroup)),
        in_row_(analyse_variation(source, Neighbours::row)),
        room_(most_shared_bytes - source.bytes_of(Role::shared)) {
    // A processor finishes its combined atomics after the passes, with the hardware's own.
    in.walk(in.body, [&](Value, const Instr& instr) {
      if (instr.op == Op::update && is_float(instr.type) &&
          static_cast<Atomic>(instr.bits) != Atomic::add &&
          context.target.placement == Placement::native)
        accumulated_[instr.array] = false;
    });
    for (const Value function : in.functions()) {
      in.walk(function, [&](Value, const Instr& instr) {
        if (ir::is_access(instr.op)) accumulated_[instr.array] = false;
      });
    }
  }

 private:
  Value rewrite(Value value, const Instr& instr) override {
    if (instr.op != Op::update || !accumulated_[instr.array]) return copy(value, instr);
    // In a user's kernel with barriers, one that few lanes reach has been combined by its author.
    if (in.is_users && has_barrier_ && in_subgroup_.divergent[value] && !context_.target.is_eager)
      return copy(value, instr);
    Instr update = translated(instr);
    const Value offset = instr.args[0];
    const Value loop = dependence_.loop_around(value);
    const Place place{instr.array, instr.field, offset};
    const bool has_room = tallies_.size() < most_tallies || tallies_.contains(place);
    const bool is_steady =
        has_room && (loop == ir::no_value || !dependence_.changes_in(offset, loop));
    Meeting meeting = Meeting::never;
    if (is_steady && in_row_.is_uniform(offset)) {
      meeting =
          dependence_.axes_of(offset) == 0 && room_ > 0 ? Meeting::in_launch : Meeting::in_row;
    } else if (is_steady && is_column_[offset]) {
      meeting = Meeting::in_column;
    } else if (is_steady && (loop != ir::no_value || context_.target.is_eager)) {
      meeting = Meeting::in_thread;
    } else if (can_reduce_now(value, instr)) {
      reduce_now(update);
    }
    update.axis = static_cast<int>(meeting);
    if (meeting != Meeting::never) tallies_.insert(place);
    // Kinds are mixed only at constant offsets, so a private copy has one kind for each field.
    if (meeting < Meeting::in_column && in[offset].op != Op::constant)
      keep_private_copy(instr.array);
    return out.emit(std::move(update));
  }

  bool can_reduce_now(Value value, const Instr& instr) const {
    const Target& target = context_.target;
    const bool has_whole_rows =
        in.group.rank() != 0 ? in.cooperative : context_.facts.rows != Rows::brief;
    return target.placement == Placement::hardware && target.known_subgroup_size() == run_threads &&
           has_whole_rows && context_.facts.counts == Counts::host &&
           !in_subgroup_.divergent[value] && in_subgroup_.is_uniform(instr.args[0]) &&
           in_subgroup_.is_uniform(instr.args[1]);
  }

  void reduce_now(Instr& update) {
    const Op combine = ir::combining_op(static_cast<Atomic>(update.bits));
    update.args[2] = update.args[3] = out.emit({.op = Op::subgroup_reduce,
                                                .type = update.type,
                                                .args = {update.args[2]},
                                                .bits = static_cast<Bits>(combine)});
    update.args[1] = out.at(update.args[1]) & (out.query(Op::subgroup_lane, int32) == 0);
  }

  void keep_private_copy(int position) {
    ir::Array& array = out.program().arrays[position];
    const int span = context_.facts.parameters[position].crowded_span;
    const std::int64_t bytes = std::int64_t{span} * array.element.size;
    const bool is_shared = context_.target.placement == Placement::hardware;
    if (array.private_elements != 0 || (is_shared && bytes > room_)) return;
    array.private_elements = span;
    room_ -= bytes;
  }

  const Context& context_;
  std::vector<bool> accumulated_;
  Dependence dependence_;
  Variations in_subgroup_, in_row_;
  std::int64_t room_;
  std::set<Place> tallies_;
  std::vector<bool> is_column_ = find_columns(in, context_.target);
  bool has_barrier_ = in.contains(Op::barrier);
};

}  // namespace

std::vector<bool> find_accumulated(const Program& program) {
  std::vector<bool> accumulated(program.arrays.size());
  for (int k = 0; k < program.parameter_count; ++k) accumulated[k] = program.arrays[k].restricted;
  const std::vector<int> uses = program.count_uses();
  std::map<std::pair<int, int>, std::vector<const Instr*>> updates;  // By array and field.
  program.walk(program.body, [&](Value value, const Instr& instr) {
    if (!ir::is_access(instr.op)) return;
    if (!ir::has(instr.op, ir::trait::atomic) || static_cast<Atomic>(instr.bits) < Atomic::add ||
        uses[value] != 0)
      accumulated[instr.array] = false;
    updates[{instr.array, instr.field}].push_back(&instr);
  });
  // A sum and a maximum may share a field only if every offset into the array is a constant.
  std::vector<bool> is_mixed(accumulated.size()), is_loose(is_mixed);
  for (const auto& [place, members] : updates) {
    std::map<Bits, Bits> kinds;
    for (const Instr* each : members) {
      const Instr& offset = program[each->args[0]];
      if (each->bits != members[0]->bits) is_mixed[place.first] = true;
      if (offset.op != Op::constant ||
          kinds.try_emplace(offset.bits, each->bits).first->second != each->bits)
        is_loose[place.first] = true;
    }
  }
  for (std::size_t k = 0; k < accumulated.size(); ++k)
    accumulated[k] = accumulated[k] && !(is_mixed[k] && is_loose[k]);
  return accumulated;
}

bool gathers_in_groups(const Program& program) {
  constexpr int brief = 300;
  constexpr std::size_t many = 16;
  constexpr std::int64_t small_copy = 128;
  const auto is_usual_loop = [](const Instr& instr) {
    return ir::is_loop(instr.op) && !instr.is_rare();
  };
  const bool is_brief =
      program.count_operations() <= brief && !program.any_of(program.body, is_usual_loop);
  std::set<Place> sums;
  bool has_columns = false;
  program.walk(program.body, [&](Value, const Instr& instr) {
    has_columns = has_columns || meeting_of(instr) == Meeting::in_column;
    if (meeting_of(instr) == Meeting::in_launch)
      sums.emplace(instr.array, instr.field, instr.args[0]);
  });
  std::int64_t copied = 0;
  for (const ir::Array& array : program.arrays) copied += array.private_elements;
  // Lanes with loops in loops outweigh a small copy, and the hardware shares them out more evenly.
  const bool is_lengthy = program.any_of(program.body, [&](const Instr& outer) {
    return is_usual_loop(outer) && program.any_of(outer.body, is_usual_loop);
  });
  return has_columns || copied > (is_lengthy ? small_copy : 0) ||
         sums.size() > (is_brief ? 0 : many);
}

Number neutral_for(const Instr& update) {
  const Op combine = ir::combining_op(static_cast<Atomic>(update.bits));
  if (combine == Op::bit_and) return {update.type, wrap(~Bits{0}, update.type)};
  return combine == Op::bit_or || combine == Op::bit_xor ? Number(update.type, 0)
                                                         : ir::identity_of(combine, update.type);
}

Program plan_atomics(const Program& program, const Context& context) {
  if (program.is_tuned || !program.contains(Op::update)) return program;
  return AtomicPlanner(program, context, find_accumulated(program)).run();
}

}  // namespace lanewise::detail::passes
