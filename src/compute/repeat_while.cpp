#include "lanewise/compute/repeat_while.hpp"

#include <algorithm>

#include "core/report.hpp"
#include "runtime/streams/interruption.hpp"
#include "runtime/work/graph_state.hpp"
#include "runtime/work/loop_step.hpp"
#include "runtime/work/transfers.hpp"

namespace lanewise::detail {
namespace {

void require_flag(const ArrayRef& flag) {
  const ElementType& element = *flag.element;
  if (!element.is_scalar() || is_inexact(element.fields[0].type)) {
    throw TypeError(fmt::format("repeat_while is given a flag of {}.", element.name),
                    "keep the flag in an array of one bool or integer.");
  }
  if (flag.layout.shape.size() != 1) {
    throw ValueError(fmt::format("repeat_while is given a flag with the shape {}.",
                                 to_string(flag.layout.shape)),
                     "give it one element, as from any or all.");
  }
}

std::shared_ptr<Recording> record_body(const ArrayRef& flag, const std::function<void()>& body) {
  DeviceState& device = flag.allocation->device;
  std::shared_ptr<Recording> turn = record_work(device, [&] {
    const ThreadChoice choice(device);
    body();
  });
  if (std::ranges::none_of(turn->held, [&](const Recording::Held& held) {
        return held.writes && held.allocation == flag.allocation;
      })) {
    throw ValueError(
        "the body of repeat_while never writes its flag, so the loop could not end.",
        "keep the flag in an array of its own, and assign to its element in the body.");
  }
  // What the body makes, and a handle keeps, must hold something even if there is no turn.
  for (const Recording::Held& held : turn->held) {
    const Allocation& made = *held.allocation;
    if (made.birth.graph != turn->number || !made.awaits_graph || held.allocation.use_count() == 1)
      continue;
    clear_array({held.allocation, &scalar_element(uint8),
                 Layout::contiguous(static_cast<std::int64_t>(made.bytes))});
  }
  return turn;
}

void add_loop(Recording& graph, const ArrayRef& flag, const std::function<void()>& body) {
  const std::shared_ptr<Recording> turn = record_body(flag, body);
  graph.fault_queue = turn->fault_queue;
  for (const Recording::Held& held : turn->held) {
    Birth& birth = held.allocation->birth;
    if (birth.graph == turn->number) birth.graph = graph.number;
  }
  std::vector<Touch> touches = turn->touches;
  touches.push_back({&flag.allocation, false});
  graph.add(touches, LoopStep(flag, *turn));
}

bool is_set(const ArrayRef& flag) {
  std::uint64_t bits = 0;
  download_array(&bits, flag);
  return bits != 0;
}

}  // namespace

void repeat_recorded(const ArrayRef& flag, const std::function<void()>& body) {
  require_flag(flag);
  DeviceState& device = flag.allocation->device;
  device.require_usable();
  if (Recording* const graph = active_recording(device)) return add_loop(*graph, flag, body);
  if (loop_capture_of(device) != nullptr)
    return GraphState(device, [&] { add_loop(*active_recording(device), flag, body); }).launch();
  // A step would hold the device's lock throughout. This way other threads and Ctrl-C get a turn.
  GraphState turn(record_body(flag, body));
  while (is_set(flag)) {
    check_interruption();
    turn.launch();
  }
}

}  // namespace lanewise::detail
