// Devices, streams, events and graphs.
#include <fmt/core.h>
#include <nanobind/stl/vector.h>

#include <functional>
#include <thread>

#include "bindings/define.hpp"
#include "lanewise/compute/stream.hpp"

namespace lanewise::python {
namespace {

using StreamObject = Waiting<Stream>;
using EventObject = Waiting<Event>;
using Released = nb::call_guard<WithoutGil>;

/// The functions to call after each `synchronize`, which complete downloads that nobody waits for.
nb::handle after_synchronize() {
  static const nb::handle functions = nb::list().release();
  return functions;
}

template <class Waitable>
void synchronize(const Waitable& work) {
  without_gil([&] { work.synchronize(); });
  for (const nb::handle function : after_synchronize()) function();
}

/// The result of `use()`, whose choice holds inside a `with` block.
class Choice {
 public:
  explicit Choice(std::function<Scope()> make) : make_(std::move(make)) {}
  Choice(Choice&&) = default;
  ~Choice() = default;

  void enter() {
    entered_.push_back({std::this_thread::get_id(), std::unique_ptr<Scope>(new Scope(make_()))});
  }
  void leave() {
    for (auto entry = entered_.end(); entry != entered_.begin();) {
      if ((--entry)->thread != std::this_thread::get_id()) continue;
      entered_.erase(entry);
      return;
    }
    throw ValueError("a use() block is left on a thread that did not enter it.",
                     "keep the whole with block on one thread.");
  }

