// A driver's compiler unrolls too, but only after the passes that gain most from it. Written out,
// the reads of a short loop can be shared between lanes, merged, or moved out of an outer loop:
//
//   for c in range(n):                      x0 = x[i, 0]; x1 = x[i, 1]
//     for d in range(2):        becomes     for c in range(n):
//       s += x[i, d] * m[c, d]                s += x0 * m[c, 0]; s += x1 * m[c, 1]
#include <algorithm>
#include <map>

#include "passes/alignment.hpp"
#include "passes/dependence.hpp"
#include "passes/passes.hpp"
#include "passes/ranges.hpp"

namespace lanewise::detail::passes {
namespace {

constexpr int most_trips = 64;
constexpr int longest_loop = 1200;  // In operations, once it is written out.
constexpr int longest_program = 3000;

class Unroller : public Rewriter {
 public:
  Unroller(const Program& source, const Context& context) : Rewriter(source) {
    Ranges ranges(in, &context.facts);
    const Dependence dependence(in);
    std::int64_t size = in.count_operations();
    in.walk(in.body, [&](Value value, const Instr& instr) {
      if (!is_plain_inner_loop(in, instr)) return;
      // Lanes may differ by one trip, as when a group strides over a row.
      const Interval trips = count_trips(ranges, instr);
      if (trips.high > most_trips || trips.high - trips.low > 1) return;
      const auto added = static_cast<std::int64_t>(trips.high) * in.count_operations(instr.body);
      if (added > longest_loop || size + added > longest_program) return;
      if (!context.target.is_eager && !pays(dependence, value, context.target)) return;
      size += added;
      trips_[value] = trips;
    });
  }

  bool has_work() const { return !trips_.empty(); }

 private:
  Interval count_trips(Ranges& ranges, const Instr& loop) const {
    const Interval begin = ranges[loop.args[0]];
    const Interval end = ranges[loop.args[1]];
    const SplitOffset first = split_offset(in, loop.args[0]);
    const SplitOffset last = split_offset(in, loop.args[1]);
    Interval trips{end.low - begin.high, end.high - begin.low};
    if (first.base == last.base && first.base != ir::no_value && is_signed(loop.type)) {
      const Interval base = ranges[first.base];
      if (!may_wrap(Op::add, loop.type, base, {first.constant, first.constant}) &&
          !may_wrap(Op::add, loop.type, base, {last.constant, last.constant}))
        trips.low = trips.high = Interval::Bound{last.constant} - first.constant;
    }
    return {std::max<Interval::Bound>(trips.low, 0), std::max<Interval::Bound>(trips.high, 0)};
  }

  /// On a GPU, accesses must make up much of the loop, and happen whatever the data. A processor's
  /// vectors gain only from reads that then leave an outer loop.
  bool pays(const Dependence& dependence, Value loop, const Target& target) const {
    constexpr int operations_per_access = 16;
    const Value outer = dependence.loop_around(loop);
    int accesses = 0;
    bool branches = false, would_leave = false;
    in.walk(loop, [&](Value value, const Instr& instr) {
      accesses += instr.op == Op::read || instr.op == Op::update ? 1 : 0;
      branches = branches ||
                 (instr.op == Op::if_ && !instr.is_rare() && dependence.is_data(instr.args[0]));
      would_leave =
          would_leave || (instr.op == Op::read && outer != ir::no_value &&
                          dependence.axes_of(value) != 0 && !dependence.changes_in(value, outer));
    });
    if (target.placement == Placement::native) return would_leave;
    return !branches && in.count_operations(in[loop].body) <= operations_per_access * accesses;
  }

  Value rewrite(Value value, const Instr& instr) override {
    const auto found = trips_.find(value);
    if (found == trips_.end()) return copy(value, instr);
    Block state = passed_by(instr);
    for (int k = 0; k < found->second.high; ++k) {
      const Expr counter = arg(instr, 0) + k;
      new_value[value] = counter;
      replace_arguments(value, state);
      if (k < found->second.low) {
        state = splice(instr.body);
        continue;
      }
      const Held last(out, in.result_types(value));
      last.set(state);
      out.if_(counter < arg(instr, 1), [&] { last.set(splice(instr.body)); });
      state = last.get();
    }
    return replace_results(value, std::move(state));
  }

  std::map<Value, Interval> trips_;
};

}  // namespace

Program unroll_loops(const Program& program, const Context& context) {
  Program result = program;
  // From the inside out, because what a loop comes to decides about the one around it.
  while (!result.is_tuned && result.contains(Op::for_)) {
    Unroller unroller(result, context);
    if (!unroller.has_work()) break;
    result = remove_dead_code(simplify_offsets(unroller.run(), context));
  }
  return result;
}

}  // namespace lanewise::detail::passes
