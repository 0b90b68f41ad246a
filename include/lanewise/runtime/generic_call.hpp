// Finds the kernel of a generic launch, or records it.
//
// The kernel's function captures nothing, so it sees only its arguments. Each argument passes
// through `add` and `inside` below: the first puts into the key all that the second lets it see.
#pragma once

#include <memory>
#include <tuple>

#include "lanewise/lang/any_array.hpp"
#include "lanewise/lang/any_lanes.hpp"
#include "lanewise/runtime/array_argument.hpp"
#include "lanewise/runtime/kernel_key.hpp"

LANEWISE_EXPORT_BEGIN
namespace lanewise {

/// The options of `launch_generic`: those of `KernelOptions`, and two more.
struct GenericOptions {
  std::string_view name = {};
  Shape group = {};
  Bounds bounds = Bounds::report;
  bool as_written = false;
  /// The `Fix:` sentence of a fault at an element of an `AnyArray`, in place of the usual one.
  std::string_view fix = {};
  /// Makes the index type int64. Otherwise it is that only if an axis of the launch or of an array
  /// is longer than about 2^30.
  bool wide = false;
};

namespace detail {

class KernelState;

template <class T>
struct Fixed {
  const T& setting;
};

/// Any count of numbers as one parameter: the fields of a record.
struct PackedNumbers {
  const ElementType& element;
  const void* data;
};

/// Gives a kernel that is being recorded its parameters, one after another.
class ParameterCursor {
 public:
  explicit ParameterCursor(DType index_type) : index_type_(index_type) {}

  template <class T>
  const T& inside(const Fixed<T>& argument) {
    return argument.setting;
  }
  Value inside(Number number);
  std::vector<Value> inside(std::span<const Number> numbers);
  std::vector<Value> inside(const PackedNumbers& numbers);
  AnyArray inside(const ArrayArgument& argument) { return next_array(argument.array); }
  template <class Arrays>
  std::vector<AnyArray> inside(const ArrayArguments<Arrays>& argument) {
    return next_arrays(argument.arrays);
  }

 private:
  AnyArray next_array(const ArrayRef& array);
  std::vector<AnyArray> next_arrays(std::span<const ArrayRef> arrays);

  DType index_type_;
  int position_ = 0;
};

class GenericCall {
 public:
  using Recording = void (*)(const void* function, const AnyLanes& lanes);

  GenericCall(const GenericOptions& options, const LaunchCounts& counts);
  GenericCall(const GenericCall&) = delete;
  GenericCall& operator=(const GenericCall&) = delete;
  ~GenericCall() = default;

  /// The arguments must outlive the call.
  template <class Body, class... Args>
  std::shared_ptr<KernelState> find_kernel(const Body& body, const Args&... args) {
    static_assert(std::is_empty_v<Body> || std::is_function_v<std::remove_pointer_t<Body>>,
                  "lanewise: the function of a generic launch may not capture. Fix: pass what it "
                  "needs as arguments, with lw::fixed around those that shape its code.");
    constexpr bool are_arguments = (requires(GenericCall call) { call.add(args); } && ...);
    static_assert(are_arguments,
                  "lanewise: this is not an argument of a generic launch. Fix: pass a number, or "
                  "use lw::as_in, lw::as_out, lw::as_inout or lw::fixed.");
    if constexpr (are_arguments) {
      if constexpr (std::is_pointer_v<Body>) key_.add(body);
      (add(args), ...);
      const auto record = [&](const AnyLanes& lanes) {
        [[maybe_unused]] ParameterCursor cursor(lanes.index_type());
        // Braces evaluate from left to right.
        std::apply([&](const auto&... inner) { body(lanes, inner...); },
                   std::tuple<decltype(cursor.inside(args))...>{cursor.inside(args)...});
      };
      // The address of this function tells apart the types of bodies and of arguments.
      return find_or_record(
          [](const void* function, const AnyLanes& lanes) {
            (*static_cast<decltype(&record)>(function))(lanes);
          },
          &record);
    } else {
      return nullptr;
    }
  }

  std::span<const Argument> arguments() const {
    return count_ <= inline_count ? std::span(room_.arguments, count_) : std::span(overflow_);
  }

  /// Where the kernel is said to be.
  Location where;
  /// Whether its accesses and statements are said to be there too, and not at their own lines.
  bool hides_lines = false;
  /// Whether only its arrays with a name can be accessed out of range. Those are always checked.
  /// The others need no check, and no branch for a `select`.
  bool guards_itself = false;

  template <class T>
  void add(const Fixed<T>& argument) {
    if constexpr (is_setting<T>()) key_.add(argument.setting);
  }
  void add(Number number);
  void add(std::span<const Number> numbers);
  void add(const PackedNumbers& numbers);
  void add(const ArrayArgument& argument) {
    add_array(argument.role, argument.array, argument.name);
  }
  template <class Arrays>
  void add(const ArrayArguments<Arrays>& argument) {
    key_.add(static_cast<std::uint32_t>(argument.arrays.size()));
    for (const ArrayRef& array : argument.arrays) add_array(argument.role, array, argument.name);
  }

 private:
  static constexpr std::size_t inline_count = 16;

  struct Use {
    Role role;
    const char* name;
  };
  union Room {
    Room() {}  // NOLINT(modernize-use-equals-default): it stays uninitialised.
    Argument arguments[inline_count];
  };

  void add_array(Role role, const ArrayRef& array, const char* name);
  void push(const Argument& argument, Use use);
  std::shared_ptr<KernelState> find_or_record(Recording recording, const void* function);
  std::shared_ptr<KernelState> record(Recording recording, const void* function) const;

  const GenericOptions& options_;
  int rank_;
  bool wide_;
  KernelKey key_;
  // A launch with few arguments allocates nothing.
  std::size_t count_ = 0;
  Room room_;
  Use uses_[inline_count];
  std::vector<Argument> overflow_;
  std::vector<Use> overflow_uses_;
};

}  // namespace detail

/// Passes a setting to a generic kernel's function as it is, for the host's `if`s and loops. Each
/// new setting records a new kernel. It is a number, an enum, or a plain struct, optional, string
/// or vector of those.
template <class T>
detail::Fixed<T> fixed(const T& setting) {
  static_assert(detail::is_setting<T>(),
                "lanewise: lw::fixed cannot compare this type. Fix: use numbers, enums, and "
                "plain structs, optionals, strings and vectors of those.");
  return {setting};
}

}  // namespace lanewise
LANEWISE_EXPORT_END
