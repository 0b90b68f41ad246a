#include "lanewise/tensor/texture.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "compute/shader_state.hpp"
#include "compute/texture_state.hpp"
#include "core/report.hpp"
#include "lanewise/tensor/creation.hpp"
#include "lanewise/tensor/manipulation.hpp"

namespace lanewise {
namespace {

using detail::TextureFormat;
using detail::TextureLayout;

const TextureFormat& format_named(std::string_view name) {
  if (const TextureFormat* format = detail::find_texture_format(name)) return *format;
  std::vector<std::string_view> known;
  for (const TextureFormat& format : detail::texture_formats()) known.push_back(format.name);
  throw ValueError(fmt::format("there is no texture format \"{}\".", name),
                   fmt::format("use one of: {}.", fmt::join(known, ", ")));
}

Device device_for(const std::optional<Device>& given, const std::optional<Device>& of_image) {
  if (given) return *given;
  constexpr std::string_view backends[] = {"webgpu"};
  if (of_image && of_image->name().starts_with(backends[0])) return *of_image;
  return detail::device_among(backends);
}

std::shared_ptr<detail::TextureState> create(const Device& device, const Shape& size,
                                             const TextureFormat& format, bool layered) {
  TextureLayout layout{&format, size.rank(), layered};
  const bool in_range = std::ranges::all_of(size, [](auto n) { return n > 0 && n < 1LL << 31; });
  if (size.rank() < (layered ? 3 : 1) || size.rank() > 3 || !in_range) {
    throw ValueError(fmt::format("a {}texture of {} cannot have the size {}.",
                                 layered ? "layered " : "", format.name, to_string(size)),
                     layered ? "give (layers, height, width), each at least 1."
                             : "give one to three axes apart from the channels, each at least 1.");
  }
  for (int axis = 0; axis < size.rank(); ++axis)
    layout.size[axis] = static_cast<std::uint32_t>(size[size.rank() - 1 - axis]);
  return std::make_shared<detail::TextureState>(device.state(), layout);
}

/// The shape without its channels.
Shape size_of_image(const Tensor& image, const TextureFormat& format) {
  if (image.dtype() != format.stored) {
    throw TypeError(fmt::format("a texture of {} holds {}, but is given {}.", format.name,
                                to_string(format.stored), to_string(image.dtype())),
                    "convert the image, or choose the format for its type.");
  }
  const int rank = image.rank();
  const bool has_channels = format.channels > 1;
  if (has_channels && (rank < 2 || image.shape()[rank - 1] != format.channels)) {
    throw ValueError(fmt::format("a texture of {} is given an image of shape {}.", format.name,
                                 to_string(image.shape())),
                     fmt::format("give it a last axis of {} channels.", format.channels));
  }
  Shape size;
  for (int axis = 0; axis < rank - (has_channels ? 1 : 0); ++axis)
    size.push_back(image.shape()[axis]);
  return size;
}

/// Memory with the rows that copies want, and the part of it that holds texels.
std::pair<Tensor, Tensor> make_rows(const Texture& texture) {
  const TextureLayout& layout = texture.texture_state()->layout;
  const auto [x, y, z] = layout.size;
  const std::int64_t pitch = layout.row_bytes() / size_of(texture.dtype());
  const Tensor rows = empty({std::int64_t{y} * z, pitch}, texture.dtype(), texture.device());
  return {rows, rows(ellipsis, Slice{0, std::int64_t{x} * layout.format->channels})};
}

}  // namespace

Texture::Texture(const Tensor& image, std::string_view format, const TextureOptions& options) {
  const TextureFormat& found = format_named(format);
  const Shape size = size_of_image(image, found);
  state_ = create(device_for(options.device, image.device()), size, found, options.layered);
  write(image.to(device()));
}

Texture Texture::zeros(const Shape& size, std::string_view format, const TextureOptions& options) {
  const TextureFormat& found = format_named(format);
  return Texture(create(device_for(options.device, {}), size, found, options.layered));
}

Tensor Texture::upload(const detail::HostArray& host, const TextureOptions& options) {
  return detail::tensor_from_host(host, device_for(options.device, {}));
}

Shape Texture::shape() const {
  const TextureLayout& layout = state_->layout;
  Shape shape;
  for (int axis = layout.axes - 1; axis >= 0; --axis) shape.push_back(layout.size[axis]);
  if (layout.format->channels > 1) shape.push_back(layout.format->channels);
  return shape;
}

DType Texture::dtype() const { return state_->layout.format->stored; }
std::string_view Texture::format() const { return state_->layout.format->name; }
Device Texture::device() const { return Device(state_->device); }
Tensor Texture::blank() const { return empty(shape(), dtype(), device()); }

void Texture::write(const Tensor& image) const {
  size_of_image(image, *state_->layout.format);
  if (image.shape() != shape()) {
    throw ValueError(fmt::format("a texture of shape {} is given an image of shape {}.",
                                 to_string(shape()), to_string(image.shape())),
                     "give them the same shape.");
  }
  if (image.device() != device()) {
    throw ValueError(fmt::format("a texture on {} is given a tensor on {}.", device().name(),
                                 image.device().name()),
                     "move the tensor there with to().");
  }
  const auto [rows, texels] = make_rows(*this);
  texels.assign(reshape(image, texels.shape()));
  state_->copy_from(rows.evaluated());
}

Tensor Texture::to_tensor() const {
  const auto [rows, texels] = make_rows(*this);
  state_->copy_to(rows.evaluated());
  return reshape(contiguous(texels), shape());
}

}  // namespace lanewise
