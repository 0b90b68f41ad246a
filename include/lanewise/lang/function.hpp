// `lw::function`: a helper that is recorded and compiled once, however often it is called.
#pragma once

#include <cstring>
#include <tuple>
#include <vector>

#include "lanewise/lang/any_array.hpp"
#include "lanewise/lang/array.hpp"

LANEWISE_EXPORT_BEGIN
namespace lanewise {
namespace detail {

std::uint64_t new_function_identity();

/// The variables of an object that was made after `before`. It throws if that holds anything else.
std::vector<Handle> handles_in(const void* object, std::size_t bytes, Moment before,
                               Location where);

template <class T>
std::vector<Handle> handles_of(const T& object, Moment before, Location where) {
  if constexpr (IsValue<T>) {
    return {object.handle()};
  } else {
    return handles_in(&object, sizeof(T), before, where);
  }
}

/// One call. Calls share a function if they agree on the key, and on their values' types.
class FunctionCall {
 public:
  FunctionCall(std::uint64_t identity, Location where);

  void add_key(std::uint64_t word) { key_.push_back(word); }
  /// `originals` are the variables that the handles are copies of.
  void add_values(const std::vector<Handle>& handles, const void* originals = nullptr,
                  bool may_change = false);
  /// Whether the function must first be recorded, between `begin`, which gives its parameters, and
  /// `end`. `abandon` is for a recording that is rewound.
  bool is_new() const;
  std::vector<Handle> begin();
  void end(const std::vector<Handle>& results);
  void abandon();
  /// Whether the function has two names for a variable that it changes. Copies would then differ
  /// from references.
  bool has_aliases() const;
  /// Records the call, and gives its results.
  std::vector<Handle> make() const;

 private:
  std::vector<std::uint64_t> key_;
  std::vector<Handle> arguments_, originals_, parameters_;
  std::vector<bool> may_change_;
  Location where_;
  std::uint32_t function_ = 0;
};

template <class T>
concept KernelArray = requires(const T& array) { ArrayHandle(array.handle()); };
template <class T>
concept HostConstant = Scalar<T> || std::is_enum_v<T>;

/// How one argument reaches a function whose parameter is a `Parameter`.
template <class Parameter>
class Passed {
  using T = std::remove_cvref_t<Parameter>;
  static constexpr bool is_values = !KernelArray<T> && !HostConstant<T>;
  static constexpr bool is_changed = is_values && std::is_same_v<Parameter, T&>;
  static_assert(!HostConstant<T> || !std::is_same_v<Parameter, T&>,
                "lanewise: an lw::function cannot change a number of the host's. Fix: take it by "
                "value, or make it a kernel value.");

 public:
  Passed(FunctionCall& call, const T& given, Location where) : own_(given) {
    if constexpr (is_values) {
      call.add_values(handles_of(own_, before_, where), &given, is_changed);
    } else if constexpr (KernelArray<T>) {
      const AnyArray array = given;
      call.add_key(array ? array.handle().array : -1);
      call.add_key(array.field_or_none());
    } else {
      std::uint64_t word = 0;
      std::memcpy(&word, &given, sizeof(T));
      call.add_key(word);
    }
  }

  /// The argument as the function's body sees it.
  decltype(auto) take(const Handle*& parameters) {
    if constexpr (is_values) bind(own_, parameters);
    return const_cast<Parameter>(own_);
  }

  /// An object that holds only kernel values is a row of handles.
  static void bind(T& object, const Handle*& handles) {
    if constexpr (IsValue<T>) {
      object.rebind(*handles++);
    } else {
      std::memcpy(static_cast<void*>(&object), handles, sizeof(T));
      handles += count;
    }
  }

 private:
  static constexpr std::size_t count = sizeof(T) / sizeof(Handle);

  Moment before_;
  std::conditional_t<is_values, T, const T&> own_;
};

template <class Lambda>
class Helper {
 public:
  Helper(Lambda lambda, Location where) : lambda_(std::move(lambda)), where_(where) {}

  template <class... Arguments>
  auto operator()(Arguments&&... arguments) const {
    if constexpr (requires { &Lambda::operator(); }) {
      return convert(&Lambda::operator(), std::forward<Arguments>(arguments)...);
    } else {
      return call<Deduced<Arguments>...>(arguments...);
    }
  }

 private:
  /// A generic lambda may take a variable by reference, and change it.
  template <class Argument, class T = std::remove_cvref_t<Argument>>
  using Deduced =
      std::conditional_t<std::is_same_v<Argument, T&> && !HostConstant<T>, T&, const T&>;

  template <class Result, class... Parameters, class... Arguments>
  Result convert(Result (Lambda::*)(Parameters...), Arguments&&...) const {
    static_assert(never<Result>,
                  "lanewise: an lw::function is recorded once, so it cannot be mutable. Fix: pass "
                  "what changes as an argument.");
    return Result();
  }
  template <class Result, class... Parameters, class... Arguments>
  auto convert(Result (Lambda::*)(Parameters...) const, Arguments&&... arguments) const {
    static_assert(
        sizeof...(Parameters) == sizeof...(Arguments),
        "lanewise: this lw::function takes another number of arguments. Fix: give one for "
        "each parameter.");
    if constexpr (sizeof...(Parameters) == sizeof...(Arguments)) {
      return call<std::conditional_t<std::is_lvalue_reference_v<Parameters>, Parameters,
                                     const std::remove_reference_t<Parameters>&>...>(
          std::forward<Arguments>(arguments)...);
    } else {
      return Result();
    }
  }

  template <class... Parameters>
  auto call(Parameters... arguments) const {
    using Result = std::remove_cvref_t<decltype(lambda_(arguments...))>;
    static_assert(
        !HostConstant<Result>,
        "lanewise: an lw::function must return kernel values. Fix: return lw::F32(1.0f), or "
        "use a plain function.");
    static const char types = 0;
    FunctionCall made(identity_, where_);
    made.add_key(reinterpret_cast<std::uintptr_t>(&types));
    std::tuple<Passed<Parameters>...> all{Passed<Parameters>(made, arguments, where_)...};
    if (made.is_new()) std::apply([&](auto&... each) { record<Result>(made, each...); }, all);
    if (made.has_aliases()) return lambda_(arguments...);
    const std::vector<Handle> results = made.make();
    if constexpr (!std::is_void_v<Result>) {
      Result result{};
      const Handle* next = results.data();
      Passed<Result>::bind(result, next);
      return result;
    }
  }

  template <class Result>
  void record(FunctionCall& made, auto&... passed) const {
    const std::vector<Handle> parameters = made.begin();
    [[maybe_unused]] const Handle* next = parameters.data();
    const std::tuple<decltype(passed.take(next))...> own{passed.take(next)...};
    if constexpr (std::is_void_v<Result>) {
      std::apply(lambda_, own);
      made.end({});
    } else {
      const Result given = std::apply(lambda_, own);
      const Moment before;
      const Result copy = given;  // NOLINT(performance-unnecessary-copy-initialization)
      made.end(handles_of(copy, before, where_));
    }
  }

  Lambda lambda_;
  Location where_;
  std::uint64_t identity_ = new_function_identity();
};

}  // namespace detail

/// Wraps a helper, so that a kernel records it once for each set of arrays and host numbers that it
/// is given. Other arguments, and the result, are kernel values or structs of them. One that is
/// taken by reference gets its last value as the call ends.
template <class Lambda>
detail::Helper<Lambda> function(Lambda lambda, detail::Location where = detail::Location::here()) {
  return {std::move(lambda), where};
}

}  // namespace lanewise
LANEWISE_EXPORT_END
