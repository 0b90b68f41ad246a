// What stands in front of each public function, method and constructor.
//
// nanobind and CPython refuse a wrong number or name of arguments before our code runs, in words of
// their own. So the call is passed on unread, and only if it ends in a plain `TypeError` does
// `_wrong_calls.py` look at the arguments. The same objects give `help` a readable signature.
#include <Python.h>
#include <structmember.h>

#include <cstddef>
#include <utility>

#include "bindings/subjects.hpp"

namespace lanewise::python {
namespace {

namespace nb = nanobind;

/// Runs `work` for a caller in CPython, which takes null for an exception.
template <class Work>
PyObject* or_null(const Work& work) noexcept {
  try {
    return work().release().ptr();
  } catch (nb::python_error& error) {
    error.restore();
  } catch (const std::exception& error) {
    PyErr_SetString(PyExc_RuntimeError, error.what());
  }
  return nullptr;
}

/// Called with a pending exception. It replaces one that is about the arguments.
template <class Arguments>
PyObject* fail(PyObject* callee, const Arguments& arguments) noexcept {
  if (PyErr_Occurred() != PyExc_TypeError) return nullptr;
  return or_null([&] {
    nb::python_error error;
    const auto [listed, named] = arguments();
    nb::module_::import_("lanewise._wrong_calls")
        .attr("explain")(nb::handle(callee), error.value(), listed, named);
    error.restore();
    return nb::object();
  });
}

struct Public {
  PyObject head;
  PyObject* (*entry)(PyObject*, PyObject* const*, std::size_t, PyObject*);
  PyObject* target;
  PyObject* attributes;
  PyObject* weak_references;
};

Public& public_in(PyObject* object) { return *reinterpret_cast<Public*>(object); }

NB_NOINLINE PyObject* fail(PyObject* self, PyObject* const* values, std::size_t count,
                           PyObject* names) {
  return fail(self, [&] {
    nb::list listed;
    nb::dict named;
    for (Py_ssize_t k = 0; k < NB_VECTORCALL_NARGS(count); ++k)
      listed.append(nb::handle(*values++));
    if (names != nullptr) {
      for (const nb::handle name : nb::handle(names)) named[name] = nb::handle(*values++);
    }
    return std::pair(listed, named);
  });
}

/// The usual way in, by the vectorcall protocol.
PyObject* call(PyObject* self, PyObject* const* values, std::size_t count, PyObject* names) {
  PyObject* const result = nb::detail::vectorcall(public_in(self).target, values, count, names);
  return result != nullptr ? result : fail(self, values, count, names);
}

PyObject* call_with_tuple(PyObject* self, PyObject* listed, PyObject* named) {
  if (PyObject* const result = PyObject_Call(public_in(self).target, listed, named)) return result;
  return fail(self, [&] {
    return std::pair(nb::handle(listed), named != nullptr ? nb::borrow(named) : nb::dict());
  });
}

/// Makes `method` the constructor of one of nanobind's classes. These never look `__init__` up, but
/// call the last one that nanobind has defined.
void set_constructor(const nb::type_object& type, nb::handle method) {
  type.attr("__init__") = method;  // So that the next is no overload of the first.
  const auto forward = [method](nb::handle self, const nb::args& listed, const nb::kwargs& named) {
    constexpr std::size_t few = 4;
    if (!named.empty() || listed.size() > few) return method(self, *listed, **named);
    // Unpacking as above costs more than a small constructor does, such as that of `Groups`.
    PyObject* values[few + 1] = {self.ptr()};
    std::size_t count = 1;
    for (const nb::handle value : listed) values[count++] = value.ptr();
    PyObject* const result = call(method.ptr(), values, count, nullptr);
    if (result == nullptr) throw nb::python_error();
    return nb::steal(result);
  };
  nb::cpp_function_def(forward, nb::scope(type), nb::name("__init__"), nb::is_method());
  // Neither is held by what calls it.
  nb::object(type.attr("__init__")).release();
  type.attr("__init__") = method.inc_ref();
}

PyObject* create(PyTypeObject* type, PyObject* arguments, PyObject* /*named*/) {
  PyObject* target = nullptr;
  if (PyArg_ParseTuple(arguments, "O", &target) == 0) return nullptr;
  PyObject* const self = PyType_GenericAlloc(type, 0);
  if (self == nullptr) return nullptr;
  public_in(self).entry = call;
  public_in(self).target = Py_NewRef(target);
  return self;
}

int visit_references(PyObject* self, visitproc visit, void* arg) {
  Py_VISIT(Py_TYPE(self));
  Py_VISIT(public_in(self).target);
  Py_VISIT(public_in(self).attributes);
  return 0;
}

void destroy(PyObject* self) {
  PyTypeObject* const type = Py_TYPE(self);
  PyObject_GC_UnTrack(self);
  PyObject_ClearWeakRefs(self);
  Py_XDECREF(public_in(self).target);
  Py_XDECREF(public_in(self).attributes);
  PyObject_GC_Del(self);
  Py_DECREF(type);
}

/// Asks the function of this name in `_signatures.py`, which is imported only then.
PyObject* ask(PyObject* self, void* question) {
  return or_null([&] {
    return nb::module_::import_("lanewise._signatures")
        .attr(static_cast<const char*>(question))(nb::handle(self));
  });
}

PyObject* text_of(PyObject* self) { return ask(self, const_cast<char*>("text_of")); }

/// Pickles and copies refer to it by its name, as they do to any function.
PyObject* reduce(PyObject* self, PyObject* /*nothing*/) {
  return PyObject_GetAttrString(self, "__qualname__");
}

PyObject* stay_unbound(PyObject* self, PyObject* /*instance*/, PyObject* /*type*/) {
  return Py_NewRef(self);
}

nb::handle bound_method;  // `types.MethodType`

PyObject* bind_to(PyObject* self, PyObject* instance, PyObject* /*type*/) {
  if (instance == nullptr || instance == Py_None) return Py_NewRef(self);
  return or_null([&] { return bound_method(nb::handle(self), nb::handle(instance)); });
}

nb::object make_type(const char* name, descrgetfunc get, unsigned flags) {
  static PyMemberDef members[] = {
      {"__wrapped__", T_OBJECT_EX, offsetof(Public, target), READONLY, nullptr},
      {"__vectorcalloffset__", T_PYSSIZET, offsetof(Public, entry), READONLY, nullptr},
      {"__dictoffset__", T_PYSSIZET, offsetof(Public, attributes), READONLY, nullptr},
      {"__weaklistoffset__", T_PYSSIZET, offsetof(Public, weak_references), READONLY, nullptr},
      {}};
  static PyGetSetDef properties[] = {
      {"__doc__", ask, nullptr, nullptr, const_cast<char*>("doc_of")},
      {"__signature__", ask, nullptr, nullptr, const_cast<char*>("signature_of")},
      {}};
  static PyMethodDef methods[] = {{"__reduce__", reduce, METH_NOARGS, nullptr}, {}};
  PyType_Slot slots[] = {{Py_tp_new, reinterpret_cast<void*>(create)},
                         {Py_tp_dealloc, reinterpret_cast<void*>(destroy)},
                         {Py_tp_traverse, reinterpret_cast<void*>(visit_references)},
                         {Py_tp_call, reinterpret_cast<void*>(call_with_tuple)},
                         {Py_tp_descr_get, reinterpret_cast<void*>(get)},
                         {Py_tp_repr, reinterpret_cast<void*>(text_of)},
                         {Py_tp_members, members},
                         {Py_tp_getset, properties},
                         {Py_tp_methods, methods},
                         {}};
  constexpr unsigned has_vectorcall = 1U << 11;  // The stable ABI names it only from 3.12 on.
  // CPython specialises the look-up of a method only if its type is immutable.
  flags |= Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC | has_vectorcall | Py_TPFLAGS_IMMUTABLETYPE;
  PyType_Spec spec{name, sizeof(Public), 0, flags, slots};
  PyObject* const type = PyType_FromSpec(&spec);
  if (type == nullptr) throw nb::python_error();
  return nb::steal(type);
}

}  // namespace

void bind_public_calls(nb::module_& module) {
  bound_method = nb::object(nb::module_::import_("types").attr("MethodType")).release();
  module.attr("Function") = make_type("lanewise._core.Function", stay_unbound, 0);
  module.attr("Method") = make_type("lanewise._core.Method", bind_to, Py_TPFLAGS_METHOD_DESCRIPTOR);
  module.def("set_constructor", set_constructor);
}

}  // namespace lanewise::python
