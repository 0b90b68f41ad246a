#include "derive/log.hpp"

#include <algorithm>

#include "derive/replayer.hpp"
#include "derive/tile_changes.hpp"

namespace lanewise::detail::derive {
namespace {

/// Repeats the stores that logged values come from.
class Rerun : public Replayer {
 public:
  Rerun(const Slices& its_slices, Draft& its_draft) : Replayer(its_slices, its_draft) {
    for (int k = 0; k < in.parameter_count; ++k) {
      const ir::Array& array = in.arrays[k];
      if (slices.is_rewritten[k])
        copies_[k] =
            draft.add_parameter({Slot::Kind::copy, k}, Role::inout, array.element, array.rank);
    }
  }

  void run() { replay(in.body, slices.first_run); }

 protected:
  Instr on_copies(Value value) {
    Instr instr = translated(in[value]);
    if (!ir::is_access(instr.op) || !copies_.contains(instr.array)) return instr;
    instr.array = copies_.at(instr.array);
    ir::Site site = in.sites[instr.site];
    site.array = instr.array;
    instr.site = out.add_site(std::move(site));
    return instr;
  }
  Expr rerun_loop(Value loop, const Slice& slice) {
    return run_loop(loop, slice, [&] { replay(in[loop].body, slice); });
  }

 private:
  std::map<int, int> copies_;
};

class Counter : public Rerun {
 public:
  Counter(const Slices& its_slices, const LogPlan& plan, Draft& its_draft)
      : Rerun(its_slices, its_draft),
        plan_(plan),
        trips_(draft.add_parameter({Slot::Kind::trips}, Role::inout, scalar_element(int32), 1)) {}

 private:
  Value replay_single(Value value) override { return out.emit(on_copies(value)); }
  void replay_loop(Value loop, const Slice& slice, bool /*is_outermost*/) override {
    const Expr count = rerun_loop(loop, slice);
    const auto found = std::ranges::find(plan_.loops, loop);
    if (found == plan_.loops.end()) return;
    draft.atomic(Atomic::max, trips_, {out.constant(int32, found - plan_.loops.begin())},
                 count.cast(int32), in[loop].site);
  }

  const LogPlan& plan_;
  int trips_;
};

}  // namespace

LogPlan::LogPlan(const Slices& slices, std::int64_t local_bytes) {
  const Program& program = slices.activity.program;
  for (const Value value : slices.logged) {
    Entry entry{value, {}};
    for (Value around = slices.parent_of(value); around != no_value;
         around = slices.parent_of(around)) {
      if (!ir::is_loop(program[around].op)) continue;
      if (std::ranges::count(loops, around) == 0) loops.push_back(around);
      entry.loops.insert(entry.loops.begin(),
                         static_cast<int>(std::ranges::find(loops, around) - loops.begin()));
    }
    if (entry.loops.empty()) continue;
    const DType type = program[value].type;
    const Sides sides = slices.activity.sides[value];
    auto part = std::ranges::find_if(
        parts, [&](const Part& each) { return each.type == type && each.sides == sides; });
    if (part == parts.end()) part = parts.insert(part, {type, sides, {}});
    part->entries.push_back(std::move(entry));
  }
  std::vector<std::int64_t> capacities;
  for (const Value loop : loops)
    capacities.push_back(slices.most_trips(loop).value_or(local_bytes + 1));
  double bytes = 0;
  for (const Part& part : parts)
    bytes +=
        rows_of(part, capacities) * static_cast<double>(bytes_in_thread(part.type, part.sides));
  is_global = bytes > static_cast<double>(local_bytes);
}

double LogPlan::rows_of(const Part& part, std::span<const std::int64_t> capacities) {
  double rows = 0;
  for (const Entry& entry : part.entries) {
    double product = 1;
    for (const int loop : entry.loops)
      product *= static_cast<double>(std::max<std::int64_t>(capacities[loop], 1));
    rows += product;
  }
  return rows;
}

class Log::FirstRun : public Rerun {
 public:
  explicit FirstRun(Log& log) : Rerun(log.slices_, log.draft_), log_(log) {}

 private:
  Value replay_single(Value value) override {
    const Value result = log_.emit(on_copies(value));
    if (std::ranges::binary_search(slices.logged, value))
      log_.write(value, out.at(result), iterations);
    return result;
  }
  void replay_loop(Value loop, const Slice& slice, bool /*is_outermost*/) override {
    rerun_loop(loop, slice);
  }

