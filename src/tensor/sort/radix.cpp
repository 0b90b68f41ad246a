// What all kinds of pass share.
#include "tensor/sort/radix.hpp"

namespace lanewise::detail::tensor {

using ir::Expr;

Expr shifted(Expr key, Expr shift) {
  // The mask spares the shift its test for counts past the width.
  return (key >> (shift.cast(key.type()) & (bits_of(key.type()) - 1))).cast(int32);
}

Expr bit_width(Expr x) {
  return -x.builder->apply(Op::countl_zero, {x}).cast(int32) + bits_of(x.type());
}

PassArguments::PassArguments(Job& job, const RadixPass& pass, bool moves)
    : patterns(job.reads(pass.patterns)), order_(pass.order), shift_(job.takes(pass.shift)) {
  if (moves && pass.positions) positions = job.reads(*pass.positions);
  if (moves && pass.moved_patterns) moved_patterns = job.writes(*pass.moved_patterns);
  if (moves && pass.moved_positions) moved_positions = job.writes(*pass.moved_positions);
}

std::string PassArguments::key() const {
  return key_of(order_.type, order_.descending, !positions, !moved_patterns, !moved_positions);
}

Expr PassArguments::digit_of(Expr pattern) const {
  const Expr key = order_.key_of(pattern);
  return shifted(key, shift_.value()) & (RadixPass::digits - 1);
}

Expr PassArguments::origin_of(Expr row, Expr place) const {
  return positions ? positions({row, place}).cast(place.type()) : place;
}

}  // namespace lanewise::detail::tensor
