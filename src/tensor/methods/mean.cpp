#include "tensor/methods/mean.hpp"

#include <bit>
#include <cmath>

namespace lanewise::detail::tensor {
namespace {

enum MeanSetting : std::uint8_t { divisor, shrinking };

std::vector<Number> settings_for(DType type, std::int64_t count) {
  const int places = static_cast<int>(std::bit_width(static_cast<Bits>(count))) + 1;
  return {{type, convert(count, type)}, {type, convert(std::ldexp(1.0, -places), type)}};
}

}  // namespace

MethodPlan Mean::plan(const Floats& floats, std::int64_t count) {
  return {{.make = make_method<Mean>, .type = floats.type, .parts = 2},
          settings_for(floats.type, count)};
}

State Mean::identity() const { return State(2, cast(0, floats.type)); }

State Mean::take(std::span<const Element> elements) const {
  std::vector<Value> values;
  for (const Element& element : elements) values.push_back(element.choose(element.value, 0));
  const Value sum = Pool().reduce(Reduction::sum, values);
  Value shrunk = sum * setting(shrinking);
  if_(!floats.is_finite(sum), [&] {
    std::vector<Value> smaller;
    smaller.reserve(values.size());
    for (const Value& value : values) smaller.push_back(value * setting(shrinking));
    shrunk = Pool().reduce(Reduction::sum, smaller);
  });
  return {sum, shrunk};
}

State Mean::merge(std::vector<State> states, const Pool& pool) const {
  return pool.reduce([](const State& a, const State& b) { return State{a[0] + b[0], a[1] + b[1]}; },
                     std::move(states));
}

Value Mean::finish(const State& state) const {
  const Value rescued = state[1] / (setting(divisor) * setting(shrinking));
  // Rounding may carry a mean of finite numbers just past the largest, whose bits are one less.
  const Value is_past = floats.is_finite(state[1]) & !floats.is_finite(rescued);
  return select(floats.is_finite(state[0]), state[0] / setting(divisor),
                bit_cast(as_unsigned(rescued) - cast(is_past, floats.word()), floats.type));
}

}  // namespace lanewise::detail::tensor
