#include "compute/cuda/launch.hpp"

#include <algorithm>

#include "runtime/device/adopted_queue.hpp"
#include "runtime/work/among_peers.hpp"
#include "runtime/work/submit.hpp"
#include "runtime/work/waits.hpp"

namespace lanewise::detail {

void CudaShader::launch(DeviceState& device, const Xyz& groups, ShaderArguments arguments) {
  const Loaded& loaded = loaded_on(device);
  throw_arrived_fault(device);
  Launch launch(*this, loaded, arguments.size());
  launch.take(arguments);
  launch.start(groups);
}

bool CudaShader::launch_plainly(const Xyz& groups, std::span<const PlainArgument> arguments) {
  const auto first = std::ranges::find_if(
      arguments, [](const PlainArgument& argument) { return argument.array != nullptr; });
  if (first == arguments.end()) return false;
  const Loaded& loaded = loaded_on(first->array->allocation->device);
  throw_arrived_fault(*loaded.device);
  Launch launch(*this, loaded, arguments.size());
  if (!launch.take(arguments)) return false;
  launch.start(groups);
  return true;
}

void CudaShader::Launch::start(const Xyz& groups) {
  std::array<std::int64_t, 3> counts = groups.groups().counts;
  if (const std::optional<ArrayRef>& indirect = groups.groups().on_device) {
    shader_.check_counts(device_, *indirect);  // CUDA has no indirect launch.
    std::ranges::copy(Buffer<std::uint32_t>(*indirect).read(), counts.begin());
  }
  shader_.check_counts(device_, counts);
  const auto [x, y, z] = counts;
  const bool runs = x != 0 && y != 0 && z != 0;
  if (!runs && before_.empty()) return;
  const std::array grid = {static_cast<std::uint32_t>(runs ? x : 0), static_cast<std::uint32_t>(y),
                           static_cast<std::uint32_t>(z)};
  if (loaded_.order != nullptr) touch(loaded_.order, !before_.empty(), false);
  if (!has_peer_ && !captured_handle(device_)) return enqueue(grid);
  const std::span<const Touch> touches(touches_.data(), touch_count_);
  launch_among_peers(device_, touches, [&] {
    if (!is_recording()) note_writes(touches);
    enqueue(grid);
  });
}

void CudaShader::Launch::enqueue(const std::array<std::uint32_t, 3>& grid) {
  const std::span<const Touch> touches(touches_.data(), touch_count_);
  Recording* const recording = active_recording(device_);
  if (recording == nullptr) {
    return device_.pool.with_room([&] {
      Submission(device_, touches).run("kernel", program_.entry.name, [&](Queue& queue) {
        run(queue, *loaded_.code, grid, values_.data(), before_, after_);
      });
    });
  }
  std::vector<std::string> frozen;
  for (Slot slot = 0; slot < count_; ++slot) {
    const Type& type = program_.parameters[slot];
    frozen.emplace_back(static_cast<const char*>(values_[slot]),
                        type.is_by_value() ? type.size : sizeof(Bits));
  }
  recording->add(touches, [loaded = loaded_.shared_from_this(), grid, frozen = std::move(frozen),
                           before = before_, after = after_](Queue& queue) {
    std::vector<void*> values;
    values.reserve(frozen.size());
    for (const std::string& bytes : frozen) values.push_back(const_cast<char*>(bytes.data()));
    run(queue, *loaded->code, grid, values.data(), before, after);
  });
}

// The copies and the kernel are one piece of work, so no other launch comes between them.
inline void CudaShader::Launch::run(Queue& queue, Code& code,
                                    const std::array<std::uint32_t, 3>& grid, void** values,
                                    std::span<const Copy> before, std::span<const Copy> after) {
  for (const Copy& copy : before) queue.copy(copy.target, copy.source, copy.bytes);
  if (grid[0] != 0) queue.launch_cuda(code, grid.data(), values);
  for (const Copy& copy : after) queue.copy(copy.target, copy.source, copy.bytes);
}

}  // namespace lanewise::detail
