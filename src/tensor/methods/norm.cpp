#include "tensor/methods/norm.hpp"

#include <algorithm>
#include <cmath>

namespace lanewise::detail::tensor {
namespace {

using ir::Expr;

enum Setting : std::uint8_t { power, root };

Expr call(Op op, Expr x) { return x.builder->apply(op, {x}); }
Expr clamp(Expr x, double limit) { return max(min(x, x.like(limit)), x.like(-limit)); }

Method::Traits traits_for(const Floats& floats, double order) {
  const int form = order == 1 ? 0 : order == 2 ? 1 : order > 0 ? 2 : 3;
  // Orders beyond these all give the same results.
  const double held = std::copysign(std::clamp(std::abs(order), 0x1p-80, 0x1p80), order);
  return {.name = "norm",
          .variant = 4 * form + (std::isinf(order) ? 2 : 0) + (floats.flushes ? 1 : 0),
          .type = floats.type,
          .parts = 2,
          .settings = {{floats.type, convert(held, floats.type)},
                       {floats.type, convert(1 / held, floats.type)}}};
}

}  // namespace

Norm::Norm(const Floats& floats, double order)
    : Method(traits_for(floats, order)), floats_(floats), order_(order) {}

State Norm::identity() const {
  return {out().constant(word(), 0), out().constant(floats_.type, 0)};
}

Expr Norm::ranked(Expr bits) const {
  if (order_ > 0) return bits;
  const Expr infinity = bits.like(floats_.infinity());
  return out().select(bits > infinity, bits, infinity - bits);
}

Expr Norm::weight(Expr rank, Expr highest) const {
  if (scales_exactly()) return raised(Unit(floats_, highest).measure(Unit(floats_, rank)));
  const Expr zero = out().constant(floats_.type, 0);
  if (std::isinf(order_)) return zero;
  const Unpacked own = floats_.unpack(ranked(rank).bit_cast(floats_.type));
  const Unpacked other = floats_.unpack(ranked(highest).bit_cast(floats_.type));
  const Expr distance = (own.exponent - other.exponent).cast(floats_.type) +
                        (call(Op::log2, own.significand) - call(Op::log2, other.significand));
  return out().select(rank == 0, zero, call(Op::exp2, min(distance * setting(power), zero)));
}

State Norm::take(std::span<const Element> elements) const {
  std::vector<Expr> ranks;
  for (const Element& element : elements)
    ranks.push_back(element.choose(ranked(floats_.magnitude(element.value)), 0));
  const Expr highest = Pool().reduce(Reduction::max, ranks);
  const Unit unit(floats_, highest);
  std::vector<Expr> powers;
  powers.reserve(ranks.size());
  for (const Expr rank : ranks) {
    powers.push_back(scales_exactly() ? raised(unit.measure(rank.bit_cast(floats_.type)))
                                      : weight(rank, highest));
  }
  return {highest, Pool().reduce(Reduction::sum, powers)};
}

State Norm::merge(std::vector<State> states, const Pool& pool) const {
  const Expr highest = pool.reduce(Reduction::max, part_of(states, 0));
  std::vector<Expr> powers;
  powers.reserve(states.size());
  for (const State& state : states) powers.push_back(state[1] * weight(state[0], highest));
  return {highest, pool.reduce(Reduction::sum, powers)};
}

Expr Norm::finish(const State& state) const {
  const Expr leader = ranked(state[0]).bit_cast(floats_.type);
  if (std::isinf(order_)) return leader;
  Unpacked norm;
  if (scales_exactly()) {
    norm = floats_.normalized(
        {order_ == 2 ? call(Op::sqrt, state[1]) : state[1], Unit(floats_, state[0]).exponent()});
  } else {
    // The root may be out of range too, so the whole part of its logarithm stays an exponent.
    const Unpacked total = floats_.unpack(state[1]);
    const Expr places = total.exponent.cast(floats_.type);
    const Expr rest = call(Op::log2, total.significand) * setting(root);
    const Expr whole = call(Op::rint, clamp(places * setting(root) + rest, 4 * floats_.bias()));
    const Expr fraction = out().apply(Op::fma, {places, setting(root), -whole}) + rest;
    norm = floats_.unpack(leader) * Unpacked{call(Op::exp2, clamp(fraction, 1)), whole.cast(int32)};
  }
  return out().select(floats_.is_special(state[0]), leader, floats_.pack(norm));
}

}  // namespace lanewise::detail::tensor
