// The library's exceptions as Python's, each also of the built-in class that fits.
#include "bindings/errors.hpp"

#include <fmt/core.h>

#include <vector>

#include "bindings/subjects.hpp"
#include "core/host_memory.hpp"
#include "lanewise/io/files.hpp"
#include "lanewise/sparse/solvers.hpp"

namespace lanewise::python {
namespace {

namespace nb = nanobind;

/// The advice in the library's messages is written for C++.
constexpr std::pair<std::string_view, std::string_view> python_spellings[] = {
    {"the option {.group = {256}}", "the option group=256"},
    {"run({.lanes = n, .out = {{256}}}, ...)", "run(n, ..., out=[256])"},
    {"launch({rows, columns}, ...)", "launch((rows, columns), ...)"},
    {"a {before, after} pair", "a (before, after) pair"},
    {"{.portable = true}", "portable=True"},
    {"{group, binding}", "(group, binding)"},
    {"<1>()", "()"},
    {"<2>()", "(2)"},
    {"<3>()", "(3)"},
    {"an lw::Buffer with write", "a tensor"},
    {"an lw::Buffer", "a tensor"},
    {"lw::Buffer", "tensor"},
    {"lw::if_", "an if"},
    {" stop_gradient(", " lw.stop_gradient("},
    {"every if_", "every if"},
    {"such return_", "such return"},
    {"lw::uninitialized", "uninitialized=True"},
    {"with lw::range", "with range"},
    {"use lw::range", "use range"},
    {"shape64()", "shape64"},
    {"set .entry", "set entry"},
    {"use assign to convert the result", "assign the result to x[...]"},
    {"call lw::contiguous on it", "copy it with lw.asarray(x, copy=True)"},
    {"the function given to lw::Kernel", "a function under @lw.kernel"},
    {"::", "."},
};

std::string in_python_terms(std::string message) {
  const std::size_t fix = message.rfind("\nFix: ");
  for (const auto& [cpp, python] : python_spellings) {
    for (std::size_t at = fix; (at = message.find(cpp, at)) != std::string::npos;
         at += python.size())
      message.replace(at, cpp.size(), python);
  }
  return message;
}

nb::tuple tuple_of(const std::vector<std::int64_t>& numbers) {
  nb::list items;
  for (const std::int64_t number : numbers) items.append(number);
  return nb::tuple(items);
}

nb::object text_of(const std::string& bytes) {
  return nb::steal(PyUnicode_DecodeUTF8(bytes.data(), std::ssize(bytes), "replace"));
}

/// Later classes are tried first, so a base must be added before what derives from it.
template <class Thrown>
nb::handle add_error(nb::module_& module, const char* name, const char* doc, nb::handle bases) {
  const nb::handle type = PyErr_NewExceptionWithDoc(fmt::format("lanewise._core.{}", name).c_str(),
                                                    doc, bases.ptr(), nullptr);
  module.attr(name) = type;
  nb::register_exception_translator(
      [](const std::exception_ptr& thrown, void* payload) {
        try {
          std::rethrow_exception(thrown);
        } catch (const Thrown& error) {
          const nb::handle python_type = static_cast<PyObject*>(payload);
          const nb::object raised = python_type(text_of(in_python_terms(error.what())));
          if constexpr (std::is_same_v<Thrown, KernelFault>) {
            const KernelFault::Details& details = error.details();
            raised.attr("kernel") = text_of(details.kernel);
            raised.attr("file") = text_of(details.file);
            raised.attr("line") = details.line;
            raised.attr("lane") = tuple_of(details.lane);
            raised.attr("index") = tuple_of(details.index);
            raised.attr("shape") = tuple_of(details.shape);
          }
          if constexpr (std::is_same_v<Thrown, NotConverged>) {
            raised.attr("iterate") = Tensor(error.details().iterate);
            raised.attr("residual") = Tensor(error.details().residual);
            raised.attr("steps") = error.details().steps;
          }
          PyErr_SetObject(python_type.ptr(), raised.ptr());
        }
      },
      type.ptr());
  return type;
}

}  // namespace

std::string describe(nb::handle object) {
  const std::string type = nb::inst_name(object).c_str();
  PyObject* const raw = object.ptr();
  if (PyLong_Check(raw) && nb::cast<int>(object.attr("bit_length")()) > 128) return "a huge int";
  const bool is_plain = PyLong_Check(raw) || PyFloat_Check(raw) || PyUnicode_Check(raw) ||
                        PyType_Check(raw) || (PyTuple_Check(raw) && nb::len(object) <= 16);
  if (object.is_none()) return "None";
  if (!is_plain) return "an object of type " + type;
  const std::string text = nb::steal<nb::str>(PyObject_ASCII(raw)).c_str();
  return fmt::format("{}{} ({})", text.substr(0, 60), text.size() > 60 ? "..." : "", type);
}

void refuse(std::string_view function, std::string_view wanted, nb::handle given,
            const std::string& fix) {
  throw TypeError(fmt::format("{} needs {}, but is given {}.", function, wanted, describe(given)),
                  fix);
}

void bind_errors(nb::module_& module) {
  const nb::handle base = add_error<Error>(
      module, "Error", "The base of all errors. The message ends with a `Fix:` sentence.",
      PyExc_Exception);
  const auto also = [&](auto... built_in) { return nb::make_tuple(base, nb::handle(built_in)...); };
  add_error<TypeError>(module, "WrongType", "An argument of the wrong kind.",
                       also(PyExc_TypeError));
  add_error<ValueError>(module, "WrongValue", "An argument with a value that cannot work.",
                        also(PyExc_ValueError));
  add_error<IndexError>(module, "WrongIndex", "An index that does not suit a tensor.",
                        also(PyExc_IndexError, PyExc_ValueError));
  add_error<BufferError>(module, "CannotShare", "Memory that DLPack cannot share.",
                         also(PyExc_BufferError));
  add_error<CompileError>(module, "CompileError", "A kernel or shader that is not valid.",
                          also(PyExc_ValueError));
  add_error<Unsupported>(module, "Unsupported",
                         "Something valid that this device lacks, or that passes its limits.",
                         also(PyExc_NotImplementedError));
  add_error<NotDifferentiable>(module, "NotDifferentiable",
                               "A derivative that cannot be taken, or that would be wrong.",
                               also(PyExc_TypeError));
  add_error<OutOfMemory>(module, "OutOfMemory",
                         "An allocation that does not fit. The device stays usable.",
                         also(PyExc_MemoryError));
  // What it throws goes on to the translators before it.
  nb::register_exception_translator([](const std::exception_ptr& thrown, void* /*payload*/) {
    detail::reporting_host_shortage([&] { std::rethrow_exception(thrown); });
  });
  add_error<DeviceError>(module, "DeviceError", "A missing device, or a failure in its driver.",
                         also(PyExc_RuntimeError));
  add_error<FileError>(module, "FileError", "A file that cannot be read or written, or is damaged.",
                       also(PyExc_OSError));
  add_error<NotConverged>(
      module, "NotConverged",
      "A solver has stopped short of its tolerance.\n\n"
      "`iterate` is its last x, `residual` is b - a x, and `steps` counts them.",
      also(PyExc_ArithmeticError));
  add_error<KernelFault>(
      module, "KernelFault",
      "A failure in a running kernel. The launching thread's next launch or wait raises it, and so "
      "does the first read of each array that the launch wrote.\n\n"
      "`kernel`, `file`, `line`, `lane`, `index` and `shape` say where.",
      also(PyExc_RuntimeError));
}

}  // namespace lanewise::python
