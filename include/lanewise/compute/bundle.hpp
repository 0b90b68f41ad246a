// A struct of arrays, which is one parameter of a kernel and one argument of a launch.
#pragma once

#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "lanewise/lang/record.hpp"
#include "lanewise/runtime/kernel_options.hpp"

LANEWISE_EXPORT_BEGIN
namespace lanewise::detail {

template <class P>
struct ParameterOf;

/// The runtime sees a bundle's arrays and values as so many parameters. This lists them all.
struct ParameterList {
  std::vector<Parameter> parameters;
  /// For each, the parameter of the kernel's function that holds it, and the way down, as ".x".
  std::vector<std::pair<int, std::string>> origins;
  int owner = 0;

  void add(const Parameter& parameter, const std::string& path) {
    parameters.push_back(parameter);
    origins.emplace_back(owner, path);
  }
  void add(const ParameterList& members, const std::string& path) {
    for (std::size_t k = 0; k < members.parameters.size(); ++k)
      add(members.parameters[k], path + members.origins[k].second);
  }
};

/// A function that is found by its argument gives a bundle's `describe()`, and its
/// `make(first)`, which takes the position of its first parameter.
template <class P>
concept Bundle =
    std::is_same_v<P, decltype(lanewise_bundle_parts(static_cast<const P*>(nullptr)).make(0))>;

template <class Describe, class Make>
struct BundleParts {
  Describe describe;
  Make make;
};
template <class Describe, class Make>
BundleParts(Describe, Make) -> BundleParts<Describe, Make>;

template <Bundle P>
struct ParameterOf<P> {
  static ParameterList describe() {
    return lanewise_bundle_parts(static_cast<const P*>(nullptr)).describe();
  }
  static P make(int first) {
    return lanewise_bundle_parts(static_cast<const P*>(nullptr)).make(first);
  }
};

/// Gives `next`, and moves it past the parameters of a `P`.
template <class P>
int take_positions(int& next) {
  if constexpr (Bundle<P>) {
    return std::exchange(next,
                         next + static_cast<int>(ParameterOf<P>::describe().parameters.size()));
  } else {
    return next++;
  }
}

/// The arguments that stand for a bundle: a tuple, or an object that has one.
template <class T>
inline constexpr bool is_bundle_argument = requires(const T& x) { x.bundle(); };
template <class... Ts>
inline constexpr bool is_bundle_argument<std::tuple<Ts...>> = true;

/// A tuple of references to all that is no bundle.
template <class T>
auto unbundled(const T& argument) {
  if constexpr (!is_bundle_argument<T>) {
    return std::tie(argument);
  } else if constexpr (requires { argument.bundle(); }) {
    return argument.bundle();
  } else {
    return std::apply([](const auto&... each) { return std::tuple_cat(unbundled(each)...); },
                      argument);
  }
}

template <bool HasMoreMembers>
struct WholeBundle {
  static_assert(!HasMoreMembers,
                "lanewise: LANEWISE_ARRAYS leaves out a member. Fix: list them all, in order.");
};

/// Stands for a member that `LANEWISE_ARRAYS` was not given.
struct AnyParameter {
  template <class P>
    requires Bundle<P> || requires { &P::handle; } || is_compound<P>
  operator P() const;
};

}  // namespace lanewise::detail
LANEWISE_EXPORT_END

#define LANEWISE_DETAIL_MEMBER_DESCRIBE(member)                                                  \
  lanewise_list.add(::lanewise::detail::ParameterOf<decltype(LanewiseHost::member)>::describe(), \
                    "." #member);
#define LANEWISE_DETAIL_MEMBER_MAKE(member)                                        \
  .member = ::lanewise::detail::ParameterOf<decltype(LanewiseHost::member)>::make( \
      ::lanewise::detail::take_positions<decltype(LanewiseHost::member)>(lanewise_next)),
#define LANEWISE_DETAIL_MEMBER_ANY(member) std::declval<decltype(Host::member)>(),

/// Makes a plain struct of a kernel's parameter types one parameter. Write it after the struct, in
/// the same namespace, and list every member in order. A launch takes a `std::tuple` for it.
#define LANEWISE_ARRAYS(Type, ...)                                                     \
  [[maybe_unused]] inline auto lanewise_bundle_parts(const Type*) {                    \
    using LanewiseHost = Type;                                                         \
    const auto has_more = []<class Host>(const Host*) {                                \
      using Extra = ::lanewise::detail::AnyParameter;                                  \
      return std::bool_constant<requires {                                             \
        Host{LANEWISE_DETAIL_EACH(LANEWISE_DETAIL_MEMBER_ANY, __VA_ARGS__) Extra()};   \
      }>();                                                                            \
    };                                                                                 \
    [[maybe_unused]] const ::lanewise::detail::WholeBundle<decltype(has_more(          \
        static_cast<const Type*>(nullptr)))::value> checked{};                         \
    return ::lanewise::detail::BundleParts{                                            \
        [] {                                                                           \
          ::lanewise::detail::ParameterList lanewise_list;                             \
          LANEWISE_DETAIL_EACH(LANEWISE_DETAIL_MEMBER_DESCRIBE, __VA_ARGS__)           \
          return lanewise_list;                                                        \
        },                                                                             \
        [](int lanewise_next) {                                                        \
          return Type{LANEWISE_DETAIL_EACH(LANEWISE_DETAIL_MEMBER_MAKE, __VA_ARGS__)}; \
        }};                                                                            \
  }
