// Element types with several fields (`Vec`, `Mat` and structs), and their `Var`.
#pragma once

#include <string>
#include <utility>

#include "lanewise/lang/mat.hpp"

namespace lanewise {
namespace detail {

/// For a record: `Members`, the same with a `Var` for each member; its `name()`; and
/// `each(f, a, b...)`, which calls `f(a.m, b.m...)` for each member `m`.
template <class T>
struct Parts {};

template <class T>
concept Record = requires { typename Parts<T>::Members; };

template <class T>
const ElementType& element_of();

template <class T, int N>
struct Parts<Vec<T, N>> {
  using Members = Vec<Var<T>, N>;
  static std::string name() {
    return "Vec<" + element_of<T>().name + ", " + std::to_string(N) + ">";
  }
  static void each(const auto& visit, auto&... objects) {
    for (int k = 0; k < N; ++k) visit(objects[k]...);
  }
};

template <class T, int R, int C>
struct Parts<Mat<T, R, C>> {
  using Members = Mat<Var<T>, R, C>;
  static std::string name() {
    return "Mat<" + element_of<T>().name + ", " + std::to_string(R) + ", " + std::to_string(C) +
           ">";
  }
  static void each(const auto& visit, auto&... objects) {
    for (int k = 0; k < R * C; ++k) visit(objects(k / C, k % C)...);
  }
};

/// What `LANEWISE_STRUCT` declares.
template <class Struct, class StructMembers, class Each>
struct StructParts {
  using Host = Struct;
  using Members = StructMembers;
  static void each(const auto& visit, auto&... objects) { Each()(visit, objects...); }
  const char* struct_name;
};

template <class T>
using DeclaredParts = decltype(lanewise_struct_parts(static_cast<const T*>(nullptr)));

// The test of `Host` leaves out structs that only derive from a declared one.
template <class T>
  requires std::is_same_v<T, typename DeclaredParts<T>::Host>
struct Parts<T> : DeclaredParts<T> {
  static std::string name() {
    return lanewise_struct_parts(static_cast<const T*>(nullptr)).struct_name;
  }
};

template <class T>
struct HostOf {
  using type = T;
};
template <class T>
struct HostOf<Var<T>> {
  using type = T;
};

/// Calls `visit` for each scalar in `objects`, which all have the structure of `T`.
template <class T>
void each_scalar(const auto& visit, auto&... objects) {
  if constexpr (Scalar<T>) {
    visit(objects...);
  } else {
    Parts<T>::each(
        [&](auto& first, auto&... rest) {
          each_scalar<typename HostOf<std::remove_cvref_t<decltype(first)>>::type>(visit, first,
                                                                                   rest...);
        },
        objects...);
  }
}

template <class T>
const ElementType& element_of() {
  static_assert(Scalar<T> || Record<T>,
                "lanewise: this is not an element type. Fix: use a number type, lw::Vec, lw::Mat, "
                "or a struct declared with LANEWISE_STRUCT.");
  static_assert(sizeof(T) <= max_element_bytes,
                "lanewise: an element type has at most 64 KiB. Fix: give the array another axis.");
  if constexpr (Scalar<T>) {
    return scalar_element(dtype_of<T>);
  } else {
    // Never destroyed: buffers with static lifetime point to it.
    static const ElementType* const element = [] {
      ElementType type{Parts<T>::name(), sizeof(T), {}};
      T sample{};
      each_scalar<T>(
          [&]<class Leaf>(Leaf& leaf) {
            const auto offset = reinterpret_cast<char*>(&leaf) - reinterpret_cast<char*>(&sample);
            type.fields.push_back({dtype_of<Leaf>, static_cast<int>(offset)});
          },
          sample);
      validate_record(type);
      return new ElementType(std::move(type));
    }();
    return *element;
  }
}

/// The `Var<T>` whose fields are these variables.
template <class T>
Var<T> from_fields(const Handle* fields) {
  if constexpr (Scalar<T>) {
    return Var<T>(*fields);
  } else {
    return Var<T>(fields);
  }
}

/// Whether `Source` has the same members as a `T`, perhaps of other types.
template <class T, class Source>
inline constexpr bool has_members_of =
    std::is_same_v<Source, T> || std::is_base_of_v<typename Parts<T>::Members, Source>;
template <int N, class T>
void takes_vec(const Vec<T, N>&);
template <int R, int C, class T>
void takes_mat(const Mat<T, R, C>&);
template <class T, class Source, int N>
inline constexpr bool has_members_of<Vec<T, N>, Source> =
    requires(Source source) { takes_vec<N>(source); };
template <class T, class Source, int R, int C>
inline constexpr bool has_members_of<Mat<T, R, C>, Source> =
    requires(Source source) { takes_mat<R, C>(source); };

struct AnyMember {
  template <class T>
  operator T() const;
};
/// Whether `T` can be built from one more value than there are `Listed` members.
template <class T, class... Listed>
inline constexpr bool has_more_members =
    std::is_aggregate_v<T> && requires { T{std::declval<Listed>()..., AnyMember()}; };

}  // namespace detail

/// A record inside a kernel. It has the members of `T`, each as a `Var`, and starts as zeros.
template <detail::Record T>
class Var<T> : public detail::Parts<T>::Members {
  using Members = typename detail::Parts<T>::Members;

 public:
  Var() = default;
  Var(const Var&) = default;
  ~Var() = default;
  /// From a host value, or a kernel's value with the same members.
  template <class Source>
    requires detail::has_members_of<T, Source>
  Var(const Source& source) {
    *this = source;
  }
  /// From one value for each member.
  template <class A, class B, class... Rest>
  Var(const A& a, const B& b, const Rest&... rest) : Members{a, b, rest...} {}

