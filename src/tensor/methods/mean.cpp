#include "tensor/methods/mean.hpp"

#include <bit>
#include <cmath>

namespace lanewise::detail::tensor {
namespace {

using ir::Expr;

enum Setting : std::uint8_t { divisor, shrinking };

std::vector<Number> settings_for(DType type, std::int64_t count) {
  const int places = static_cast<int>(std::bit_width(static_cast<Bits>(count))) + 1;
  return {{type, convert(count, type)}, {type, convert(std::ldexp(1.0, -places), type)}};
}

}  // namespace

Mean::Mean(const Floats& floats, std::int64_t count)
    : Method({.name = "mean",
              .variant = 0,
              .type = floats.type,
              .parts = 2,
              .settings = settings_for(floats.type, count)}),
      floats_(floats) {}

State Mean::identity() const { return State(2, out().constant(floats_.type, 0)); }

State Mean::take(std::span<const Element> elements) const {
  std::vector<Expr> values;
  for (const Element& element : elements) values.push_back(element.choose(element.value, 0));
  const Expr sum = Pool().reduce(Reduction::sum, values);
  const Expr shrunk = out().variable(sum * setting(shrinking));
  out().if_(~floats_.is_finite(sum), [&] {
    for (Expr& value : values) value = value * setting(shrinking);
    out().set(shrunk, Pool().reduce(Reduction::sum, values));
  });
  return {sum, out().get(shrunk)};
}

State Mean::merge(std::vector<State> states, const Pool& pool) const {
  return pool.reduce([](const State& a, const State& b) { return State{a[0] + b[0], a[1] + b[1]}; },
                     std::move(states));
}

Expr Mean::finish(const State& state) const {
  const Expr rescued = state[1] / (setting(divisor) * setting(shrinking));
  // Rounding may carry a mean of finite numbers just past the largest, whose bits are one less.
  const Expr is_past = floats_.is_finite(state[1]) & ~floats_.is_finite(rescued);
  return out().select(floats_.is_finite(state[0]), state[0] / setting(divisor),
                      (as_unsigned(rescued) - is_past.cast(word())).bit_cast(floats_.type));
}

}  // namespace lanewise::detail::tensor
