#include "ir/builder.hpp"

#include "core/report.hpp"
#include "core/stack.hpp"

namespace lanewise::detail::ir {

DType Expr::type() const { return builder->program()[value].type; }

Expr Expr::like(Number number) const { return builder->constant(type(), number); }

Expr Expr::cast(DType to) const {
  return to == type() ? *this : builder->emit({.op = Op::cast, .type = to, .args = {value}});
}

Expr Expr::bit_cast(DType to) const {
  // Between integers it is an ordinary cast, which the analyses understand.
  if (to == type() || (is_integer(to) && is_integer(type()))) return cast(to);
  return builder->emit({.op = Op::bit_cast, .type = to, .args = {value}});
}

Builder::Builder(Interface interface) { static_cast<Interface&>(program_) = std::move(interface); }

void Builder::require_stack() const {
  const std::size_t left = stack_left();
  if (left >= spare_stack_bytes) return;
  throw CompileError(
      fmt::format(
          "{} recurses until {} bytes of this thread's stack are left, and {} must stay free.",
          program_.describe(), left, spare_stack_bytes),
      "stop a recursive function at a depth that the host knows, or use a larger stack.");
}

Expr Builder::emit(Instr instr) {
  require_stack();
  if (program_.instrs.size() >= max_instructions) {
    throw CompileError(fmt::format("{} grows past the limit of {} instructions.",
                                   program_.describe(), max_instructions),
                       "a host loop is unrolled into the kernel; use lw::range for long loops.");
  }
  if (is_complex(instr.type)) {
    throw CompileError(
        fmt::format("one value of a kernel is given the type {}.", to_string(instr.type)),
        "make a complex number of two real ones, as in lw::ComplexOf{re, im}.");
  }
  const auto value = static_cast<Value>(program_.instrs.size());
  if (instr.site == 0) instr.site = site_;
  program_.instrs.push_back(std::move(instr));
  current_block().push_back(value);
  return at(value);
}

int Builder::add_site(Site site) {
  program_.sites.push_back(std::move(site));
  return static_cast<int>(program_.sites.size()) - 1;
}

int Builder::add_array(Array array) {
  program_.arrays.push_back(std::move(array));
  return static_cast<int>(program_.arrays.size()) - 1;
}

int Builder::hidden_array(Hidden hidden) {
  const int binding = program_.binding_of(hidden);
  for (int k = program_.parameter_count; k < std::ssize(program_.arrays); ++k) {
    if (program_.arrays[k].binding == binding) return k;
  }
  const bool counts = hidden == Hidden::launch_counts;
  return add_array({.name = "hidden",
                    .role = counts ? Role::in : Role::inout,
                    .element = scalar_element(counts ? int32 : uint32),
                    .rank = 1,
                    .binding = binding,
                    .restricted = true});
}

Expr Builder::constant(DType type, Number number) {
  return emit({.op = Op::constant, .type = type, .bits = convert(number, type)});
}

Expr Builder::query(Op op, DType type, int axis, int array) {
  return emit({.op = op, .type = type, .array = array, .axis = axis});
}

Expr Builder::flat_local_index() {
  Expr position = query(Op::local_index, int32);
  for (int axis = 1; axis < program_.rank; ++axis) {
    const Expr size = program_.group.rank() != 0 ? constant(int32, program_.group[axis])
                                                 : query(Op::group_size, int32, axis);
    position = position * size;
    position = position + query(Op::local_index, int32, axis);
  }
  return position;
}

Expr Builder::apply(Op op, std::vector<Value> args) {
  const DType type = info(op).result == Result::same ? program_[args[0]].type : bool_;
  return emit({.op = op, .type = type, .args = std::move(args)});
}

Expr Builder::select(Value condition, Value if_true, Value if_false) {
  return emit(
      {.op = Op::select, .type = program_[if_true].type, .args = {condition, if_true, if_false}});
}

Expr Builder::select_rarely(Value condition, Value if_true, Value if_false) {
  const Expr result = select(condition, if_true, if_false);
  program_.instrs[result].bits = 1;
  return result;
}

Expr Builder::require(Value value, Value condition, Site site, bool is_index) {
  return emit({.op = Op::require,
               .type = program_[value].type,
               .args = {value, condition},
               .bits = is_index ? 1U : 0U,
               .site = add_site(std::move(site))});
}

Expr Builder::argument(Value owner, int position, DType type) {
  return emit(
      {.op = Op::argument, .type = type, .args = {owner}, .bits = static_cast<Bits>(position)});
}

Expr Builder::result(Value owner, int position, DType type) {
  return emit(
      {.op = Op::result, .type = type, .args = {owner}, .bits = static_cast<Bits>(position)});
}

Value Builder::begin_function(int arguments) {
  const Value function = emit({.op = Op::function, .axis = arguments});
  current_block().pop_back();
  open(function);
  return function;
}

void Builder::end_function(Value function, std::vector<Value> results) {
  yield(std::move(results));
  close();
  program_.instrs[function].field =
      static_cast<int>(program_.yielded(program_[function].body).size());
  program_.body.insert(program_.body.begin() + std::ssize(program_.functions()), function);
}

std::vector<Expr> Builder::call(Value function, std::vector<Value> arguments) {
  arguments.insert(arguments.begin(), function);
  std::vector<Expr> values;
  for (const Value value : results(emit({.op = Op::call, .args = std::move(arguments)})))
    values.push_back(at(value));
  return values;
}

Block Builder::results(Value owner) {
  Block values;
  for (const DType type : program_.result_types(owner))
    values.push_back(result(owner, static_cast<int>(values.size()), type));
  return values;
}

void Builder::yield(Block values) {
  if (!values.empty() && !has_jumped()) emit({.op = Op::yield, .args = std::move(values)});
}

Expr Builder::read(int array, Value offset, int field) {
  const DType type = program_.arrays[array].element.fields[field].type;
  return emit({.op = Op::read,
               .type = type,
               .args = {offset, boolean(true)},
               .array = array,
               .field = field});
}

void Builder::write(int array, Value offset, Value value, int field) {
  emit({.op = Op::write, .args = {offset, boolean(true), value}, .array = array, .field = field});
}

Expr Builder::update(Atomic kind, int array, Value offset, Value value, Value expected, int field) {
  return emit({.op = Op::update,
               .type = program_[value].type,
               .args = {offset, boolean(true), value, expected},
               .array = array,
               .field = field,
               .bits = static_cast<Bits>(kind)});
}

void Builder::open(Value owner, bool else_body) { open_.emplace_back(owner, else_body); }

Block& Builder::current_block() {
  if (open_.empty()) return program_.body;
  Instr& owner = program_.instrs[open_.back().first];
  return open_.back().second ? owner.else_body : owner.body;
}

}  // namespace lanewise::detail::ir
