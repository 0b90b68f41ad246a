// The adjoint of a product makes an atomic for each of its terms. An axis and the loop trade
// places:
//
//   for k in range(n): atomic_add(db[k, j], g[i, j] * a[i, k])      on lanes (i, j)
//   becomes    s = 0; for i in range(m): s += g[i, j] * a[i, k]
//              atomic_add(db[k, j], s)                              on lanes (k, j)
#include "derive/contraction.hpp"

#include <algorithm>

#include "derive/changes.hpp"
#include "derive/excerpt.hpp"

namespace lanewise::detail::derive {
namespace {

/// An axis, or a loop of the adjoint.
using Variable = std::pair<int, Value>;
using Variables = std::vector<Variable>;

/// Adds the variables of a value that needs no memory, and says whether it is one.
bool collect(const Program& program, Value value, Variables& found, int depth = 8) {
  const Instr& instr = program[value];
  if (instr.op == Op::index || instr.op == Op::for_) {
    const Variable own =
        instr.op == Op::index ? Variable{instr.axis, no_value} : Variable{-1, value};
    std::erase(found, own);
    found.push_back(own);
    return true;
  }
  return depth > 0 && ir::is_pure(instr.op) && !ir::sees_grouping(instr.op) &&
         std::ranges::all_of(instr.args,
                             [&](Value each) { return collect(program, each, found, depth - 1); });
}

/// Whether it counts by 1 or -1, between values that are the same for the whole launch.
bool is_even(const Program& program, const Instr& loop) {
  Variables found;
  return loop.op == Op::for_ && loop.type == int32 && collect(program, loop.args[0], found) &&
         collect(program, loop.args[1], found) && found.empty() &&
         (program.is_constant(loop.args[2], 1) ||
          program.is_constant(loop.args[2], convert(-1, int32)));
}

/// The subject's loop that one of the adjoint repeats, if the launch gives that a limit.
Value original_of(const Instr& loop, const Program& subject, const Findings& findings) {
  Block found;
  subject.walk(subject.body, [&](Value value, const Instr& instr) {
    if (ir::is_loop(instr.op) && instr.site == loop.site) found.push_back(value);
  });
  const bool is_clear =
      found.size() == 1 && std::ranges::count(findings.bounded_loops, found[0]) != 0;
  return is_clear ? found[0] : no_value;
}

/// Atomics in the same loops, whose indices have the same variables.
struct Family {
  Block loops;
  Variables kept;
  std::set<Value> atomics = {};
  Excerpt excerpt = {};

  bool keeps(const Variable& variable) const { return std::ranges::count(kept, variable) != 0; }
  std::vector<int> summed_axes(int rank) const {
    std::vector<int> axes;
    for (int axis = 0; axis < rank; ++axis) {
      if (!keeps({axis, no_value})) axes.push_back(axis);
    }
    return axes;
  }
};

class Contractor : public ExcerptWriter {
 public:
  Contractor(const ExcerptFinder& finder, const std::map<int, Slot>& slots, const Family& family)
      : ExcerptWriter(finder, slots), family_(family), summed_(family.summed_axes(in.rank)) {
    out.program().rank = 1 + static_cast<int>(family.kept.size());
  }

 private:
  void rewrite_body() override {
    lane_.assign(in.rank, position(0));
    Expr exists = out.boolean(true);
    for (int k = 0; k < std::ssize(family_.kept); ++k) {
      const auto [axis, loop] = family_.kept[k];
      if (axis >= 0) {
        lane_[axis] = position(k + 1);
        continue;
      }
      const auto [begin, end] = range_of(loop);
      new_value[loop] = begin + position(k + 1);
      exists = exists & (out.at(new_value[loop]) < end);
    }
    for (const Value atomic : family_.atomics)
      totals_[atomic] = out.variable(out.constant(in[atomic].type, 0));
    out.if_(exists, [&] {
      sum_over_axes(0);
      for (const auto& [atomic, total] : totals_) {
        const Instr& instr = in[atomic];
        Block indices;
        for (int k = 0; k < in.arrays[instr.array].rank; ++k)
          indices.push_back(compute(instr.args[k]));
        out.program().arrays[instr.array].role = Role::inout;
        draft.atomic(Atomic::add, instr.array, indices, out.get(total), instr.site);
      }
    });
  }

  void sum_over_axes(std::size_t done) {
    if (done == summed_.size()) return sum_over_loops(0);
    const Expr size = lanes_on(summed_[done]);
    const Expr part = done == 0 ? draft.ask({Slot::Kind::capacity}) : size;
    const Expr begin = done == 0 ? position(0) * part : size.like(0);
    out.for_(begin, done == 0 ? begin + min(part, size - begin) : size, [&](Expr index) {
      lane_[summed_[done]] = index;
      sum_over_axes(done + 1);
    });
  }

