// Runs a function under a trace, in either mode.
#include <list>

#include "core/report.hpp"
#include "gradient/input.hpp"
#include "gradient/pairs.hpp"
#include "gradient/tangents.hpp"
#include "gradient/tape.hpp"
#include "lanewise/gradient/core.hpp"
#include "lanewise/tensor/creation.hpp"
#include "lanewise/tensor/elementwise.hpp"
#include "runtime/memory/observer.hpp"

namespace lanewise {
namespace detail::gradient {
namespace {

/// An argument or an output, without its values.
struct End {
  End(const Trace& trace, const Tensor& x)
      : port(trace.port_of(x)), type(x.dtype()), device(x.device()) {}

  /// A new tensor.
  Tensor result_from(Derivative* derivative) const {
    if (derivative == nullptr) return zeros(port.view.shape, type, device);
    return derivative->release(*port.variable, port.view);
  }

  Port port;
  DType type;
  Device device;
};

void require_count(std::size_t given, std::size_t wanted, const char* what) {
  if (given == wanted) return;
  throw ValueError(fmt::format("{} {}s are given for {} tensors.", given, what, wanted),
                   "give one for each, in the same structure.");
}

void require_like(const Tensor& change, const Shape& shape, DType type, const Device& device,
                  const char* what) {
  if (!is_inexact(type) ||
      (change.shape() == shape && change.dtype() == type && change.device() == device))
    return;
  throw ValueError(
      fmt::format("a {} of {} with shape {} on {} is given for a tensor of {} with shape {} on {}.",
                  what, to_string(change.dtype()), to_string(change.shape()),
                  change.device().name(), to_string(type), to_string(shape), device.name()),
      "give it the same type, shape and device, as lw::ones_like does.");
}

/// For each tensor, whether it has an element of another.
std::vector<bool> find_shared(const Tensors& tensors) {
  std::vector<bool> is_shared(tensors.size());
  std::unordered_map<const void*, std::vector<std::size_t>> by_memory;
  for (std::size_t k = 0; k < tensors.size(); ++k) {
    std::vector<std::size_t>& earlier = by_memory[identity_of(tensors[k])];
    for (const std::size_t other : earlier) {
      if (tensors[k].size() != 0 && tensors[other].size() != 0 &&
          may_overlap(tensors[k].layout(), size_of(tensors[k].dtype()), tensors[other].layout(),
                      size_of(tensors[other].dtype()), 0))
        is_shared[k] = is_shared[other] = true;
    }
    earlier.push_back(k);
  }
  return is_shared;
}

/// One call of the user's function.
struct Call {
  /// `start(position, input)` is called for each input that has a variable.
  template <class Start>
  Call(Trace& trace, const TensorFunction& function, const Tensors& arguments, const Start& start) {
    std::list<Input> inputs;
    const std::vector<bool> is_shared = find_shared(arguments);
    Tensors given;
    for (const Tensor& argument : arguments) {
      require_within_reach(argument);
      Input& input =
          inputs.emplace_front(argument);  // The last to borrow is the first to give back.
      if (is_float(argument.dtype()) && argument.size() != 0) {
        input.variable = trace.follow(input.own);
        start(given.size(), input);
      }
      given.push_back(input.own);
      starts.emplace_back(trace, input.own);
    }
    outputs = function(given);
    for (const Tensor& output : outputs) ends.emplace_back(trace, output);
    trace.close();
    std::size_t position = inputs.size();
    for (const Input& input : inputs) {
      const bool is_alone = !is_shared[--position] && !input.has_rival();
      if (!input.was_written() || is_alone) continue;
      throw NotDifferentiable(
          "a differentiated function writes to an argument that shares elements with another "
          "tensor that it uses, which would not see the write.",
          "pass a copy for one of them, or pass the whole once and take the views inside.");
    }
    for (const Input& input : inputs) input.write_back();
  }

  Tensors outputs;
  std::vector<End> starts, ends;
};

}  // namespace

struct Linearized::State {
  Tensors pull(const Tensors& seeds, Gaps gaps, bool is_last) {
    Cotangents cotangents;
    for (std::size_t k = 0; k < ends.size(); ++k) {
      const Port& port = ends[k].port;
      if (port.variable == nullptr) continue;
      cotangents[port.variable.get()].add(*port.variable, port.view, {seeds[k], gaps});
    }
    tape.pull(cotangents, is_last);
    Tensors slopes;
    for (const End& start : starts) {
      const auto found = cotangents.find(start.port.variable.get());
      slopes.push_back(start.result_from(found != cotangents.end() ? &found->second : nullptr));
    }
    return conjugates(arguments.whole(std::move(slopes)));
  }

