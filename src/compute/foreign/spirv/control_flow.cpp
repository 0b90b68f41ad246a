// naga turns SPIR-V's blocks into WGSL's statements, and misreads the shapes that those lack: a
// `default` that shares or joins a case, a branch from a switch out of its loop, and a loop that
// starts in the block where another construct ends.
#include <algorithm>
#include <set>
#include <utility>

#include "compute/foreign/spirv/function.hpp"
#include "compute/foreign/spirv/limits.hpp"
#include "compute/foreign/spirv/passes.hpp"

namespace lanewise::detail::foreign::spirv {

using namespace spv;

namespace {

/// What the cases of a switch do.
struct Cases {
  std::vector<Id> order;  // The targets of its literals, as naga takes them, and then the default.
  std::map<Id, Id> falls_into;
  std::vector<Id> inside;
  Id loop_exit = 0;  // If a case branches to it.
  bool falls_on_condition = false;
  bool is_misread = false;
};

class ControlFlow {
 public:
  ControlFlow(Module& module, Function& function) : module_(module), function_(function) {}

  void lower() {
    std::vector<Id> switches;
    std::vector<Id> loops;
    std::set<Id> ends;
    for (Block& block : function_.blocks) {
      if (block.exit().op == OpUnreachable) block.exit() = give_up();
      if (block.exit().op == OpSwitch) switches.push_back(block.label);
      Instruction* const merge = block.merge();
      if (merge == nullptr) continue;
      ends.insert((*merge)[0]);
      if (merge->op != OpLoopMerge) continue;
      *merge = {OpLoopMerge, 0, 0, {(*merge)[0], (*merge)[1], LoopControlMaskNone}};
      if ((*merge)[1] != block.label) ends.insert((*merge)[1]);
      loops.push_back(block.label);
    }
    note_loops();
    std::erase_if(loops, [&](Id header) { return !ends.contains(header); });
    if (loops.empty() && std::ranges::none_of(switches, [&](Id header) {
          const Cases cases = survey(header);
          return cases.is_misread || cases.loop_exit != 0 || cases.falls_on_condition;
        })) {
      return;
    }
    function_.spill();
    for (const Id header : loops) set_loop_apart(header);
    note_loops();
    std::ranges::reverse(switches);  // An inner one hands its way out of a loop to the outer.
    for (const Id header : switches) {
      const Cases cases = survey(header);
      if (cases.falls_on_condition) separate_falls(header, cases);
      if (cases.is_misread) renumber(header, cases);
      if (cases.loop_exit != 0) leave_in_two_steps(header, cases);
    }
  }

 private:
  /// naga wants every path to end in a return.
  Instruction give_up() {
    const Id type = function_.head[0].type;
    if (module_[type].op == OpTypeVoid) return {OpReturn};
    return {OpReturnValue, 0, 0, {module_.null(type)}};
  }

  void note_loops() {
    loop_of_.clear();
    for (Block& block : function_.blocks) {
      const Instruction* const merge = block.merge();
      if (merge != nullptr && merge->op == OpLoopMerge)
        loop_of_[(*merge)[0]] = loop_of_[(*merge)[1]] = block.label;
    }
  }

  /// Visits the blocks after `start` for which `enters` is true.
  void walk(Id start, std::set<Id>& seen, const std::function<bool(Block&, Id)>& enters) {
    seen.insert(start);
    for (std::vector pending = {start}; !pending.empty();) {
      check_length(module_, ++steps_ / 16);
      Block& block = function_[pending.back()];
      pending.pop_back();
      for (const Id* target : block.targets()) {
        if (enters(block, *target) && seen.insert(*target).second) pending.push_back(*target);
      }
    }
  }

  Cases survey(Id header) {
    Block& block = function_[header];
    const Id end = (*block.merge())[0];
    const Id otherwise = block.exit()[1];
    Cases cases;
    std::set<Id> starts;
    std::vector<Id*> targets = block.targets();
    std::ranges::rotate(targets, targets.begin() + 1);
    for (const Id* target : targets) {
      if (*target != end && starts.insert(*target).second) cases.order.push_back(*target);
      cases.is_misread |= target != targets.back() && *target == otherwise;
    }
    cases.is_misread |= size_of(module_.scalar(module_.type_of(block.exit()[0]))) > 4;
    std::set<Id> seen;
    for (const Id start : cases.order) {
      walk(start, seen, [&](Block& from, Id to) {
        if (to != start && starts.contains(to)) {
          cases.falls_into[start] = to;
          cases.falls_on_condition |= from.exit().op != OpBranch;
          return false;
        }
        if (to == end) return false;
        if (!loop_of_.contains(to) || seen.contains(loop_of_[to]) || loop_of_[to] == to)
          return true;
        if ((*function_[loop_of_[to]].merge())[0] == to) cases.loop_exit = to;
        return false;
      });
    }
    cases.inside.assign(seen.begin(), seen.end());
    // Among naga's cases are those that only break, so a fall must be to the very next literal.
    for (std::size_t k = 0; k < targets.size(); ++k) {
      const auto fall = cases.falls_into.find(*targets[k]);
      const Id next = k + 1 < targets.size() ? *targets[k + 1] : 0;
      cases.is_misread |=
          fall != cases.falls_into.end() && next != fall->second && next != fall->first;
    }
    return cases;
  }

