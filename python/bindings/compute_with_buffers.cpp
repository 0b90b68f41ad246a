// `compute_with_buffers`, with wgpu-py's arguments and results.
#include "lanewise/compute/compute_with_buffers.hpp"

#include <fmt/core.h>

#include "bindings/define.hpp"
#include "bindings/kernel.hpp"
#include "bindings/shaders.hpp"

namespace lanewise::python {
namespace {

constexpr const char* compute = "compute_with_buffers";

nb::dict as_bindings(nb::handle object, const char* wanted) {
  if (!PyDict_Check(object.ptr())) refuse(compute, wanted, object, "write it as {0: ..., 1: ...}.");
  return nb::borrow<nb::dict>(object);
}

bool is_ctypes_array_type(nb::handle object) {
  if (!PyType_Check(object.ptr())) return false;
  const nb::object base = nb::module_::import_("ctypes").attr("Array");
  return PyObject_IsSubclass(object.ptr(), base.ptr()) == 1;
}

OutputSpec output_in_tuple(int binding, nb::handle description) {
  const std::size_t count = nb::len(description);
  if (count == 0 || !PyUnicode_Check(nb::object(description[count - 1]).ptr()) ||
      nb::len(nb::object(description[count - 1])) != 1) {
    throw ValueError(fmt::format("output {} is described as {}.", binding, describe(description)),
                     "give its sizes and then one of b B h H i I e f, as in (100, \"i\").");
  }
  Shape shape;
  for (std::size_t k = 0; k + 1 < count; ++k)
    shape.push_back(Reader<std::int64_t>::read(description[k], compute));
  const char format = Reader<std::string>::read(description[count - 1], compute)[0];
  return {binding, shape, format};
}

OutputSpec output_from(int binding, nb::handle description) {
  if (PyTuple_Check(description.ptr())) return output_in_tuple(binding, description);
  if (PyUnicode_Check(description.ptr())) {
    const std::string text = Reader<std::string>::read(description, compute);
    if (text.find('x') != std::string::npos) return {binding, text};
  } else if (is_ctypes_array_type(description)) {
    const auto length = nb::cast<std::int64_t>(description.attr("_length_"));
    const auto bytes =
        nb::cast<std::int64_t>(nb::module_::import_("ctypes").attr("sizeof")(description));
    return {binding, {length, bytes / std::max<std::int64_t>(length, 1)}, 'B'};
  } else if (PyIndex_Check(description.ptr()) != 0) {
    return {binding, Reader<std::int64_t>::read(description, compute)};
  }
  refuse(
      compute, "an output's description", description,
      "give a number of bytes, a tuple such as (100, \"i\"), \"100xi\", or a ctypes array type.");
}

nb::object result_for(nb::handle description, const ComputedArray& result) {
  detail::require_host_room(result.bytes.size());
  const nb::bytearray bytes(result.bytes.data(), result.bytes.size());
  if (PyType_Check(description.ptr())) return description.attr("from_buffer")(bytes);
  const nb::object view = nb::steal(PyMemoryView_FromObject(bytes.ptr()));
  // Before Python 3.12, a memoryview cannot be cast to float16.
  if (result.dtype == float16) {
    const nb::object array = numpy().attr("ndarray")(to_python(result.shape), "e", bytes);
    return nb::steal(PyMemoryView_FromObject(array.ptr()));
  }
  const char format[] = {"?bhiqBHIQe fd"[static_cast<int>(result.dtype)], '\0'};
  return view.attr("cast")(static_cast<const char*>(format), to_python(result.shape));
}

Shader foreign_shader(nb::handle shader, nb::handle constants) {
  const ShaderOptions options{.constants = constants_from(constants, compute)};
  if (const Shader* ready = instance_of<Shader>(shader)) {
    if (options.constants.empty()) return *ready;
    throw ValueError("constants are given for a Shader, whose own are fixed.",
                     "give them when it is made.");
  }
  if (PyUnicode_Check(shader.ptr())) {
    const std::string source = Reader<std::string>::read(shader, compute);
    if (source.find("@compute") != std::string::npos) return Shader::wgsl(source, options);
    refuse(compute, "a shader with a compute entry point", shader,
           "mark a function with @compute.");
  }
  if (PyObject_CheckBuffer(shader.ptr()) != 0) return spirv_from(shader, options);
  refuse(compute, "a shader", shader, "pass WGSL text, SPIR-V bytes or a Python kernel.");
}

nb::dict compute_with(nb::handle input_arrays, nb::handle output_arrays, nb::handle shader,
                      nb::handle constants, nb::handle n) {
  HostBytes host;
  std::vector<ShaderArgument> inputs;
  for (const auto [key, array] : as_bindings(input_arrays, "a dict of inputs"))
    inputs.emplace_back(Reader<int>::read(key, "an input's key"), host.take(array, compute));
  const auto descriptions =
      nb::steal<nb::dict>(PyDict_Copy(as_bindings(output_arrays, "a dict of outputs").ptr()));
  if (descriptions.empty())
    throw TypeError("compute_with_buffers is given no outputs.",
                    "describe one, as in {1: \"100xi\"}.");
  std::vector<OutputSpec> outputs;
  for (const auto [key, description] : descriptions)
    outputs.push_back(output_from(Reader<int>::read(key, "an output's key"), description));
  if (PyTuple_Check(n.ptr()) && nb::len(n) != 3)
    refuse(compute, "three counts in n", n, "give (x, y, z).");
  const ComputeOptions options{Reader<std::optional<Xyz>>::read(n, "compute_with_buffers's n")};

  std::map<int, ComputedArray> computed;
  if (const KernelObject* object = instance_of<KernelObject>(shader)) {
    const Kernel kernel = object->named(constants);
    const WithoutGil released;
    computed = object->bindings
                   ? detail::compute_leniently(inputs, outputs, kernel, *object->bindings, options)
                   : compute_with_buffers(inputs, outputs, kernel, options);
  } else {
    const Shader foreign = foreign_shader(shader, constants);
    computed = without_gil([&] { return compute_with_buffers(inputs, outputs, foreign, options); });
  }
  nb::dict results;
  auto output = outputs.begin();
  for (const auto [key, description] : descriptions)
    results[key] = result_for(description, computed.at(output++->binding()));
  return results;
}

}  // namespace

void bind_compute_with_buffers(nb::module_& module) {
  module.def(
      compute, compute_with, "input_arrays"_a.none(), "output_arrays"_a.none(), "shader"_a.none(),
      "constants"_a = nb::none(), "n"_a = nb::none(),
      nb::sig("def compute_with_buffers(input_arrays: dict[int, typing.Any], output_arrays: "
              "dict[int, typing.Any], shader: str | bytes | Kernel | Shader, constants: "
              "dict[typing.Any, typing.Any] | None = None, n: int | tuple[int, int, int] | None "
              "= None) -> dict[int, typing.Any]"),
      "Runs WGSL text, SPIR-V bytes or a Python kernel over host buffers, and waits.\n\n"
      "Both dicts are by binding. An output is a number of bytes, a tuple such as (100, \"i\"), "
      "text such\nas \"100xi\", or a ctypes array type. It comes back as a memoryview, or as "
      "that type. `n` counts\nworkgroups, and defaults to the first output's length.");
}

}  // namespace lanewise::python
