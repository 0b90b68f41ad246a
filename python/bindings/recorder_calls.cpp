// Records a Python helper once, and calls it from then on. A loose float is passed in both widths.
#include "bindings/recorder_types.hpp"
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

}  // namespace

void bind_calls(nb::module_& module) {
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
