// Python's DLPack protocol: capsules, and the handshake between streams.
#include "bindings/dlpack.hpp"

#include <fmt/core.h>

#include "bindings/tensor.hpp"
#include "lanewise/tensor/dlpack.hpp"
#include "lanewise/tensor/elementwise.hpp"
#include "runtime/device/device_state.hpp"
#include "runtime/device/scopes.hpp"
#include "tensor/interop/dlpack_import.hpp"

namespace lanewise::python {
namespace {

namespace dlpack = detail::dlpack;

// A consumer renames a capsule when it takes over what is inside.
constexpr const char* versioned_name = "dltensor_versioned";
constexpr const char* unversioned_name = "dltensor";
constexpr const char* used_versioned_name = "used_dltensor_versioned";
constexpr const char* used_unversioned_name = "used_dltensor";
constexpr int no_handshake = -1;  // As a stream's number.

dlpack::Place place_from(nb::handle pair) {
  if (!is_sequence(pair) || nb::len(pair) != 2)
    refuse("DLPack", "a device type and a number", pair, "pass a pair such as (1, 0).");
  return {static_cast<dlpack::Place::Type>(Reader<int>::read(pair[0], "DLPack")),
          Reader<int>::read(pair[1], "DLPack")};
}

/// This thread's stream as the protocol numbers it: on CUDA, the default stream is 1 and not 0.
nb::object stream_number(const Device& device) {
  if (device.state().backend->runs_on_host) return nb::none();
  void* const handle = detail::ThreadChoice::route(device.state()).stream.queue->native_handle();
  if (handle == nullptr && dlpack::place_of(device).type == dlpack::Place::cuda) return nb::int_(1);
  return nb::int_(reinterpret_cast<std::uintptr_t>(handle));
}

nb::object ask_for_capsule(nb::handle producer, const nb::object& stream) {
  const nb::object method = producer.attr("__dlpack__");
  try {
    return method("stream"_a = stream, "max_version"_a = nb::make_tuple(1, 0));
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_TypeError)) throw;  // Producers from before 1.0 lack the keyword.
  }
  return method("stream"_a = stream);
}

Device device_for(dlpack::Place place, const std::optional<Device>& host) {
  return place.is_host() && host && host->state().backend->runs_on_host ? *host
                                                                        : dlpack::device_at(place);
}

/// Takes over what is in a producer's capsule.
template <class Managed>
Managed* take_from(const nb::object& capsule) {
  constexpr bool versioned = std::is_same_v<Managed, dlpack::Versioned>;
  constexpr const char* name = versioned ? versioned_name : unversioned_name;
  if (PyCapsule_IsValid(capsule.ptr(), name) == 0) return nullptr;
  auto* const managed = static_cast<Managed*>(PyCapsule_GetPointer(capsule.ptr(), name));
  PyCapsule_SetName(capsule.ptr(), versioned ? used_versioned_name : used_unversioned_name);
  return managed;
}

/// The package of the Python code that is calling, such as "torch" for `torch.from_dlpack`.
std::string calling_package() {
  PyObject* const globals = PyEval_GetGlobals();
  PyObject* const name = globals != nullptr ? PyDict_GetItemString(globals, "__name__") : nullptr;
  const std::string module = name != nullptr ? nb::str(name).c_str() : "";
  return module.substr(0, module.find('.'));
}

/// Prepares for the library that asks for a tensor, which the protocol does not name.
void greet_consumer(const Tensor& x) {
  const std::string caller = calling_package();
  // PyTorch has no negative strides, and its import aborts the process on one.
  if (caller == "torch" && x.layout().first() < x.layout().offset) {
    throw BufferError(fmt::format("PyTorch is given a view with the negative strides {}.",
                                  to_string(x.strides())),
                      "give it a copy, as in lw.asarray(x, copy=True).");
  }
  // CuPy asks from compiled code, so it may be behind any other caller.
  Library* const library = caller == "jax" || x.device().state().backend->runs_on_host
                               ? nullptr
                               : Library::named(caller == "torch" ? "torch" : "cupy");
  if (library != nullptr) library->share(*without_gil([&] { return x.evaluated(); }).allocation);
}