  Var& operator=(const Var& source) & { return operator= <Var>(source); }
  template <class Source = Var>
    requires detail::has_members_of<T, Source>
  Var& operator=(const Source& source) & {
    detail::each_scalar<T>([](auto& to, const auto& from) { to = from; }, *this, source);
    return *this;
  }
  template <class Source = Var>
    requires detail::has_members_of<T, Source>
  void operator=(const Source& source) && {
    detail::each_scalar<T>([](auto& to, const auto& from) { std::move(to) = from; }, *this, source);
  }
  template <class Source = Var>
  void operator=(const Source& /*source*/) const&& {
    static_assert(
        detail::never<Source>,
        "lanewise: an In array is read-only. Fix: make the parameter lw::InOut or lw::Out.");
  }

  // Internal.
  explicit Var(const detail::Handle* fields) {
    detail::each_scalar<T>([&](auto& leaf) { leaf.rebind(*fields++); }, *this);
  }
};

/// `select` for each field.
template <class A, class B, int N>
auto select(const detail::Condition& condition, const Vec<A, N>& if_true, const Vec<B, N>& if_false,
            detail::Moment last = {}) {
  const detail::Operand holds = condition.between_pure_arms(last);
  return detail::make_vec<N>(
      [&](int k) { return detail::choose_between(holds, if_true[k], if_false[k]); });
}
template <class A, class B, int R, int C>
auto select(const detail::Condition& condition, const Mat<A, R, C>& if_true,
            const Mat<B, R, C>& if_false, detail::Moment last = {}) {
  const detail::Operand holds = condition.between_pure_arms(last);
  return detail::make_mat<R, C>(
      [&](int r, int c) { return detail::choose_between(holds, if_true(r, c), if_false(r, c)); });
}
template <detail::Record T>
  requires(!detail::is_assignable_value<T>)
Var<T> select(const detail::Condition& condition, const Var<T>& if_true,
              const std::type_identity_t<Var<T>>& if_false, detail::Moment last = {}) {
  const detail::Operand holds = condition.between_pure_arms(last);
  Var<T> result;
  detail::each_scalar<T>(
      [&](auto& to, const auto& a, const auto& b) { to = detail::choose_between(holds, a, b); },
      result, if_true, if_false);
  return result;
}

}  // namespace lanewise

// Applies a macro to each of up to 86 arguments: each rescan expands one more.
#define LANEWISE_DETAIL_RESCAN(...) \
  LANEWISE_DETAIL_RESCAN2(          \
      LANEWISE_DETAIL_RESCAN2(LANEWISE_DETAIL_RESCAN2(LANEWISE_DETAIL_RESCAN2(__VA_ARGS__))))
#define LANEWISE_DETAIL_RESCAN2(...) \
  LANEWISE_DETAIL_RESCAN1(           \
      LANEWISE_DETAIL_RESCAN1(LANEWISE_DETAIL_RESCAN1(LANEWISE_DETAIL_RESCAN1(__VA_ARGS__))))
#define LANEWISE_DETAIL_RESCAN1(...) \
  LANEWISE_DETAIL_RESCAN0(           \
      LANEWISE_DETAIL_RESCAN0(LANEWISE_DETAIL_RESCAN0(LANEWISE_DETAIL_RESCAN0(__VA_ARGS__))))
#define LANEWISE_DETAIL_RESCAN0(...) __VA_ARGS__
#define LANEWISE_DETAIL_CALL_LATER ()
#define LANEWISE_DETAIL_EACH_AGAIN() LANEWISE_DETAIL_EACH_STEP
#define LANEWISE_DETAIL_EACH_STEP(macro, first, ...) \
  macro(first) __VA_OPT__(LANEWISE_DETAIL_EACH_AGAIN LANEWISE_DETAIL_CALL_LATER(macro, __VA_ARGS__))
#define LANEWISE_DETAIL_EACH(macro, ...) \
  LANEWISE_DETAIL_RESCAN(LANEWISE_DETAIL_EACH_STEP(macro, __VA_ARGS__))

#define LANEWISE_DETAIL_MEMBER_VAR(member) ::lanewise::Var<decltype(LanewiseHost::member)> member;
#define LANEWISE_DETAIL_MEMBER_VISIT(member) lanewise_visit(lanewise_objects.member...);
#define LANEWISE_DETAIL_MEMBER_ANY(member) , ::lanewise::detail::AnyMember

/// Makes a plain struct an element type, with the host's layout on every device. Write it after
/// the struct, in the same namespace, and list every member.
#define LANEWISE_STRUCT(Type, ...)                                                         \
  [[maybe_unused]] inline auto lanewise_struct_parts(const Type*) {                        \
    using LanewiseHost = Type;                                                             \
    static_assert(                                                                         \
        std::is_trivially_copyable_v<Type>,                                                \
        "lanewise: this struct cannot be copied as bytes. Fix: keep only numbers in it."); \
    static_assert(!::lanewise::detail::has_more_members<Type LANEWISE_DETAIL_EACH(         \
                      LANEWISE_DETAIL_MEMBER_ANY, __VA_ARGS__)>,                           \
                  "lanewise: LANEWISE_STRUCT leaves out a member. Fix: list them all.");   \
    struct LanewiseMembers {                                                               \
      LANEWISE_DETAIL_EACH(LANEWISE_DETAIL_MEMBER_VAR, __VA_ARGS__)                        \
    };                                                                                     \
    auto each = [](const auto& lanewise_visit, auto&... lanewise_objects) {                \
      LANEWISE_DETAIL_EACH(LANEWISE_DETAIL_MEMBER_VISIT, __VA_ARGS__)                      \
    };                                                                                     \
    return ::lanewise::detail::StructParts<Type, LanewiseMembers, decltype(each)>{#Type};  \
  }
