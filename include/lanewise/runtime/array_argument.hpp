// The array arguments of a generic launch, each with what the kernel may do to it.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "lanewise/ir/op.hpp"
#include "lanewise/runtime/array_ref.hpp"

LANEWISE_EXPORT_BEGIN
namespace lanewise {
namespace detail {

/// A `Buffer` or a `Tensor`.
template <class T>
concept DeviceArray = std::is_same_v<T, ArrayRef> || requires(const T& x) {
  x.array().allocation;
} || requires(const T& x) { x.evaluated().allocation; };

template <DeviceArray T>
ArrayRef array_of(const T& x) {
  if constexpr (std::is_same_v<T, ArrayRef>) {
    return x;
  } else if constexpr (requires { x.array(); }) {
    return x.array();
  } else {
    return x.evaluated();
  }
}

/// An array without an element type is absent, and takes no parameter.
struct ArrayArgument {
  Role role;
  ArrayRef array;
  const char* name;
};

/// Several arrays, which are kept here or belong to the caller.
template <class Arrays>
struct ArrayArguments {
  Role role;
  Arrays arrays;
  const char* name;
};

template <DeviceArray T>
ArrayArgument in_role(Role role, const T& x, const char* name) {
  return {role, array_of(x), name};
}
template <DeviceArray T>
ArrayArgument in_role(Role role, const std::optional<T>& x, const char* name) {
  return {role, x ? array_of(*x) : ArrayRef(), name};
}
template <DeviceArray T>
ArrayArguments<std::vector<ArrayRef>> in_role(Role role, const std::vector<T>& list,
                                              const char* name) {
  ArrayArguments<std::vector<ArrayRef>> result{role, {}, name};
  result.arrays.reserve(list.size());
  for (const T& x : list) result.arrays.push_back(array_of(x));
  return result;
}
inline ArrayArguments<std::span<const ArrayRef>> in_role(Role role, std::span<const ArrayRef> list,
                                                         const char* name) {
  return {role, list, name};
}

}  // namespace detail

/// These pass a `Buffer` or a `Tensor` as an `In`, an `Out` or an `InOut`, and the kernel gets an
/// `AnyArray`. An empty `std::optional` gives no array, and a `std::vector` gives a vector of them.
/// `name` is what faults call it.
template <class T>
auto as_in(const T& x, const char* name = "") {
  return detail::in_role(detail::Role::in, x, name);
}
template <class T>
auto as_out(const T& x, const char* name = "") {
  return detail::in_role(detail::Role::out, x, name);
}
template <class T>
auto as_inout(const T& x, const char* name = "") {
  return detail::in_role(detail::Role::inout, x, name);
}

}  // namespace lanewise
LANEWISE_EXPORT_END
