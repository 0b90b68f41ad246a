// Launching and running kernels.
#include "bindings/kernel.hpp"

#include <fmt/core.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "bindings/arguments.hpp"
#include "bindings/define.hpp"
#include "runtime/launch/kernel_state.hpp"

namespace lanewise::python {

using detail::Role;

namespace {

LaunchSize size_from(nb::handle object) {
  if (PyLong_Check(object.ptr())) return Reader<std::int64_t>::read(object, "a launch's size");
  if (const Groups* groups = instance_of<Groups>(object)) return *groups;
  if (const Indirect* lanes = instance_of<Indirect>(object)) return *lanes;
  if (is_sequence(object) || is_numpy_scalar(object))
    return Reader<Shape>::read(object, "a launch's size");
  refuse("a launch", "its size first", object,
         "start with a lane count, a tuple of them, lw.Groups or lw.Indirect.");
}

Buffer<std::int32_t> counts_in(const Tensor& counts) {
  if (counts.dtype() == int32) return without_gil([&] { return counts.buffer<std::int32_t>(); });
  throw TypeError(fmt::format("a launch's counts are a tensor of {}.", to_string(counts.dtype())),
                  "make it int32.");
}

void make_groups(Groups* self, const nb::args& counts) {
  const nb::handle given = counts.size() == 1 ? counts[0] : counts;
  if (const Tensor* on_device = instance_of<Tensor>(given)) {
    new (self) Groups(counts_in(*on_device));
  } else {
    new (self) Groups(Reader<Shape>::read(given, "Groups"));
  }
}

/// A call's arguments, without the constants, and the kernel that those select.
class Call {
 public:
  Call(const KernelObject& self, const nb::args& given, bool for_run)
      : flat_(self.has_bundles ? nb::tuple(self.definition.attr("unbundled")(given, for_run))
                               : nb::borrow<nb::tuple>(given)),
        objects_(items_of(flat_)),
        kernel(self.fixed ? *self.fixed : take_constants(self, for_run)),
        arguments(kernel.state().program(), self.definition) {
    arguments.take(objects_, for_run);
  }

 private:
  static std::vector<PyObject*> items_of(const nb::tuple& tuple) {
    std::vector<PyObject*> items(tuple.size());
    for (std::size_t k = 0; k < items.size(); ++k) items[k] = PyTuple_GetItem(tuple.ptr(), k);
    return items;
  }

  Kernel take_constants(const KernelObject& self, bool for_run) {
    const auto is_given = [&](std::optional<Role> role) { return !for_run || role != Role::out; };
    const auto expected = std::ranges::count_if(self.roles, is_given);
    if (expected != std::ssize(objects_)) {
      throw TypeError(fmt::format("{} takes {} arguments, but {} were given.",
                                  nb::str(self.definition).c_str(), expected, objects_.size()),
                      "pass the launch's size, and then one argument for each parameter; run takes "
                      "none for an Out.");
    }
    nb::list constants;
    auto object = objects_.begin(), kept = object;
    for (const std::optional<Role> role : self.roles) {
      if (!role) constants.append(nb::handle(*object++));
      if (role && is_given(role)) *kept++ = *object++;
    }
    objects_.erase(kept, objects_.end());
    return self.specialized(constants);
  }

  nb::tuple flat_;
  std::vector<PyObject*> objects_;

 public:
  const Kernel kernel;
  Arguments arguments;
};

void launch_kernel(const KernelObject& self, nb::handle size, const nb::args& given) {
  const LaunchSize lanes = size_from(size);
  Call call(self, given, false);
  const WithoutGil released;
  call.kernel.launch_with(lanes, call.arguments.evaluated());
}

/// A flat NumPy array for `run` to fill.
struct RunResult {
  static void* resize(void* result, std::size_t count) {
    const WithGil gil;
    auto& self = *static_cast<RunResult*>(result);
    self.array = numpy_empty(count, self.dtype).array;
    return HeldBuffer(self.array, PyBUF_WRITABLE).view.buf;
  }

