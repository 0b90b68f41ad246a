// Tensors and buffers inside vectors, arrays, maps, pairs and tuples, as flat lists. Internal.
#pragma once

#include <ranges>
#include <tuple>

#include "lanewise/gradient/core.hpp"

LANEWISE_EXPORT_BEGIN
namespace lanewise::detail::gradient {

/// Calls `visit` for each tensor and buffer that can be replaced, and passes over anything else.
template <class T, class Visit>
void for_each_leaf(T& tree, const Visit& visit) {
  if constexpr (std::is_const_v<T>) {
    // A map's key.
  } else if constexpr (std::is_same_v<T, Tensor> || std::is_base_of_v<BufferBase, T>) {
    visit(tree);
  } else if constexpr (std::ranges::range<T>) {
    for (auto&& part : tree) for_each_leaf(part, visit);
  } else if constexpr (requires { std::tuple_size<T>::value; }) {
    std::apply([&](auto&... parts) { (for_each_leaf(parts, visit), ...); }, tree);
  }
}

template <class T>
Tensors leaves_of(T tree) {
  Tensors leaves;
  for_each_leaf(tree, [&]<class Leaf>(const Leaf& leaf) {
    if constexpr (std::is_same_v<Leaf, Tensor>) {
      leaves.push_back(leaf);
    } else {
      leaves.push_back(scalars_in(leaf.array()));
    }
  });
  return leaves;
}

/// The parts of a tree that are not tensors, from which trees like it can be made. It holds no
/// tensor, so that it keeps none from being fused away.
template <class T>
class Outline {
 public:
  explicit Outline(T tree) : tree_(std::move(tree)) {
    for_each_leaf(tree_, []<class Leaf>(Leaf& leaf) {
      if constexpr (std::is_same_v<Leaf, Tensor>) leaf = Tensor();
    });
  }

  T filled(const Tensors& leaves) const {
    T tree = tree_;
    auto next = leaves.begin();
    for_each_leaf(tree, [&]<class Leaf>(Leaf& leaf) {
      if constexpr (std::is_same_v<Leaf, Tensor>) {
        leaf = *next++;
      } else {
        leaf = Leaf(buffer_of(*next++, *leaf.array().element));
      }
    });
    return tree;
  }

 private:
  T tree_;
};

/// A function of a tuple's parts, as one of lists. Calling it sets `outputs`.
template <class F, class... Args>
struct Flattened {
  using Result = std::decay_t<std::invoke_result_t<const F&, Args&...>>;

  Flattened(const F& its_function, const std::tuple<Args...>& given)
      : function(its_function), inputs(given) {}

  Tensors operator()(const Tensors& leaves) {
    std::tuple<Args...> arguments = inputs.filled(leaves);
    Result result = std::apply(function, arguments);
    outputs.emplace(result);
    return leaves_of(std::move(result));
  }

  const F& function;
  Outline<std::tuple<Args...>> inputs;
  std::optional<Outline<Result>> outputs;
};

}  // namespace lanewise::detail::gradient
LANEWISE_EXPORT_END