/// JAX's arrays must never change, but its capsules do not say so.
bool is_immutable(nb::handle producer) {
  const std::string module = nb::str(producer.type().attr("__module__")).c_str();
  return module.starts_with("jax.") || module.starts_with("jaxlib.");
}

/// The driver's stream that a consumer names, or nothing if it asks for no ordering.
std::optional<void*> consumer_stream(nb::handle stream, const Device& device) {
  if (stream.is_none()) return nullptr;
  const auto number = Reader<std::int64_t>::read(stream, "__dlpack__");
  if (number == no_handshake) return std::nullopt;
  // CUDA's driver has the protocol's 1 and 2 as handles for the same two default streams.
  const dlpack::Place::Type type = dlpack::place_of(device).type;
  if (type != dlpack::Place::cpu && (number == 0 || number > (type == dlpack::Place::cuda ? 0 : 2)))
    return reinterpret_cast<void*>(number);
  throw BufferError(fmt::format("{} has no stream {}.", device.name(), number),
                    "pass stream=None.");
}

template <class Managed>
nb::object make_capsule(void* managed) {
  static constexpr const char* name =
      std::is_same_v<Managed, dlpack::Versioned> ? versioned_name : unversioned_name;
  return nb::steal(PyCapsule_New(managed, name, [](PyObject* capsule) {
    if (PyCapsule_IsValid(capsule, name) == 0) return;
    const nb::error_scope keep_error;
    auto* const unused = static_cast<Managed*>(PyCapsule_GetPointer(capsule, name));
    unused->deleter(unused);
  }));
}

nb::object export_tensor(const Tensor& x, nb::handle stream, nb::handle max_version,
                         nb::handle dl_device, Given<std::optional<bool>> copy_given) try {
  const std::optional<bool> copy = copy_given.read("__dlpack__");
  const dlpack::Place own = dlpack::place_of(x.device());
  const dlpack::Place wanted = dl_device.is_none() ? own : place_from(dl_device);
  if (wanted != own && copy == false) {
    throw BufferError(fmt::format("a tensor on {} is asked for on another device, without a copy.",
                                  x.device().name()),
                      "leave out copy=False.");
  }
  const Tensor shared = without_gil([&] {
    if (wanted != own) return x.to(dlpack::device_at(wanted));
    return copy == true ? copy_of(x) : x;
  });
  greet_consumer(shared);
  const DLPackOptions options{consumer_stream(stream, shared.device())};
  const Shape version =
      max_version.is_none() ? Shape(0) : Reader<Shape>::read(max_version, "__dlpack__");
  if (version[0] < 1) {
    return make_capsule<dlpack::Unversioned>(
        without_gil([&] { return to_dlpack_unversioned(shared, options); }));
  }
  void* const managed = without_gil([&] { return to_dlpack(shared, options); });
  if (shared.storage() != x.storage())
    static_cast<dlpack::Versioned*>(managed)->flags |= dlpack::Versioned::copied;
  return make_capsule<dlpack::Versioned>(managed);
} catch (const Unsupported& error) {
  throw BufferError(error);
}

}  // namespace

bool has_dlpack(nb::handle object) { return nb::hasattr(object, "__dlpack_device__"); }

bool is_on_host(nb::handle producer) {
  return place_from(producer.attr("__dlpack_device__")()).is_host();
}

