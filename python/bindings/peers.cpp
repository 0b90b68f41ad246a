#include "bindings/peers.hpp"

#include <array>

#include "bindings/gil.hpp"
#include "platform/dlpack_devices.hpp"
#include "runtime/device/device_state.hpp"

namespace lanewise::python {
namespace {

using namespace detail;

constexpr std::array names = {"torch", "cupy"};
std::array<std::atomic<Library*>, names.size()> libraries = {};

/// One array, whose library must hear of writes.
class BorrowedArray : public Peer {
 public:
  BorrowedArray(Library& library, nb::handle array) : library_(library), array_(array.inc_ref()) {}
  ~BorrowedArray() override {
    if (!nb::is_alive()) return;
    const nb::gil_scoped_acquire gil;
    array_.dec_ref();
  }
  BorrowedArray(const BorrowedArray&) = delete;
  BorrowedArray& operator=(const BorrowedArray&) = delete;

  void add_streams(DeviceState& device, Streams& streams) override {
    library_.add_streams(device, streams);
  }
  void note_write() override {
    const WithGil gil;
    library_.note_write_to(array_);
  }
  Peer& lasting() override { return library_; }

 private:
  Library& library_;
  nb::handle array_;
};

/// For memory that has been given to both.
struct EveryLibrary : Peer {
  void add_streams(DeviceState& device, Streams& streams) override {
    for (Library* const library : libraries) library->add_streams(device, streams);
  }
};

dlpack::Place place_of(DeviceState& device) {
  thread_local const DeviceState* last = nullptr;
  thread_local dlpack::Place place{};
  if (std::exchange(last, &device) != &device) place = dlpack::place_of(Device(device));
  return place;
}

}  // namespace

Library::Library(nb::handle description)
    : array_type_(description.attr("array_type")),
      current_stream_(description.attr("current_stream")),
      note_write_(description.attr("note_write")),
      is_negated_(description.attr("is_negated")) {
  constexpr const char* name = "dlpack_exchange_api";
  const nb::object capsule = nb::getattr(array_type_, "__dlpack_c_exchange_api__", nb::none());
  if (PyCapsule_IsValid(capsule.ptr(), name) == 0) return;
  const auto* table = static_cast<const ExchangeApi*>(PyCapsule_GetPointer(capsule.ptr(), name));
  if (table->major == 1) api = table;
}

Library* Library::named(std::string_view name) {
  for (std::size_t k = 0; k < names.size(); ++k) {
    if (name != names[k]) continue;
    if (libraries[k] == nullptr &&
        PyDict_GetItemString(PyImport_GetModuleDict(), names[k]) != nullptr) {
      const nb::object description =
          nb::module_::import_("lanewise._peers").attr("library")(names[k]);
      if (!description.is_none()) libraries[k] = new Library(description);
    }
    return libraries[k];
  }
  return nullptr;
}

Library* Library::of(nb::handle array) {
  for (const char* name : names) {
    Library* const library = named(name);
    if (library != nullptr && PyObject_TypeCheck(array.ptr(), reinterpret_cast<PyTypeObject*>(
                                                                  library->array_type_.ptr())) != 0)
      return library;
  }
  return nullptr;
}

void Library::add_streams(DeviceState& device, Streams& streams) {
  const dlpack::Place place = place_of(device);
  void* stream = nullptr;
  if (api == nullptr || api->current_stream(place.type, place.ordinal, &stream) != 0) {
    const WithGil gil;
    stream = reinterpret_cast<void*>(nb::cast<std::uintptr_t>(current_stream_(place.ordinal)));
  }
  streams.add(stream);
}

void Library::note_write_to(nb::handle array) const {
  if (!note_write_.is_none()) note_write_(array);
}

void Library::require_plain(nb::handle array) const {
  if (is_negated_.is_none() || !is_negated_(array).is(Py_True)) return;
  throw BufferError(
      "a tensor of PyTorch's is negated or conjugated by a flag, and not in its memory.",
      "pass x.resolve_neg().resolve_conj().");
}

std::shared_ptr<Peer> Library::peer_for(nb::handle array) {
  return std::make_shared<BorrowedArray>(*this, array);
}

void Library::share(Allocation& allocation) {
  static EveryLibrary& every = *new EveryLibrary;
  Peer* earlier = nullptr;
  if (allocation.peer.compare_exchange_strong(earlier, this)) return;
  if (earlier != this && earlier == &earlier->lasting()) allocation.peer = &every;
}

}  // namespace lanewise::python
