#include "tensor/methods/product.hpp"

namespace lanewise::detail::tensor {
namespace {

/// Of the exponent's low part, if it has two.
constexpr int low_bits = 20;

}  // namespace

MethodPlan FloatProduct::plan(const Floats& floats, std::int64_t count) {
  const bool needs_two = count > (1 << 30) / (floats.bias() + floats.fraction_bits() + 1);
  return {{.make = make_method<FloatProduct>,
           .type = floats.type,
           .parts = needs_two ? 3 : 2,
           .flushes = floats.flushes}};
}

State FloatProduct::identity() const {
  State state{cast(1, floats.type)};
  state.resize(traits.parts, cast(0, int32));
  return state;
}

State FloatProduct::state_of(const Unpacked& number) const {
  const auto [significand, exponent] = floats.normalized(number);
  if (!is_long()) return {significand, exponent};
  return {significand, exponent & ((1 << low_bits) - 1), exponent >> low_bits};
}

Unpacked FloatProduct::number_of(const State& state) const {
  if (!is_long()) return {state[0], state[1]};
  constexpr int most = 1 << (30 - low_bits);
  const Value high = max(min(state[2], state[2].like(most)), state[2].like(-most));
  return {state[0], (high << low_bits) + state[1]};
}

// Plain multiplication comes first. It is enough unless it left the normal numbers, and an overflow
// still shows at the end.
State FloatProduct::take(std::span<const Element> elements) const {
  std::vector<State> factors;
  for (const Element& element : elements) factors.push_back({element.choose(element.value, 1)});
  std::vector<Value> sizes;
  const Value plain = combine_all(
      [&](const State& a, const State& b) {
        const Value both = a[0] * b[0];
        sizes.push_back(floats.magnitude(both));
        return State{both};
      },
      factors)[0];
  if (sizes.empty()) return state_of(floats.unpack(plain));
  Running total({plain, cast(0, int32)});
  const Value has_underflowed = Pool().reduce(Reduction::min, sizes) < floats.least_normal();
  if_(has_underflowed | !floats.is_finite(plain), [&] {
    for (State& factor : factors) {
      const auto [significand, exponent] = floats.unpack(factor[0]);
      factor = State{significand, exponent};
    }
    total.set(combine_all(
        [](const State& a, const State& b) { return State{a[0] * b[0], a[1] + b[1]}; }, factors));
  });
  const State all = total.get();
  return state_of({all[0], all[1]});
}

State FloatProduct::merge(std::vector<State> states, const Pool& pool) const {
  const auto multiply = [&](const State& a, const State& b) {
    State both = state_of({a[0] * b[0], a[1] + b[1]});
    if (is_long()) both[2] = both[2] + a[2] + b[2];
    return both;
  };
  return pool.reduce(multiply, std::move(states));
}

Value FloatProduct::finish(const State& state) const { return floats.pack(number_of(state)); }

}  // namespace lanewise::detail::tensor
