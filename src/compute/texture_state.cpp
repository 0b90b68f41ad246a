#include "compute/texture_state.hpp"

#include <fmt/format.h>

#include "core/report.hpp"
#include "runtime/work/submit.hpp"
#include "runtime/work/transfers.hpp"

namespace lanewise::detail {
namespace {

std::shared_ptr<DeviceTexture> create(DeviceState& device, const TextureLayout& layout) {
  device.require_usable();
  if (active_recording(device) != nullptr) {
    throw ValueError("a texture is made while a graph is being recorded.",
                     "make it before the recording, and write to it inside.");
  }
  if (auto texels = device.pool.with_room([&] { return device.backend->create_texture(layout); }))
    return texels;
  throw Unsupported(device.info.name + " has no textures.", "make it on a webgpu device.");
}

std::shared_ptr<Allocation> create_stand_in(DeviceState& device) {
  const ArrayRef word = allocate_array(device, scalar_element(uint32), 1);
  clear_array(word);
  return word.allocation;
}

void copy(const TextureState& texture, const ArrayRef& rows, bool into_texture) {
  const Touch touches[] = {{&texture.stand_in, into_texture}, {&rows.allocation, !into_texture}};
  const auto work = [texels = texture.texels, place = origin_of(rows), into_texture](Queue& queue) {
    queue.copy_texels(*texels, place, into_texture);
  };
  submit(texture.device, touches, "texture", work);
}

}  // namespace

TextureState::TextureState(DeviceState& owner, const TextureLayout& its_layout)
    : device(owner),
      layout(its_layout),
      texels(create(owner, layout)),
      stand_in(create_stand_in(owner)) {}

void TextureState::copy_from(const ArrayRef& rows) const { copy(*this, rows, true); }
void TextureState::copy_to(const ArrayRef& rows) const { copy(*this, rows, false); }

std::string TextureState::describe() const {
  return fmt::format("{}{}", fmt::join(layout.size, layout.size + layout.axes, " x "),
                     layout.layered ? " layers" : "");
}

}  // namespace lanewise::detail
