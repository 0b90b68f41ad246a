#include "derive/slices.hpp"

#include <algorithm>
#include <set>

#include "derive/changes.hpp"
#include "derive/slopes.hpp"
#include "ir/slope_marks.hpp"

namespace lanewise::detail::derive {

Slices::Slices(const Activity& its_activity, Findings its_findings)
    : activity(its_activity),
      findings(std::move(its_findings)),
      is_rewritten(activity.program.arrays.size()),
      matters_(program_.instrs.size()),
      is_needed_(program_.instrs.size()),
      parents_(program_.instrs.size(), no_value) {
  for (int k = 0; k < std::ssize(program_.arrays); ++k) {
    passages.push_back(passage_of(k));
    has_shared_changes_ =
        has_shared_changes_ || (passages[k] == Passage::updated && activity.is_written(k) &&
                                program_.arrays[k].role != Role::local);
  }
  if (program_.tiled) refuse_unlike_stores();
  mark(program_.body, no_value);
  close(program_.body, no_value, demands_in(program_.body), false, slices_[{no_value, false}]);
  program_.walk(program_.body, [&](Value value, const Instr&) {
    if (is_needed_[value] && activity.sees_writes(value)) logged.push_back(value);
  });
  plan_first_run();
}

std::optional<std::int64_t> Slices::most_trips(Value loop) const {
  if (const std::optional<std::int64_t> trips = constant_trips(program_, loop)) return trips;
  if (std::ranges::binary_search(findings.short_loops, loop)) return short_loop;
  return std::nullopt;
}

Passage Slices::passage_of(int array) const {
  if (!activity.carries(array)) return Passage::none;
  const ir::Array& given = program_.arrays[array];
  const Usage& usage = usages[array];
  if (!given.is_global() || activity.subject.is_aliased(array)) return Passage::updated;
  if (!activity.is_written(array))
    return usage.loads == Overlap::once && usage.is_dense ? Passage::stored : Passage::updated;
  bool loads = false, adds = false, replaces = false;
  program_.walk(program_.body, [&](Value value, const Instr& instr) {
    if (!ir::is_access(instr.op) || instr.array != array || !activity.is_mirrored(value)) return;
    const bool is_sum = instr.op == Op::atomic && static_cast<Atomic>(instr.bits) == Atomic::add;
    (instr.op == Op::load ? loads : is_sum ? adds : replaces) = true;
  });
  const bool is_read_only =
      !loads && (!replaces || (given.role == Role::out && usage.stores == Overlap::once));
  return is_read_only ? Passage::given : Passage::updated;
}

void Slices::mark(const Block& block, Value parent) {
  for (const Value value : block) {
    const Instr& instr = program_[value];
    parents_[value] = parent;
    mark(instr.body, value);
    mark(instr.else_body, value);
    bool matters =
        ir::is_access(instr.op) ? activity.is_mirrored(value) : activity.is_active(value);
    if (program_.joins_group(instr)) matters = has_shared_changes_;
    for (int k = 0; k < instr.passed_count(); ++k)
      matters = matters || activity.is_active(joins_.fed_by(value) + k);
    if (ir::is_jump(instr.op)) continue;  // The `yield` passes the same.
    matters_[value] = matters_[value] || matters;
    if (matters_[value] && parent != no_value) matters_[parent] = true;
  }
}

Block Slices::demands_in(const Block& block) {
  Block all;
  for (const Value value : block) {
    if (!matters_[value]) continue;
    const Block own = demands_of(value);
    all.insert(all.end(), own.begin(), own.end());
  }
  return all;
}

/// What the sweep uses at one instruction, of the values that are visible there.
Block Slices::demands_of(Value value) {
  const Instr& instr = program_[value];
  if (ir::is_loop(instr.op)) return plan_loop(value);
  Block found;
  const auto demand = [&](int k) {
    if (k < 0 || program_[instr.args[k]].op != Op::for_)
      found.push_back(k < 0 ? value : instr.args[k]);
  };
  if (instr.op == Op::if_) {
    demand(0);
    for (const bool is_else : {false, true}) {
      const Block& arm = is_else ? instr.else_body : instr.body;
      const Block outer = close(arm, value, demands_in(arm), false, slices_[{value, is_else}]);
      found.insert(found.end(), outer.begin(), outer.end());
    }
  } else if (ir::is_access(instr.op)) {
    for (int axis = 0; axis < program_.arrays[instr.array].rank; ++axis) demand(axis);
  } else if (instr.op == Op::select || instr.op == Op::subgroup_shuffle) {
    if (!ir::is_slope_mark(instr)) demand(instr.op == Op::select ? 0 : 1);
  } else if (instr.op == Op::tile_product) {
    for (const int k : {0, 1}) {
      if (activity.is_active(instr.args[k])) demand(1 - k);
    }
  } else if (has_slope(instr.op, 0)) {
    for (const int k : sloped_operands(program_, instr)) {
      if (activity.is_active(instr.args[k])) std::ranges::for_each(slope_inputs(instr, k), demand);
    }
  }
  return found;
}

Block Slices::plan_loop(Value value) {
  const Instr& instr = program_[value];
  const Value exit = exit_of(program_, value);
  const bool is_free = is_order_free(value);
  Block demands = demands_in(instr.body);
  if (is_free && exit != no_value) add_inputs(exit, demands);
  Slice& slice = slices_[{value, false}];
  Block outer = close(instr.body, value, std::move(demands), is_free, slice);
  for (int k = 0; k < instr.first_passed(); ++k) {
    if (program_[instr.args[k]].op != Op::for_) outer.push_back(instr.args[k]);
  }
  Block state;
  for (int k = 0; k < instr.result_count(); ++k) {
    if (slice.contains(joins_.first_of(value) + k)) state.push_back(joins_.first_of(value) + k);
  }
  Loop& plan = loops_[value];
  plan.order = is_free ? Order::forwards : state.empty() ? Order::backwards : Order::checkpoints;
  if (plan.order == Order::checkpoints) {
    close(instr.body, value, state, true, plan.advance);
    outer.insert(outer.end(), state.begin(), state.end());
  }
  // A run of the loop counts its iterations.
  if (plan.order == Order::backwards && exit != no_value) outer.push_back(value);
  return outer;
}

/// A `for_` as an operand is its counter, which every run of its body has.
void Slices::add_inputs(Value node, Block& pending) const {
  for (const Value input : joins_.inputs(node)) {
    if (joins_.is_join(input) || program_[input].op != Op::for_) pending.push_back(input);
  }
  if (joins_.is_join(node) || !ir::is_loop(program_[node].op)) return;
  if (const Value exit = exit_of(program_, node); exit != no_value) add_inputs(exit, pending);
}

/// Adds to `slice` all of a block that `pending` comes from, and gives what that needs from
/// outside.
Block Slices::close(const Block& block, Value owner, Block pending, bool follows_state,
                    Slice& slice) {
  std::set<Value> outer;
  while (!pending.empty()) {
    const Value node = pending.back();
    pending.pop_back();
    const bool is_join = joins_.is_join(node);
    const Value place = is_join ? joins_[node].owner : node;
    const bool is_own = is_join && place == owner;
    if (!is_own && (block.empty() || place < block.front())) {
      outer.insert(node);
    } else if (slice.insert(node).second && (follows_state || !is_own)) {
      if (is_join && !is_own) pending.push_back(place);
      if (!is_join) is_needed_[node] = true;
      if (is_join || !activity.sees_writes(node)) add_inputs(node, pending);
    }
  }
  return {outer.begin(), outer.end()};
}

/// Whether a part of a loop's state reaches only its own next value, with a slope of 1.
bool Slices::is_sum(Value loop, Value join) const {
  Slice chain{join};
  bool is_sound = true;
  const auto is_in = [&](Value value) { return chain.contains(value); };
  program_.walk(program_[loop].body, [&](Value value, const Instr& instr) {
    for (int k = 0; k < instr.passed_count(); ++k) {
      const Value target = joins_.fed_by(value) + k;
      if (is_in(instr.args[instr.first_passed() + k]) && activity.is_active(target))
        chain.insert(target);
    }
    if (instr.op == Op::argument || instr.op == Op::result) {
      if (is_in(joins_.read_by(value))) chain.insert(value);
      return;
    }
    std::vector<int> taken =
        matters_[value] ? sloped_operands(program_, instr) : std::vector<int>();
    std::erase_if(taken, [&](int k) { return !is_in(instr.args[k]); });
    if (taken.empty()) return;
    chain.insert(value);
    const int only = taken.size() == 1 ? taken[0] : -1;
    const bool multiplies = instr.op == Op::fma || instr.op == Op::tile_product;
    is_sound =
        is_sound && ((instr.op == Op::add && only >= 0) || (instr.op == Op::sub && only == 0) ||
                     (multiplies && only == 2) || (instr.op == Op::select && only < 0));
  });
  return is_sound && std::ranges::all_of(chain, [&](Value node) {
           if (!joins_.is_join(node)) return true;
           const Block& sources = joins_[node].sources;
           if (joins_[node].owner == loop && node != join) return false;
           return std::all_of(sources.begin() + (node == join ? 1 : 0), sources.end(), is_in);
         });
}

/// The arrays that a loop uses only as in `y[i] += x`. Their cotangents stay as they are.
std::set<int> Slices::totals_in(Value loop) const {
  std::map<Value, int> uses;
  std::map<Value, Block> accesses;  // By cell.
  program_.walk(program_[loop].body, [&](Value value, const Instr& instr) {
    for (const Value operand : instr.args) ++uses[operand];
    if (ir::is_access(instr.op)) accesses[activity.cell_of(instr)].push_back(value);
  });
  const auto adds_to = [&](Value first, Value second) {
    const Instr &load = program_[first], &store = program_[second];
    if (load.op != Op::load || store.op != Op::store || parents_[first] != parents_[second] ||
        !std::equal(load.args.begin(), load.args.end(), store.args.begin()))
      return false;
    const Value total = store.args[program_.arrays[store.array].rank];
    const Instr& sum = program_[total];
    const bool has_slope_one = (sum.op == Op::add && std::ranges::count(sum.args, first) == 1) ||
                               (sum.op == Op::sub && sum.args[0] == first) ||
                               (sum.op == Op::fma && sum.args[2] == first);
    return has_slope_one && uses[first] == 1 && uses[total] == 1;
  };
  std::set<int> totals, others;
  for (const auto& [cell, list] : accesses) {
    bool is_total = list.size() % 2 == 0;
    for (std::size_t k = 0; is_total && k < list.size(); k += 2)
      is_total = adds_to(list[k], list[k + 1]);
    for (const Value access : list) {
      const int array = program_[access].array;
      const bool is_plain =
          program_.arrays[array].is_global() && !activity.subject.is_aliased(array);
      (is_total && is_plain && !program_.tiled ? totals : others).insert(array);
    }
  }
  for (const int array : others) totals.erase(array);
  return totals;
}

bool Slices::is_order_free(Value loop) const {
  const Instr& instr = program_[loop];
  for (int k = 0; k < instr.result_count(); ++k) {
    const Value join = joins_.first_of(loop) + k;
    if (activity.is_active(join) && !is_sum(loop, join)) return false;
  }
  const std::set<int> totals = totals_in(loop);
  std::set<int> declared;
  bool is_free = true;
  program_.walk(instr.body, [&](Value value, const Instr& inner) {
    if (inner.op == Op::declare) declared.insert(inner.array);
    if (!ir::is_memory_write(inner.op) || !matters_[value] || declared.contains(inner.array))
      return;
    const Usage& usage = usages[inner.array];
    is_free = is_free && (passages[inner.array] == Passage::given || totals.contains(inner.array) ||
                          (usage.stores == Overlap::once && usage.reads_first));
  });
  return is_free;
}

void Slices::refuse_atomic(Value value) const {
  if (program_[value].op != Op::atomic || activity.has_any_winner(program_[value])) return;
  activity.subject.refuse(
      program_[value].site,
      "the gradient needs the old value of an atomic, which a second run would not get again.",
      "store the old values in a launch of their own, and read them in this one.");
}

/// Groups that may store to one place agree on who takes its cotangent, a whole tile at a time.
void Slices::refuse_unlike_stores() const {
  std::map<int, const Instr*> firsts;  // By home.
  program_.walk(program_.body, [&](Value value, const Instr& instr) {
    if (instr.op != Op::store || !program_.arrays[instr.array].is_global() ||
        !activity.is_mirrored(value) || usages[instr.array].stores != Overlap::any_lanes)
      return;
    const Instr& first = *firsts.emplace(activity.subject.homes[instr.array], &instr).first->second;
    if (instr.axis == first.axis && (instr.axis == 0 || instr.array == first.array)) return;
    activity.subject.refuse(
        instr.site,
        program_.arrays[instr.array].name +
            " is stored to in tiles of several shapes, or through several arguments, at positions "
            "that two groups might share.",
        "store tiles of one shape through one argument, or use a launch for each.");
  });
}

void Slices::plan_first_run() {
  std::map<Value, Block> writes;  // By cell.
  Block group_work;
  program_.walk(program_.body, [&](Value value, const Instr& instr) {
    if (ir::is_memory_write(instr.op)) writes[activity.cell_of(instr)].push_back(value);
    if (instr.op == Op::barrier) group_work.push_back(value);
  });
  std::ranges::for_each(logged, [&](Value value) { refuse_atomic(value); });
  Block pending = logged;
  while (!pending.empty()) {
    const Value node = pending.back();
    pending.pop_back();
    if (node == no_value || !first_run.insert(node).second) continue;
    const std::size_t known = pending.size();
    add_inputs(node, pending);
    for (std::size_t k = known; k < pending.size(); ++k) {
      if (!joins_.is_join(pending[k])) refuse_atomic(pending[k]);
    }
    pending.push_back(joins_.is_join(node) ? joins_[node].owner : parents_[node]);
    if (joins_.is_join(node) || !activity.sees_writes(node)) continue;
    const Instr& instr = program_[node];
    const Block more = std::exchange(writes[activity.cell_of(instr)], {});
    pending.insert(pending.end(), more.begin(), more.end());
    if (is_rewritten[instr.array]) continue;
    for (int k = 0; k < std::ssize(is_rewritten); ++k) {
      if (activity.subject.homes[k] == activity.subject.homes[instr.array]) is_rewritten[k] = true;
    }
    program_.walk(program_.body, [&](Value value, const Instr& other) {
      if (other.op == Op::declare && other.array == instr.array) pending.push_back(value);
    });
    if (program_.arrays[instr.array].role != Role::local)
      pending.insert(pending.end(), group_work.begin(), group_work.end());
  }
}

bool Slices::needs_old(int parameter) const {
  if (program_.arrays[parameter].role == Role::out) return false;
  bool is_read = is_rewritten[parameter];
  program_.walk(program_.body, [&](Value value, const Instr& instr) {
    if (instr.op == Op::load && instr.array == parameter)
      is_read = is_read || is_needed_[value] || first_run.contains(value);
  });
  return is_read;
}

}  // namespace lanewise::detail::derive
