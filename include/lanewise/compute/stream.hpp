// Streams, which order work; events, which mark and time it; and graphs, which replay it.
#pragma once

#include <memory>

#include "lanewise/platform/device.hpp"

LANEWISE_EXPORT_BEGIN
namespace lanewise {
namespace detail {

struct StreamState;
class EventState;
class GraphState;
struct Unordered {};

}  // namespace detail

/// Tells `Stream::use` to insert no waits for other streams' work on the same memory.
inline constexpr detail::Unordered unordered;

/// A point in a stream's work.
class Event {
 public:
  /// Marks the end of the work so far in this thread's stream on `device`.
  static Event record(const Device& device);

  /// Whether the work before it has ended. It does not wait.
  bool done() const;
  /// Waits for that work. Throws `KernelFault` if a kernel failed.
  void synchronize() const;
  /// Waits for both events, and gives the time between them on the device.
  double seconds_since(const Event& earlier) const;

  // A handle is never empty, so it is copied even when moved.
  Event(const Event&) = default;
  Event& operator=(const Event&) = default;
  ~Event() = default;

 private:
  friend class Stream;
  explicit Event(std::shared_ptr<detail::EventState> state) : state_(std::move(state)) {}

  std::shared_ptr<detail::EventState> state_;
};

/// Work that runs in order, and beside that of other streams. Streams that share memory wait for
/// each other by themselves. Dropping the last handle waits for the stream's work.
class Stream {
 public:
  explicit Stream(const Device& device);
  /// Adopts a driver's stream, such as a `cudaStream_t`, which must outlive every handle.
  static Stream from_native(const Device& device, void* handle);

  /// The device that runs its work.
  Device device() const;
  /// The driver's stream, or null if the backend has none.
  void* native_handle() const;

  /// Sends this thread's work on the stream's device here.
  Scope use() const;
  Scope use(detail::Unordered /*tag*/) const;

  /// Waits for the work so far. Throws `KernelFault` if a kernel failed.
  void synchronize() const;
  /// Marks the end of the work so far.
  Event record() const;
  /// Makes later work in this stream wait for `event`. The host does not wait.
  void wait(const Event& event) const;

  Stream(const Stream&) = default;
  Stream& operator=(const Stream&) = default;
  ~Stream() = default;

 private:
  explicit Stream(std::shared_ptr<detail::StreamState> state) : state_(std::move(state)) {}

  std::shared_ptr<detail::StreamState> state_;
};

/// Launches, clears and copies that are recorded once and replayed cheaply.
class Graph {
 public:
  /// Calls `work`, and keeps what this thread asks of `device` instead of running it. The graph
  /// owns the memory that it touches, and freezes scalars and uploaded data. A wait throws.
  template <class Work>
  static Graph record(const Device& device, Work&& work) {
    auto call = [&] { work(); };
    return Graph(
        device, [](void* function) { (*static_cast<decltype(call)*>(function))(); }, &call);
  }

  /// Adds the work to this thread's stream.
  void launch() const;

  Graph(const Graph&) = default;
  Graph& operator=(const Graph&) = default;
  ~Graph() = default;

 private:
  Graph(const Device& device, void (*call)(void*), void* function);

  std::shared_ptr<detail::GraphState> state_;
};

}  // namespace lanewise
LANEWISE_EXPORT_END
