#include "tensor/methods/variance.hpp"

#include <limits>

namespace lanewise::detail::tensor {
namespace {

enum Part : std::uint8_t { greatest, count, mean_high, mean_low, squares, part_count };
enum VarianceSetting : std::uint8_t { division, growth };

struct TwoFloats {
  Value high, low;
};

/// Exact if `larger` is the larger. Otherwise its error is that of rounding `smaller`.
TwoFloats sum_of(const Value& larger, const Value& smaller) {
  const Value high = larger + smaller;
  return {high, (larger - high) + smaller};
}

/// What float64 could round away from an integer of 64 bits.
constexpr int low_integer_bits = (1 << 11) - 1;

}  // namespace

MethodPlan Variance::plan(const Floats& floats, std::int64_t count, double divisor,
                          bool takes_root) {
  return {{.make = make_method<Variance>,
           .type = floats.type,
           .parts = part_count,
           .flushes = floats.flushes,
           .variant = takes_root ? 1 : 0},
          {{floats.type, convert(divisor, floats.type)},
           {floats.type, convert(static_cast<double>(count) / divisor, floats.type)}}};
}

State Variance::identity() const {
  State state(part_count);
  for (int part = 0; part < part_count; ++part)
    state[part] = cast(0, part == greatest ? floats.word() : floats.type);
  return state;
}

State Variance::take(std::span<const Element> elements) const {
  const DType type = floats.type;
  std::vector<Value> values, magnitudes, ones;
  for (const Element& element : elements) {
    values.push_back(element.choose(element.value, 0));
    magnitudes.push_back(floats.magnitude(cast(values.back(), type)));
    ones.push_back(element.choose(cast(1, type), 0));
  }
  const Value top = Pool().reduce(Reduction::max, magnitudes);
  const Value many = Pool().reduce(Reduction::sum, ones);
  const Unit unit(floats, top);

  const Value first = values[0];
  const bool is_whole = is_integer(first.dtype());
  const auto measured = [&](const Value& x) { return unit.measure(cast(x, type)); };
  const auto from_first = [&](const Value& x) {
    if (!is_whole) return measured(x) - measured(first);
    const Value apart = measured(as_unsigned(max(x, first) - min(x, first)));
    return select(x < first, -apart, apart);
  };
  std::vector<Value> distances;
  distances.reserve(elements.size());
  for (std::size_t k = 0; k < elements.size(); ++k)
    distances.push_back(elements[k].choose(from_first(values[k]), 0));
  const Value offset = Pool().reduce(Reduction::sum, distances) / max(many, many.like(1));
  for (std::size_t k = 0; k < elements.size(); ++k) {
    const Value distance = elements[k].choose(distances[k] - offset, 0);
    distances[k] = distance * distance;
  }

  const Value start = measured(first);
  Value rest = offset;
  if (is_whole) {
    const Value low = first & low_integer_bits;
    rest = rest + ((measured(first - low) - start) + measured(low));
  }
  const auto [high, low] = sum_of(start, rest);
  return {top, many, high, low, Pool().reduce(Reduction::sum, distances)};
}

State Variance::merge(std::vector<State> states, const Pool& pool) const {
  const Value top = pool.reduce(Reduction::max, part_of(states, greatest));
  const Value many = pool.reduce(Reduction::sum, part_of(states, count));
  const Unit unit(floats, top);
  std::vector<Value> candidates;
  for (State& state : states) {
    const Value factor = unit.measure(Unit(floats, state[greatest]));
    state[mean_high] = state[mean_high] * factor;
    state[mean_low] = state[mean_low] * factor;
    state[squares] = state[squares] * (factor * factor);
    // A state with few elements may be far from the mean, and so would be a poor start.
    const Value is_heavy = state[count] * many.like(2 * pool.size() * std::ssize(states)) >= many;
    candidates.push_back(select(is_heavy, state[mean_high], many.like(-8)));
  }
  const Value start = pool.reduce(Reduction::max, candidates);

  std::vector<Value> distances, terms;
  for (const State& state : states) {
    distances.push_back((state[mean_high] - start) + state[mean_low]);
    terms.push_back(state[count] * distances.back());
  }
  const Value offset = pool.reduce(Reduction::sum, terms) / max(many, many.like(1));
  for (std::size_t k = 0; k < states.size(); ++k) {
    const Value distance = distances[k] - offset;
    terms[k] = states[k][squares] + states[k][count] * (distance * distance);
  }
  const auto [high, low] = sum_of(start, offset);
  return {top, many, high, low, pool.reduce(Reduction::sum, terms)};
}

Value Variance::finish(const State& state) const {
  const Unit unit(floats, state[greatest]);
  const Value top = unit.measure(bit_cast(state[greatest], floats.type));
  // Rounding must not carry a deviation past the greatest magnitude, which may be the type's.
  const Value variance = min(state[squares] / setting(division), top * top * setting(growth));
  Unpacked result = floats.unpack(takes_root_ ? sqrt(variance) : variance);
  result.exponent = result.exponent + unit.exponent() * (takes_root_ ? 1 : 2);
  return select(state[greatest] < floats.infinity(), floats.pack(result),
                top.like(std::numeric_limits<double>::quiet_NaN()));
}

}  // namespace lanewise::detail::tensor
