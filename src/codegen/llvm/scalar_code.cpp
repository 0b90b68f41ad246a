// Vectors win while lanes do the same thing to neighbouring elements. They lose where each lane
// goes its own way: a gather takes a step for each lane, and a loop runs until its slowest lane is
// done. Lanes that each walk a row of their own are best a few at a time: alone they wait for their
// own sums, and in a wide vector their rows push each other out of the cache. The estimates are in
// cycles for one lane.
#include "codegen/llvm/scalar_code.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "passes/atomics.hpp"
#include "passes/dependence.hpp"
#include "passes/rewriter.hpp"
#include "passes/variation.hpp"

namespace lanewise::detail::llvm_ir {
namespace {

using ir::Instr;
using ir::Value;
using passes::Variation;

constexpr double unknown_trips = 16;
constexpr double call_cost = 25;   // Of leaving a vector for one lane, and coming back.
constexpr double wrong_guess = 4;  // On average, at a branch or a loop's end that differs by lane.
constexpr double idle_factor =
    1.8;  // How much longer a vector stays in a loop than its average lane.
constexpr double locked_cost = 20;
constexpr double sum_latency = 4;

struct Cost {
  double vector = 0, scalar = 0;

  void add(const Cost& other, double in_vector = 1, double alone = 1) {
    vector += in_vector * other.vector;
    scalar += alone * other.scalar;
  }
};

class Estimator {
 public:
  Estimator(const ir::Program& program, const Machine& machine, const Packing& packing, int lanes)
      : program_(program),
        dependence_(program),
        machine_(machine),
        lanes_(lanes),
        variations_(passes::analyse_variation(
            program, packing.rows ? passes::Neighbours::row : passes::Neighbours::subgroup)),
        is_close_(passes::find_nearly_consecutive(program, variations_)) {
    total = of_block(program.body);
  }

  Cost total;
  std::set<Value> scalar_loops;

 private:
  Cost of_block(const ir::Block& block) {
    Cost cost;
    for (const Value value : block) {
      const Instr& instr = program_[value];
      if (instr.op == Op::function) {
        functions_[value] = of_block(instr.body);
      } else {
        cost.add(instr.op == Op::call      ? functions_[instr.args[0]]
                 : instr.op == Op::if_     ? of_branch(value, instr)
                 : ir::is_loop(instr.op)   ? of_loop(value, instr)
                 : ir::is_access(instr.op) ? of_access(value, instr)
                                           : of_operation(value, instr));
      }
    }
    return cost;
  }

  Cost of_operation(Value value, const Instr& instr) const {
    if (!ir::is_evaluable(instr.op)) return {};
    const DType type = program_[instr.args[0]].type;
    const bool is_slow =
        instr.op == Op::sqrt || (ir::has(instr.op, ir::trait::divides) &&
                                 (is_float(type) || program_[instr.args[1]].op != Op::constant));
    const double alone = is_slow ? 4 : is_float(type) ? 0.5 : 0.3;
    if (variations_.of[value] != Variation::varying) return {alone / lanes_, alone};
    if (is_integer(type) && size_of(type) == 8 && (is_slow || instr.op == Op::mul_high))
      return {alone + 2, alone};
    const double registers =
        std::max(size_of(type), 2) / static_cast<double>(machine_.register_bytes());
    return {(is_slow ? 12 : 0.6) * std::max(registers, 1 / lanes_), alone};
  }

  Cost of_access(Value value, const Instr& instr) const {
    const ir::Array& array = program_.arrays[instr.array];
    const Value offset = instr.args[0];
    const bool is_uniform = variations_.is_uniform(offset);
    if (ir::has(instr.op, ir::trait::atomic)) {
      if (is_uniform && passes::meeting_of(instr) != passes::Meeting::never) return {0.2, 4};
      const double each = array.is_global() && array.private_elements == 0 ? locked_cost : 2;
      return {each + 3, each};
    }
    const double alone = program_.is_constant(instr.args[1], 1) ? 0.5 : 0.8;
    const bool is_masked = variations_.divergent[value];
    if (is_uniform) return {2.0 / lanes_, alone};
    if (is_close_[offset] && array.element.is_scalar() && array.role != Role::local)
      return {(is_masked ? 10.0 : 5.0) / lanes_, alone};
    if (!dependence_.is_data(offset) && dependence_.loop_around(value) != ir::no_value &&
        array.is_global())
      return {lanes_ <= few_lanes ? 0.8 : 3.5, alone};
    const double gather = machine_.has_mask_registers() && !machine_.has_slow_gathers() ? 1.1
                          : is_masked                                                   ? 3
                                                                                        : 1.6;
    return {instr.op == Op::write ? gather + 0.5 : gather, alone};
  }