  void sum_over_loops(std::size_t done) {
    if (done == family_.loops.size()) {
      return emit_excerpt(family_.excerpt, lane_, [&](Value atomic) {
        const Value total = totals_.at(atomic);
        out.set(total, sum_of(out, {out.get(total)}, {new_value[in[atomic].args.back()]}).value);
      });
    }
    const Value loop = family_.loops[done];
    if (family_.keeps({-1, loop})) return sum_over_loops(done + 1);
    const auto [begin, end] = range_of(loop);
    out.for_(begin, end, [&](Expr counter) {
      new_value[loop] = counter;
      sum_over_loops(done + 1);
    });
  }

  /// Its counters, in ascending order.
  std::pair<Expr, Expr> range_of(Value loop) {
    const Expr begin = compute(in[loop].args[0]);
    const Expr end = compute(in[loop].args[1]);
    if (in.is_constant(in[loop].args[2], 1)) return {begin, end};
    return {end + 1, begin + 1};
  }

  /// A value that `collect` accepts.
  Expr compute(Value value) {
    if (in[value].op == Op::for_) return out.at(new_value[value]);
    for (const Value operand : in[value].args) new_value[operand] = compute(operand);
    return out.at(emit_member(in[value], lane_));
  }

  const Family& family_;
  std::vector<int> summed_;
  std::vector<Expr> lane_;
  std::map<Value, Value> totals_;
};

/// An atomic that stays at one element in all iterations is combined by the passes.
std::optional<Family> family_of(const ExcerptFinder& finder, Value atomic) {
  const Program& program = finder.program;
  const Instr& instr = program[atomic];
  Family family{finder.loops_around(atomic), {}};
  for (int k = 0; k < program.arrays[instr.array].rank; ++k) {
    if (!collect(program, instr.args[k], family.kept)) return std::nullopt;
  }
  const auto loops = std::ranges::count(family.kept, -1, &Variable::first);
  const auto axes = std::ssize(family.kept) - loops;
  const bool suits = loops > 0 && axes < program.rank && loops + axes < max_rank &&
                     std::ranges::all_of(
                         family.loops, [&](Value loop) { return is_even(program, program[loop]); });
  return suits ? std::optional(family) : std::nullopt;
}

std::vector<Family> find_families(const ExcerptFinder& finder, const std::set<int>& targets) {
  std::vector<Family> families;
  finder.program.walk(finder.program.body, [&](Value value, const Instr& instr) {
    if (instr.op != Op::atomic || !targets.contains(instr.array)) return;
    const std::optional<Family> own = family_of(finder, value);
    const std::optional<Excerpt> excerpt = own ? finder.find(value) : std::nullopt;
    if (!own || !excerpt) return;
    auto family = std::ranges::find_if(families, [&](const Family& other) {
      return other.loops == own->loops && other.kept == own->kept;
    });
    if (family == families.end()) family = families.insert(family, *own);
    family->atomics.insert(value);
    family->excerpt.insert(excerpt->begin(), excerpt->end());
  });
  return families;
}

}  // namespace

std::vector<Contraction> extract_contractions(Adjoint& adjoint, const Program& subject,
                                              const Findings& findings,
                                              const std::set<int>& targets,
                                              const std::set<int>& own) {
  const Program& program = adjoint.program;
  const ExcerptFinder finder(program, own);
  std::vector<Contraction> contractions;
  std::set<Value> taken;
  for (const Family& family : find_families(finder, targets)) {
    std::vector<Contraction::Range> kept;
    bool can = std::ssize(family.excerpt) <= 2 * atomic_cost * std::ssize(family.atomics);
    for (const auto& [axis, loop] : family.kept) {
      kept.push_back({axis, axis < 0 ? original_of(program[loop], subject, findings) : no_value});
      can = can && (axis >= 0 || kept.back().loop != no_value);
    }
    // The passes also do well with a few elements that all lanes share.
    const auto is_wide = [&](const Contraction::Range& range) {
      return range.axis >= 0 ||
             (findings.avoids_crowds && std::ranges::count(findings.short_loops, range.loop) == 0);
    };
    if (!can || std::ranges::none_of(kept, is_wide)) continue;
    Contractor contractor(finder, adjoint.slots, family);
    const Program kernel = tidy(contractor.run());
    contractions.push_back({finish(kernel, contractor.draft.slots), std::move(kept),
                            family.summed_axes(program.rank)});
    taken.insert(family.atomics.begin(), family.atomics.end());
  }
  if (!taken.empty()) adjoint.program = without(program, taken);
  return contractions;
}

}  // namespace lanewise::detail::derive
