#include "lang/lost_statements.hpp"

#include <algorithm>
#include <utility>

#include "core/report.hpp"

namespace lanewise::detail {
namespace {

using ir::Instr;

/// Finds which changes of copies something goes on to use. A use is any that the source shows, even
/// if that leads nowhere: the host may have chosen not to store a result.
class Liveness {
 public:
  Liveness(const ir::Program& program, const std::unordered_map<ir::Value, int>& copy_of,
           int copies)
      : program_(program),
        nodes_(program.instrs.size()),
        changes_(copies),
        used_changes_(copies),
        is_read_(copies) {
    for (const auto& [variable, copy] : copy_of) nodes_[variable].copy = copy;
    survey(program.body, ir::no_value);
    program.walk(program.body, [&](ir::Value value, const Instr& instr) {
      if (is_wanted(value, instr)) pending_.push_back(value);
    });
    while (!pending_.empty()) {
      const ir::Value value = pending_.back();
      pending_.pop_back();
      if (value != ir::no_value && !nodes_[value].live) keep(value);
    }
  }

  bool is_lost(int copy) const { return !changes_[copy].empty() && used_changes_[copy] == 0; }
  bool is_read(int copy) const { return is_read_[copy]; }

  /// Whether it changes together with a variable that is used, as the members of a struct do.
  bool changes_in_company(int copy) const {
    const int made = nodes_[program_[changes_[copy].front()].args[0]].position;
    return std::ranges::any_of(changes_[copy], [&](ir::Value set) {
      return std::ranges::any_of(nodes_[set].neighbours, [&](ir::Value other) {
        return other != ir::no_value && nodes_[other].live && nodes_[other].position > made;
      });
    });
  }

 private:
  struct Node {
    ir::Value parent = ir::no_value;
    int position = 0;  // In the order of the source.
    int end = 0;       // The position after its blocks.
    bool live = false;
    // Of a variable.
    int copy = -1;
    std::size_t loops = 0;
    bool has_reads = false;
    std::vector<ir::Value> sets = {};
    /// Of a `get`: itself, or the outermost loop that repeats it with the same variable, or none.
    ir::Value reach = ir::no_value;
    ir::Value neighbours[2] = {ir::no_value, ir::no_value};  // Of a `set`: the others in its block.
  };

  void survey(const ir::Block& block, ir::Value parent) {
    ir::Value last_set = ir::no_value;
    for (const ir::Value value : block) {
      const Instr& instr = program_[value];
      Node& node = nodes_[value];
      node.parent = parent;
      node.position = next_position_++;
      node.loops = loops_.size();
      if (instr.op == Op::get) {
        Node& variable = nodes_[instr.args[0]];
        variable.has_reads = true;
        // A function may be called at any time after the variable is made.
        node.reach = function_ != ir::no_value && instr.args[0] < function_ ? ir::no_value
                     : variable.loops < loops_.size()                       ? loops_[variable.loops]
                                                                            : value;
      } else if (instr.op == Op::set) {
        Node& variable = nodes_[instr.args[0]];
        (variable.copy >= 0 ? changes_[variable.copy] : variable.sets).push_back(value);
        if (last_set != ir::no_value) nodes_[last_set].neighbours[1] = value;
        node.neighbours[0] = std::exchange(last_set, value);
      }
      if (ir::is_loop(instr.op)) loops_.push_back(value);
      if (parent == ir::no_value) function_ = instr.op == Op::function ? value : ir::no_value;
      survey(instr.body, value);
      survey(instr.else_body, value);
      if (ir::is_loop(instr.op)) loops_.pop_back();
      node.end = next_position_;
    }
  }

  bool is_wanted(ir::Value value, const Instr& instr) const {
    if (instr.op == Op::variable) return !nodes_[value].has_reads;
    return ir::acts(instr.op) && instr.op != Op::set && instr.op != Op::if_ && instr.op != Op::for_;
  }