  int parameter;
  nb::object dtype;
  nb::object array = {};
};

RunOptions run_options(nb::handle size, nb::handle out) {
  RunOptions options{size_from(size)};
  if (out.is_none()) return options;
  if (!PyList_Check(out.ptr()))
    refuse("run's out", "a list with a shape for each Out", out,
           "write out=[256] or out=[(4, 4)].");
  for (const nb::handle shape : out) options.out.push_back(Reader<Shape>::read(shape, "run's out"));
  return options;
}

nb::object run_kernel(const KernelObject& self, nb::handle size, const nb::args& given,
                      nb::handle out) {
  const RunOptions options = run_options(size, out);
  Call call(self, given, true);
  const detail::ir::Program& program = call.kernel.state().program();
  std::vector<RunResult> results;
  std::vector<detail::ResultSink> sinks;
  results.reserve(program.parameter_count);
  for (int k = 0; k < program.parameter_count; ++k) {
    if (!program.arrays[k].is_writable()) continue;
    results.push_back({k, self.definition.attr("numpy_dtype")(k)});
    sinks.push_back({&program.arrays[k].element, &results.back(), RunResult::resize});
  }
  without_gil([&] { call.kernel.run_with(options, call.arguments.evaluated(), sinks); });

  nb::list arrays;
  auto out_shape = options.out.begin();
  for (const RunResult& result : results) {
    const Shape shape = program.arrays[result.parameter].role != Role::out
                            ? call.arguments.shape_at(result.parameter)
                        : options.out.empty()
                            ? call.kernel.state().lanes_as_given(options.lanes.counts())
                            : *out_shape++;
    arrays.append(result.array.attr("reshape")(to_python(shape) + result.dtype.attr("shape")));
  }
  if (results.empty()) return nb::none();
  return results.size() == 1 ? nb::object(arrays[0]) : nb::tuple(arrays);
}

std::string source_of(const KernelObject& self, Given<Device> given, nb::handle constants) {
  const Kernel kernel = self.named(constants);
  const Device device = given.read("source");
  return without_gil([&] { return kernel.source(device); });
}

/// Where a kernel keeps its `__dict__`, which the stable ABI cannot find without making one.
std::size_t dict_offset = 0;

/// So that Python can collect a kernel whose function refers back to it.
int visit_references(PyObject* object, visitproc visit, void* arg) {
  Py_VISIT(Py_TYPE(object));
  Py_VISIT(*reinterpret_cast<PyObject**>(reinterpret_cast<char*>(object) + dict_offset));
  if (!nb::inst_ready(object)) return 0;
  const KernelObject& self = *nb::inst_ptr<KernelObject>(object);
  Py_VISIT(self.definition.ptr());
  Py_VISIT(self.variants.ptr());
  return 0;
}

}  // namespace

Kernel KernelObject::specialized(const nb::list& constants) const {
  // The commonest constants are their own keys. 1 and True are equal, so each goes with its type.
  nb::list parts;
  for (const nb::handle value : constants) {
    const bool is_plain = PyLong_CheckExact(value.ptr()) || PyBool_Check(value.ptr()) ||
                          PyUnicode_CheckExact(value.ptr());
    parts.append(is_plain ? nb::make_tuple(value.type(), value)
                          : definition.attr("state_of")(value));
  }
  const nb::tuple key(parts);
  if (PyObject* const known = PyDict_GetItem(variants.ptr(), key.ptr()))
    return *instance_of<Kernel>(known);
  const nb::object recorded = definition.attr("record")(constants);
  variants[key] = recorded;
  return *instance_of<Kernel>(recorded);
}

Kernel KernelObject::named(nb::handle constants) const {
  if (fixed && constants.is_none()) return *fixed;
  const auto values = nb::cast<nb::list>(definition.attr("constants_from")(constants));
  return fixed ? *fixed : specialized(values);
}

void bind_kernel(nb::module_& module) {
  nb::class_<Groups>(module, "Groups", nb::is_final(), "A launch's size in groups.")
      .def("__init__", make_groups, "counts"_a,
           "One count for each axis, or an int32 tensor of them that the device reads.");
  nb::class_<Indirect>(module, "Indirect", nb::is_final(), "A launch's size that the device reads.")
      .def(
          "__init__",
          [](Indirect* self, Given<Tensor> lanes) {
            new (self) Indirect(counts_in(lanes.read("Indirect")));
          },
          "lanes"_a, "An int32 tensor with the exact lane count of each axis.");
#define LANEWISE_SIZE "size: int | collections.abc.Sequence[int] | Groups | Indirect, "
  static const PyType_Slot slots[] = {{Py_tp_traverse, reinterpret_cast<void*>(visit_references)},
                                      {0, nullptr}};
  nb::class_<KernelObject>(module, "Kernel", nb::is_final(), nb::dynamic_attr(),
                           nb::is_weak_referenceable(), nb::type_slots(slots),
                           "A function that runs once for each lane. `@lw.kernel` makes one.")
      .def("launch", launch_kernel,
           nb::sig("def launch(self, " LANEWISE_SIZE "/, *arguments: typing.Any) -> None"),
           "Adds a launch to this thread's stream on the arguments' device. It does not wait.\n\n"
           "Arrays are tensors, buffers or any DLPack arrays, which are not copied.")
      .def("run", run_kernel, "size"_a, "arguments"_a, "out"_a = nb::none(),
           nb::sig("def run(self, " LANEWISE_SIZE "*arguments: typing.Any, "
                   "out: list[typing.Any] | None = None) -> typing.Any"),
           "Launches with copies of host arrays, and gives each Out and InOut as a NumPy array.\n\n"
           "It takes no argument for an Out, whose shape is the launch's unless `out` lists it.")
      .def("source", source_of, "device"_a = nb::none(), nb::kw_only(), "constants"_a = nb::none(),
           "The code generated for a device. `constants` gives the Const parameters by name.")
      .def(
          "__call__",
          [](const KernelObject& self, const nb::args& /*given*/, const nb::kwargs& /*named*/) {
            throw TypeError(
                fmt::format("{} is called like a function.", nb::str(self.definition).c_str()),
                "call its launch or run, with the number of lanes first.");
          },
          "Refuses: a kernel is started with `launch` or `run`.")
      .def("__reduce__",  // By its name, as a function is.
           [](nb::handle self) {
             return nb::getattr(self, "__qualname__", nb::str("a loaded kernel"));
           })
      .def("__repr__",
           [](const KernelObject& self) { return nb::str("<{}>").format(self.definition); });
#undef LANEWISE_SIZE
  dict_offset = nb::cast<std::size_t>(nb::type<KernelObject>().attr("__dictoffset__"));
  module.def(
      "make_kernel",
      [](nb::object definition, std::optional<Kernel> fixed, std::vector<std::optional<Role>> roles,
         std::optional<std::vector<int>> bindings, bool has_bundles) {
        return KernelObject{std::move(definition), std::move(fixed), std::move(roles),
                            std::move(bindings), has_bundles};
      },
      "definition"_a, "fixed"_a.none(), "roles"_a, "bindings"_a.none(), "has_bundles"_a);
}

}  // namespace lanewise::python
