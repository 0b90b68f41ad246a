#include "bindings/pointers.hpp"

#include <fmt/core.h>

#include "bindings/buffer.hpp"
#include "bindings/define.hpp"
#include "bindings/host_data.hpp"
#include "platform/dlpack_devices.hpp"
#include "tensor/graph/storage.hpp"
#include "tensor/interop/pointer_import.hpp"

namespace lanewise::python {
namespace {

using namespace detail;

/// The one stream that an array's producer names.
class NamedStream : public Peer {
 public:
  explicit NamedStream(void* stream) : stream_(stream) {}

  void add_streams(DeviceState& /*device*/, Streams& streams) override { streams.add(stream_); }
  Peer& lasting() override {
    static auto& default_stream = *new NamedStream(nullptr);
    return default_stream;
  }

 private:
  void* stream_;
};

/// Keeps an object until the memory is given back, on whichever thread that is, and then calls it
/// with the address if `calls`.
std::function<void(void*)> deleter_holding(nb::handle object, bool calls) {
  const std::shared_ptr<PyObject> held(object.inc_ref().ptr(), [](PyObject* ended) {
    if (!nb::is_alive()) return;
    const nb::gil_scoped_acquire gil;
    Py_DECREF(ended);
  });
  return [held, calls](void* pointer) {
    if (!calls || !nb::is_alive()) return;
    const nb::gil_scoped_acquire gil;
    const nb::error_scope keep_error;
    try {
      nb::handle(held.get())(reinterpret_cast<std::uintptr_t>(pointer));
    } catch (nb::python_error& error) {
      error.discard_as_unraisable(held.get());
    }
  };
}

/// A `Tensor` for numbers, and else a `Buffer`.
struct Holder {
  Holder(nb::handle given, const char* function) {
    if (const std::optional<DType> type = dtype_from(given)) {
      element = &scalar_element(*type);
      return;
    }
    dtype = nb::getattr(given, "dtype", given);
    if (!nb::isinstance(dtype, numpy().attr("dtype")) || dtype.attr("names").is_none())
      refuse(function, "the type of a number or a struct", given,
             "pass one such as lw.float32. For vectors, give their numbers an axis of the shape.");
    element = &element_of_dtype(dtype, function);
  }

  nb::object over(const Device& device, std::int64_t address, const Shape& shape,
                  const PointerOptions& options, bool writable,
                  const std::shared_ptr<Peer>& peer = {}) const {
    const auto borrow = [&] {
      return array_at(device, reinterpret_cast<void*>(address), *element, shape, options, writable,
                      dtype.is_valid(), peer);
    };
    if (dtype.is_valid()) return nb::cast(RecordBuffer{without_gil(borrow), dtype});
    return nb::cast(without_gil([&] { return Storage::wrap(borrow()); }));
  }

  const ElementType* element = nullptr;
  nb::object dtype;  // Of a struct.
};

nb::object wrap_pointer(Given<std::int64_t> address, Given<Shape> shape, nb::handle dtype,
                        Given<Device> device, Given<std::optional<Shape>> strides,
                        nb::handle deleter, Given<bool> read_only) {
  constexpr const char* name = "from_pointer";
  if (!number_of(address.object, name))
    refuse(name, "an address as an int", address.object,
           "pass p.value for a c_void_p, ctypes.addressof(p.contents) for another ctypes pointer, "
           "or x.ctypes.data for a NumPy array, which asarray also shares.");
  PointerOptions options{strides.read(name).value_or(Shape())};
  if (!deleter.is_none()) {
    if (PyCallable_Check(deleter.ptr()) == 0)
      refuse(name, "a function as its deleter", deleter, "pass one that takes the address.");
    options.deleter = deleter_holding(deleter, true);
  }
  return Holder(dtype, name)
      .over(device.read(name), address.read(name), shape.read(name), options,
            !read_only.read(name));
}

std::uintptr_t address_of(nb::handle x) {
  if (const auto* buffer = instance_of<RecordBuffer>(x))
    return reinterpret_cast<std::uintptr_t>(
        without_gil([&] { return address_of_array(buffer->array); }));
  const Tensor tensor = Reader<Tensor>::read(x, "pointer_of");
  return reinterpret_cast<std::uintptr_t>(without_gil([&] { return pointer_of(tensor); }));
}

constexpr const char* interface_name = "__cuda_array_interface__";

[[noreturn]] void refuse_interface(nb::handle object, const std::string& problem, const char* fix) {
  throw BufferError(
      fmt::format("the {} of a {} {}.", interface_name, nb::inst_name(object).c_str(), problem),
      fix);
}

/// NumPy's dtype for an interface's `typestr` and `descr`.
nb::object dtype_described(nb::handle object, const nb::object& get) {
  nb::object dtype;
  try {
    dtype = numpy().attr("dtype")(nb::str(get("typestr")));
    if (nb::str(dtype.attr("kind")).equal(nb::str("V")) && !get("descr").is_none())
      dtype = numpy().attr("lib").attr("format").attr("descr_to_dtype")(get("descr"));
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_TypeError) && !error.matches(PyExc_ValueError)) throw;
    refuse_interface(object, "names no type", "give it a typestr, such as \"<f4\".");
  }
  if (!nb::cast<bool>(dtype.attr("isnative")))
    refuse_interface(object, "has another byte order", "convert it to this machine's.");
  return dtype;
}

}  // namespace