std::optional<BorrowedArray> BorrowedArray::of(Library& library, nb::handle array) {
  dlpack::Versioned* exported = nullptr;
  if (library.api != nullptr) {
    // Only `__dlpack__` refuses a tensor whose gradient a write would spoil.
    static const nb::handle requires_grad = PyUnicode_InternFromString("requires_grad");
    if (nb::getattr(array, requires_grad, nb::none()).is(Py_True)) return std::nullopt;
    if (library.api->export_unordered(array.ptr(), &exported) != 0) {
      PyErr_Clear();  // The slow way meets the same error, and reports it.
      return std::nullopt;
    }
  } else if (!is_on_host(array)) {
    exported = take_from<dlpack::Versioned>(ask_for_capsule(array, nb::int_(no_handshake)));
  }
  Managed managed(exported, [](dlpack::Versioned* ended) {
    if (ended->deleter != nullptr) ended->deleter(ended);
  });
  if (managed == nullptr || managed->major != 1) return std::nullopt;
  // Asking is slow, and only complex numbers and their imaginary parts have such flags.
  const dlpack::View& view = managed->view;
  const int last = view.rank - 1;
  if (last < 0 || view.type.code == dlpack::Type::complex || view.shape[last] < 2 ||
      (view.strides != nullptr && view.strides[last] != 1))
    library.require_plain(array);
  return BorrowedArray(library, std::move(managed));
}

detail::ArrayRef BorrowedArray::array(const std::optional<Device>& host) const try {
  const dlpack::View& view = managed_->view;
  thread_local std::pair<dlpack::Place, detail::DeviceState*> last;  // Finding a GPU takes longer.
  if (last.second == nullptr || last.first != view.place || view.place.is_host())
    last = {view.place, &device_for(view.place, host).state()};
  const std::shared_ptr<void> owns_nothing(std::shared_ptr<void>(), library_);
  detail::ArrayRef array = dlpack::array_over(
      view, *last.second, owns_nothing, (managed_->flags & dlpack::Versioned::read_only) == 0);
  array.allocation->peer = library_;
  return array;
} catch (const Unsupported& error) {
  throw BufferError(error);
}

Tensor borrow_tensor(nb::handle producer, std::optional<Device> host) try {
  const dlpack::Place place = place_from(producer.attr("__dlpack_device__")());
  const Device device = without_gil([&] { return device_for(place, host); });
  Library* const library = Library::of(producer);
  if (library != nullptr) library->require_plain(producer);
  const nb::object capsule =
      ask_for_capsule(producer, library != nullptr && !place.is_host() ? nb::int_(no_handshake)
                                                                       : stream_number(device));
  const std::shared_ptr<detail::Peer> peer =
      library != nullptr ? library->peer_for(producer) : nullptr;
  const bool immutable = is_immutable(producer);
  auto* const versioned = take_from<dlpack::Versioned>(capsule);
  auto* const unversioned = take_from<dlpack::Unversioned>(capsule);
  if (versioned == nullptr && unversioned == nullptr)
    refuse("DLPack", "an unused capsule", capsule, "return a new one from each __dlpack__ call.");
  const WithoutGil released;
  const Scope scope = device.use();
  const Tensor x =
      versioned != nullptr ? dlpack::borrow(versioned, peer) : dlpack::borrow(unversioned, peer);
  return x.viewed(x.layout(), x.is_writable() && !immutable);
} catch (const Unsupported& error) {
  throw BufferError(error);
}

void bind_dlpack(nb::module_& module) {
  tensor_class()
      .def("__dlpack__", export_tensor, nb::kw_only(), "stream"_a = nb::none(),
           "max_version"_a = nb::none(), "dl_device"_a = nb::none(), "copy"_a = nb::none())
      .def("__dlpack_device__", [](const Tensor& x) {
        const dlpack::Place place = dlpack::place_of(x.device());
        return Shape{static_cast<int>(place.type), place.ordinal};
      });
  module.def("is_on_host", is_on_host);
  module.def(
      "borrow",
      [](nb::handle producer, Given<std::optional<Device>> host) {
        return borrow_tensor(producer, host.read("from_dlpack"));
      },
      "producer"_a, "host"_a.none());
}

}  // namespace lanewise::python
