// `Stencil`: the new value of a cell, as a function of the cells around it.
#pragma once

#include <functional>
#include <span>
#include <tuple>

#include "lanewise/compute/signature.hpp"
#include "lanewise/grid/grid.hpp"
#include "lanewise/lang/function.hpp"

LANEWISE_EXPORT_BEGIN
namespace lanewise {
namespace detail::grid {

class StencilState;

/// Records a read of a field at a distance from the cell. It is a parameter for each number
/// in its cells, and `part` counts those.
Handle read_near(ArrayHandle field, int part, const Shape& offsets, Location where);

/// For each result, its numbers.
using StencilResults = std::vector<std::vector<Handle>>;

/// Calls `body`, which gives the results. Fields are the parameters with `Role::in`.
std::shared_ptr<StencilState> record_stencil(const std::string& name,
                                             const std::vector<Parameter>& parameters,
                                             const std::function<StencilResults()>& body,
                                             Location where);

/// A grid, or else a value.
struct GivenArgument {
  Cells* grid = nullptr;
  Argument value = {};
};

void apply_stencil(StencilState& stencil, std::span<const lanewise::Grid> targets,
                   std::span<const GivenArgument> arguments);
void advance_stencil(StencilState& stencil, std::int64_t steps,
                     std::span<const GivenArgument> arguments);

/// A host integer, and the line that it stands on.
struct Offset {
  template <class T>
  Offset(const T& cells, Location at = Location::here()) : where(at) {
    static_assert(Integer<T>,
                  "lanewise: a stencil's offsets are host integers. Fix: use a native for loop, or "
                  "read each candidate and choose with lw::select.");
    if constexpr (Integer<T>) distance = Extent(cells).value;
  }

  std::int64_t distance = 0;
  Location where;
};

}  // namespace detail::grid

/// A stencil's parameter: the cells of one grid around the cell that is being computed.
template <class T>
class Near {
  using Offset = detail::grid::Offset;

 public:
  /// The cell at these distances, one for each axis.
  Var<T> operator()(Offset i) const { return read({i.distance}, i); }
  Var<T> operator()(Offset i, Offset j) const { return read({i.distance, j.distance}, i); }
  Var<T> operator()(Offset i, Offset j, Offset k) const {
    return read({i.distance, j.distance, k.distance}, i);
  }

  // Internal.
  explicit Near(detail::ArrayHandle field) : field_(field) {}

 private:
  Var<T> read(const Shape& offsets, const Offset& first) const {
    std::vector<detail::Handle> parts(detail::element_of<T>().fields.size());
    for (int part = 0; part < std::ssize(parts); ++part)
      parts[part] = detail::grid::read_near(field_, part, offsets, first.where);
    return detail::from_fields<T>(parts.data());
  }

  detail::ArrayHandle field_;
};

namespace detail::grid {

template <class P>
struct StencilParameter {
  static_assert(never<P>,
                "lanewise: this is not a stencil's parameter type. Fix: use lw::Near for a grid, "
                "and lw::F32 or another lw::Var for a value.");
};
template <class T>
struct StencilParameter<Var<T>> : ParameterOf<Var<T>> {};
template <class T>
struct StencilParameter<Near<T>> : ArrayParameter<Near<T>, T, 0, Role::in> {};

/// The parameters that it is in the recording.
template <class P>
int width_of() {
  const Parameter parameter = StencilParameter<P>::describe();
  return parameter.role == Role::in ? static_cast<int>(parameter.element->fields.size()) : 1;
}

template <class Result>
StencilResults results_of(const Result& result) {
  if constexpr (requires { std::tuple_size<Result>::value; }) {
    return std::apply([](const auto&... each) { return StencilResults{results_of(each)[0]...}; },
                      result);
  } else if constexpr (KernelScalars<Result> || is_scoped_enum_var<Result>) {
    return {{result.handle()}};
  } else if constexpr (KernelComplex<Result> ||
                       (is_compound<Result> && !std::is_trivially_copyable_v<Result>)) {
    const Moment before;
    const Result copy = result;  // NOLINT(performance-unnecessary-copy-initialization)
    return {handles_of(copy, before, {})};
  } else {
    static_assert(never<Result>,
                  "lanewise: a stencil returns a kernel's value, or a std::tuple or std::array of "
                  "them. Fix: wrap a host number, as in lw::F32(0).");
  }
}

/// Like `Signature`, for a function that has results.
template <class Result, class... Ps>
struct StencilSignature {
  static_assert(!std::is_void_v<Result>,
                "lanewise: a stencil has results. Fix: return the cell's new value.");

  static std::vector<Parameter> describe() { return {StencilParameter<Ps>::describe()...}; }

  template <class Function>
  static StencilResults call(Function& function) {
    int places[] = {0, width_of<Ps>()...};
    for (std::size_t k = 1; k < std::size(places); ++k) places[k] += places[k - 1];
    return [&]<int... Position>(std::integer_sequence<int, Position...>) {
      return [&](auto... values) {
        return results_of(function(values...));
      }(StencilParameter<Ps>::make(places[Position])...);
    }(std::make_integer_sequence<int, sizeof...(Ps)>());
  }
};

template <class>
struct StencilSignatureOf;
template <class Result, class... Ps>
struct StencilSignatureOf<std::function<Result(Ps...)>>
    : StencilSignature<Result, std::remove_cvref_t<Ps>...> {};

template <class Function>
concept StencilFunction = requires(Function function) { std::function(function); };

template <class T>
GivenArgument stencil_argument(const T& value) {
  if constexpr (std::is_base_of_v<lanewise::Grid, T>) {
    return {.grid = &value.cells()};
  } else {
    return {.value = argument_of(value)};
  }
}

}  // namespace detail::grid

/// A handle to a recorded stencil, usable from any thread. Its calls return without waiting,
/// unless ranks must exchange halos.
class Stencil {
 public:
  /// Calls `function` once, to record it. Throws `CompileError` if it is not a valid stencil.
  template <detail::grid::StencilFunction Function>
  Stencil(Function function, detail::Location where = detail::Location::here()) {
    using Signature = detail::grid::StencilSignatureOf<decltype(std::function(function))>;
    state_ = detail::grid::record_stencil(
        "", Signature::describe(), [&] { return Signature::call(function); }, where);
  }

  /// Stores each result in the interior of its target, which may also be an argument.
  template <class... Args>
  void apply(const std::vector<Grid>& targets, const Args&... args) const {
    detail::grid::apply_stencil(*state_, targets,
                                List{detail::grid::stencil_argument(detail::evaluated(args))...});
  }
  template <class... Args>
  void apply(const std::derived_from<Grid> auto& target, const Args&... args) const {
    apply(std::vector<Grid>{target}, args...);
  }

  /// Takes `steps` steps, in each of which the results replace the first grids among the arguments.
  template <class... Args>
  void advance(detail::Extent steps, const Args&... args) const {
    detail::grid::advance_stencil(*state_, steps.value,
                                  List{detail::grid::stencil_argument(detail::evaluated(args))...});
  }

  Stencil(const Stencil&) = default;
  Stencil& operator=(const Stencil&) = default;
  ~Stencil() = default;

  // Internal.
  explicit Stencil(std::shared_ptr<detail::grid::StencilState> state) : state_(std::move(state)) {}
  detail::grid::StencilState& state() const { return *state_; }

 private:
  using List = std::initializer_list<detail::grid::GivenArgument>;

  std::shared_ptr<detail::grid::StencilState> state_;
};

}  // namespace lanewise
LANEWISE_EXPORT_END
