// Python's DLPack protocol: capsules, and the handshake between streams.
#include "bindings/dlpack.hpp"

#include <fmt/core.h>

#include "bindings/tensor.hpp"
#include "lanewise/tensor/dlpack.hpp"
#include "lanewise/tensor/elementwise.hpp"
#include "runtime/device_state.hpp"
#include "runtime/scopes.hpp"
#include "tensor/dlpack_abi.hpp"

namespace lanewise::python {
namespace {

namespace dlpack = detail::dlpack;

// A consumer renames a capsule when it takes over what is inside.
constexpr const char* versioned_name = "dltensor_versioned";
constexpr const char* unversioned_name = "dltensor";
constexpr const char* used_versioned_name = "used_dltensor_versioned";
constexpr const char* used_unversioned_name = "used_dltensor";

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

/// The table that a producer's class may offer since DLPack 1.2. Its functions give 0 for success.
struct ExchangeApi {
  std::uint32_t major, minor;
  void* earlier_version;
  void* allocate;
  int (*export_unordered)(void* object, dlpack::Versioned** managed);
  void* import_managed;
  void* view_of;
  int (*current_stream)(dlpack::Place::Type type, std::int32_t ordinal, void** stream);
};

/// Whether the work of the producer's current stream comes before this thread's without a wait.
bool is_ordered_already(const ExchangeApi& api, dlpack::Place place) {
  void* theirs = nullptr;
  if (place.is_host() || api.current_stream(place.type, place.ordinal, &theirs) != 0) return false;
  detail::DeviceState& device = without_gil([&] { return dlpack::device_at(place); }).state();
  const detail::StreamState& ours = detail::ThreadChoice::route(device).stream;
  return theirs == ours.queue->native_handle() ||
         (theirs == nullptr && &ours == &device.default_stream());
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
  if (number == -1) return std::nullopt;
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
    return copy == true ? astype(x, x.dtype()) : x;
  });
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

std::optional<Tensor> borrow_quickly(nb::handle producer) try {
  constexpr const char* name = "dlpack_exchange_api";
  const nb::object capsule = nb::getattr(producer.type(), "__dlpack_c_exchange_api__", nb::none());
  if (PyCapsule_IsValid(capsule.ptr(), name) == 0) return std::nullopt;
  const auto& api = *static_cast<const ExchangeApi*>(PyCapsule_GetPointer(capsule.ptr(), name));
  // Only `__dlpack__` refuses a tensor whose gradient a write would spoil.
  if (api.major != 1 || nb::getattr(producer, "requires_grad", nb::none()).is(Py_True))
    return std::nullopt;
  dlpack::Versioned* exported = nullptr;
  const bool failed = api.export_unordered(producer.ptr(), &exported) != 0;
  const auto give_back = [](dlpack::Versioned* unused) {
    if (unused->deleter != nullptr) unused->deleter(unused);
  };
  std::unique_ptr<dlpack::Versioned, decltype(give_back)> managed(failed ? nullptr : exported);
  if (failed || managed->major != 1 || !is_ordered_already(api, managed->view.place)) {
    PyErr_Clear();  // The slow way meets the same error, and reports it.
    return std::nullopt;
  }
  const WithoutGil released;
  return from_dlpack(reinterpret_cast<DLManagedTensorVersioned*>(managed.release()));
} catch (const Unsupported& error) {
  throw BufferError(error);
}

Tensor borrow_tensor(nb::handle producer, std::optional<Device> host) try {
  const dlpack::Place place = place_from(producer.attr("__dlpack_device__")());
  const Device device = place.is_host() && host && host->state().backend->runs_on_host
                            ? *host
                            : without_gil([&] { return dlpack::device_at(place); });
  const nb::object capsule = ask_for_capsule(producer, stream_number(device));
  const bool versioned = PyCapsule_IsValid(capsule.ptr(), versioned_name) != 0;
  if (!versioned && PyCapsule_IsValid(capsule.ptr(), unversioned_name) == 0)
    refuse("DLPack", "an unused capsule", capsule, "return a new one from each __dlpack__ call.");
  const bool immutable = is_immutable(producer);
  void* const managed =
      PyCapsule_GetPointer(capsule.ptr(), versioned ? versioned_name : unversioned_name);
  PyCapsule_SetName(capsule.ptr(), versioned ? used_versioned_name : used_unversioned_name);
  const WithoutGil released;
  const Scope scope = device.use();
  const Tensor x = versioned ? from_dlpack(static_cast<DLManagedTensorVersioned*>(managed))
                             : from_dlpack(static_cast<DLManagedTensor*>(managed));
  return {x.storage(), x.layout(), x.is_writable() && !immutable};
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
