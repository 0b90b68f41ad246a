// Element types with several fields (`Vec`, `Mat`, fixed arrays and structs), and their `Var`.
#pragma once

#include <array>
#include <string>
#include <utility>

#include "lanewise/lang/enum.hpp"
#include "lanewise/lang/mat.hpp"

LANEWISE_EXPORT_BEGIN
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

/// The members of a `T[N]` or a `std::array`, in a kernel. A lane's own integer may index them.
template <class Item, int N>
struct FixedArray {
  Item items[N];

  LANEWISE_DETAIL_SUBSCRIPT(Item, N, items[k])
  static constexpr std::size_t size() { return N; }
  Item* begin() { return items; }
  Item* end() { return items + N; }
  const Item* begin() const { return items; }
  const Item* end() const { return items + N; }
};

template <class T, int N>
struct ArrayParts {
  using Members = FixedArray<Var<T>, N>;
  static std::string name() { return element_of<T>().name + "[" + std::to_string(N) + "]"; }
  static void each(const auto& visit, auto&... objects) {
    for (int k = 0; k < N; ++k) visit(objects[k]...);
  }
};
template <class T, std::size_t N>
struct Parts<T[N]> : ArrayParts<T, N> {};
template <class T, std::size_t N>
struct Parts<std::array<T, N>> : ArrayParts<T, N> {};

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

template <Record T>
inline constexpr bool is_compound<Var<T>> = true;
template <class T, std::size_t N>
inline constexpr bool is_compound<std::array<T, N>> = true;

template <class T>
struct HostOf {
  using type = T;
};
template <class T>
struct HostOf<Var<T>> {
  using type = T;
};

/// Calls `visit` for each number or enum in `objects`, which all have the structure of `T`.
template <class T>
void each_scalar(const auto& visit, auto&... objects) {
  if constexpr (Leaf<T>) {
    visit(objects...);
  } else if constexpr (Record<T>) {
    Parts<T>::each(
        [&](auto& first, auto&... rest) {
          each_scalar<typename HostOf<std::remove_cvref_t<decltype(first)>>::type>(visit, first,
                                                                                   rest...);
        },
        objects...);
  }
}

template <class T>
void copy_handles(const Var<T>& value, Handle* fields) {
  each_scalar<T>([&](const auto& leaf) { *fields++ = leaf.handle(); }, value);
}

template <class T>
const ElementType& element_of() {
  static_assert(sizeof(T) <= max_element_bytes,
                "lanewise: an element type has at most 64 KiB. Fix: give the array another axis.");
  if constexpr (Leaf<T>) {
    return scalar_element(dtype_of<Stored<T>>);
  } else if constexpr (HostComplex<T>) {
    return scalar_element(dtype_of<T>);
  } else if constexpr (!Record<T>) {
    static_cast<void>(sizeof(Var<T>));  // That says what is wrong, once for each type.
    return scalar_element(bool_);
  } else {
    // Never destroyed: buffers with static lifetime point to it.
    static const ElementType* const element = [] {
      ElementType type{Parts<T>::name(), sizeof(T), {}};
      T sample{};
      each_scalar<T>(
          [&]<class Member>(Member& leaf) {
            const auto offset = reinterpret_cast<char*>(&leaf) - reinterpret_cast<char*>(&sample);
            type.fields.push_back({dtype_of<Stored<Member>>, static_cast<int>(offset)});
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
  if constexpr (!Record<T>) {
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

template <class Source>
void refuse_other_members() {
  static_assert(never<Source>,
                "lanewise: this value does not have the target's members. Fix: give one of the "
                "same size and kind, as in points[i] = {x, y, z}.");
}

/// Stands for a member that `LANEWISE_STRUCT` was not given.
struct AnyMember {
  template <class T>
  operator T() const;
};

template <bool IsPlain, bool HasMoreMembers>
struct WholeStruct {
  static_assert(IsPlain || HasMoreMembers,
                "lanewise: this struct cannot be copied as bytes. Fix: keep only numbers in it.");
  static_assert(!HasMoreMembers,
                "lanewise: LANEWISE_STRUCT leaves out a member. Fix: list them all.");
};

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
    if constexpr (detail::has_members_of<T, Source>) {
      detail::refuse_read_only<Source>();
    } else {
      detail::refuse_other_members<Source>();
    }
  }
  template <class Source>
    requires(!detail::has_members_of<T, Source> &&
             (detail::AnyScalar<Source> || detail::is_compound<Source>))
  void operator=(const Source& /*source*/) & {
    detail::refuse_other_members<Source>();
  }

  // Internal.
  explicit Var(const detail::Handle* fields) {
    detail::each_scalar<T>([&](auto& leaf) { leaf.rebind(*fields++); }, *this);
  }
};

/// `select` for each field.
template <class A, class B, int N, int M>
auto select(const detail::Condition& condition, const Vec<A, N>& if_true, const Vec<B, M>& if_false,
            detail::Moment last = {}) {
  detail::require_one_size<N == M>();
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
      [&]<class Member>(Var<Member>& to, const Var<Member>& a, const Var<Member>& b) {
        to.rebind(detail::choose(dtype_of<detail::Stored<Member>>, holds, a.handle(), b.handle()));
      },
      result, if_true, if_false);
  return result;
}

}  // namespace lanewise
LANEWISE_EXPORT_END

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
// Empty braces fill one member, also where that is an array.
#define LANEWISE_DETAIL_MEMBER_EMPTY(member) {},

/// Makes a plain struct an element type, with the host's layout on every device. Write it after
/// the struct, in the same namespace, and list every member.
#define LANEWISE_STRUCT(Type, ...)                                                        \
  [[maybe_unused]] inline auto lanewise_struct_parts(const Type*) {                       \
    using LanewiseHost = Type;                                                            \
    const auto has_more = []<class Host>(const Host*) {                                   \
      using Extra = ::lanewise::detail::AnyMember;                                        \
      constexpr bool takes_more = requires {                                              \
        Host{LANEWISE_DETAIL_EACH(LANEWISE_DETAIL_MEMBER_EMPTY, __VA_ARGS__) Extra()};    \
      };                                                                                  \
      return std::bool_constant<(takes_more && std::is_aggregate_v<Host>)>();             \
    };                                                                                    \
    [[maybe_unused]] const ::lanewise::detail::WholeStruct<                               \
        std::is_trivially_copyable_v<Type>,                                               \
        decltype(has_more(static_cast<const Type*>(nullptr)))::value> checked{};          \
    struct LanewiseMembers {                                                              \
      LANEWISE_DETAIL_EACH(LANEWISE_DETAIL_MEMBER_VAR, __VA_ARGS__)                       \
    };                                                                                    \
    auto each = [](const auto& lanewise_visit, auto&... lanewise_objects) {               \
      LANEWISE_DETAIL_EACH(LANEWISE_DETAIL_MEMBER_VISIT, __VA_ARGS__)                     \
    };                                                                                    \
    return ::lanewise::detail::StructParts<Type, LanewiseMembers, decltype(each)>{#Type}; \
  }
