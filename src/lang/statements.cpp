// Records control flow, checks and prints.
#include <algorithm>

#include "core/format_numbers.hpp"
#include "core/report.hpp"
#include "lang/recorder.hpp"

namespace lanewise::detail {
namespace {

/// The options that barriers and shared memory need.
void make_cooperative(Recorder& recorder, int site) {
  ir::Program& program = recorder.builder.program();
  if (program.tiled) {
    recorder.fail(site,
                  "a kernel with tiles has a barrier, a group operation or a Shared array, but its "
                  "lanes are the compiler's.",
                  "keep the values in tiles, and use their reductions.");
  }
  if (program.group.rank() == 0) {
    recorder.fail(site, "barriers, group operations and shared memory need a stated group size.",
                  "give the kernel the option {.group = {256}}, or another size.");
  }
  program.cooperative = true;
}

}  // namespace

Handle begin_if(const Operand& condition, Location where) {
  Recorder& recorder = Recorder::current();
  const ir::Value branch = recorder.builder.emit(
      {.op = Op::if_, .args = {recorder.read(condition, bool_)}, .site = recorder.site(where)});
  recorder.open(branch);
  return {branch};
}

void begin_else(Handle branch) {
  Recorder& recorder = Recorder::current();
  const ir::Program& program = recorder.builder.program();
  // A lambda that captures by copy declares its variables between the `if_` and here.
  ir::Block& block = recorder.builder.current_block();
  const auto found = std::find(block.rbegin(), block.rend(), branch.variable);
  if (found == block.rend() || !program[*found].else_body.empty() ||
      std::any_of(block.rbegin(), found,
                  [&](ir::Value value) { return ir::acts(program[value].op); })) {
    recorder.fail(0, "an else_ does not directly follow its if_.",
                  "write lw::if_(...).else_(...) as one statement.");
  }
  const ir::Block captures(found.base(), block.end());
  block.erase(found.base(), block.end());
  recorder.open_with(branch.variable, true, captures);
}

void require_statements(Handle branch) { Recorder::current().lost.note_branch(branch.variable); }

void begin_loop(Location where) {
  Recorder& recorder = Recorder::current();
  recorder.open(recorder.builder.emit({.op = Op::loop, .site = recorder.site(where)}));
}

Handle begin_range(DType type, Handle begin, Handle end, const Operand& step, Location where) {
  Recorder& recorder = Recorder::current();
  ir::Builder& builder = recorder.builder;
  const int site = recorder.site(where);
  ir::Expr stride = recorder.read(step, type);
  if (!step.is_literal()) {
    stride = builder.require(
        stride, stride != 0,
        {.file = where.file, .line = where.line, .text = "the step of a range is 0"});
  } else if (step.number.bits == 0) {
    recorder.fail(site, "the step of a range is 0.", "use a positive or negative step.");
  }
  const ir::Value counter =
      builder.emit({.op = Op::for_,
                    .type = type,
                    .args = {recorder.read(begin), recorder.read(end), stride},
                    .site = site});
  recorder.open(counter);
  return recorder.hold(counter);
}

void end_block() { Recorder::current().close(); }

void abandon_range(Handle counter) noexcept {
  try {
    Recorder& recorder = Recorder::current();
    const ir::Program& program = recorder.builder.program();
    const ir::Value loop = program[counter.variable].args[0];
    if (recorder.is_innermost(loop)) recorder.close();
    recorder.fail_later(program[loop].site,
                        "a native break, return or throw leaves this lw::range.",
                        "use lw::break_() or lw::return_(), inside lw::if_.");
  } catch (...) {
    warn("an lw::range outlived its kernel.");
  }
}

void statement(Op op, Location where) {
  Recorder& recorder = Recorder::current();
  const int site = recorder.site(where);
  if (op == Op::barrier) make_cooperative(recorder, site);
  if ((op == Op::break_ || op == Op::continue_) && !recorder.in_loop()) {
    recorder.fail(site,
                  fmt::format("lw::{} is outside any lw::range or lw::while_.", ir::info(op).name),
                  "a host loop is unrolled, and cannot be left; write it with lw::range.");
  }
  if (op == Op::return_ && recorder.in_function()) {
    recorder.fail(site, "lw::return_ is inside an lw::function, which cannot end the lane.",
                  "return a Bool, and call lw::return_ where it is tested.");
  }
  recorder.builder.emit({.op = op, .site = site});
}

Handle group_combine(Op combine, GroupPart part, Handle value, Location where) {
  Recorder& recorder = Recorder::current();
  const ir::Expr operand = recorder.read(value);
  statement(Op::barrier, where);
  return recorder.hold(recorder.builder.emit({.op = Op::group_scan,
                                              .type = operand.type(),
                                              .args = {operand},
                                              .axis = static_cast<int>(part),
                                              .bits = static_cast<Bits>(combine),
                                              .site = recorder.site(where)}));
}

void record_check(const Operand& condition, const std::string& message, Location where) {
  Recorder& recorder = Recorder::current();
  const int site =
      recorder.builder.add_site({.file = where.file, .line = where.line, .text = message});
  recorder.builder.emit({.op = Op::check, .args = {recorder.read(condition, bool_)}, .site = site});
}

void record_print(const std::string& format, const Operand* values, int count, Location where) {
  Recorder& recorder = Recorder::current();
  ir::Site site{.file = where.file, .line = where.line, .text = format};
  ir::Instr instr{.op = Op::print};
  std::vector<Number> samples;
  for (int k = 0; k < count; ++k) {
    const ir::Expr value = values[k].is_literal() ? recorder.read(values[k], values[k].number.type)
                                                  : recorder.read(values[k].handle);
    instr.args.push_back(value);
    site.types.push_back(value.type());
    samples.emplace_back(value.type(), 0);
  }
  instr.site = recorder.builder.add_site(std::move(site));
  if (!format_numbers(format, samples)) {
    recorder.fail(instr.site,
                  fmt::format("the format \"{}\" does not suit its {} values.", format, count),
                  "write {} for each value, and {{ or }} for a brace.");
  }
  recorder.builder.emit(std::move(instr));
}

ArrayHandle declare_array(Role role, const ElementType& element, int rank, const Shape& shape,
                          bool zeroed, Location where) {
  Recorder& recorder = Recorder::current();
  const int site = recorder.site(where);
  const char* kind = role == Role::shared ? "Shared" : "Local";
  if (role == Role::shared) make_cooperative(recorder, site);
  if (shape.rank() != rank) {
    recorder.fail(
        site,
        fmt::format("a {} array of rank {} is given the shape {}.", kind, rank, to_string(shape)),
        fmt::format("declare it as lw::{}<T, {}>.", kind, shape.rank()));
  }
  constexpr std::int64_t most_bytes = std::int64_t{1} << 30;  // Past every device's limit.
  if (shape.size() == 0 || shape.size() > most_bytes / element.size) {
    recorder.fail(site,
                  fmt::format("a {} array has the shape {}, and must have 1 to {} elements.", kind,
                              to_string(shape), most_bytes / element.size),
                  "give it at least one element, and stay within the device's limits.");
  }
  const int array =
      recorder.builder.add_array({.name = fmt::format("the {} array of line {}", kind, where.line),
                                  .role = role,
                                  .element = element,
                                  .rank = rank,
                                  .shape = shape,
                                  .zeroed = zeroed,
                                  .restricted = true});
  recorder.builder.emit({.op = Op::declare, .array = array, .site = site});
  return recorder.hold_array(array);
}

}  // namespace lanewise::detail
