// A group does for its shared memory what a launch does for its parameters. A *stretch* is a run of
// statements that the whole group reaches, with sums and no barrier. It becomes:
//
//   rehearse, and raise the tags | add to the words | add the words to the array, and clear them
//
// A statement whose terms depend on its own writes cannot be rehearsed. If each of its sums happens
// at most once, they are *held* in variables instead, and done after it. As a last resort the lanes
// *take turns* at it, with plain atomics. So they do for the sums in a parameter whose private
// elements a whole group may reach.
#include <algorithm>

#include "passes/passes.hpp"
#include "passes/reproducible/sums.hpp"

namespace lanewise::detail::passes {
namespace {

/// For 2^33 terms on one element, which would take a group minutes.
constexpr int dropped_bits = 4;

class GroupSums : public Rewriter {
 public:
  GroupSums(const Program& source, const RewriteOptions& options, std::map<int, Accumulators> sums,
            std::set<int> by_turns)
      : Rewriter(source),
        options_(options),
        sums_(std::move(sums)),
        by_turns_(std::move(by_turns)) {
    for (auto& [array, own] : sums_) {
      ir::Array words = in.arrays[array];
      words.element = own.words_type;
      words.zeroed = true;
      own.words = out.add_array(std::move(words));
    }
  }

 private:
  using Place = Accumulators::Place;
  using Statements = std::span<const Value>;
  enum class Phase : std::uint8_t { between, rehearsing, adding, holding, taking_turns };

  bool is_sum(const Instr& instr) const {
    return is_float_sum(in, instr) && sums_.contains(instr.array);
  }
  bool has_sum(Value statement) const {
    return in.any_of(statement, [&](const Instr& instr) { return is_sum(instr); });
  }
  bool needs_turns(Value statement) const {
    return in.any_of(statement, [&](const Instr& instr) {
      return is_float_sum(in, instr) && by_turns_.contains(instr.array);
    });
  }
  bool joins_group(Value statement) const {
    return in.any_of(statement, [&](const Instr& instr) { return in.joins_group(instr); });
  }
  /// Whether it can end the block that it is in.
  bool leaves(Value statement) const {
    const Instr& instr = in[statement];
    const auto any_leaves = [&](const Block& block) {
      return std::ranges::any_of(block, [&](Value each) { return leaves(each); });
    };
    return ir::is_jump(instr.op) ||
           (instr.op == Op::if_ && (any_leaves(instr.body) || any_leaves(instr.else_body)));
  }
  bool ends_stretch(Value statement) const {
    return joins_group(statement) || leaves(statement) || needs_turns(statement) ||
           in[statement].op == Op::yield;
  }

  Rehearsal rehearsal_of(Statements stretch) const { return {in, stretch, true, options_.homes}; }

  /// Whether no write that the rehearsal needs would be seen after it.
  bool can_be_rehearsed(Statements stretch) const {
    const Rehearsal rehearsal = rehearsal_of(stretch);
    return std::ranges::all_of(rehearsal.writes(), [&](Value write) {
      const auto declares = [&](const Instr& instr) {
        return instr.op == Op::declare && instr.array == in[write].array;
      };
      return std::ranges::any_of(stretch, [&](Value each) { return in.any_of(each, declares); });
    });
  }

  /// The longest that starts with the first of these, and that can be rehearsed; or else that one.
  Statements stretch_from(Statements rest) const {
    if (leaves(rest[0])) {
      refuse_irreproducible(in, in[rest[0]].site,
                            "a branch both adds floats and leaves a loop that has barriers",
                            "give each a branch of its own");
    }
    const auto up_to = [&](std::size_t last) {
      while (last + 1 < rest.size() && in[rest[last + 1]].op == Op::result) ++last;
      return rest.first(last + 1);
    };
    std::vector<std::size_t> ends;
    for (std::size_t k = 0; k < rest.size() && !ends_stretch(rest[k]); ++k) {
      if (has_sum(rest[k])) ends.push_back(k);
    }
    const auto too_long = std::ranges::partition_point(
        ends, [&](std::size_t last) { return can_be_rehearsed(up_to(last)); });
    return up_to(too_long != ends.begin() ? *(too_long - 1) : 0);
  }

  void rewrite_block(const Block& block) override {
    if (phase_ != Phase::between) return Rewriter::rewrite_block(block);
    for (Statements rest = block; !rest.empty() && !out.has_jumped();) {
      const bool starts = (has_sum(rest[0]) || needs_turns(rest[0])) && !joins_group(rest[0]);
      const Statements next = starts ? stretch_from(rest) : rest.first(1);
      starts ? rewrite_stretch(next) : visit(next[0]);
      rest = rest.subspan(next.size());
    }
  }

  void rewrite_stretch(Statements stretch) {
    const Rehearsal rehearsal = rehearsal_of(stretch);
    rehearsal_ = &rehearsal;
    const bool is_rehearsed = can_be_rehearsed(stretch);
    if (needs_turns(stretch[0]) || (!is_rehearsed && !can_be_held(stretch[0])))
      return take_turns(stretch);
    if (!is_rehearsed) hold_sums(stretch);
    for (const Phase phase : {Phase::rehearsing, Phase::adding}) {
      phase_ = phase;
      for (const Value statement : is_rehearsed ? stretch : Statements()) visit(statement);
      for (const auto& [sum, held] : held_) {
        Instr access = in[sum];
        access.args = held.get();
        const Value has_happened = access.args.back();
        access.args.pop_back();
        out.if_(has_happened, [&] { take(access, true); });
      }
      out.apply(Op::barrier, {});
    }
    phase_ = Phase::between;
    held_.clear();
    for (const auto& [array, own] : sums_) {
      if (std::ranges::count(rehearsal.sums(), array, [&](Value sum) { return in[sum].array; }) !=
          0)
        finish(array, own);
    }
    out.apply(Op::barrier, {});
  }

