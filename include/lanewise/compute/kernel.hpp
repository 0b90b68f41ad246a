// `Kernel`: a function that runs once for each lane of a launch, on any device.
#pragma once

#include <string>
#include <tuple>
#include <vector>

#include "lanewise/compute/launch_size.hpp"
#include "lanewise/compute/signature.hpp"
#include "lanewise/lang/any_array.hpp"
#include "lanewise/runtime/array_argument.hpp"

LANEWISE_EXPORT_BEGIN
namespace lanewise {
namespace detail {

class KernelState;

}  // namespace detail

/// The parameters of a kernel that is made from a list, as its function sees them.
class KernelArguments {
 public:
  /// Each throws unless the parameter at that position is of its kind.
  Value value(int position) const;
  AnyArray array(int position) const;
};

/// One of a list of arguments whose length is known only at run time.
class LaunchArgument {
 public:
  template <detail::Scalar T>
  LaunchArgument(T number) : number_(number) {}
  /// A `Buffer` or a `Tensor`.
  template <detail::DeviceArray T>
  LaunchArgument(const T& array) : array_(detail::array_of(array)) {}

  // Internal.
  detail::Argument argument() const;

 private:
  detail::Number number_;
  detail::ArrayRef array_;
};

/// The size of a `run`, and of its results.
struct RunOptions {
  LaunchSize lanes;
  /// The shape of each `Out` parameter. Without them, each has the launch's shape.
  std::vector<Shape> out = {};
};

/// A handle to a recorded kernel, usable from any thread. It compiles at the first launch.
class Kernel {
 public:
  /// Calls `function` once, to record it. Throws `CompileError` if it is not a valid kernel.
  template <detail::KernelFunction Function>
  Kernel(Function function, detail::Location where = detail::Location::here())
      : Kernel({}, std::move(function), where) {}
  template <detail::KernelFunction Function>
  Kernel(const KernelOptions& options, Function function,
         detail::Location where = detail::Location::here()) {
    using Signature = decltype(detail::signature_of(function));
    *this = record(options, Signature::describe(), &Signature::template call<Function>, &function,
                   where);
  }
  /// The same for parameters that are known only at run time. `function` takes `KernelArguments`.
  template <class Function>
  Kernel(const KernelOptions& options, const std::vector<Parameter>& parameters, Function function,
         detail::Location where = detail::Location::here()) {
    static_assert(
        std::is_invocable_v<Function, KernelArguments>,
        "lanewise: the function of a kernel with a list of parameters has one of its own. "
        "Fix: write [&](lw::KernelArguments arguments) { ... }.");
    const auto call = [](void* given) { (*static_cast<Function*>(given))(KernelArguments()); };
    *this = record(options, parameters, call, &function, where);
  }

  /// Adds a launch to this thread's stream on the arguments' device, and returns without waiting.
  /// A `std::tuple` gives the members of a struct of arrays.
  template <class... Args>
  void launch(const LaunchSize& size, const Args&... args) const {
    if constexpr ((detail::is_bundle_argument<Args> || ...)) {
      std::apply([&](const auto&... all) { launch(size, all...); },
                 detail::unbundled(std::tie(args...)));
    } else {
      launch_with(size, std::initializer_list<detail::Argument>{
                            detail::argument_of(detail::evaluated(args))...});
    }
  }
  /// The same, with one item of the list for each parameter.
  void launch(const LaunchSize& size, const std::vector<LaunchArgument>& arguments) const;

  /// Launches with host arrays and waits. It takes no argument for an `Out`, and leaves the host's
  /// arrays as they are. It returns a vector for each `Out` and `InOut`; several come as a tuple.
  template <class... Results, class... Args>
  auto run(const LaunchSize& size, const Args&... args) const {
    return run<Results...>(RunOptions{size}, args...);
  }
  // A template, so that `{rows, columns}` is not taken for the options.
  template <class... Results, class Options = RunOptions, class... Args>
    requires std::is_same_v<Options, RunOptions> && (detail::is_bundle_argument<Args> || ...)
  auto run(const Options& options, const Args&... args) const {
    return std::apply([&](const auto&... all) { return run<Results...>(options, all...); },
                      detail::unbundled(std::tie(args...)));
  }
  template <class... Results, class Options = RunOptions, class... Args>
    requires std::is_same_v<Options, RunOptions> && (!(detail::is_bundle_argument<Args> || ...))
  auto run(const Options& options, const Args&... args) const {
    std::tuple<std::vector<detail::Staged<Results>>...> results;
    return std::apply(
        [&](auto&... vectors) {
          const detail::ResultSink sinks[] = {detail::sink_for<Results>(vectors)..., {}};
          run_with(options,
                   std::initializer_list<detail::Argument>{
                       detail::argument_of(detail::evaluated(args))...},
                   {sinks, sizeof...(Results)});
          if constexpr (sizeof...(Results) == 1) {
            return (detail::unstage<Results>(std::move(vectors)), ...);
          } else {
            return std::tuple{detail::unstage<Results>(std::move(vectors))...};
          }
        },
        results);
  }

  /// The code generated for `device`: that of the latest launch if it was there, or else that for
  /// contiguous, disjoint arguments with every check in place.
  std::string source(const Device& device) const;

  // A handle is never empty, so it is copied even when moved.
  Kernel(const Kernel&) = default;
  Kernel& operator=(const Kernel&) = default;
  ~Kernel() = default;

  // Internal.
  explicit Kernel(std::shared_ptr<detail::KernelState> state) : state_(std::move(state)) {}
  detail::KernelState& state() const { return *state_; }
  static Kernel record(const KernelOptions& options, const std::vector<Parameter>& parameters,
                       void (*call)(void*), void* function, detail::Location where);
  static Kernel record(const KernelOptions& options, const detail::ParameterList& list,
                       void (*call)(void*), void* function, detail::Location where);
  void run_with(const RunOptions& options, std::span<const detail::Argument> arguments,
                std::span<const detail::ResultSink> results) const;
  void launch_with(const LaunchSize& size, std::span<const detail::Argument> arguments) const;

 private:
  std::shared_ptr<detail::KernelState> state_;
};

}  // namespace lanewise
LANEWISE_EXPORT_END
