#include "tensor/methods/method.hpp"

#include <cmath>

namespace lanewise::detail::tensor {

Floats floats_for(DType elements, const DeviceState& device) {
  return {is_float(elements) ? promote(elements, float32) : float64,
          device.backend->target.flushes_subnormals};
}

State Pool::reduce(const Combine& combine, std::vector<State> states) const {
  const State own = combine_all(combine, std::move(states));
  return size() == 1 ? own : combine_across(combine, own, team_, subgroup_size_);
}

Value Pool::reduce(Reduction kind, const std::vector<Value>& values) const {
  std::vector<State> states;
  states.reserve(values.size());
  for (const Value& value : values) states.push_back({value});
  return reduce(combiner_of(kind), std::move(states))[0];
}

State Method::restore(const State& words) const {
  const State model = identity();
  State state;
  state.reserve(words.size());
  for (std::size_t k = 0; k < words.size(); ++k) {
    const DType type = model[k].dtype();
    state.push_back(words[k].dtype() == type || type == bool_
                        ? cast(words[k], type)
                        : bit_cast(cast(words[k], unsigned_of_size(size_of(type))), type));
  }
  return state;
}

Value word_of(const Value& part, DType word) {
  return cast(part.dtype() == bool_ ? part : as_unsigned(part), word);
}

MethodPlan Plain::plan(Reduction kind, DType type, double zero) {
  return {{.make = make_method<Plain>,
           .type = type,
           .parts = finds_position(kind) ? 2 : 1,
           .variant = std::signbit(zero) ? 1 : 0,
           .plain = kind}};
}

State Plain::identity() const {
  const DType type = traits.type;
  State state{cast(kind_ == Reduction::sum ? zero_ : identity_of(kind_, type), type)};
  if (finds_position(kind_))
    state.push_back(cast(identity_of(Reduction::min, position_type()), position_type()));
  return state;
}

State Plain::take(std::span<const Element> elements) const {
  const State nothing = identity();
  std::vector<State> states;
  for (const Element& element : elements) {
    State& state = states.emplace_back(State{element.value, element.position});
    state.resize(traits.parts);
    for (std::size_t k = 0; element.exists && k < state.size(); ++k)
      state[k] = select(*element.exists, state[k], nothing[k]);
  }
  return combine_all(kind_, std::move(states));
}

State Plain::merge(std::vector<State> states, const Pool& pool) const {
  return pool.reduce(combiner_of(kind_), {combine_all(kind_, std::move(states))});
}

Value Plain::finish(const State& state) const {
  return traits.is_reproducible && !traits.rounds() ? state[0] + state[0].like(0) : state.back();
}

State Plain::combine(const State& a, const State& b) const { return tensor::combine(kind_, a, b); }

}  // namespace lanewise::detail::tensor
