// `Kernel`: a function that runs once for each lane of a launch, on any device.
#pragma once

#include <string>
#include <tuple>
#include <vector>

#include "lanewise/compute/launch_size.hpp"
#include "lanewise/compute/signature.hpp"

namespace lanewise {
namespace detail {

class KernelState;

}  // namespace detail

struct KernelOptions {
  /// For messages and profiles.
  std::string name = {};
  /// The lanes of a group on each axis. Barriers and `Shared` need it; else the library chooses.
  Shape group = {};
  Bounds bounds = Bounds::report;
  /// Names for messages, one for each parameter. Without them: "argument 1" and so on.
  std::vector<std::string> parameters = {};
};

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

  /// Adds a launch to this thread's stream on the arguments' device, and returns without waiting.
  template <class... Args>
  void launch(const LaunchSize& size, const Args&... args) const {
    launch_with(size, std::initializer_list<detail::Argument>{
                          detail::argument_of(detail::evaluated(args))...});
  }

  /// Launches with host arrays and waits. It takes no argument for an `Out`, and leaves the host's
  /// arrays as they are. It returns a vector for each `Out` and `InOut`; several come as a tuple.
  template <class... Results, class... Args>
  auto run(const LaunchSize& size, const Args&... args) const {
    return run<Results...>(RunOptions{size}, args...);
  }
  // A template, so that `{rows, columns}` is not taken for the options.
  template <class... Results, class Options = RunOptions, class... Args>
    requires std::is_same_v<Options, RunOptions>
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
  static Kernel record(const KernelOptions& options,
                       const std::vector<detail::Parameter>& parameters, void (*call)(void*),
                       void* function, detail::Location where);
  void run_with(const RunOptions& options, std::span<const detail::Argument> arguments,
                std::span<const detail::ResultSink> results) const;
  void launch_with(const LaunchSize& size, std::span<const detail::Argument> arguments) const;

 private:
  std::shared_ptr<detail::KernelState> state_;
};

}  // namespace lanewise