  Tape tape;
  std::vector<End> starts, ends;
  Pairing arguments, results;
};

Linearized::Linearized(const TensorFunction& function, const Tensors& arguments)
    : state_(std::make_shared<State>()) {
  state_->arguments = Pairing(arguments);
  Call call(state_->tape, on_pairs(function, state_->arguments, state_->results),
            in_pairs(arguments), [](std::size_t, const Input&) {});
  outputs = state_->results.whole(std::move(call.outputs));
  state_->starts = std::move(call.starts);
  state_->ends = std::move(call.ends);
}

Tensors Linearized::pull(const Tensors& given) const {
  require_count(given.size(), state_->ends.size(), "cotangent");
  state_->results.require_like(given, "cotangent");
  const Tensors cotangents = in_pairs(conjugates(given));
  for (std::size_t k = 0; k < cotangents.size(); ++k) {
    const End& end = state_->ends[k];
    require_like(cotangents[k], end.port.view.shape, end.type, end.device, "cotangent");
  }
  return state_->pull(cotangents, Gaps::masked, false);
}

Tensors Linearized::slopes() && {
  const End& end = state_->ends[0];
  if (end.port.view.shape.rank() != 0 || !is_float(end.type)) {
    if (state_->results.is_complex_at(0)) {
      throw TypeError("grad needs a function that gives one float, but this gives complex numbers.",
                      "give its real part or its absolute value, or use vjp.");
    }
    throw TypeError(
        fmt::format("grad needs a function that gives one float, but this gives {} with shape {}.",
                    to_string(end.type), to_string(end.port.view.shape)),
        "reduce the result, as with lw::sum, or use vjp.");
  }
  outputs.clear();
  return state_->pull({ones({}, end.type, end.device)}, Gaps::none, true);
}

void require_floats(const Tensors& arguments, const char* action) {
  for (const Tensor& x : arguments) {
    if (is_inexact(x.dtype())) continue;
    throw TypeError(fmt::format("{} is asked for the derivative by a tensor of {}.", action,
                                to_string(x.dtype())),
                    "convert it to floats with lw::astype, or pass it as another argument.");
  }
}

std::pair<Tensors, Tensors> push_forward(const TensorFunction& function, const Tensors& arguments,
                                         const Tensors& tangents) {
  require_count(tangents.size(), arguments.size(), "tangent");
  Tensors copies = in_pairs(tangents);  // The function may write to the originals.
  for (std::size_t k = 0; k < tangents.size(); ++k) {
    const Tensor& x = arguments[k];
    require_like(tangents[k], x.shape(), x.dtype(), x.device(), "tangent");
    copies[k] = astype(copies[k], copies[k].dtype());
  }
  const Pairing given(arguments);
  Pairing results;
  Tangents trace;
  Call call(trace, on_pairs(function, given, results), in_pairs(arguments),
            [&](std::size_t position, const Input& input) {
              trace.of(input.variable)
                  .add(*input.variable, input.own.layout(),
                       {std::move(copies[position]), Gaps::masked});
            });
  Tensors changes;
  for (const End& end : call.ends)
    changes.push_back(end.result_from(end.port.variable ? &trace.of(end.port.variable) : nullptr));
  return {results.whole(std::move(call.outputs)), results.whole(std::move(changes))};
}

Checkpoint::Checkpoint() {
  for (Trace* trace = Trace::innermost(); trace != nullptr; trace = trace->outer()) {
    if (trace->mode() == Mode::reverse) static_cast<Tape*>(trace)->begin_region();
  }
}

Checkpoint::~Checkpoint() {
  for (Trace* trace = Trace::innermost(); trace != nullptr; trace = trace->outer()) {
    if (trace->mode() == Mode::reverse) static_cast<Tape*>(trace)->end_region();
  }
}

}  // namespace detail::gradient

Tensor stop_gradient(const Tensor& x) {
  const detail::Unobserved unobserved;
  return copy_of(x);
}

}  // namespace lanewise
