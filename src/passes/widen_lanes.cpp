// A thread that has several lanes keeps more loads in flight. Where rows are aligned its lanes are
// adjacent, so that `merge_accesses` can make 16-byte accesses. Elsewhere they are a run of
// threads apart, so that neighbouring threads still touch neighbouring elements.
#include <algorithm>

#include "passes/alignment.hpp"
#include "passes/passes.hpp"
#include "passes/variation.hpp"

namespace lanewise::detail::passes {
namespace {

struct Schedule {
  ir::Widening widening;
  bool adjacent = true;
  /// A run is `run_threads` and not the group's row, so that a thread's addresses differ by
  /// constants, which need no registers.
  bool fixed_runs = false;
};

bool can_widen(const Program& program) {
  return program.group.rank() == 0 && !program.any_of(program.body, [&](const Instr& instr) {
    // A loop gives a thread enough work already, and fewer threads would leave the device idle.
    return ir::is_loop(instr.op) || ir::is_subgroup(instr.op) || instr.op == Op::print ||
           (instr.op >= Op::group_count && instr.op <= Op::group_size) ||
           (instr.op >= Op::local_index && instr.op <= Op::subgroup_active) ||
           (ir::is_access(instr.op) && !program.arrays[instr.array].is_global());
  });
}

bool streams(const Instr& instr, const Variations& variations) {
  return (instr.op == Op::read || instr.op == Op::write) &&
         variations.of[instr.args[0]] == Variation::consecutive;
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

Schedule choose_schedule(const Program& program, const Variations& variations,
                         const Context& context) {
  std::vector<const Instr*> accesses;
  int largest = 0;
  program.walk(program.body, [&](Value, const Instr& instr) {
    if (!streams(instr, variations)) return;
    accesses.push_back(&instr);
    largest = std::max(largest, program.arrays[instr.array].element.size);
  });
  constexpr std::size_t most_instructions = 4000;
  constexpr std::size_t most_copies = 3 * most_instructions;
  const std::size_t copies = count_copies(program, variations, program.body, 1);
  int width = 1;
  while (largest != 0 && 2 * width * largest <= context.target.vector_bytes &&
         program.instrs.size() * 2 * width <= most_instructions &&
         copies * 2 * width <= most_copies)
    width *= 2;

  Schedule schedule;
  schedule.fixed_runs = context.facts.rows == Rows::lengthy;
  std::int64_t store_offset = 0;
  for (const Instr* access : accesses) {
    const SplitOffset offset = split_offset(program, access->args[0]);
    schedule.adjacent = schedule.adjacent && program.is_constant(access->args[1], 1) &&
                        program.arrays[access->array].element.is_scalar() &&
                        context.facts.parameters[access->array].aligned &&
                        known_alignment(program, offset.base, 16) >= width;
    if (access->op == Op::write) store_offset = offset.constant;
  }
  // Starting a little early aligns a store such as `out[i + 1]`.
  schedule.widening = schedule.adjacent
                          ? ir::Widening{width, static_cast<int>(store_offset & (width - 1))}
                          : ir::Widening{std::min(width, 8), 0};
  return schedule;
}

class Widener : public Rewriter {
 public:
  Widener(const Program& source, const Variations& variations, const Schedule& schedule,
          DType position_type)
      : Rewriter(source),
        variations_(variations),
        schedule_(schedule),
        position_type_(position_type),
        lanes_(schedule.widening.width, {{}, new_value}) {
    out.program().widening = schedule.widening;
  }

 private:
  struct Lane {
    Expr position;
    std::vector<Value> values;
  };

  void rewrite_body() override {
    const int width = schedule_.widening.width;
    const auto ask = [&](Op op) { return out.query(op, position_type_, in.rank - 1); };
    const Expr count = ask(Op::lane_count);
    Expr first = ask(Op::index) * width - schedule_.widening.phase;
    Expr spacing = first.like(1);
    if (!schedule_.adjacent && schedule_.fixed_runs) {
      spacing = first.like(run_threads);
      const Expr thread = ask(Op::index);
      first = (thread & -run_threads) * width;
      first = first + (thread & (run_threads - 1));
    } else if (!schedule_.adjacent) {
      spacing = ask(Op::group_size);
      first = ask(Op::group_index) * spacing * width;
      first = first + ask(Op::local_index);
    }
    for (int k = 0; k < width; ++k) lanes_[k].position = first + spacing * k;
    const Expr unsigned_count = as_unsigned(count);
    Expr whole = lanes_.back().position < count;
    if (schedule_.widening.phase != 0) whole = whole & (first >= 0);

    out.if_(
        whole, [&] { widen_block(in.body); },
        [&] {
          const Expr k = out.emit({.op = Op::for_,
                                   .type = position_type_,
                                   .args = {first.like(0), first.like(width), first.like(1)},
                                   .bits = 1});
          out.inside(k, false, [&] {
            position_ = first + spacing * k;
            out.if_(as_unsigned(position_) < unsigned_count, [&] { rewrite_block(in.body); });
          });
        });
  }

  /// Copies for one lane.
  Value rewrite(Value value, const Instr& instr) override {
    if (instr.op == Op::index && instr.axis == in.rank - 1) return position_.cast(instr.type);
    return copy(value, instr);
  }

  void visit_for(Lane& lane, Value value) {
    position_ = lane.position;
    std::swap(new_value, lane.values);
    visit(value);
    std::swap(new_value, lane.values);
  }

  void widen_block(const Block& block) {
    for (const Value value : block) {
      const Instr& instr = in[value];
      if (instr.op == Op::if_) {
        widen_branch(value, instr);
      } else if (is_shared(value, instr)) {
        visit_for(lanes_[0], value);
        for (Lane& lane : lanes_) lane.values[value] = lanes_[0].values[value];
      } else {
        for (Lane& lane : lanes_) visit_for(lane, value);
      }
    }
  }

  bool is_shared(Value value, const Instr& instr) const {
    if (ir::info(instr.op).result != ir::Result::nothing) return variations_.is_uniform(value);
    return std::ranges::all_of(instr.args,
                               [&](Value operand) { return variations_.is_uniform(operand); });
  }

  void widen_branch(Value value, const Instr& instr) {
    const Value condition = instr.args[0];
    const auto separately = [&] {
      for (Lane& lane : lanes_) visit_for(lane, value);
    };
    const auto has_stream = [&](const Block& block) {
      return in.any_of(block, [&](const Instr& inner) { return streams(inner, variations_); });
    };
    Expr all = out.at(lanes_[0].values[condition]);
    if (variations_.is_uniform(condition)) {
      return out.if_(all, [&] { widen_block(instr.body); }, [&] { widen_block(instr.else_body); });
    }
    // Most threads' lanes agree, and keep their wide accesses.
    Expr any = all;
    for (const Lane& lane : lanes_) {
      all = all & out.at(lane.values[condition]);
      any = any | out.at(lane.values[condition]);
    }
    const auto unless_all = [&] {
      if (!has_stream(instr.else_body)) return separately();
      out.if_(any, separately, [&] { widen_block(instr.else_body); });
    };
    if (!has_stream(instr.body)) return unless_all();
    out.if_(all, [&] { widen_block(instr.body); }, unless_all);
  }

  const Variations& variations_;
  Schedule schedule_;
  DType position_type_;
  std::vector<Lane> lanes_;
  Expr position_;
};

}  // namespace

Program widen_lanes(const Program& program, const Context& context) {
  if (context.target.placement != Placement::hardware || context.facts.counts != Counts::host ||
      context.facts.rows == Rows::brief || !can_widen(program)) {
    return program;
  }
  const Variations variations = analyse_variation(program, Neighbours::row);
  const Schedule schedule = choose_schedule(program, variations, context);
  if (schedule.widening.width == 1) return program;
  return Widener(program, variations, schedule, context.index_type()).run();
}

}  // namespace lanewise::detail::passes
