#include "gradient/rules/algebra.hpp"

#include <algorithm>
#include <cmath>

#include "core/report.hpp"
#include "lanewise/tensor/creation.hpp"
#include "lanewise/tensor/elementwise.hpp"
#include "lang/elementwise.hpp"
#include "tensor/operands/operands.hpp"

namespace lanewise::detail::gradient {

using derive::Term;

namespace {

Function function_for(Op op) {
  for (int k = 0; k < static_cast<int>(Function::where); ++k) {
    if (direct_op(static_cast<Function>(k)) == op) return static_cast<Function>(k);
  }
  internal_error("a slope needs a function that tensors lack");
}

}  // namespace

Term TensorAlgebra::hold(TensorOperand value) {
  terms_.push_back(std::move(value));
  return {this, static_cast<int>(terms_.size()) - 1};
}

Term TensorAlgebra::term(const TensorOperand& value) {
  if (value.is_number) return hold(to_double(value.number));
  return hold(tensor::converted(value.tensor, type_));
}

Tensor TensorAlgebra::tensor(Term term) const {
  const TensorOperand& value = terms_[term.id];
  if (!value.is_number) return value.tensor;
  return full({}, value.number, value.number.type == bool_ ? bool_ : type_, device_);
}

Term TensorAlgebra::operand(int position) {
  std::optional<Term>& known = sources_[position + 1];
  if (!known) known = term(source_(position));
  return *known;
}

std::optional<Term> TensorAlgebra::folded(Op op, std::span<const Term> operands) {
  const auto is_number = [&](Term term) { return terms_[term.id].is_number; };
  const auto value = [&](Term term) { return to_double(terms_[term.id].number); };
  const Term a = operands.front(), b = operands.back();
  if (op == Op::select && is_number(a)) return operands[value(a) != 0 ? 1 : 2];
  if (op == Op::bit_and && is_number(b)) return value(b) != 0 ? a : b;
  if (!std::ranges::all_of(operands, is_number)) return std::nullopt;
  switch (op) {
    case Op::abs: return hold(std::abs(value(a)));
    case Op::lt: return hold(value(a) < value(b));
    case Op::eq: return hold(value(a) == value(b));
    case Op::bit_not: return hold(value(a) == 0);
    default: return std::nullopt;
  }
}

Term TensorAlgebra::apply(Op op, std::initializer_list<Term> operands) {
  const std::span<const Term> all(operands);
  if (const std::optional<Term> known = folded(op, all)) return *known;
  // Numbers take the type of a tensor that they meet, so the last two need one.
  const Term a = all[all.size() == 3 ? 1 : 0], b = all.back();
  const TensorOperand first = terms_[b.id].is_number ? tensor(a) : terms_[a.id];
  if (op == Op::select) return hold(where(tensor(all[0]), first, terms_[b.id]));
  if (all.size() == 1) return hold(apply_function(function_for(op), first));
  return hold(apply_function(function_for(op), first, terms_[b.id]));
}

}  // namespace lanewise::detail::gradient