  bool can_be_held(Value statement) const {
    bool can = true;
    in.walk(statement, [&](Value value, const Instr& instr) {
      can = can && !rehearsal_->is_private(value) && !(ir::is_loop(instr.op) && has_sum(value));
    });
    return can;
  }

  void take_turns(Statements stretch) {
    const Statements results = stretch.subspan(1);
    std::vector<DType> types;
    for (const Value result : results) types.push_back(in[result].type);
    const Held held(out, types);
    const Expr lane = out.flat_local_index();
    phase_ = Phase::taking_turns;
    out.for_(lane.like(0), lane.like(in.group.size()), [&](Expr turn) {
      out.if_(lane == turn, [&] {
        for (const Value statement : stretch) visit(statement);
        Block values;
        for (const Value result : results) values.push_back(new_value[result]);
        held.set(values);
      });
      out.apply(Op::barrier, {});
    });
    phase_ = Phase::between;
    for (std::size_t k = 0; const Value value : held.get()) new_value[results[k++]] = value;
  }

  void hold_sums(Statements stretch) {
    in.walk(stretch[0], [&](Value value, const Instr& instr) {
      if (!is_sum(instr)) return;
      std::vector<DType> types;
      for (const Value operand : instr.args) types.push_back(in[operand].type);
      types.push_back(bool_);
      held_.try_emplace(value, out, types);
    });
    phase_ = Phase::holding;
    for (const Value statement : stretch) visit(statement);
  }

  /// What this phase does for an access.
  void take(const Instr& access, bool is_sum) {
    const Accumulators& own = sums_.at(access.array);
    const Expr seen = own.read_tag(out, access);
    phase_ == Phase::rehearsing ? own.raise_tag(out, access, seen, is_sum)
                                : own.add(out, access, seen, out.constant(uint32, dropped_bits));
  }

  Value rewrite(Value value, const Instr& instr) override {
    if (instr.op == Op::declare && sums_.contains(instr.array))
      out.emit({.op = Op::declare, .array = sums_.at(instr.array).words});
    if (phase_ == Phase::taking_turns) return copy(value, instr);
    const bool rehearses = phase_ == Phase::rehearsing;
    if (is_sum(instr) && phase_ == Phase::holding) {
      Block operands = translated(instr).args;
      operands.push_back(out.boolean(true));
      held_.at(value).set(operands);
    } else if (is_sum(instr) || (rehearses && rehearsal_->is_private(value))) {
      take(translated(instr), is_sum(instr));
    }
    const bool stays = rehearses ? rehearsal_->keeps(value) : !is_sum(instr);
    return stays ? copy(value, instr) : out.constant(instr.type, 0).value;
  }

  void finish(int array, const Accumulators& own) {
    const Expr lane = out.flat_local_index();
    const std::int64_t size = in.arrays[array].shape.size(), lanes = in.group.size();
    out.for_(lane.like(0), lane.like((size - 1) / lanes + 1), [&](Expr round) {
      const Expr offset = round * lanes + lane;
      out.if_(offset < size, [&] {
        own.finish(
            out, array, out.constant(uint32, dropped_bits),
            [&](Place place) { return out.read(place.array, offset, place.field); },
            [&](Place place, Expr total) { out.write(place.array, offset, total, place.field); });
        for (int field = 0; const Field& each : own.words_type.fields)
          out.write(own.words, offset, out.constant(each.type, 0), field++);
      });
    });
  }

  const RewriteOptions& options_;
  std::map<int, Accumulators> sums_;
  std::set<int> by_turns_;  // Parameters.
  Phase phase_ = Phase::between;
  const Rehearsal* rehearsal_ = nullptr;
  std::map<Value, Held> held_;  // For each sum: its operands, and whether it has happened.
};

/// The parameters with private elements, if barriers let several lanes reach those without a race.
std::set<int> find_crowded(const Program& program, const RewriteOptions& options) {
  if (!program.contains(Op::barrier)) return {};
  const Rehearsal rehearsal(program, program.body, false, options.homes);
  std::set<int> homes, crowded;
  program.walk(program.body, [&](Value value, const Instr& instr) {
    if (rehearsal.is_private(value)) homes.insert(options.homes[instr.array]);
  });
  for (int k = 0; k < program.parameter_count; ++k) {
    if (homes.contains(options.homes[k])) crowded.insert(k);
  }
  return crowded;
}

}  // namespace

Program rewrite_group_sums(const Program& program, const RewriteOptions& options) {
  std::map<int, Accumulators> sums = accumulators_for(program, true, options);
  std::set<int> crowded = find_crowded(program, options);
  if (sums.empty() && crowded.empty()) return program;
  return remove_dead_code_and_loads(
      GroupSums(program, options, std::move(sums), std::move(crowded)).run());
}

}  // namespace lanewise::detail::passes
