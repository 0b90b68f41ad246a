#include "passes/rewriter.hpp"

#include <algorithm>

#include "passes/passes.hpp"

namespace lanewise::detail::passes {

Rewriter::Rewriter(const Program& source)
    : in(source), out(source), new_value(source.instrs.size(), ir::no_value) {
  out.program().instrs.reserve(source.instrs.size());
}

Program Rewriter::run() {
  rewrite_body();
  Program program = out.finish();
  const bool is_open = std::ranges::any_of(program.instrs, [](const Instr& instr) {
    return instr.op == Op::variable || instr.op == Op::function;
  });
  return is_open ? promote_variables(program) : std::move(program);
}

void Rewriter::rewrite_block(const Block& block) {
  for (const Value value : block) {
    if (out.has_jumped()) return;  // The rest cannot be reached.
    visit(value);
  }
}

Block Rewriter::splice(const Block& block) {
  for (const Value value : block) {
    if (out.has_jumped()) break;
    if (in[value].op == Op::yield) return passed_by(in[value]);
    visit(value);
  }
  return {};
}

Value Rewriter::rewrite_function(Value function) {
  const Instr& instr = in[function];
  const Value made = out.begin_function(instr.axis);
  new_owner_[function] = made;
  rewrite_block(instr.body);
  out.program().instrs[made].bits = instr.bits;
  out.end_function(made, {});
  return made;
}

Value Rewriter::function_for(Value function) {
  if (const auto found = new_owner_.find(function); found != new_owner_.end()) return found->second;
  const Value made = rewrite_function(function);
  return new_owner_[function] = made;
}

void Rewriter::visit(Value value) {
  const Instr& instr = in[value];
  if (instr.op == Op::function) return;
  out.set_site(instr.site);
  if (instr.op == Op::argument || instr.op == Op::result) {
    const auto& replaced = instr.op == Op::argument ? arguments_ : results_;
    if (const auto found = replaced.find(instr.args[0]); found != replaced.end()) {
      // No path gives a result that is missing.
      new_value[value] = instr.bits < found->second.size() ? found->second[instr.bits]
                                                           : out.constant(instr.type, 0).value;
      return;
    }
  }
  new_value[value] = rewrite(value, instr);
}

Instr Rewriter::translated(const Instr& instr) {
  Instr result{instr.op,    instr.type, instr.args, instr.array,
               instr.field, instr.axis, instr.bits, instr.site};
  if (instr.op == Op::call) function_for(instr.args[0]);
  for (Value& operand : result.args) operand = new_value[operand];
  if (instr.op == Op::call || instr.op == Op::argument || instr.op == Op::result) {
    const auto found = new_owner_.find(instr.args[0]);
    if (found != new_owner_.end()) result.args[0] = found->second;
  }
  return result;
}

Expr Rewriter::emit_for(Value value, Instr statement) {
  const Expr result = out.emit(std::move(statement));
  arguments_.erase(value);
  results_.erase(value);
  new_owner_[value] = new_value[value] = result;  // The body of a `for_` uses it.
  return result;
}

Value Rewriter::copy(Value value, const Instr& instr) {
  if (!ir::has(instr.op, ir::trait::nests) && instr.op != Op::call)
    return out.emit(translated(instr));
  const Value result = emit_for(value, translated(instr));
  if (!instr.body.empty()) out.inside(result, false, [&] { rewrite_block(instr.body); });
  if (!instr.else_body.empty()) out.inside(result, true, [&] { rewrite_block(instr.else_body); });
  return result;
}

Value Rewriter::replace_results(Value owner, Block values) {
  results_[owner] = std::move(values);
  return ir::no_value;
}

Block Rewriter::passed_by(const Instr& instr) const {
  Block values(instr.args.begin() + instr.first_passed(), instr.args.end());
  for (Value& value : values) value = new_value[value];
  return values;
}

Held::Held(ir::Builder& builder, const std::vector<DType>& types) : out_(builder) {
  for (const DType type : types) variables_.push_back(builder.variable(builder.constant(type, 0)));
}

void Held::set(const Block& values) const {
  for (std::size_t k = 0; k < values.size() && !out_.has_jumped(); ++k)
    out_.set(variables_[k], values[k]);
}

Block Held::get() const {
  Block values = variables_;
  for (Value& value : values) value = out_.get(value);
  return values;
}

}  // namespace lanewise::detail::passes
