#include "tensor/methods/method.hpp"

#include <cmath>

namespace lanewise::detail::tensor {

using ir::Expr;

Floats floats_for(DType elements, const DeviceState& device) {
  return {is_float(elements) ? promote(elements, float32) : float64,
          device.backend->target.flushes_subnormals};
}

State Pool::reduce(const Combine& combine, std::vector<State> states) const {
  const State own = combine_all(combine, std::move(states));
  return size() == 1 ? own : combine_across(*own[0].builder, combine, own, team_, subgroup_size_);
}

Expr Pool::reduce(Reduction kind, const std::vector<Expr>& values) const {
  std::vector<State> states;
  states.reserve(values.size());
  for (const Expr value : values) states.push_back({value});
  return reduce(combiner_of(kind), std::move(states))[0];
}

std::string Method::key() const {
  std::string text = traits.name;
  text += {static_cast<char>(traits.variant), static_cast<char>(traits.type)};
  return text;
}

void Method::enter(ir::Builder& out, DType position_type, int first_setting) {
  out_ = &out;
  position_type_ = position_type;
  first_setting_ = first_setting;
}

State Method::restore(State words) const {
  const State model = identity();
  for (std::size_t k = 0; k < words.size(); ++k) {
    const DType type = model[k].type();
    if (words[k].type() != type)
      words[k] = words[k].cast(unsigned_of_size(size_of(type))).bit_cast(type);
  }
  return words;
}

Expr Method::setting(int k) const {
  return out_->query(Op::param, traits.settings[k].type, 0, first_setting_ + k);
}

Plain::Plain(Reduction kind, DType type, double zero)
    : Method({.name = "",
              .variant = 2 * static_cast<int>(kind) + (std::signbit(zero) ? 1 : 0),
              .type = type,
              .parts = finds_position(kind) ? 2 : 1,
              .plain = kind}),
      kind_(kind),
      zero_(zero) {}

State Plain::identity() const {
  const DType type = traits.type;
  State state{out().constant(type, kind_ == Reduction::sum ? zero_ : identity_of(kind_, type))};
  if (finds_position(kind_))
    state.push_back(out().constant(position_type(), identity_of(Reduction::min, position_type())));
  return state;
}

State Plain::take(std::span<const Element> elements) const {
  const State nothing = identity();
  std::vector<State> states;
  for (const Element& element : elements) {
    State& state = states.emplace_back(State{element.value, element.position});
    state.resize(traits.parts);
    for (std::size_t k = 0; element.exists && k < state.size(); ++k)
      state[k] = out().select(*element.exists, state[k], nothing[k]);
  }
  return combine_all(kind_, std::move(states));
}

State Plain::merge(std::vector<State> states, const Pool& pool) const {
  return pool.reduce(combiner_of(kind_), {combine_all(kind_, std::move(states))});
}

State Plain::combine(const State& a, const State& b) const { return tensor::combine(kind_, a, b); }

}  // namespace lanewise::detail::tensor