  void separate_falls(Id header, const Cases& cases) {
    std::set<Id> joined;
    for (const auto& fall : cases.falls_into) joined.insert(fall.second);
    for (const Id label : cases.inside) {
      Block& block = function_[label];
      if (label == header || block.exit().op != OpBranchConditional) continue;
      for (Id* target : block.targets()) {
        const Instruction* const merge =
            joined.contains(*target) ? function_[*target].merge() : nullptr;
        const bool is_back_edge =
            merge != nullptr && merge->op == OpLoopMerge &&
            (block.exit()[1] == (*merge)[0] || block.exit()[2] == (*merge)[0]);
        if (joined.contains(*target) && !is_back_edge)
          *target = function_.add_after(label, {{OpBranch, 0, 0, {*target}}}).label;
      }
    }
  }

  /// Numbers the cases, the default among them, so that each comes just after one that falls in.
  void renumber(Id header, const Cases& cases) {
    Block& block = function_[header];
    const Instruction old = block.exit();
    const Id end = (*block.merge())[0];
    std::set<Id> joined;
    for (const auto& fall : cases.falls_into) joined.insert(fall.second);
    Instruction made{OpSwitch, 0, 0, {0, end}, {0, 1}};
    std::map<Id, Word> numbers;  // The end of the switch has zero.
    for (Id start : cases.order) {
      for (bool goes = !joined.contains(start); goes;) {
        const auto number = static_cast<Word>(numbers.size() + 1);
        numbers[start] = number;
        made.operands.insert(made.operands.end(), {number, start});
        made.id_places.push_back(static_cast<std::uint16_t>(made.operands.size() - 1));
        goes = cases.falls_into.contains(start);
        if (goes) start = cases.falls_into.at(start);
      }
    }
    const Id type = module_.type_of(old[0]);
    Id chosen = module_.word(numbers[old[1]]);
    for (const std::size_t place : std::span(old.id_places).subspan(2)) {
      const bool is_wide = size_of(module_.scalar(type)) > 4;
      const Bits literal = is_wide ? Bits{old[place - 1]} << 32 | old[place - 2] : old[place - 1];
      const Id matches = module_.new_id();
      block.append(
          {OpIEqual, module_.type(bool_), matches, {old[0], module_.constant(type, literal)}});
      const Id before = std::exchange(chosen, module_.new_id());
      block.append({OpSelect,
                    module_.type(uint32),
                    chosen,
                    {matches, module_.word(numbers[old[place]]), before}});
    }
    made.operands[0] = chosen;
    block.exit() = made;
  }

  void leave_in_two_steps(Id header, const Cases& cases) {
    const Id truth = module_.type(bool_);
    const Id leaves = function_.add_variable(truth);
    const Id end = (*function_[header].merge())[0];
    const Id loaded = module_.new_id();
    const Id between =
        function_
            .add_before(end, {{OpLoad, truth, loaded, {leaves}},
                              {OpBranchConditional, 0, 0, {loaded, cases.loop_exit, end}}})
            .label;
    function_[header].append({OpStore, 0, 0, {leaves, module_.constant(truth, 0)}});
    function_[header].merge()->operands[0] = between;
    std::vector labels = cases.inside;
    labels.push_back(header);
    for (const Id label : labels) {
      Block& block = function_[label];
      const Instruction exit = block.exit();
      const std::vector<Id*> targets = block.targets();
      const auto is_out = [&](const Id* target) { return *target == cases.loop_exit; };
      const bool always = std::ranges::all_of(targets, is_out);
      const bool ever = std::ranges::any_of(targets, is_out);
      for (Id* target : targets) {
        if (is_out(target) || *target == end) *target = between;
      }
      if (!ever) continue;
      Id taken = always ? module_.constant(truth, 1) : exit[0];
      if (!always && exit[1] != cases.loop_exit)
        block.append({OpLogicalNot, truth, taken = module_.new_id(), {exit[0]}});
      block.append({OpStore, 0, 0, {leaves, taken}});
      if (block.exit().op == OpBranchConditional && block.exit()[1] == block.exit()[2])
        block.exit() = {OpBranch, 0, 0, {between}};
    }
  }

  /// A new block takes over all that the header was to the blocks outside its loop.
  void set_loop_apart(Id header) {
    const Instruction merge = *function_[header].merge();
    std::set<Id> inside;
    for (const Id start : {header, merge[1]})
      walk(start, inside, [&](Block&, Id to) { return to != merge[0]; });
    const Id before = function_.add_before(header, {{OpBranch, 0, 0, {header}}}).label;
    check_length(module_, (steps_ += function_.blocks.size()) / 16);
    for (Block& block : function_.blocks) {
      if (block.label == before || inside.contains(block.label)) continue;
      for (Id* target : block.targets()) {
        if (*target == header) *target = before;
      }
      Instruction* const other = block.merge();
      for (std::size_t k = 0; other != nullptr && k + 1 < other->operands.size(); ++k) {
        if ((*other)[k] == header) other->operands[k] = before;
      }
    }
  }

  Module& module_;
  Function& function_;
  std::map<Id, Id> loop_of_;  // The header, for each block that ends or continues a loop.
  std::uint64_t steps_ = 0;
};

}  // namespace

void lower_control_flow(Module& module) {
  std::vector<Instruction> code = std::exchange(module.code, {});
  for (auto start = code.begin(); start != code.end();) {
    const auto end = std::ranges::find(start, code.end(), OpFunctionEnd, &Instruction::op);
    Function function(module, {start, end});
    ControlFlow(module, function).lower();
    function.write(module.code);
    start = end + 1;
  }
  module.reread();
}

}  // namespace lanewise::detail::foreign::spirv
