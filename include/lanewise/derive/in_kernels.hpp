// `grad`, `value_and_grad` and `stop_gradient` for the values of a kernel.
#pragma once

#include <tuple>
#include <utility>

#include "lanewise/lang/complex.hpp"
#include "lanewise/lang/function.hpp"

LANEWISE_EXPORT_BEGIN
namespace lanewise {
namespace detail {

/// Gives the gradient of `result` by each of `inputs`, through all that was recorded since `start`.
/// The inputs are variables from before that, and those that are not floats get zeros.
std::vector<Handle> record_gradient(Moment start, const std::vector<Handle>& inputs, Handle result,
                                    Location where);
Handle without_slope(Handle value);

/// A number, a vector, a matrix or a struct of a kernel's.
template <class T>
concept KernelData = KernelScalar<T> || is_compound<T> || KernelComplex<T>;

template <class T>
void rebind(T& object, const Handle*& handles) {
  Passed<T>::bind(object, handles);
}

/// As in JAX, the gradient by a complex number is the conjugate of the slopes by its parts.
template <class T>
void conjugate(T& slopes) {
  if constexpr (KernelComplex<T>) slopes.im = -slopes.im;
}

/// The pair of the result and the gradient, which is a tuple for several positions.
template <int... Positions, class F, class... Args>
auto differentiate_in_kernel(const F& function, Location where, const Args&... args) {
  const Moment before;
  std::tuple<std::conditional_t<KernelData<Args>, Args, const Args&>...> own(args...);
  std::vector<Handle> inputs;
  const auto add = [&](const auto& argument) {
    for (const Handle handle : handles_of(argument, before, where)) inputs.push_back(handle);
  };
  (add(std::get<Positions>(own)), ...);
  const Moment start;
  auto result = std::apply(function, own);
  static_assert(KernelScalar<decltype(result)>,
                "lanewise: in a kernel, grad needs a function that gives one number. Fix: return a "
                "kernel's float, such as lw::F32.");
  const std::vector<Handle> found = record_gradient(start, inputs, result.handle(), where);
  std::tuple slopes{std::get<Positions>(own)...};
  const Handle* next = found.data();
  std::apply([&](auto&... each) { ((rebind(each, next), conjugate(each)), ...); }, slopes);
  if constexpr (sizeof...(Positions) == 1) {
    return std::pair(result, std::get<0>(slopes));
  } else {
    return std::pair(result, slopes);
  }
}

}  // namespace detail

/// The same value, without a derivative.
template <detail::KernelData T>
T stop_gradient(const T& x, detail::Location where = detail::Location::here()) {
  const detail::Moment before;
  T result = x;
  std::vector<detail::Handle> handles = detail::handles_of(result, before, where);
  for (detail::Handle& handle : handles) handle = detail::without_slope(handle);
  const detail::Handle* next = handles.data();
  detail::rebind(result, next);
  return result;
}

}  // namespace lanewise
LANEWISE_EXPORT_END
