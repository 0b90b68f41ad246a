#include "tensor/methods/variance.hpp"

#include <limits>

namespace lanewise::detail::tensor {
namespace {

using ir::Expr;

enum Part : std::uint8_t { greatest, count, mean_high, mean_low, squares, part_count };
enum Setting : std::uint8_t { division, growth };

struct TwoFloats {
  Expr high, low;
};

/// Exact if `larger` is the larger. Otherwise its error is that of rounding `smaller`.
TwoFloats sum_of(Expr larger, Expr smaller) {
  const Expr high = larger + smaller;
  return {high, (larger - high) + smaller};
}

/// What float64 could round away from an integer of 64 bits.
constexpr int low_integer_bits = (1 << 11) - 1;

}  // namespace

Variance::Variance(const Floats& floats, std::int64_t count, double divisor, bool takes_root)
    : Method({.name = "variance",
              .variant = (takes_root ? 2 : 0) + (floats.flushes ? 1 : 0),
              .type = floats.type,
              .parts = part_count,
              .settings = {{floats.type, convert(divisor, floats.type)},
                           {floats.type,
                            convert(static_cast<double>(count) / divisor, floats.type)}}}),
      floats_(floats),
      takes_root_(takes_root) {}

State Variance::identity() const {
  State state(part_count, out().constant(floats_.type, 0));
  state[greatest] = out().constant(word(), 0);
  return state;
}

State Variance::take(std::span<const Element> elements) const {
  const DType type = floats_.type;
  std::vector<Expr> values, magnitudes, ones;
  for (const Element& element : elements) {
    values.push_back(element.choose(element.value, 0));
    magnitudes.push_back(floats_.magnitude(values.back().cast(type)));
    ones.push_back(element.choose(out().constant(type, 1), 0));
  }
  const Expr top = Pool().reduce(Reduction::max, magnitudes);
  const Expr many = Pool().reduce(Reduction::sum, ones);
  const Unit unit(floats_, top);

  const Expr first = values[0];
  const bool is_whole = is_integer(first.type());
  const auto measured = [&](Expr x) { return unit.measure(x.cast(type)); };
  const auto from_first = [&](Expr x) {
    if (!is_whole) return measured(x) - measured(first);
    const Expr apart = measured(as_unsigned(max(x, first) - min(x, first)));
    return out().select(x < first, -apart, apart);
  };
  std::vector<Expr> distances;
  distances.reserve(elements.size());
  for (std::size_t k = 0; k < elements.size(); ++k)
    distances.push_back(elements[k].choose(from_first(values[k]), 0));
  const Expr offset = Pool().reduce(Reduction::sum, distances) / max(many, many.like(1));
  for (std::size_t k = 0; k < elements.size(); ++k) {
    const Expr distance = elements[k].choose(distances[k] - offset, 0);
    distances[k] = distance * distance;
  }

  const Expr start = measured(first);
  Expr rest = offset;
  if (is_whole) {
    const Expr low = first & low_integer_bits;
    rest = rest + ((measured(first - low) - start) + measured(low));
  }
  const auto [high, low] = sum_of(start, rest);
  return {top, many, high, low, Pool().reduce(Reduction::sum, distances)};
}

State Variance::merge(std::vector<State> states, const Pool& pool) const {
  const Expr top = pool.reduce(Reduction::max, part_of(states, greatest));
  const Expr many = pool.reduce(Reduction::sum, part_of(states, count));
  const Unit unit(floats_, top);
  std::vector<Expr> candidates;
  for (State& state : states) {
    const Expr factor = unit.measure(Unit(floats_, state[greatest]));
    state[mean_high] = state[mean_high] * factor;
    state[mean_low] = state[mean_low] * factor;
    state[squares] = state[squares] * (factor * factor);
    // A state with few elements may be far from the mean, and so would be a poor start.
    const Expr is_heavy = state[count] * many.like(2 * pool.size() * std::ssize(states)) >= many;
    candidates.push_back(out().select(is_heavy, state[mean_high], many.like(-8)));
  }
  const Expr start = pool.reduce(Reduction::max, candidates);

  std::vector<Expr> distances, terms;
  for (const State& state : states) {
    distances.push_back((state[mean_high] - start) + state[mean_low]);
    terms.push_back(state[count] * distances.back());
  }
  const Expr offset = pool.reduce(Reduction::sum, terms) / max(many, many.like(1));
  for (std::size_t k = 0; k < states.size(); ++k) {
    const Expr distance = distances[k] - offset;
    terms[k] = states[k][squares] + states[k][count] * (distance * distance);
  }
  const auto [high, low] = sum_of(start, offset);
  return {top, many, high, low, pool.reduce(Reduction::sum, terms)};
}

Expr Variance::finish(const State& state) const {
  const Unit unit(floats_, state[greatest]);
  const Expr top = unit.measure(state[greatest].bit_cast(floats_.type));
  // Rounding must not carry a deviation past the greatest magnitude, which may be the type's.
  const Expr variance = min(state[squares] / setting(division), top * top * setting(growth));
  Unpacked result = floats_.unpack(takes_root_ ? out().apply(Op::sqrt, {variance}) : variance);
  result.exponent = result.exponent + unit.exponent() * (takes_root_ ? 1 : 2);
  return out().select(state[greatest] < floats_.infinity(), floats_.pack(result),
                      top.like(std::numeric_limits<double>::quiet_NaN()));
}

}  // namespace lanewise::detail::tensor
