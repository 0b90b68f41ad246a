#include "passes/regions.hpp"

#include <algorithm>
#include <set>

#include "ir/slope_marks.hpp"
#include "passes/tiles/sides.hpp"

namespace lanewise::detail::passes {

using ir::Block;
using ir::Instr;
using ir::Value;

Regions::Regions(const ir::Program& program)
    : program_(program),
      is_tile_(find_tiles(program)),
      uses_(program.count_uses()),
      acting_(program.functions_with([](const Instr& instr) {
        return ir::is_memory_write(instr.op) || instr.op == Op::check || instr.op == Op::print;
      })),
      demands_(program.instrs.size()) {}

bool Regions::is_guarded(const Instr& instr) const {
  return instr.op == Op::call ? !acting_[instr.args[0]] : ir::is_guarded(instr.op);
}

Block Regions::divide(const Block& block) {
  const int first_region = static_cast<int>(regions_.size());
  find_stretches(block);
  for (std::size_t end = block.size(); end > 0;) {
    const std::size_t begin = start_of_run(block, end);
    assign_run({block.begin() + static_cast<std::ptrdiff_t>(begin),
                block.begin() + static_cast<std::ptrdiff_t>(end)});
    end = begin;
  }
  for (int k = first_region; k < std::ssize(regions_); ++k)
    regions_[k].guarded = regions_[k].needs_branch() ? k : regions_[regions_[k].parent].guarded;
  Block outside;
  for (const Value value : block) {
    const Value leader = program_[value].op == Op::result ? program_[value].args[0] : value;
    const int arm = regions_[demands_[leader].region].guarded;
    (arm == root ? outside : branches_[(arm - 1) / 2].arms[(arm - 1) % 2]).push_back(value);
  }
  return outside;
}

const Regions::Branch* Regions::branch_of(Value value) const {
  const int arms = demands_[value].arms;
  const bool branches =
      arms != 0 && (regions_[arms].needs_branch() || regions_[arms + 1].needs_branch());
  return branches ? &branches_[arms / 2] : nullptr;
}

void Regions::find_stretches(const Block& block) {
  ++stretch_;
  for (const Value value : block) {
    demands_[value].stretch = stretch_;
    if (program_.any_of(value, [&](const Instr& instr) {
          return ir::is_memory_write(instr.op) || instr.op == Op::barrier ||
                 instr.op == Op::declare || (instr.op == Op::call && acting_[instr.args[0]]);
        })) {
      ++stretch_;
    }
  }
}

/// A select on a record is a run of independent selects on one condition. They share their arms.
std::size_t Regions::start_of_run(const Block& block, std::size_t end) const {
  const Instr& last = program_[block[end - 1]];
  std::size_t begin = end - 1;
  if (last.op != Op::select) return begin;
  std::set<Value> used(last.args.begin(), last.args.end());
  for (std::size_t next = begin; next > 0; --next) {
    const Instr& earlier = program_[block[next - 1]];
    if (earlier.op == Op::constant) continue;
    if (earlier.op != Op::select || earlier.args[0] != last.args[0] ||
        used.contains(block[next - 1]))
      break;
    used.insert(earlier.args.begin(), earlier.args.end());
    begin = next - 1;
  }
  return begin;
}

void Regions::assign_run(Block run) {
  if (run.size() > 1) {
    std::erase_if(run, [&](Value value) { return program_[value].op == Op::constant; });
  }
  int region = settled_region(run[0]);
  for (const Value value : run) region = common_ancestor(region, settled_region(value));
  const Instr& first = program_[run[0]];
  const bool is_lazy =
      ir::has(first.op, ir::trait::lazy) && !ir::is_slope_mark(first) && !is_tile_[first.args[0]];
  const int arms = is_lazy ? add_arms(region, run) : 0;
  for (const Value value : run) {
    const Instr& instr = program_[value];
    demands_[value].region = region;
    demands_[value].arms = arms;
    for (int position = 0; position < std::ssize(instr.args); ++position) {
      Demand& demand = demands_[instr.args[position]];
      if (demand.stretch != demands_[value].stretch ||
          program_[instr.args[position]].op == Op::constant || instr.op == Op::argument)
        continue;
      const int wanted = arms != 0 && position > 0 ? arms + arm_of(instr, position) : region;
      demand.region = demand.uses++ == 0 ? wanted : common_ancestor(demand.region, wanted);
    }
    if (instr.op == Op::select && instr.is_rare()) regions_[arms].is_rare = true;
    // Where every load is in range, none needs a branch.
    if (!is_guarded(instr) || (instr.op == Op::load && !program_.guard_loads)) continue;
    for (int at = region; at != root && !regions_[at].has_load; at = regions_[at].parent)
      regions_[at].has_load = true;
  }
}

int Regions::add_arms(int parent, const Block& choices) {
  // Two jumps of one length join into a longer one, as the digits of a skew-binary number do.
  const Region& outer = regions_[parent];
  const Region& far = regions_[outer.ancestor];
  const bool joins = outer.depth - far.depth == far.depth - regions_[far.ancestor].depth;
  const Region arm{parent, outer.depth + 1, joins ? far.ancestor : parent};
  regions_.insert(regions_.end(), 2, arm);
  branches_.push_back({choices, {}});
  return static_cast<int>(regions_.size()) - 2;
}

int Regions::settled_region(Value value) const {
  const Instr& instr = program_[value];
  const bool movable =
      ir::is_pure(instr.op) || is_guarded(instr.op == Op::result ? program_[instr.args[0]] : instr);
  return movable && demands_[value].uses == uses_[value] ? demands_[value].region : root;
}

int Regions::common_ancestor(int a, int b) const {
  if (regions_[a].depth < regions_[b].depth) std::swap(a, b);
  while (regions_[a].depth > regions_[b].depth) {
    const int far = regions_[a].ancestor;
    a = regions_[far].depth >= regions_[b].depth ? far : regions_[a].parent;
  }
  while (a != b) {
    const bool jumps = regions_[a].ancestor != regions_[b].ancestor;
    a = jumps ? regions_[a].ancestor : regions_[a].parent;
    b = jumps ? regions_[b].ancestor : regions_[b].parent;
  }
  return a;
}

}  // namespace lanewise::detail::passes
