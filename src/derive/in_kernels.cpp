// The function has been recorded where it was called, and gives its value there. Its code is lifted
// into a program of its own, whose pullback is recorded after it.
#include "lanewise/derive/in_kernels.hpp"

#include <algorithm>
#include <set>

#include "derive/derive.hpp"
#include "ir/slope_marks.hpp"
#include "lanewise/core/error.hpp"
#include "lang/recorder.hpp"
#include "passes/lower.hpp"
#include "passes/passes.hpp"

namespace lanewise::detail {
namespace {

using ir::Block;
using ir::Instr;
using ir::Program;
using ir::Value;

class Lifter {
 public:
  /// Reads all that the code uses from outside, just before it.
  Lifter(Recorder& recorder, std::size_t start, const Block& variables, Value result, int site)
      : program_(recorder.builder.program()), site_(site), result_(result) {
    for (const auto& [variable, load] : recorder.references) {
      for (Instr& instr : std::span(program_.instrs).subspan(start)) {
        if (variable >= start && instr.op == Op::get && instr.args[0] == variable)
          instr = program_[load];
      }
    }
    code_ = recorder.take_since(start);
    survey(code_, false);
    outer_ = variables;
    for (const Value used : used_) {
      if (!defined_.contains(used) && std::ranges::count(variables, used) == 0)
        outer_.push_back(used);
    }
    ir::Builder& out = recorder.builder;
    for (const Value each : outer_)
      inputs.push_back(program_[each].op == Op::variable ? out.get(each).value : each);
    out.current_block().insert(out.current_block().end(), code_.begin(), code_.end());
  }

  /// The code as a canonical program, which lives as long as this does.
  derive::Piece lift() {
    const Block functions(program_.functions().begin(), program_.functions().end());
    program_.body.clear();
    for (const Value function : functions) {
      if (defined_.contains(function)) program_.body.push_back(function);
    }
    const auto append = [&](Instr instr) {
      program_.body.push_back(static_cast<Value>(program_.instrs.size()));
      program_.instrs.push_back(std::move(instr));
      return program_.body.back();
    };
    const auto add_array = [&](Role role, DType type) {
      program_.arrays.push_back({.name = {}, .role = role, .element = scalar_element(type)});
      return static_cast<int>(program_.arrays.size()) - 1;
    };
    const int output = add_array(Role::inout, program_[result_].type);
    for (const Value each : outer_) {
      const DType type = program_[each].type;
      const Instr input{.op = Op::param, .type = type, .array = add_array(Role::value, type)};
      const bool is_variable = program_[each].op == Op::variable;
      const Instr first = is_variable ? Instr{Op::variable, type, {append(input)}} : input;
      program_.instrs[each] = first;
      program_.body.push_back(each);
    }
    program_.body.insert(program_.body.end(), code_.begin(), code_.end());
    append({.op = Op::store, .args = {result_}, .array = output});
    program_.sites[0] = program_.sites[site_];
    program_ = passes::inline_every_function(passes::canonicalize(std::move(program_)));

    derive::Piece piece{program_, {}, {}, false};
    program_.walk(program_.body, [&](Value value, const Instr& instr) {
      if (instr.op == Op::param && instr.array > output)
        piece.inputs[value] = instr.array - output - 1;
      if (instr.op == Op::store && instr.array == output) piece.outputs = instr.args;
    });
    return piece;
  }

  Block inputs;  // The given variables come first.

 private:
  void survey(const Block& block, bool is_in_loop) {
    for (const Value value : block) {
      const Instr& instr = program_[value];
      defined_.insert(value);
      used_.insert(instr.args.begin(), instr.args.end());
      if (instr.op == Op::declare) declared_.insert(instr.array);
      if (instr.op == Op::call && defined_.insert(instr.args[0]).second)
        survey(program_[instr.args[0]].body, false);
      if (ir::is_memory_write(instr.op) && !declared_.contains(instr.array)) {
        refuse(instr.site,
               "writes " + program_.arrays[instr.array].name + ", which is not its own.",
               "return the value, and store it outside the function.");
      }
      if (instr.op == Op::return_ || (ir::is_jump(instr.op) && !is_in_loop)) {
        refuse(instr.site, "ends the lane, or leaves its caller's loop.",
               "return a result on every path.");
      }
      survey(instr.body, is_in_loop || ir::is_loop(instr.op));
      survey(instr.else_body, is_in_loop);
    }
  }

  [[noreturn]] void refuse(int site, const std::string& problem, const std::string& fix) const {
    throw NotDifferentiable(program_.describe(site != 0 ? site : site_) +
                                ": a function whose gradient is taken in a kernel " + problem,
                            fix);
  }

  Program program_;
  int site_;
  Value result_;
  Block code_, outer_;
  std::set<Value> defined_, used_;
  std::set<int> declared_;
};

}  // namespace

std::vector<Handle> record_gradient(Moment start, const std::vector<Handle>& inputs, Handle result,
                                    Location where) {
  Recorder& recorder = Recorder::current();
  ir::Builder& out = recorder.builder;
  const int site = recorder.site(where);
  const ir::Expr value = recorder.read(result);
  Block variables;
  for (const Handle input : inputs) variables.push_back(recorder.variable(input));
  const auto is_real = [&](Value each) { return is_float(out.at(each).type()); };
  if (!is_real(value) || std::ranges::none_of(variables, is_real)) {
    recorder.fail(site,
                  is_real(value) ? "a gradient is taken by an argument that holds no floats."
                                 : "a gradient is taken of a function that gives no float.",
                  "convert the integers to a float type.");
  }

  Lifter lifter(recorder, start.instructions, variables, value, site);
  std::vector<bool> wanted(lifter.inputs.size());
  for (std::size_t k = 0; k < variables.size(); ++k) wanted[k] = is_real(variables[k]);
  const derive::Derived derived =
      derive::emit_pullback(out, lifter.lift(), lifter.inputs, wanted, {value.like(1)}, false);
  std::vector<Handle> slopes;
  for (std::size_t k = 0; k < variables.size(); ++k) {
    const Value slope = derived.changes[k];
    slopes.push_back(
        recorder.hold(slope != ir::no_value ? slope : out.at(variables[k]).like(0).value));
  }
  return slopes;
}

Handle without_slope(Handle value) {
  Recorder& recorder = Recorder::current();
  const ir::Expr given = recorder.read(value);
  return recorder.hold(is_float(given.type()) ? ir::without_slope(given) : given);
}

}  // namespace lanewise::detail
