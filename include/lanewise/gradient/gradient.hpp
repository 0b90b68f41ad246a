// Derivatives of functions that use tensors, kernels and stencils. Arguments and results are
// tensors and buffers, or vectors, arrays, maps, pairs and tuples of them. docs/gradients.md has
// the rules.
#pragma once

#include "lanewise/derive/in_kernels.hpp"
#include "lanewise/gradient/trees.hpp"

LANEWISE_EXPORT_BEGIN
namespace lanewise {
namespace detail::gradient {

template <class T>
inline constexpr bool has_aux = false;
template <class Aux>
inline constexpr bool has_aux<std::pair<Tensor, Aux>> = true;

template <int... Positions, class F, class... Args>
auto value_and_slopes(const F& function, const Args&... args) {
  using Result = std::decay_t<std::invoke_result_t<const F&, Args&...>>;
  static_assert(std::is_same_v<Result, Tensor> || has_aux<Result>,
                "lanewise: grad needs a function that gives one number. Fix: return an lw::Tensor "
                "without axes, or a std::pair of one and anything else.");
  std::tuple<Args...> all(args...);
  const auto chosen = std::make_tuple(std::get<Positions>(all)...);
  const Outline outline(chosen);
  const Tensors leaves = leaves_of(chosen);
  require_floats(leaves, "grad");
  std::optional<Result> result;
  const auto call = [&](const Tensors& inputs) -> Tensors {
    std::tie(std::get<Positions>(all)...) = outline.filled(inputs);
    result.emplace(std::apply(function, all));
    if constexpr (has_aux<Result>) {
      return {result->first};
    } else {
      return {*result};
    }
  };
  auto slopes = outline.filled(Linearized(call, leaves).slopes());
  if constexpr (sizeof...(Positions) == 1) {
    return std::pair(*std::move(result), std::get<0>(std::move(slopes)));
  } else {
    return std::pair(*std::move(result), std::move(slopes));
  }
}

}  // namespace detail::gradient

/// A function that gives the pair of `function`'s result and its gradient: by the first argument,
/// or by those at `Positions`, several of them as a tuple. `function` gives a tensor without axes,
/// or a `std::pair` of one and anything else. In a kernel, it takes numbers, vectors, matrices and
/// structs, and gives a float.
template <int First = 0, int... Positions, class F>
auto value_and_grad(F function, detail::Location where = detail::Location::here()) {
  return [function = std::move(function), where]<class... Args>(const Args&... args) {
    if constexpr (detail::KernelData<std::tuple_element_t<First, std::tuple<Args...>>>) {
      return detail::differentiate_in_kernel<First, Positions...>(function, where, args...);
    } else {
      static_cast<void>(where);
      return detail::gradient::value_and_slopes<First, Positions...>(function, args...);
    }
  };
}

/// The same without the value. The second part of a pair is still given, after the gradient.
template <int First = 0, int... Positions, class F>
auto grad(F function, detail::Location where = detail::Location::here()) {
  return [both = value_and_grad<First, Positions...>(std::move(function), where)](
             const auto&... args) {
    auto [result, slopes] = both(args...);
    if constexpr (detail::gradient::has_aux<decltype(result)>) {
      return std::pair(std::move(slopes), std::move(result.second));
    } else {
      return slopes;
    }
  };
}

/// The pair of `function`'s result, and a function from a cotangent like that result to a tuple
/// with one for each argument.
template <class F, class... Args>
auto vjp(const F& function, const Args&... args) {
  namespace gradient = detail::gradient;
  const std::tuple<Args...> all(args...);
  gradient::Flattened flat(function, all);
  gradient::Linearized run(std::ref(flat), gradient::leaves_of(all));
  auto result = flat.outputs->filled(std::exchange(run.outputs, {}));
  return std::pair(result, [run, inputs = flat.inputs](const decltype(result)& cotangent) {
    return inputs.filled(run.pull(gradient::leaves_of(cotangent)));
  });
}

/// The pair of `function`'s result, and its derivative in the direction of `tangents`.
template <class F, class... Args>
auto jvp(const F& function, const std::tuple<Args...>& arguments,
         const std::tuple<Args...>& tangents) {
  namespace gradient = detail::gradient;
  gradient::Flattened flat(function, arguments);
  const auto [outputs, changes] = gradient::push_forward(
      std::ref(flat), gradient::leaves_of(arguments), gradient::leaves_of(tangents));
  return std::pair(flat.outputs->filled(outputs), flat.outputs->filled(changes));
}

/// The same function, whose work a backward pass does again in place of keeping its values.
template <class F>
auto checkpoint(F function) {
  return [function = std::move(function)](auto&&... args) {
    const detail::gradient::Checkpoint scope;
    return function(static_cast<decltype(args)>(args)...);
  };
}

/// `function`, with a derivative of your own. `forward(arguments...)` gives the pair of the result
/// and some residuals. `backward(residuals, cotangent)` gives a tuple like the arguments.
template <class F, class Forward, class Backward>
auto custom_vjp(F function, Forward forward, Backward backward) {
  return [=]<class... Args>(const Args&... args) {
    namespace gradient = detail::gradient;
    using gradient::leaves_of, gradient::Outline, gradient::Tensors;
    using Both = std::invoke_result_t<const Forward&, const Args&...>;
    struct Outlines {
      Outline<std::tuple<Args...>> inputs;
      std::optional<Outline<typename Both::first_type>> result = {};
      std::optional<Outline<typename Both::second_type>> residuals = {};
    };
    const std::tuple<Args...> all(args...);
    const auto known = std::make_shared<Outlines>(Outlines{Outline(all)});
    const gradient::CustomRule rule{
        [=](const Tensors& leaves) {
          const auto result = std::apply(function, known->inputs.filled(leaves));
          known->result.emplace(result);
          return leaves_of(result);
        },
        [=](const Tensors& leaves) {
          const Both both = std::apply(forward, known->inputs.filled(leaves));
          known->result.emplace(both.first);
          known->residuals.emplace(both.second);
          return std::pair(leaves_of(both.first), leaves_of(both.second));
        },
        [=](const Tensors& residuals, const Tensors& cotangents) {
          const Tensors found = leaves_of(
              backward(known->residuals->filled(residuals), known->result->filled(cotangents)));
          return std::vector<std::optional<Tensor>>(found.begin(), found.end());
        }};
    const Tensors outputs = gradient::call_with(rule, leaves_of(all));
    return known->result->filled(outputs);
  };
}

/// Compares reverse mode, forward mode and finite differences, in random directions, for each
/// tensor of floats among the arguments. Throws `ValueError` if they differ. It waits.
template <class F, class... Args>
void check_gradient(const F& function, const Args&... args) {
  const std::tuple<Args...> all(args...);
  detail::gradient::check(detail::gradient::Flattened(function, all),
                          detail::gradient::leaves_of(all));
}

}  // namespace lanewise
LANEWISE_EXPORT_END
