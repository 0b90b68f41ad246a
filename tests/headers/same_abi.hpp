// Compares the function types that Lanewise declares with those in a vendor's header.
#pragma once

#include <type_traits>

/// Whether two types are passed alike. Lanewise uses `void*` for handles, `int` for enumerations,
/// and a 64-bit integer for an address on the device.
template <class Ours, class Theirs>
constexpr bool passed_alike() {
  if constexpr (std::is_function_v<Ours>) {
    return std::is_same_v<Ours, Theirs>;
  } else if constexpr (std::is_same_v<std::remove_cv_t<Ours>, void*> ||
                       std::is_same_v<Ours, const void*>) {
    return std::is_pointer_v<Theirs>;
  } else if constexpr (std::is_pointer_v<Ours>) {
    return std::is_pointer_v<Theirs> &&
           passed_alike<std::remove_pointer_t<Ours>, std::remove_pointer_t<Theirs>>();
  } else if constexpr (std::is_void_v<Theirs>) {
    return false;
  } else {
    return sizeof(Ours) == sizeof(Theirs) && !std::is_class_v<Theirs> &&
           std::is_floating_point_v<Ours> == std::is_floating_point_v<Theirs>;
  }
}

template <class Ours, class Theirs>
inline constexpr bool same_abi = false;

template <class OurResult, class... Ours, class TheirResult, class... Theirs>
  requires(sizeof...(Ours) == sizeof...(Theirs))
inline constexpr bool same_abi<OurResult (*)(Ours...), TheirResult (*)(Theirs...)> =
    passed_alike<OurResult, TheirResult>() && (passed_alike<Ours, Theirs>() && ...);

static_assert(same_abi<int (*)(void**, int), int (*)(char**, unsigned)>);
static_assert(!same_abi<int (*)(int*), int (*)(long*)> &&
              !same_abi<int (*)(int), int (*)(int, int)>);