bool has_cuda_interface(nb::handle object) { return nb::hasattr(object, interface_name); }

nb::object borrow_cuda_array(nb::handle object) {
  const nb::object interface = object.attr(interface_name);
  const nb::object get = nb::getattr(interface, "get", nb::none());
  const nb::object data = get.is_none() ? nb::none() : get("data");
  if (!is_sequence(data) || nb::len(data) != 2)
    refuse_interface(object, "has no data", "give it a pair of an address and a read-only flag.");
  if (!get("mask").is_none())
    refuse_interface(object, "has a mask, which would be lost", "fill the masked elements first.");
  const Holder holder(dtype_described(object, get), interface_name);
  const Shape shape = Reader<Shape>::read(get("shape"), interface_name);
  PointerOptions options{
      Reader<std::optional<Shape>>::read(get("strides"), interface_name).value_or(Shape()),
      deleter_holding(object, false)};
  for (int axis = 0; axis < options.strides.rank(); ++axis) {
    if (shape[axis] > 1 && options.strides[axis] % holder.element->size != 0)
      refuse_interface(object, "has strides that split its elements", "pass a contiguous copy.");
    options.strides[axis] /= holder.element->size;
  }
  // As for the driver, 1 and 2 stand for the two default streams.
  const auto stream = Reader<std::optional<std::int64_t>>::read(get("stream"), interface_name);
  if (stream == 0) refuse_interface(object, "has the stream 0", "give 1 for the default stream.");
  const auto peer =
      stream ? std::make_shared<NamedStream>(reinterpret_cast<void*>(*stream)) : nullptr;
  const auto address =
      Reader<std::optional<std::int64_t>>::read(data[0], interface_name).value_or(0);
  const Device device = without_gil([&] { return dlpack::cuda_device_holding(address); });
  return holder.over(device, address, shape, options, !nb::bool_(nb::handle(data[1])), peer);
}

void bind_pointers(nb::module_& module) {
  module.def(
      "from_pointer", wrap_pointer, "address"_a.none(), "shape"_a, "dtype"_a.none(), nb::kw_only(),
      "device"_a, "strides"_a = nb::none(), "deleter"_a = nb::none(), "read_only"_a = false,
      nb::sig("def from_pointer(address: int, shape: int | collections.abc.Sequence[int], "
              "dtype: typing.Any, *, device: Device | str, strides: "
              "collections.abc.Sequence[int] | None = None, deleter: "
              "collections.abc.Callable[[int], object] | None = None, read_only: bool = False) "
              "-> typing.Any"),
      "A tensor over memory that the device can reach, or for a struct's dtype a Buffer.\n\n"
      "Strides count elements. `deleter(address)` is called once the last handle is gone and "
      "the work on the memory has ended; without one, the memory must last that long.");
  module.def("pointer_of", address_of, "x"_a.none(),
             nb::sig("def pointer_of(x: Tensor | Buffer, /) -> int"),
             "The address of the element whose indices are all zero. It lasts as long as a handle "
             "to the memory.");
  module.def("borrow_cuda_array", borrow_cuda_array,
             nb::sig("def borrow_cuda_array(x: object, /) -> typing.Any"));
}

}  // namespace lanewise::python