  Cost of_branch(Value value, const Instr& instr) {
    const bool splits = variations_.splits[value];
    Cost cost{(splits ? 3.0 : 1.0) / lanes_, splits && !instr.is_rare() ? wrong_guess / 2 : 0.3};
    const Cost taken = of_block(instr.body);
    const Cost otherwise = of_block(instr.else_body);
    if (instr.is_rare() || instr.else_body.size() <= 1) {
      // Lanes nearly always go the same way: past what is rare, or into a guarded block.
      cost.add(instr.is_rare() ? otherwise : taken, 1, instr.is_rare() || !splits ? 1 : 0.75);
      return cost;
    }
    for (const Cost& arm : {taken, otherwise}) cost.add(arm, splits ? 1 : 0.5, 0.5);
    return cost;
  }

  Cost of_loop(Value value, const Instr& instr) {
    double trips = unknown_trips;
    if (instr.op == Op::for_ && program_[instr.args[0]].op == Op::constant &&
        program_[instr.args[1]].op == Op::constant)
      trips = static_cast<double>(program_[instr.args[1]].bits - program_[instr.args[0]].bits);
    const bool splits = variations_.splits[value];
    const double idle = splits ? idle_factor : 1;
    Cost cost{0, splits ? 2 * wrong_guess : 0};
    Cost body = of_block(instr.body);
    // A running sum of floats makes each iteration wait for the last.
    if (std::ranges::any_of(program_.result_types(value), is_float))
      body = {std::max(body.vector, sum_latency / lanes_), std::max(body.scalar, sum_latency)};
    cost.add(body, trips * idle, trips);
    if (cost.scalar + call_cost < cost.vector && can_leave(instr) && !instr.is_rare()) {
      scalar_loops.insert(value);
      cost.vector = cost.scalar + call_cost;
    }
    return cost;
  }

  bool can_leave(const Instr& loop) const {
    return !program_.any_of(loop.body, [&](const Instr& instr) {
      return instr.op == Op::barrier || ir::is_subgroup(instr.op) ||
             (ir::is_access(instr.op) && !program_.arrays[instr.array].is_global());
    });
  }

  const ir::Program& program_;
  passes::Dependence dependence_;
  const Machine& machine_;
  double lanes_;
  passes::Variations variations_;
  std::vector<bool> is_close_;
  std::map<Value, Cost> functions_;
};

class Outliner : public passes::Rewriter {
 public:
  Outliner(const ir::Program& source, std::set<Value> loops)
      : Rewriter(source), loops_(std::move(loops)) {}

 private:
  Value rewrite(Value value, const Instr& instr) override {
    if (!loops_.contains(value) || is_inside_) return copy(value, instr);
    is_inside_ = true;
    const Value function =
        out.function({}, [&](const auto&) { return out.results(copy(value, instr)); });
    is_inside_ = false;
    out.program().instrs[function].bits = lane_by_lane;
    const std::vector<ir::Expr> results = out.call(function, {});
    return replace_results(value, {results.begin(), results.end()});
  }

  std::set<Value> loops_;
  bool is_inside_ = false;
};

}  // namespace

ir::Program choose_scalar_code(const ir::Program& program, const Machine& machine,
                               Packing& packing) {
  if (program.is_tuned) return program;
  Estimator estimate(program, machine, packing, packing.lanes);
  if (!packing.grouped) {
    const Estimator narrow(program, machine, packing, few_lanes);
    const double in_few = narrow.scalar_loops.empty() ? narrow.total.vector : narrow.total.scalar;
    if (std::min(in_few, estimate.total.scalar) < estimate.total.vector) {
      packing.lanes = in_few < estimate.total.scalar ? few_lanes : 1;
      return program;
    }
  }
  if (estimate.scalar_loops.empty()) return program;
  return Outliner(program, std::move(estimate.scalar_loops)).run();
}

}  // namespace lanewise::detail::llvm_ir
