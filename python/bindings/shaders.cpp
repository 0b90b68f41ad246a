// Shaders in WGSL, SPIR-V and CUDA C++.
#include "bindings/shaders.hpp"

#include <fmt/core.h>

#include <cstring>

#include "bindings/buffer.hpp"
#include "bindings/define.hpp"
#include "bindings/dlpack.hpp"
#include "bindings/pointers.hpp"
#include "compute/shader_state.hpp"
#include "lanewise/tensor/texture.hpp"

namespace lanewise::python {
namespace {

/// The type that a format of Python's `struct` module names, if it is a plain number.
std::optional<DType> type_in_format(const Py_buffer& view) {
  std::string_view format = view.format != nullptr ? view.format : "B";
  if (format.size() >= 2 && std::strchr("@=<", format[0]) != nullptr) format.remove_prefix(1);
  if (format == "Zf" || format == "Zd") return format == "Zf" ? float32 : float64;
  if (format.size() != 1) return std::nullopt;
  const auto size = static_cast<int>(view.itemsize);
  if (std::strchr("bhilqn", format[0]) != nullptr) return detail::signed_of_size(size);
  if (std::strchr("BHILQN", format[0]) != nullptr) return detail::unsigned_of_size(size);
  switch (format[0]) {
    case '?': return bool_;
    case 'e': return float16;
    case 'f': return float32;
    case 'd': return float64;
    default: return std::nullopt;
  }
}

/// Null for records that only bytes can describe, such as packed ones.
const detail::ElementType* record_in(nb::handle array, const char* function) try {
  return HostData(array, function).element;
} catch (const TypeError&) {
  return nullptr;
}

detail::BindingKey key_from(nb::handle key) {
  if (PyUnicode_Check(key.ptr())) return Reader<std::string>::read(key, "a binding");
  if (!PyTuple_Check(key.ptr()) || nb::len(key) != 2) return Reader<int>::read(key, "a binding");
  return {Reader<int>::read(key[0], "a group"), Reader<int>::read(key[1], "a binding")};
}

detail::ArrayRef memory_of(const Tensor& x) {
  return without_gil([&] { return x.evaluated(); });
}

detail::BoundData data_from(const detail::BindingKey& key, nb::handle object, HostBytes& host) {
  if (object.is_none()) return {.is_null = true};
  if (const Tensor* tensor = instance_of<Tensor>(object)) return {memory_of(*tensor)};
  if (const RecordBuffer* buffer = instance_of<RecordBuffer>(object)) return {buffer->array};
  if (const Texture* texture = instance_of<Texture>(object)) return detail::bound_data(*texture);
  if (const Sampler* sampler = instance_of<Sampler>(object)) return {.sampler = *sampler};
  if (PyTuple_Check(object.ptr()) && nb::len(object) == 2) {
    const Texture* texture = instance_of<Texture>(nb::object(object[0]));
    const Sampler* sampler = instance_of<Sampler>(nb::object(object[1]));
    if (texture != nullptr && sampler != nullptr)
      return {.texture = texture->texture_state(), .sampler = *sampler};
  }
  if (PyLong_Check(object.ptr()) || PyFloat_Check(object.ptr()) || is_numpy_scalar(object)) {
    if (const std::optional<detail::Number> number = number_of(object, "launch"))
      return {.number = number, .type = number->type};
  }
  if (has_dlpack(object) && !is_on_host(object)) return {memory_of(borrow_tensor(object))};
  if (!has_dlpack(object) && has_cuda_interface(object))
    return data_from(key, borrow_cuda_array(object), host);
  if (PyObject_CheckBuffer(object.ptr()) == 0) {
    refuse(describe(key), "a tensor, a number or host data", object,
           "pass a vector or a struct as a NumPy array, a ctypes object or bytes.");
  }
  return host.take(object, "launch");
}

void launch_shader(const Shader& self, Given<Xyz> groups, nb::handle bindings) {
  if (!PyDict_Check(bindings.ptr()))
    refuse("launch", "a dict of bindings", bindings, "write it as {0: x, 1: y, (1, 0): z}.");
  const Xyz counts = groups.read("launch");
  HostBytes host;
  std::vector<ShaderArgument> arguments;
  arguments.reserve(nb::len(bindings));
  for (const auto [given, object] : nb::borrow<nb::dict>(bindings)) {
    const detail::BindingKey key = key_from(given);
    arguments.emplace_back(key, data_from(key, object, host));
  }
  without_gil([&] { self.launch(counts, arguments); });
}

detail::Number constant_from(nb::handle value, const char* function) {
  return number_of(value, function).value_or(Reader<double>::read(value, function));
}

ShaderOptions options_from(Given<std::optional<std::string>> entry, nb::handle constants) {
  return {entry.read("Shader").value_or(""), constants_from(constants, "Shader")};
}

void add_preprocessing(ShaderOptions& options, nb::handle include, nb::handle defines) {
  if (!include.is_none()) {
    if (!PyList_Check(include.ptr()) && !PyTuple_Check(include.ptr()))
      refuse("Shader", "a list of folders", include, "write it as include=[folder].");
    for (const nb::handle folder : include)
      options.include.push_back(Reader<Path>::read(folder, "Shader").bytes);
  }
  if (defines.is_none()) return;
  if (!PyDict_Check(defines.ptr()))
    refuse("Shader", "a dict of macros", defines, "write it as {\"REAL\": \"double\"}.");
  for (const auto [name, text] : nb::borrow<nb::dict>(defines)) {
    const bool whole = PyLong_Check(text.ptr());
    options.defines.emplace_back(Reader<std::string>::read(name, "a macro's name"),
                                 whole ? std::to_string(Reader<std::int64_t>::read(text, "a macro"))
                                       : Reader<std::string>::read(text, "a macro's text"));
  }
}

}  // namespace

Xyz Reader<Xyz>::read(nb::handle object, const char* function) {
  if (const Tensor* counts = instance_of<Tensor>(object))
    return without_gil([&] { return Xyz(counts->buffer<std::uint32_t>()); });
  const Shape counts = Reader<Shape>::read(object, function);
  if (counts.rank() < 1 || counts.rank() > 3)
    refuse(function, "one to three counts", object, "give them as (x, y, z).");
  return {counts[0], counts.rank() > 1 ? counts[1] : 1, counts.rank() > 2 ? counts[2] : 1};
}

std::vector<ShaderConstant> constants_from(nb::handle constants, const char* function) {
  std::vector<ShaderConstant> list;
  if (constants.is_none()) return list;
  if (!PyDict_Check(constants.ptr()))
    refuse(function, "a dict of constants", constants, "write it as {\"GAIN\": 1.5}.");
  for (const auto [key, value] : nb::borrow<nb::dict>(constants)) {
    list.emplace_back(PyLong_Check(key.ptr()) ? std::to_string(Reader<int>::read(key, function))
                                              : Reader<std::string>::read(key, function),
                      constant_from(value, function));
  }
  return list;
}

Shader spirv_from(nb::handle bytes, const ShaderOptions& options) {
  HostBytes host;
  const detail::BoundData data = host.take(bytes, "Shader.spirv");
  if (data.bytes().size() % 4 != 0) {
    throw CompileError(fmt::format("a SPIR-V module has {} bytes.", data.bytes().size()),
                       "pass the whole binary module, which is made of 4-byte words.");
  }
  std::vector<std::uint32_t> words(data.bytes().size() / 4);
  std::ranges::copy(data.bytes(), reinterpret_cast<std::byte*>(words.data()));
  return without_gil([&] { return Shader::spirv(words, options); });
}

detail::BoundData HostBytes::take(nb::handle object, const char* function) {
  if (PyObject_CheckBuffer(object.ptr()) == 0) {
    refuse(function, "an object with the buffer protocol", object,
           "pass bytes, or a NumPy or ctypes array; for one value, write np.float32(value).");
  }
  const bool is_numpys = is_numpy_array(object) || is_numpy_scalar(object);
  if (is_numpys) {
    const nb::object dtype = object.attr("dtype");
    if (nb::cast<bool>(dtype.attr("hasobject")) || nb::hasattr(object, "mask"))
      refuse(function, "an array of numbers", object, "convert its objects, or fill its mask.");
    if (!nb::cast<bool>(dtype.attr("isnative")))
      return take(object.attr("astype")(dtype.attr("newbyteorder")("=")), function);
  }
  const Py_buffer& view = held_.emplace_back(object, PyBUF_FULL_RO).view;
  detail::BoundData data{.type = type_in_format(view)};
  const std::string_view format = view.format != nullptr ? view.format : "B";
  if (is_numpys && format.starts_with("T{")) data.record = record_in(object, function);
  if (view.itemsize > 1 &&
      (format.starts_with('>') || format.starts_with('!') || format.ends_with('g')))
    refuse(function, "numbers that a shader can hold", object,
           "convert them to float32, in this machine's byte order.");
  if (PyBuffer_IsContiguous(&view, 'C') != 0) {
    data.borrowed = {static_cast<const std::byte*>(view.buf), static_cast<std::size_t>(view.len)};
  } else {
    const nb::object packed = nb::steal(PyBytes_FromObject(object.ptr()));
    if (!packed.is_valid()) throw nb::python_error();
    data.borrowed = take(packed, function).borrowed;
  }
  if (view.ndim > max_rank || view.shape == nullptr) return data;
  data.shape.emplace();
  for (int axis = 0; axis < view.ndim; ++axis) data.shape->push_back(view.shape[axis]);
  return data;
}

void bind_shaders(nb::module_& module) {
  using Entry = Given<std::optional<std::string>>;
  const auto entry = "entry"_a = nb::none();
  const auto constants = "constants"_a = nb::none();
  const auto include = "include"_a = nb::none();
  const auto defines = "defines"_a = nb::none();
  nb::class_<Shader>(module, "Shader", nb::is_final(),
                     "Code in a device's own language. Lanewise's checks do not reach inside it.")
      .def_static(
          "wgsl",
          [](Given<std::string> source, Entry name, nb::handle values) {
            return Shader::wgsl(source.read("Shader.wgsl"), options_from(name, values));
          },
          "source"_a, nb::kw_only(), entry, constants, "A shader for webgpu devices.")
      .def_static(
          "spirv",
          [](nb::handle bytes, Entry name, nb::handle values) {
            return spirv_from(bytes, options_from(name, values));
          },
          "code"_a, nb::kw_only(), entry, constants, "A binary module, for webgpu devices.")
      .def_static(
          "glsl",
          [](Given<std::string> source, Entry name, nb::handle values, nb::handle folders,
             nb::handle macros) {
            ShaderOptions options = options_from(name, values);
            add_preprocessing(options, folders, macros);
            const std::string text = source.read("Shader.glsl");
            return without_gil([&] { return Shader::glsl(text, options); });
          },
          "source"_a, nb::kw_only(), entry, constants, include, defines,
          "A GLSL compute shader, for webgpu devices.")
      .def_static(
          "cuda",
          [](Given<std::string> source, Entry name, nb::handle values,
             Given<std::optional<Xyz>> block, nb::handle folders, nb::handle macros,
             Given<std::int64_t> shared_bytes) {
            ShaderOptions options = options_from(name, values);
            add_preprocessing(options, folders, macros);
            options.block = block.read("Shader.cuda");
            options.shared_bytes = shared_bytes.read("Shader.cuda");
            const std::string text = source.read("Shader.cuda");
            return without_gil([&] { return Shader::cuda(text, options); });
          },
          "source"_a, nb::kw_only(), entry, constants, "block"_a = nb::none(), include, defines,
          "shared_bytes"_a = 0,
          "A kernel for cuda and hip devices, whose parameters' positions are the bindings.")
      .def(
          "launch", launch_shader, "groups"_a, "bindings"_a,
          "Launches (x, y, z) workgroups. The keys are bindings, (group, binding) pairs or names.");
}

}  // namespace lanewise::python
