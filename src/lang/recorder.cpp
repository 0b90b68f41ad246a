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
  if (!is_open_[homes[item]]) {
    fail(last_site(), "a value or array made inside an if_ or a loop is used after that block.",
         "declare it before the block, and assign to it inside.");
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

void Recorder::open(ir::Value owner, bool else_body) {
  if (blocks_.size() > ir::max_nesting) {
    fail(builder.program()[owner].site,
         fmt::format("blocks nest {} deep, and the limit is {}.", blocks_.size(), ir::max_nesting),
         "a recursive function must stop at a depth that the host knows; otherwise use a loop.");
  }
  blocks_.push_back({owner, static_cast<int>(is_open_.size()), else_body});
  is_open_.push_back(true);
  builder.open(owner, else_body);
}

void Recorder::close() {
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
  return std::any_of(blocks_.begin() + 1, blocks_.end(), [&](const OpenBlock& block) {
    return ir::is_loop(builder.program()[block.owner].op);
  });
}

ir::Block& Recorder::block_at(int depth) {
  if (depth == 0) return builder.program().body;
  ir::Instr& owner = builder.program().instrs[blocks_[depth].owner];
  return blocks_[depth].else_body ? owner.else_body : owner.body;
}

Handle Recorder::hold_outside(int depth, DType type) {
  const ir::Value zero = builder.constant(type, 0);
  const ir::Value variable = builder.variable(zero);
  builder.current_block().resize(builder.current_block().size() - 2);
  ir::Block& block = block_at(depth);
  block.insert(block.end() - 1, {zero, variable});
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
    const auto end = block.end() - (level < mark.depth ? 1 : 0);
    auto begin = end;
    while (begin != block.begin() && begin[-1] >= mark.instrs) --begin;
    block.erase(begin, end);
  }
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
}

}  // namespace lanewise::detail
