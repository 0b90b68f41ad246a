#include "lang/recorder.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>

#include "core/report.hpp"

namespace lanewise::detail {
namespace {

thread_local Recorder* active_recorder = nullptr;

std::uint32_t next_serial() {
  static std::atomic<std::uint32_t> last{0};
  const std::uint32_t serial = ++last;
  return serial != 0 ? serial : ++last;  // 0 marks a literal.
}

void set_home(std::vector<int>& homes, std::size_t item, int block) {
  if (homes.size() <= item) homes.resize(item + 1);
  homes[item] = block;
}

}  // namespace

Recorder::Recorder(ir::Builder& target)
    : builder(target),
      outer_(active_recorder),
      serial_(next_serial()),
      blocks_{{ir::no_value, 0}},
      is_open_{true},
      first_value_(target.program().instrs.size()) {
  active_recorder = this;
}

Recorder::~Recorder() { active_recorder = outer_; }

Recorder& Recorder::current() {
  if (active_recorder == nullptr) {
    throw CompileError("a kernel value or statement was used outside a kernel.",
                       "use it only inside the function given to lw::Kernel, on the thread that "
                       "makes the kernel.");
  }
  return *active_recorder;
}

bool Recorder::is_active() { return active_recorder != nullptr; }

DType Recorder::default_float() {
  if (!default_float_) {
    const ir::Program& program = builder.program();
    const bool is_wide =
        std::any_of(program.arrays.begin(), program.arrays.begin() + program.parameter_count,
                    [](const ir::Array& array) {
                      return std::ranges::count(array.element.fields, float64, &Field::type) != 0;
                    });
    default_float_ = is_wide ? float64 : float32;
  }
  return *default_float_;
}

Handle Recorder::hold(ir::Value value) {
  const ir::Value variable = builder.variable(value);
  adopt(variable);
  return {variable, serial_};
}

void Recorder::adopt(ir::Value variable) {
  set_home(variable_homes_, variable - first_value_, blocks_.back().id);
}

void Recorder::require_visible(std::uint32_t recording, const std::vector<int>& homes,
                               std::size_t item) {
  if (recording != serial_) {
    fail(last_site(), "a value or array of another kernel is used.",
         "pass it to this kernel as a parameter.");
  }
  require_open(homes[item]);
}

void Recorder::require_open(int block) {
  if (in_function()) {
    Needs& needs = needs_[open_functions_.back()];
    if (block < needs.first_block) needs.blocks.insert(block);
  }
  if (!is_open_[block]) {
    fail(last_site(), "a value or array made inside an if_ or a loop is used after that block.",
         "declare it before the block, with a first value, and assign to it inside.");
  }
}

ir::Value Recorder::variable(Handle handle) {
  require_visible(handle.recording, variable_homes_, handle.variable - first_value_);
  return handle.variable;
}

ir::Expr Recorder::read(const Operand& operand, DType type) {
  if (!operand.is_literal()) {
    const ir::Expr value = read(operand.handle);
    const ir::Expr converted = value.cast(type);
    if (value.type() == int64 && type == int32) builder.program().instrs[converted].bits = 1;
    return converted;
  }
  if (!fits(operand.number, type)) {
    fail(last_site(),
         fmt::format("the number {} does not fit {}.", to_string(operand.number),
                     lanewise::to_string(type)),
         "use lw::cast to wrap the number, or to widen the other operand.");
  }
  return builder.constant(type, operand.number);
}

void Recorder::require_usable_factor(const Operand& factor, DType type) {
  if (!factor.is_literal() || !is_float(factor.number.type) || !is_float(type)) return;
  const double given = to_double(factor.number);
  const double held = to_double({type, convert(factor.number, type)});
  if (held == given || (held != 0 && !std::isinf(held))) return;
  fail(last_site(),
       fmt::format("the factor {} becomes {} in {}.", given, held, lanewise::to_string(type)),
       "convert the other operand to a wider type.");
}

ArrayHandle Recorder::hold_array(int array) {
  set_home(array_homes_, array, blocks_.back().id);
  return {array, serial_};
}

int Recorder::array(ArrayHandle handle) {
  require_visible(handle.recording, array_homes_, handle.array);
  return handle.array;
}

void Recorder::require_depth(int depth, int site) {
  if (in_function()) {
    Needs& needs = needs_[open_functions_.back()];
    needs.depth = std::max(needs.depth, depth - needs.outer_depth);
  }
  if (depth <= ir::max_nesting) return;
  fail(site, fmt::format("blocks nest {} deep, and the limit is {}.", depth, ir::max_nesting),
       "a recursive function must stop at a depth that the host knows; otherwise use a loop.");
}

ir::Value Recorder::open_function(int arguments) {
  const ir::Value function = builder.begin_function(arguments);
  builder.close();
  needs_[function] = {static_cast<int>(is_open_.size()), depth()};
  open_functions_.push_back(function);
  open(function);
  return function;
}

void Recorder::close_function(const std::vector<ir::Value>& results) {
  const ir::Value function = open_functions_.back();
  open_functions_.pop_back();
  is_open_[blocks_.back().id] = false;
  blocks_.pop_back();
  builder.end_function(function, results);
}

void Recorder::require_callable(ir::Value function) {
  const Needs& needs = needs_.at(function);
  for (const int block : needs.blocks) require_open(block);
  require_depth(depth() + needs.depth, last_site());
}

bool Recorder::is_made_since(Handle handle, std::size_t instructions) const {
  const ir::Program& program = builder.program();
  return handle.recording == serial_ && handle.variable >= instructions &&
         handle.variable < program.instrs.size() && program[handle.variable].op == Op::variable;
}

void Recorder::open(ir::Value owner, bool else_body) {
  require_depth(depth() + 1, builder.program()[owner].site);
  blocks_.push_back({owner, static_cast<int>(is_open_.size()), else_body});
  is_open_.push_back(true);
  builder.open(owner, else_body);
}

void Recorder::close() {
  if (in_function() && is_innermost(open_functions_.back())) open_functions_.pop_back();
  is_open_[blocks_.back().id] = false;
  blocks_.pop_back();
  builder.close();
}

ir::Block Recorder::take_since(std::size_t instructions) {
  ir::Block& block = builder.current_block();
  auto first = block.end();
  while (first != block.begin() && first[-1] >= instructions) --first;
  ir::Block taken(first, block.end());
  block.erase(first, block.end());
  return taken;
}

void Recorder::open_with(ir::Value branch, bool else_body, const ir::Block& moved) {
  open(branch, else_body);
  builder.current_block() = moved;
  for (const ir::Value value : moved) adopt(value);
}

bool Recorder::in_loop() const {
  return std::any_of(
      blocks_.begin() + 1 + (in_function() ? needs_.at(open_functions_.back()).outer_depth : 0),
      blocks_.end(),
      [&](const OpenBlock& block) { return ir::is_loop(builder.program()[block.owner].op); });
}

ir::Block& Recorder::block_at(int depth) {
  if (depth == 0) return builder.program().body;
  ir::Instr& owner = builder.program().instrs[blocks_[depth].owner];
  return blocks_[depth].else_body ? owner.else_body : owner.body;
}

/// A function joins the body only once it is whole.
bool Recorder::has_open_statement(int level) const {
  return level < depth() && builder.program()[blocks_[level + 1].owner].op != Op::function;
}

Handle Recorder::hold_outside(int depth, DType type) {
  const ir::Value zero = builder.constant(type, 0);
  const ir::Value variable = builder.variable(zero);
  builder.current_block().resize(builder.current_block().size() - 2);
  ir::Block& block = block_at(depth);
  block.insert(block.end() - (has_open_statement(depth) ? 1 : 0), {zero, variable});
  set_home(variable_homes_, variable - first_value_, blocks_[depth].id);
  return {variable, serial_};
}

Recorder::Mark Recorder::mark() const {
  const ir::Program& program = builder.program();
  return {program.instrs.size(), program.arrays.size(), program.sites.size(), depth()};
}

void Recorder::rewind(const Mark& mark) {
  while (depth() > mark.depth) close();
  for (int level = 0; level <= mark.depth; ++level) {
    // What is new comes last, or just before the statement that is open.
    ir::Block& block = block_at(level);
    const auto end = block.end() - (has_open_statement(level) ? 1 : 0);
    auto begin = end;
    while (begin != block.begin() && begin[-1] >= mark.instrs) --begin;
    block.erase(begin, end);
  }
  ir::Block& body = builder.program().body;
  const auto after_functions = body.begin() + std::ssize(builder.program().functions());
  body.erase(std::remove_if(body.begin(), after_functions,
                            [&](ir::Value each) { return each >= mark.instrs; }),
             after_functions);
  functions.forget_since(mark.instrs);
  lost.forget_since(mark.instrs);
  builder.program().instrs.resize(mark.instrs);
  builder.program().arrays.resize(mark.arrays);
  builder.program().sites.resize(mark.sites);
}

void Recorder::fail(int site, const std::string& problem, const std::string& fix) {
  if (pending_) std::rethrow_exception(pending_);
  throw CompileError(builder.program().describe(site) + ": " + problem, fix);
}

void Recorder::fail_later(int site, const std::string& problem, const std::string& fix) {
  if (pending_) return;
  pending_ =
      std::make_exception_ptr(CompileError(builder.program().describe(site) + ": " + problem, fix));
}

void Recorder::finish() {
  if (pending_) std::rethrow_exception(pending_);
  if (blocks_.size() > 1) {
    fail(builder.program()[blocks_.back().owner].site,
         "an exception left this block half recorded.", "let the exception leave the kernel.");
  }
  // Only now is it known which names were references, whose reads must see every store.
  ir::Program& program = builder.program();
  for (ir::Instr& instr : program.instrs) {
    if (references.empty()) break;
    const auto found = instr.op == Op::get ? references.find(instr.args[0]) : references.end();
    if (found != references.end()) instr = program[found->second];
  }
  lost.refuse(program);
  if (!program.tiled) return;
  program.walk(program.body, [&](ir::Value, const ir::Instr& instr) {
    if (!ir::has(instr.op, ir::trait::subgrouped)) return;
    fail(instr.site, "a kernel with tiles uses subgroups, but its lanes are the compiler's.",
         "use the reductions of a tile.");
  });
}

}  // namespace lanewise::detail
