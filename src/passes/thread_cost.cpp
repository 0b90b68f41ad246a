// A multiprocessor issues about four instructions in the time that its cache serves one line, and
// twenty-five in the time that memory brings one.
#include "passes/thread_cost.hpp"

#include <algorithm>
#include <set>

#include "passes/dependence.hpp"

namespace lanewise::detail::passes {
namespace {

constexpr double line_cost = 4;
constexpr double memory_cost_per_byte = 6;
constexpr double unknown_trips = 32;
constexpr int free_registers = 56;
constexpr int most_registers = 200;

double issue_cost(const Program& program, const Instr& instr) {
  if (instr.args.empty() || instr.op == Op::extract || instr.op == Op::neg ||
      ir::has(instr.op, ir::trait::passes) || instr.op == Op::argument || instr.op == Op::result)
    return 0;
  const DType type = program[instr.args[0]].type;
  if (instr.op == Op::cast && is_integer(type) && is_integer(instr.type)) return 0;
  const double width = size_of(type) == 8 ? 2 : 1;
  if (ir::has(instr.op, ir::trait::divides) || instr.op == Op::sqrt) return 8 * width;
  return ir::is_access(instr.op) || ir::has(instr.op, ir::trait::nests) ? 2 : width;
}

/// The most 32-bit registers that are in use at once. A compiler computes pure values late, so
/// those are left out, but for a loop's state.
int count_registers(const Program& program) {
  const auto end = static_cast<Value>(program.instrs.size());
  std::vector<Value> last_use(end), loop_end(end);
  const Dependence dependence(program);
  program.walk(program.body, [&](Value value, const Instr&) {
    for (Value loop = dependence.loop_around(value); loop != ir::no_value;
         loop = dependence.loop_around(loop))
      loop_end[loop] = value;
  });
  program.walk(program.body, [&](Value value, const Instr& instr) {
    for (const Value operand : instr.args) {
      Value use = value;
      for (Value loop = dependence.loop_around(value); loop != ir::no_value && loop > operand;
           loop = dependence.loop_around(loop))
        use = loop_end[loop];
      last_use[operand] = std::max(last_use[operand], use);
    }
  });
  std::vector<int> change(end + 1);
  program.walk(program.body, [&](Value value, const Instr& instr) {
    if (last_use[value] <= value || !dependence.is_data(value) || instr.type == bool_) return;
    const int words = (size_of(instr.type) + 3) / 4;
    change[value] += words;
    change[last_use[value]] -= words;
  });
  int live = 0, most = 0;
  for (const int step : change) most = std::max(most, live += step);
  return most;
}

}  // namespace

bool may_share(const Program& program) {
  const Dependence dependence(program);
  const unsigned every_axis = (1U << program.rank) - 1;
  std::set<std::pair<int, int>> seen;
  bool shares = false;
  program.walk(program.body, [&](Value, const Instr& instr) {
    if (instr.op != Op::read && instr.op != Op::update) return;
    shares = shares || (dependence.axes_of(instr.args[0]) & every_axis) != every_axis ||
             (instr.op == Op::read && !seen.emplace(instr.array, instr.field).second);
  });
  return shares;
}

ThreadCost::ThreadCost(const Program& program, const Variations& along_row, const Context& context)
    : program_(program), context_(context) {
  const std::vector<bool> is_close = find_nearly_consecutive(program, along_row);
  const Dependence dependence(program);
  std::set<std::pair<int, int>> streamed;
  double stored = 0, loaded = 0, loaded_once = 0;  // Bytes.
  std::vector<bool> is_rare(program.instrs.size());
  program.walk(program.body, [&](Value value, const Instr& instr) {
    for (const Value inner : instr.body) is_rare[inner] = is_rare[value] || instr.is_rare();
    for (const Value inner : instr.else_body) is_rare[inner] = is_rare[value];
    if (!ir::is_access(instr.op)) return;
    const Value offset = instr.args[0];
    program_.instrs[value].site = static_cast<int>(spreads_.size()) + 1;
    spreads_.push_back(along_row.is_uniform(offset) ? Spread::same
                       : is_close[offset]           ? Spread::close
                                                    : Spread::scattered);
    const unsigned every_axis = (1U << program.rank) - 1;
    if (is_rare[value] || (dependence.axes_of(offset) & every_axis) != every_axis) return;
    const int bytes = size_of(program.arrays[instr.array].element.fields[instr.field].type);
    (ir::acts(instr.op) ? stored : loaded) += bytes;
    if (!ir::acts(instr.op) && streamed.emplace(instr.array, instr.field).second)
      loaded_once += bytes;
  });
  // The loads from one array are taken to meet in the cache, unless there are as many stores.
  memory_ = memory_cost_per_byte * (stored + std::max(loaded_once, std::min(loaded, stored)));
}

double ThreadCost::cache_cost(const Program& wide, const Instr& access, int adjacent) const {
  constexpr double scattered_lines = 16;
  constexpr double atomic_lines = 16;
  const int width = access.op == Op::read_vector    ? static_cast<int>(access.bits)
                    : access.op == Op::write_vector ? static_cast<int>(access.args.size()) - 1
                                                    : 1;
  const double words = std::max(1, wide.arrays[access.array].element.size / 4);
  if (ir::has(access.op, ir::trait::atomic)) return access.axis != 0 ? 0 : line_cost * atomic_lines;
  switch (spreads_[access.site - 1]) {
    case Spread::same: return line_cost * (width > 2 ? 2 : 1);
    // Threads are `adjacent` elements apart, and a narrow access seldom starts on a line.
    case Spread::close:
      return line_cost * (std::min(words * adjacent, 32.0) + (width > 1 ? 0 : 0.5));
    // Each of a thread's lanes keeps lines of its own in the cache.
    default: return line_cost * scattered_lines * (1 + (wide.widening.count() - 1) / 8.0);
  }
}

void ThreadCost::count(const Program& wide, const ir::Block& block, double weight, int adjacent,
                       Tally& tally) const {
  for (const Value value : block) {
    const Instr& instr = wide[value];
    tally.issue += weight * issue_cost(wide, instr);
    if (ir::is_access(instr.op)) tally.cache += weight * cache_cost(wide, instr, adjacent);
    double inner = ir::is_loop(instr.op) ? unknown_trips : 1;
    if (instr.op == Op::for_ && wide[instr.args[0]].op == Op::constant &&
        wide[instr.args[1]].op == Op::constant)
      inner = static_cast<double>(wide[instr.args[1]].bits - wide[instr.args[0]].bits);
    if (!instr.is_rare()) count(wide, instr.body, weight * inner, adjacent, tally);
    count(wide, instr.else_body, weight, adjacent, tally);
  }
}

double ThreadCost::per_lane(const LaneSchedule& schedule) const {
  Program wide = simplify_offsets(widen_usual_path(program_, schedule, context_), context_);
  wide = remove_dead_code(merge_accesses(merge_atomics(wide, context_), context_));
  Tally tally;
  count(wide, wide.body, 1, schedule.adjacent ? schedule.widening.lanes[wide.rank - 1] : 1, tally);
  const int registers = count_registers(wide);
  // Fewer threads fit, so less of their waiting is hidden. Past the limit, registers spill.
  const double crowding =
      registers > most_registers ? 4 : 1 + std::max(registers - free_registers, 0) / 400.0;
  const double time = std::max(tally.issue, tally.cache) + std::min(tally.issue, tally.cache) / 4;
  return std::max(time * crowding / schedule.widening.count(), memory_);
}

}  // namespace lanewise::detail::passes