 private:
  struct Entry {
    std::thread::id thread;
    std::unique_ptr<Scope> scope;
  };
  std::function<Scope()> make_;
  std::vector<Entry> entered_;
};

const Event& event_in(nb::handle object, const char* function) {
  if (const EventObject* event = instance_of<EventObject>(object)) return **event;
  refuse(function, "an event", object, "make one with lw.Event.record or a stream's record.");
}

/// Whether `Device(other)` would be this device. It loads no other backend's driver.
bool is_device(const Device& self, nb::handle other) {
  if (const Device* device = instance_of<Device>(other)) return *device == self;
  if (!PyUnicode_Check(other.ptr())) return false;
  const std::string name = Reader<std::string>::read(other, "==");
  const std::string& own = self.name();
  if (name == own || name == own + ":0") return true;
  return own.starts_with(name + ":") && without_gil([&] { return Device(name); }) == self;
}

void bind_descriptions(nb::module_& module) {
  nb::class_<DeviceLimits>(module, "DeviceLimits", "The largest sizes that a device allows.")
      .def_ro("memory_bytes", &DeviceLimits::memory_bytes,
              "All of the device's memory, or 0 if it does not say.")
      .def_ro("buffer_bytes", &DeviceLimits::buffer_bytes, "The largest allocation.")
      .def_ro("shared_bytes", &DeviceLimits::shared_bytes,
              "The `Shared` arrays of one kernel together.")
      .def_ro("local_bytes", &DeviceLimits::local_bytes,
              "The `Local` arrays of one kernel together.")
      .def_ro("group_lanes", &DeviceLimits::group_lanes, "The lanes in a group.")
      .def_ro("subgroup_size", &DeviceLimits::subgroup_size,
              "The lanes in a subgroup, at most; 0 if there are none.");
  nb::class_<DeviceInfo>(module, "DeviceInfo", "What a device is, or why it is not available.")
      .def_ro("name", &DeviceInfo::name, "What `Device` takes, such as \"cuda:0\".")
      .def_ro("description", &DeviceInfo::description, "The hardware's name.")
      .def_ro("available", &DeviceInfo::available, "Whether it can be opened.")
      .def_ro("reason", &DeviceInfo::reason, "Why it is not available.")
      .def_ro("fix", &DeviceInfo::fix, "How to make it available.")
      .def_ro("is_gpu", &DeviceInfo::is_gpu,
              "False for the host's processor, and for a GPU emulated on it.")
      .def_ro("limits", &DeviceInfo::limits, "The largest sizes that it allows.")
      .def_ro("missing_types", &DeviceInfo::missing_types,
              "The dtypes that it lacks. Kernels that use them raise `Unsupported`.")
      .def(
          "__eq__",
          [](const DeviceInfo& self, nb::handle other) {
            const DeviceInfo* info = instance_of<DeviceInfo>(other);
            return info != nullptr && info->name == self.name;
          },
          "other"_a.none())
      .def("__hash__", [](const DeviceInfo& self) { return nb::hash(nb::str(self.name.c_str())); })
      .def("__repr__", [](const DeviceInfo& info) {
        return info.available ? fmt::format("<{}: {}>", info.name, info.description)
                              : fmt::format("<{} is not available: {} Fix: {}>", info.name,
                                            info.reason, info.fix);
      });
  nb::class_<MemoryStats>(module, "MemoryStats", "The bytes that the library holds on a device.")
      .def_ro("in_use", &MemoryStats::in_use, "Held by tensors and buffers.")
      .def_ro("peak", &MemoryStats::peak, "The most that `in_use` has been.")
      .def_ro("cached", &MemoryStats::cached, "Freed, and kept for reuse.")
      .def_ro("pinned", &MemoryStats::pinned, "Pinned host memory, in use or cached.")
      .def("__repr__", [](const MemoryStats& stats) {
        return fmt::format("MemoryStats(in_use={}, peak={}, cached={}, pinned={})", stats.in_use,
                           stats.peak, stats.cached, stats.pinned);
      });
}

void bind_device(nb::module_& module) {
  nb::class_<Choice>(module, "Scope", "A choice, such as of a device, for a `with` block.")
      .def("__enter__", &Choice::enter)
      .def("__exit__", [](Choice& self, const nb::args& /*exception*/) { self.leave(); });
  nb::class_<Device>(module, "Device", nb::is_final(), "A handle to a device.")
      .def(
          "__init__",
          [](Device* self, Given<Device> name) { new (self) Device(name.read("Device")); },
          "name"_a, "Opens one such as \"cuda\" or \"cuda:1\". A named device never falls back.")
      .def_prop_ro("name", &Device::name, "Such as \"cpu\" or \"cuda:0\".")
      .def_prop_ro("info", &Device::info, "What it is, and its limits.")
      .def(
          "use", [](const Device& self) { return Choice([self] { return self.use(); }); },
          "Makes it this thread's default device, inside a `with` block.")
      .def(
          "synchronize", [](const Device& self) { synchronize(self); },
          "Waits for all streams. Raises `KernelFault` if a kernel failed.")
      .def("memory_stats", &Device::memory_stats, Released(),
           "The bytes that the library holds on it.")
      .def("release_cached_memory", &Device::release_cached_memory, Released(),
           "Gives freed memory back to the driver.")
      .def("__eq__", is_device, "other"_a.none())
      .def("__hash__", [](const Device& self) { return nb::hash(nb::str(self.name().c_str())); })
      .def("__reduce__",
           [](const Device& self) {
             return nb::make_tuple(nb::type<Device>(), nb::make_tuple(self.name()));
           })
      .def("__str__", &Device::name)
      .def("__repr__", [](const Device& self) { return fmt::format("Device('{}')", self.name()); });
  module.def(
      "reproducible",
      [](Given<bool> given) {
        return Choice([on = given.read("reproducible")] { return reproducible(on); });
      },
      "on"_a = true,
      "Inside a `with` block, this thread's work gives the same bits in every run, on every device "
      "with exact floats, and with any number of threads or ranks. What cannot is refused.");
  module.def("is_reproducible", is_reproducible,
             "What this thread's innermost `reproducible` says, or else `LANEWISE_REPRODUCIBLE`.");
  module.def("devices", devices, Released(),
             "Every device, and for each backend without one, the reason and the fix.");
  module.def(
      "default_device", default_device, Released(),
      "The device of the innermost `use()`, else of LANEWISE_DEVICE, else a real GPU, else cpu.");
}

void bind_event(nb::module_& module) {
  using Self = const EventObject&;
  nb::class_<EventObject>(module, "Event", nb::is_final(), "A point in a stream's work.")
      .def_static("record",
                  reading(
                      "record", +[](Device device) { return EventObject(Event::record(device)); }),
                  "device"_a = nb::none(),
                  "Marks the end of the work so far in this thread's stream.")
      .def(
          "done", [](Self self) { return self->done(); }, Released(),
          "Whether the work before it has ended. It does not wait.")
      .def(
          "synchronize", [](Self self) { synchronize(*self); }, "Waits for the work before it.")
      .def(
          "seconds_since",
          [](Self self, nb::handle earlier) {
            const Event& start = event_in(earlier, "seconds_since");
            return without_gil([&] { return self->seconds_since(start); });
          },
          "earlier"_a, "Waits for both events, and gives the time between them on the device.");
}

void bind_stream(nb::module_& module) {
  using Self = const StreamObject&;
  nb::class_<StreamObject>(
      module, "Stream", nb::is_final(),
      "Work that runs in order. Streams that share memory wait for each other by themselves.")
      .def(
          "__init__",
          [](StreamObject* self, Given<Device> given) {
            const Device device = given.read("Stream");
            without_gil([&] { new (self) StreamObject(Stream(device)); });
          },
          "device"_a = nb::none(), "A new stream on a device, or on the default one.")
      .def_static(
          "from_native",
          reading(
              "from_native",
              +[](Device device, std::int64_t handle) {
                return StreamObject(Stream::from_native(device, reinterpret_cast<void*>(handle)));
              }),
          "device"_a, "handle"_a,
          "Adopts a driver's stream, such as PyTorch's `cuda_stream`, which must outlive it.")
      .def_prop_ro(
          "device", [](Self self) { return self->device(); }, "The device that runs its work.")
      .def_prop_ro(
          "native_handle",
          [](Self self) { return reinterpret_cast<std::uintptr_t>(self->native_handle()); },
          "The driver's stream, or 0 if the backend has none.")
      .def(
          "use",
          [](Self self, Given<bool> skips_waits) {
            return Choice([self, ordered = !skips_waits.read("use")] {
              return ordered ? self->use() : self->use(unordered);
            });
          },
          nb::kw_only(), "unordered"_a = false,
          "Sends this thread's work here, inside a `with` block. `unordered` skips the waits.")
      .def(
          "synchronize", [](Self self) { synchronize(*self); },
          "Waits for the work so far. Raises `KernelFault` if a kernel failed.")
      .def(
          "record", [](Self self) { return EventObject(self->record()); }, Released(),
          "Marks the end of the work so far.")
      .def(
          "wait",
          [](Self self, nb::handle event) {
            const Event& awaited = event_in(event, "wait");
            without_gil([&] { self->wait(awaited); });
          },
          "event"_a, "Makes later work wait for an event. The host does not wait.");
}

Graph record_graph(Given<Device> given, nb::handle work) {
  const Device device = given.read("Graph.record");
  if (PyCallable_Check(work.ptr()) == 0)
    refuse("Graph.record", "a function", work, "pass one that takes no arguments.");
  const WithoutGil released;
  return Graph::record(device, [&] {
    const WithGil gil;
    work();
  });
}

}  // namespace

void bind_devices(nb::module_& module) {
  module.def("call_after_synchronize",
             [](const nb::callable& function) { after_synchronize().attr("append")(function); });
  bind_descriptions(module);
  bind_device(module);
  bind_event(module);
  bind_stream(module);
  nb::class_<Graph>(module, "Graph", nb::is_final(),
                    "Work that is recorded once and replayed cheaply.")
      .def_static("record", record_graph, "device"_a.none(), "work"_a,
                  "Calls `work`, and keeps what it asks of the device instead of running it.")
      .def("launch", &Graph::launch, Released(), "Adds the work to this thread's stream.");
}

}  // namespace lanewise::python