  Log& log_;
};

Log::Log(const Slices& slices, const LogPlan& plan, Draft& draft)
    : slices_(slices), plan_(plan), draft_(draft) {
  const Program& program = slices.activity.program;
  ir::Builder& out = draft.out;
  std::vector<std::int64_t> constants;
  for (int k = 0; k < std::ssize(plan.loops); ++k) {
    if (!plan.is_global) constants.push_back(*slices.most_trips(plan.loops[k]));
    capacities_.push_back(plan.is_global ? draft.ask({Slot::Kind::capacity, k})
                                         : out.constant(int32, constants[k]));
  }
  for (int axis = 0; plan.is_global && axis < program.rank; ++axis) {
    const Expr index = out.query(Op::index, int32, axis);
    lane_ = axis == 0 ? index : lane_ * out.query(Op::lane_count, int32, axis) + index;
  }
  for (int k = 0; k < std::ssize(plan.parts); ++k) {
    const LogPlan::Part& part = plan.parts[k];
    const int array =
        plan.is_global
            ? draft.add_parameter({Slot::Kind::log, k}, Role::out, scalar_element(part.type), 2)
            : draft.declare_local(part.type,
                                  static_cast<std::int64_t>(LogPlan::rows_of(part, constants)));
    Expr first = out.constant(int32, 0);
    for (const LogPlan::Entry& entry : part.entries) {
      places_.emplace(entry.value,
                      Place{array, first, &entry, plan.is_global ? part.sides : Sides()});
      Expr rows = first.like(1);
      for (const int loop : entry.loops) rows = rows * capacities_[loop];
      first = first + rows;
    }
  }
  for (const Value value : slices.logged) {
    if (!places_.contains(value))
      variables_[value] = out.variable(out.constant(program[value].type, 0));
  }
}

void Log::fill() { FirstRun(*this).run(); }

Block Log::indices_of(const Place& place, const Block& iterations) {
  Expr row = place.first.like(0);
  for (const int loop : place.entry->loops)
    row = row * capacities_[loop] + draft_.out.at(iterations[plan_.loops[loop]]).cast(int32);
  row = place.first + row;
  return plan_.is_global ? Block{row, lane_} : Block{row};
}

void Log::write(Value value, Expr content, const Block& iterations) {
  if (variables_.contains(value)) return draft_.out.set(variables_.at(value), content);
  const Place& place = places_.at(value);
  draft_.store(place.array, indices_of(place, iterations), content,
               slices_.activity.program[value].site, place.sides);
}

Expr Log::read(Value value, const Block& iterations) {
  if (variables_.contains(value)) return draft_.out.get(variables_.at(value));
  const Place& place = places_.at(value);
  return draft_.load(place.array, indices_of(place, iterations),
                     slices_.activity.program[value].site, place.sides);
}

Value Log::emit(Instr instr) {
  ir::Builder& out = draft_.out;
  const Op op = instr.op;
  const DType type = instr.type;
  if (!plan_.is_global || instr.axis != 0) return out.emit(std::move(instr));
  const auto in_groups = [&](Expr lanes) { return lanes / out.program().group[0]; };
  if (op == Op::lane_count || op == Op::group_count) {
    const Expr lanes = draft_.ask({Slot::Kind::lanes}, type);
    return op == Op::lane_count ? lanes : in_groups(lanes - 1) + 1;
  }
  const Expr result = out.emit(std::move(instr));
  if (op != Op::index && op != Op::group_index) return result;
  const Expr first = draft_.ask({Slot::Kind::first_lane}, type);
  return result + (op == Op::index ? first : in_groups(first));
}

ir::Interface adjoint_interface(const Program& subject) {
  ir::Interface adjoint = subject;
  adjoint.name = (subject.name.empty() ? "kernel" : subject.name) + ", backwards";
  adjoint.is_tuned = subject.tiled;
  if (adjoint.bounds == Bounds::report) adjoint.bounds = Bounds::quiet;
  for (ir::Array& array : adjoint.arrays) {
    array.is_always_checked = false;
    if (array.role == Role::out || array.role == Role::inout) array.role = Role::in;
  }
  return adjoint;
}

Derivative derive_counter(const Slices& slices, const LogPlan& plan) {
  ir::Builder out(adjoint_interface(slices.activity.program));
  Draft draft(out);
  Counter(slices, plan, draft).run();
  const Program program = shift_to_windows(tidy(out.finish()), draft.slots, slices.usages);
  return finish(program, draft.slots);
}

}  // namespace lanewise::detail::derive
