// Records a Python helper once, and calls it from then on, or takes its gradient. A loose float is
// passed in both widths.
#include "bindings/recorder_types.hpp"
#include "lanewise/derive/in_kernels.hpp"
#include "lanewise/lang/function.hpp"

namespace lanewise::python {
namespace {

using namespace detail;

std::vector<Handle> handles_of(const std::vector<Value>& values) {
  std::vector<Handle> handles;
  for (const Value& value : values) {
    handles.push_back(value.handle);
    if (value.loose) handles.push_back(value.loose->wide);
  }
  return handles;
}

/// The same kinds of values, in other variables.
std::vector<Value> rebound(std::vector<Value> values, const std::vector<Handle>& handles) {
  auto next = handles.begin();
  for (Value& value : values) {
    value.handle = *next++;
    if (value.loose) value.loose->wide = *next++;
  }
  return values;
}

struct Call {
  FunctionCall call;
  std::vector<Value> arguments;
};

/// The inputs are new variables, so a function that also captures an argument takes it as constant.
struct Differentiation {
  std::vector<Value> inputs;
  Moment start = {};
};

Value mapped(const Value& value, const std::function<Handle(Handle)>& make) {
  std::vector<Handle> handles = handles_of({value});
  for (Handle& handle : handles) handle = make(handle);
  Value result = rebound({value}, handles)[0];
  result.is_copy = false;
  return result;
}

void bind_gradients(nb::module_& module) {
  nb::class_<Differentiation>(module, "Differentiation")
      .def("__init__",
           [](Differentiation* self, std::vector<Value> inputs) {
             Recorder& recorder = Recorder::current();
             for (Value& input : inputs)
               input =
                   mapped(input, [&](Handle given) { return recorder.hold(recorder.read(given)); });
             new (self) Differentiation{std::move(inputs)};
           })
      .def_ro("inputs", &Differentiation::inputs)
      .def("finish",
           [](const Differentiation& self, const Value& result, const Where& where) {
             return rebound(self.inputs, record_gradient(self.start, handles_of(self.inputs),
                                                         result.handle, where));
           })
      .def_static("stop", [](const Value& value) { return mapped(value, without_slope); });
}

}  // namespace

void bind_calls(nb::module_& module) {
  bind_gradients(module);
  nb::class_<Call>(module, "Call")
      .def("__init__",
           [](Call* self, std::uint64_t identity, const std::vector<Value>& arguments) {
             new (self) Call{{identity, {}}, arguments};
             self->call.add_values(handles_of(arguments));
           })
      .def_static("new_identity", new_function_identity)
      .def("is_new", [](const Call& self) { return self.call.is_new(); })
      .def("begin", [](Call& self) { return rebound(self.arguments, self.call.begin()); })
      .def("end", [](Call& self,
                     const std::vector<Value>& results) { self.call.end(handles_of(results)); })
      .def("abandon", [](Call& self) { self.call.abandon(); })
      .def("make", [](const Call& self, const std::vector<Value>& like) {
        return rebound(like, self.call.make());
      });
}

}  // namespace lanewise::python
