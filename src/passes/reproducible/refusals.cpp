#include <algorithm>
#include <set>

#include "core/report.hpp"
#include "passes/reproducible/reproducible.hpp"

namespace lanewise::detail::passes {
namespace {

/// Whether a constant index keeps two accesses of one array apart.
bool are_apart(const ir::Program& program, const ir::Instr& a, const ir::Instr& b) {
  for (int axis = 0; axis < program.arrays[a.array].rank && a.axis == b.axis; ++axis) {
    const ir::Instr &own = program[a.args[axis]], &other = program[b.args[axis]];
    if (own.op == Op::constant && other.op == Op::constant && own.bits != other.bits) return true;
  }
  return a.field != b.field;
}

bool combines(const ir::Instr& instr) {
  return instr.op == Op::atomic && static_cast<Atomic>(instr.bits) >= Atomic::add;
}

}  // namespace

void refuse_irreproducible(const ir::Program& program, int site, std::string_view problem,
                           std::string_view remedy) {
  throw Unsupported(fmt::format("{} cannot be reproducible: {}.", program.describe(site), problem),
                    fmt::format("{}, or run it outside the scope.", remedy));
}

const ir::Instr* find_mixed_kinds(const ir::Program& program, const std::vector<int>& homes) {
  std::set<std::pair<int, Bits>> seen;
  const ir::Instr* found = nullptr;
  program.walk(program.body, [&](ir::Value, const ir::Instr& instr) {
    if (!combines(instr) || instr.array >= program.parameter_count) return;
    for (const auto& [array, kind] : seen) {
      if (array != instr.array && kind != instr.bits && homes[array] == homes[instr.array])
        found = &instr;
    }
    seen.emplace(instr.array, instr.bits);
  });
  return found;
}

void require_reproducible(const ir::Program& program) {
  const std::vector<int> uses = program.count_uses();
  std::vector<std::vector<const ir::Instr*>> atomics(program.arrays.size());
  program.walk(program.body, [&](ir::Value value, const ir::Instr& instr) {
    const auto refuse = [&](std::string_view problem, std::string_view remedy) {
      refuse_irreproducible(program, instr.site, problem, remedy);
    };
    if (ir::is_fast_math(instr.op))
      refuse("the fast functions differ between devices", "use the ordinary function");
    if (ir::has(instr.op, ir::trait::subgrouped))
      refuse("subgroups differ between devices", "use a group's operations, such as group_sum");
    if (ir::has(instr.op, ir::trait::grouped) && program.group.rank() == 0)
      refuse("it asks about groups whose size the device chooses", "state the group's size");
    if (instr.op != Op::atomic || program.arrays[instr.array].role == Role::local) return;
    if (uses[value] != 0) {
      refuse("an atomic's old value depends on the order of the lanes",
             "find positions with cumulative_sum or a group's scan");
    }
    const auto kind = static_cast<Atomic>(instr.bits);
    if (kind == Atomic::exchange || kind == Atomic::compare_exchange) {
      refuse("what an atomic exchange leaves depends on the order of the lanes",
             "choose a lane with atomic_min or atomic_max");
    }
    if (kind == Atomic::load) return;
    if (std::ranges::any_of(atomics[instr.array], [&](const ir::Instr* other) {
          return other->bits != instr.bits && !are_apart(program, instr, *other);
        })) {
      refuse("atomics of two kinds may meet at an element of " + program.arrays[instr.array].name,
             "give each kind an array, or a constant index, of its own");
    }
    atomics[instr.array].push_back(&instr);
  });
}

}  // namespace lanewise::detail::passes
