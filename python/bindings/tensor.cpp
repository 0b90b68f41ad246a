// A tensor's attributes, and its traffic with the host.
#include "bindings/tensor.hpp"

#include <fmt/core.h>

#include <complex>

#include "bindings/host_data.hpp"
#include "lanewise/tensor/elementwise.hpp"
#include "lanewise/tensor/reductions.hpp"
#include "runtime/memory/observer.hpp"
#include "runtime/streams/faults.hpp"
#include "tensor/complex/complex.hpp"

namespace lanewise::python {
namespace {

void read_into(const Tensor& x, nb::handle array) {
  const HostData host = HostData::target(array, "read_into");
  const detail::HostArray target = host.scalars("read_into");
  without_gil([&] { x.read_host(target); });
}

NumpyArray copy_to_host(const Tensor& x) {
  NumpyArray result = numpy_empty(x.shape(), numpy_dtype(x.dtype()));
  read_into(x, result.array);
  return result;
}

NumpyArray array_protocol(const Tensor& x, nb::handle dtype, nb::handle copy) {
  if (copy.is(Py_False)) {
    throw ValueError("NumPy asks for a tensor's elements without a copy.",
                     "allow the copy, or share a cpu tensor with np.from_dlpack.");
  }
  const detail::KeepFaults kept;  // NumPy may swallow the exception, as `array_equal` does.
  NumpyArray result = copy_to_host(x);
  if (dtype.is_none()) return result;
  return {result.array.attr("astype")(dtype, "copy"_a = false)};
}

nb::object complex_item(const Tensor& x) {
  const auto value = without_gil([&] { return x.item<std::complex<double>>(); });
  return nb::steal(PyComplex_FromDoubles(value.real(), value.imag()));
}

nb::object only_item(const Tensor& x) {
  if (detail::is_complex(x.dtype())) return complex_item(x);
  if (detail::is_float(x.dtype())) return nb::cast(without_gil([&] { return x.item<double>(); }));
  if (x.dtype() == uint64) return nb::cast(without_gil([&] { return x.item<std::uint64_t>(); }));
  const auto value = without_gil([&] { return x.item<std::int64_t>(); });
  return x.dtype() == bool_ ? nb::cast(value != 0) : nb::cast(value);
}

bool truth_of(const Tensor& x) {
  if (x.size() == 1) return without_gil([&] { return x.item<bool>(); });
  throw ValueError(
      fmt::format("a tensor of shape {} is used as a condition.", to_string(x.shape())),
      "reduce it with lw.any or lw.all.");
}

nb::object as_index(const Tensor& x) {
  const detail::KeepFaults kept;  // NumPy tries this first on an index, and goes on if it fails.
  if (x.rank() == 0 && detail::is_integer(x.dtype())) return only_item(x);
  throw TypeError(fmt::format("a tensor of {} with shape {} is used as an integer.",
                              to_string(x.dtype()), to_string(x.shape())),
                  "index it down to no axes, and convert it with int().");
}

nb::str formatted(nb::pointer_and_handle<Tensor> x, const nb::str& spec) {
  if (nb::len(spec) == 0) return nb::str(x.h);
  const detail::Unobserved unobserved;  // Text carries no derivative.
  return nb::str(only_item(*x.p).attr("__format__")(spec));
}

std::int64_t length_of(const Tensor& x) {
  if (x.rank() != 0) return x.shape()[0];
  throw TypeError("a tensor without axes has no length and no rows.", "read it with item().");
}

/// The result of `read_async`.
struct PendingArray {
  HostData host;
  Waiting<PendingCopy> copy;
};

PendingArray read_async(const Tensor& x, nb::handle out) {
  HostData host = HostData::target(
      out.is_none() ? numpy_empty(x.shape(), numpy_dtype(x.dtype())).array : out, "read_async");
  const detail::HostArray target = host.scalars("read_async").as(x.shape());
  detail::require_dtype(x.dtype(), target.type, "read_async");
  return {std::move(host),
          without_gil([&] { return PendingCopy(contiguous(x).evaluated(), target); })};
}

void bind_host_traffic(nb::module_& module) {
  nb::class_<PendingArray>(module, "PendingRead", "The result of `Tensor.read_async`.")
      .def(
          "ready", [](const PendingArray& self) { return self.copy->ready(); },
          nb::call_guard<WithoutGil>(), "Whether `get` would return without waiting.")
      .def(
          "get",
          [](const PendingArray& self) {
            without_gil([&] { self.copy->get(); });
            return NumpyArray{self.host.array};
          },
          "Waits, and gives the array.");
  tensor_class()
      .def("numpy", copy_to_host, "A copy on the host. It waits.")
      .def("read_into", read_into, "out"_a,
           "Fills a NumPy array of the same shape and dtype, with any strides. It waits.")
      .def("read_async", read_async, "out"_a = nb::none(),
           "Starts reading the elements as they are now, into `out` or a new array.")
      .def(
          "write",
          [](const Tensor& x, nb::handle array) {
            const HostData host(array, "write");
            const detail::HostArray source = host.scalars("write");
            without_gil([&] { x.write_host(source); });
          },
          "array"_a, "Replaces the elements by those of a host array of the same shape and dtype.")
      .def("item", only_item, nb::sig("def item(self) -> typing.Any"),
           "The only element. It waits.")
      .def("__array__", array_protocol, "dtype"_a = nb::none(), "copy"_a = nb::none())
      .def("__format__", formatted)
      .def("__bool__", truth_of)
      .def("__index__", as_index, nb::sig("def __index__(self) -> int"))
      .def("__int__",
           [](const Tensor& x) {
             const detail::Unobserved unobserved;  // A whole number has no derivative.
             detail::tensor::require_kept_parts(x.dtype(), int64, "int");
             return nb::int_(only_item(x));
           })
      .def("__float__",
           [](const Tensor& x) {
             detail::tensor::require_kept_parts(x.dtype(), float64, "float");
             return nb::float_(only_item(x));
           })
      .def("__complex__", complex_item, nb::sig("def __complex__(self) -> complex"))
      .def(
          "__str__", [](const Tensor& x) { return to_string(x); }, nb::call_guard<WithoutGil>())
      .def(
          "__repr__",
          [](const Tensor& x) {
            const std::string text = to_string(x);
            return fmt::format("Tensor({}{}, dtype={}, device='{}')",
                               text.find('\n') == std::string::npos ? "" : "\n", text,
                               to_string(x.dtype()), x.device().name());
          },
          nb::call_guard<WithoutGil>());
}

nb::object array_namespace(const Tensor& /*x*/, nb::handle version) {
  if (version.is_none() ||
      nb::cast<bool>(nb::make_tuple("2021.12", "2022.12", "2023.12", "2024.12", "2025.12")
                         .attr("__contains__")(version)))
    return nb::module_::import_("lanewise");
  throw ValueError(fmt::format("the array API's version {} is asked for.", describe(version)),
                   "ask for 2025.12 or an earlier one.");
}

}  // namespace

std::vector<Tensor> tensors_in(const nb::args& given, const char* function) {
  std::vector<Tensor> tensors;
  tensors.reserve(given.size());
  for (const nb::handle each : given) tensors.push_back(Reader<Tensor>::read(each, function));
  return tensors;
}

void bind_tensor(nb::module_& module) {
  nb::class_<Tensor> tensor(
      module, "Tensor", nb::is_final(), nb::is_weak_referenceable(),
      "An array on a device, with NumPy's rules. Make one with `asarray`, `zeros` and the like.\n\n"
      "Its work is deferred and fused, and behaves as if it ran at once.");
  tensor.def_prop_ro("shape", &Tensor::shape, "The size of each axis.")
      .def_prop_ro("ndim", &Tensor::rank, "The number of axes.")
      .def_prop_ro("size", &Tensor::size, "The number of elements.")
      .def_prop_ro("dtype", &Tensor::dtype, "The type of the elements.")
      .def_prop_ro("device", &Tensor::device, "The device that holds it.")
      .def_prop_ro("T", &Tensor::T, "A view with the axes in reverse order.")
      .def_prop_ro("mT", &matrix_transpose, "A view with the last two axes swapped.")
      .def("__len__", length_of)
      .def("__iter__",
           [](nb::pointer_and_handle<Tensor> x) {
             length_of(*x.p);
             return nb::steal<nb::typed<nb::iterator, Tensor>>(PySeqIter_New(x.h.ptr()));
           })
      .def("__array_namespace__", array_namespace, nb::kw_only(), "api_version"_a = nb::none());
  // So that `array + tensor` comes to the tensor, and is not computed on the host unnoticed.
  tensor.attr("__array_priority__") = 100;
  define(
      tensor, "to", +[](Tensor x, Device device) { return x.to(device); }, "device"_a,
      "A copy on another device, or this tensor if it is there already.");
  tensor.def(
      "to_device",
      [](const Tensor& x, Given<Device> given, nb::handle stream) {
        if (!stream.is_none())
          refuse("to_device", "no stream", stream, "call it inside `with stream.use():`.");
        const Device device = given.read("to_device");
        return without_gil([&] { return x.to(device); });
      },
      "device"_a, nb::kw_only(), "stream"_a = nb::none(), "The standard's name for `to`.");
  for (const char* name : {"__copy__", "__deepcopy__"}) {
    tensor.def(name, [](const Tensor& x, const nb::args& /*memo*/) {
      return without_gil([&] { return copy_of(x); });
    });
  }
  bind_host_traffic(module);
  module.def(
      "eval",
      [](Given<Tensor> x) {
        const Tensor tensor = x.read("eval");
        without_gil([&] { tensor.evaluated(); });
        return nb::borrow(x.object);
      },
      nb::sig("def eval(x: Tensor, /) -> Tensor"),
      "Queues the work behind tensors, which is scheduled together, and gives them back.");
  module.def(
      "eval",
      [](const nb::args& given) -> nb::tuple {
        std::vector<Tensor> tensors = tensors_in(given, "eval");
        without_gil([&] { eval(std::move(tensors)); });
        return given;
      },
      nb::sig("def eval(*tensors: Tensor) -> tuple[Tensor, ...]"));
  module.def(
      "explain",
      [](const nb::args& given) {
        const std::vector<Tensor> tensors = tensors_in(given, "explain");
        return without_gil([&] { return explain(tensors); });
      },
      nb::sig("def explain(*tensors: Tensor) -> str"),
      "What `eval` would do, without doing it: a line for each kernel, with the bytes that it "
      "moves.");
}

}  // namespace lanewise::python