  void keep(ir::Value value) {
    Node& node = nodes_[value];
    const Instr& instr = program_[value];
    node.live = true;
    pending_.push_back(node.parent);
    pending_.insert(pending_.end(), instr.args.begin(), instr.args.end());
    pending_.insert(pending_.end(), node.sets.begin(), node.sets.end());
    const int copy = instr.op == Op::get ? nodes_[instr.args[0]].copy : -1;
    if (copy < 0) return;
    // A read of any field is a use of all the changes before it.
    is_read_[copy] = true;
    const std::vector<ir::Value>& changes = changes_[copy];
    std::size_t& used = used_changes_[copy];
    const int end = node.reach == ir::no_value ? next_position_ : nodes_[node.reach].end;
    for (; used < changes.size() && nodes_[changes[used]].position < end; ++used)
      pending_.push_back(changes[used]);
  }

  const ir::Program& program_;
  std::vector<Node> nodes_;
  std::vector<std::vector<ir::Value>> changes_;  // Of each copy, in order.
  std::vector<std::size_t> used_changes_;
  std::vector<bool> is_read_;
  std::vector<ir::Value> loops_;
  std::vector<ir::Value> pending_;
  ir::Value function_ = ir::no_value;
  int next_position_ = 0;
};

bool has_statements(const ir::Program& program, const ir::Block& block) {
  return std::ranges::any_of(block, [&](ir::Value value) { return ir::acts(program[value].op); });
}

}  // namespace

int LostStatements::origin_of(const ir::Program& program, Handle source) const {
  if (source.place != 0 && source.place != Handle::component) return program[source.place - 1].site;
  if (const auto found = parameters_.find(source.variable); found != parameters_.end())
    return -1 - found->second;
  const auto found = copy_of_.find(source.variable);
  return found != copy_of_.end() ? copies_[found->second].origin : 0;
}

void LostStatements::note_copy(const ir::Program& program, ir::Value variable, Handle source) {
  const int origin = origin_of(program, source);
  // The fields of a record are copied one straight after another, each by a `get` and a `variable`.
  const bool continues =
      !copies_.empty() && variable == last_variable_ + 2 && copies_.back().origin == origin;
  if (!continues)
    copies_.push_back({origin, origin > 0 ? origin : static_cast<int>(program.sites.size()) - 1});
  ++copies_.back().size;
  copy_of_[variable] = static_cast<int>(copies_.size()) - 1;
  last_variable_ = variable;
}

void LostStatements::forget_since(std::size_t first) {
  std::erase_if(branches_, [&](ir::Value branch) { return branch >= first; });
  std::erase_if(copy_of_, [&](const auto& entry) { return entry.first >= first; });
  int kept = 0;
  for (const auto& [variable, copy] : copy_of_) kept = std::max(kept, copy + 1);
  copies_.resize(kept);
  last_variable_ = ir::no_value;
}

void LostStatements::refuse(const ir::Program& program) const {
  for (const ir::Value branch : branches_) {
    const Instr& instr = program[branch];
    if (has_statements(program, instr.body) || has_statements(program, instr.else_body)) continue;
    throw CompileError(
        program.describe(instr.site) + ": an lw::if_ records no statement in either arm.",
        "end the lane with lw::return_(), since a native return only leaves the lambda; assign to "
        "kernel values, not the host's; or remove the if_.");
  }
  if (copies_.empty()) return;
  const Liveness liveness(program, copy_of_, static_cast<int>(copies_.size()));
  for (int k = 0; k < std::ssize(copies_); ++k) {
    const Copy& copy = copies_[k];
    // A lone copy of a variable is as likely to be the unread member of one of the host's structs.
    if (!liveness.is_lost(k) || (copy.origin == 0 && copy.size == 1)) continue;
    const bool is_whole_element = copy.origin != 0 && copy.size > 1;
    if (liveness.changes_in_company(k) && (!is_whole_element || liveness.is_read(k))) continue;
    throw CompileError(
        fmt::format(
            "{}: a copy of {} is changed, and then never used.", program.describe(copy.site),
            copy.origin > 0 ? "an element of " + program.arrays[program.sites[copy.site].array].name
            : copy.origin < 0 ? program.arrays[-1 - copy.origin].name
                              : "a value, made on or after this line,"),
        "store the copy back, change the element itself, or take it by reference, as auto&&.");
  }
}

}  // namespace lanewise::detail
