// Derivatives of functions of lists of tensors. `_gradients.py` puts trees into those lists.
#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include "bindings/buffer.hpp"
#include "bindings/callback.hpp"
#include "bindings/define.hpp"
#include "gradient/loan.hpp"
#include "lanewise/gradient/core.hpp"
#include "runtime/device/scopes.hpp"
#include "runtime/streams/faults.hpp"

namespace lanewise::python {
namespace {

using namespace detail::gradient;

/// The thread that makes it, which hears of the faults of what another thread runs for it,
/// and whose reproducible scope holds there.
struct Caller {
  std::shared_ptr<detail::Inbox> inbox = detail::inbox_of_thread();
  detail::Reproducible reproducible{is_reproducible()};
};

/// A Python function, which can be called, copied and dropped without the GIL.
template <class Result>
auto from_python(nb::callable function) {
  return [held = hold(std::move(function))](const auto&... lists) {
    const WithGil gil;
    return nb::cast<Result>((*held)(Tensors(lists)...));
  };
}

/// The check goes on without forward mode if that is refused, also by Python's code.
void check_derivatives(nb::callable function, const Tensors& arguments) {
  struct Refusal : NotDifferentiable, std::nested_exception {
    Refusal() : NotDifferentiable("", "") {}
  };
  const nb::object refused = nb::module_::import_("lanewise._core").attr("NotDifferentiable");
  const TensorFunction call = from_python<Tensors>(std::move(function));
  const auto translating = [&](const Tensors& given) {
    try {
      return call(given);
    } catch (const nb::python_error& error) {
      const WithGil gil;
      if (error.matches(refused)) throw Refusal();
      throw;
    }
  };
  try {
    without_gil([&] { check(translating, arguments); });
  } catch (const Refusal& refusal) {
    refusal.rethrow_nested();
  }
}

void bind_modes(nb::module_& module) {
  nb::class_<Linearized>(module, "Linearized", "One run of a function, for its backward pass.")
      .def(
          "__init__",
          [](Linearized* self, nb::callable function, const Tensors& arguments) {
            const TensorFunction call = from_python<Tensors>(std::move(function));
            new (self) Linearized(without_gil([&] { return Linearized(call, arguments); }));
          },
          "function"_a, "arguments"_a)
      .def("take_outputs", [](Linearized& self) { return std::exchange(self.outputs, {}); })
      .def("pull", &Linearized::pull, nb::call_guard<WithoutGil>())
      .def(
          "slopes", [](Linearized& self) { return std::move(self).slopes(); },
          nb::call_guard<WithoutGil>());
  module.def("require_floats", require_floats);
  module.def("push_forward",
             [](nb::callable function, const Tensors& arguments, const Tensors& tangents) {
               const TensorFunction call = from_python<Tensors>(std::move(function));
               return without_gil([&] { return push_forward(call, arguments, tangents); });
             });
  module.def("check_derivatives", check_derivatives);
}

}  // namespace

void bind_gradients(nb::module_& module) {
  bind_modes(module);
  module.def("stop_gradient", stop_gradient, nb::call_guard<WithoutGil>());
  module.def("call_in_checkpoint", [](const nb::callable& function) {
    const Checkpoint scope;
    return function();
  });
  module.def("call_with_rule", [](nb::callable plain, nb::callable forward, nb::callable backward,
                                  const Tensors& arguments) {
    const CustomRule rule{from_python<Tensors>(std::move(plain)),
                          from_python<std::pair<Tensors, Tensors>>(std::move(forward)),
                          from_python<std::vector<std::optional<Tensor>>>(std::move(backward))};
    return without_gil([&] { return call_with(rule, arguments); });
  });
  nb::class_<Caller>(module, "Caller")
      .def(nb::init<>())
      .def("run", [](const Caller& caller, const nb::callable& work) {
        const detail::ActingFor acting(caller.inbox);
        const detail::ThreadChoice choice(caller.reproducible);
        return work();
      });
  module.def("call_on_loan", [](nb::callable function, const Tensors& arguments) {
    const TensorFunction call = from_python<Tensors>(std::move(function));
    return without_gil([&] { return call_on_loan(call, arguments); });
  });
  module.def("scalars_in", [](const RecordBuffer& buffer) {
    return without_gil([&] { return scalars_in(buffer.array); });
  });
  module.def("buffer_like", [](const RecordBuffer& model, const Tensor& scalars) {
    return RecordBuffer{without_gil([&] { return buffer_of(scalars, *model.array.element); }),
                        model.dtype};
  });
}

}  // namespace lanewise::python
