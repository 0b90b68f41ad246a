#include "tensor/methods/norm.hpp"

#include <algorithm>
#include <cmath>

namespace lanewise::detail::tensor {
namespace {

enum NormSetting : std::uint8_t { power, root };

Value held_within(const Value& x, double limit) {
  return max(min(x, x.like(limit)), x.like(-limit));
}

}  // namespace

MethodPlan Norm::plan(const Floats& floats, double order) {
  const Order form = order == 1   ? Order::one
                     : order == 2 ? Order::two
                     : order > 0  ? (std::isinf(order) ? Order::infinity : Order::positive)
                                  : (std::isinf(order) ? Order::minus_infinity : Order::negative);
  // Orders beyond these all give the same results.
  const double held = std::copysign(std::clamp(std::abs(order), 0x1p-80, 0x1p80), order);
  return {
      {.make = make_method<Norm>,
       .type = floats.type,
       .parts = 2,
       .flushes = floats.flushes,
       .variant = static_cast<int>(form)},
      {{floats.type, convert(held, floats.type)}, {floats.type, convert(1 / held, floats.type)}}};
}

State Norm::identity() const { return {cast(0, floats.word()), cast(0, floats.type)}; }

Value Norm::ranked(const Value& bits) const {
  if (order_ < Order::negative) return bits;
  const Value infinity = bits.like(floats.infinity());
  return select(bits > infinity, bits, infinity - bits);
}

Value Norm::weight(const Value& rank, const Value& highest) const {
  if (scales_exactly()) return raised(Unit(floats, highest).measure(Unit(floats, rank)));
  const Value zero = cast(0, floats.type);
  if (is_infinite()) return zero;
  const Unpacked own = floats.unpack(bit_cast(ranked(rank), floats.type));
  const Unpacked other = floats.unpack(bit_cast(ranked(highest), floats.type));
  const Value distance = cast(own.exponent - other.exponent, floats.type) +
                         (log2(own.significand) - log2(other.significand));
  return select(rank == 0, zero, exp2(min(distance * setting(power), zero)));
}

State Norm::take(std::span<const Element> elements) const {
  std::vector<Value> ranks;
  for (const Element& element : elements)
    ranks.push_back(element.choose(ranked(floats.magnitude(element.value)), 0));
  const Value highest = Pool().reduce(Reduction::max, ranks);
  const Unit unit(floats, highest);
  std::vector<Value> powers;
  powers.reserve(ranks.size());
  for (const Value& rank : ranks) {
    powers.push_back(scales_exactly() ? raised(unit.measure(bit_cast(rank, floats.type)))
                                      : weight(rank, highest));
  }
  return {highest, Pool().reduce(Reduction::sum, powers)};
}

State Norm::merge(std::vector<State> states, const Pool& pool) const {
  const Value highest = pool.reduce(Reduction::max, part_of(states, 0));
  std::vector<Value> powers;
  powers.reserve(states.size());
  for (const State& state : states) powers.push_back(state[1] * weight(state[0], highest));
  return {highest, pool.reduce(Reduction::sum, powers)};
}

Value Norm::finish(const State& state) const {
  const Value leader = bit_cast(ranked(state[0]), floats.type);
  if (is_infinite()) return leader;
  Unpacked norm;
  if (scales_exactly()) {
    norm = floats.normalized(
        {order_ == Order::two ? sqrt(state[1]) : state[1], Unit(floats, state[0]).exponent()});
  } else {
    // The root may be out of range too, so the whole part of its logarithm stays an exponent.
    const Unpacked total = floats.unpack(state[1]);
    const Value places = cast(total.exponent, floats.type);
    const Value rest = log2(total.significand) * setting(root);
    const Value whole = rint(held_within(places * setting(root) + rest, 4 * floats.bias()));
    const Value fraction = fma(places, setting(root), -whole) + rest;
    norm = floats.unpack(leader) * Unpacked{exp2(held_within(fraction, 1)), cast(whole, int32)};
  }
  return select(floats.is_special(state[0]), leader, floats.pack(norm));
}

}  // namespace lanewise::detail::tensor
