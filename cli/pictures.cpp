#include "pictures.hpp"

#include "core/report.hpp"
#include "run_options.hpp"

namespace lanewise::cli {
namespace {

using detail::TextureFormat;
using Slot = detail::ForeignShader::Slot;
using View = detail::ForeignShader::View;

TextureOptions options_for(const Slot& slot, int axes) {
  return {.layered = axes == 3 && slot.view != View::volume};
}

int axes_of(const Slot& slot) {
  return slot.view == View::line ? 1 : slot.view == View::plane ? 2 : 3;
}

double white_of(DType type) { return type == uint8 ? 255 : 65535; }

void require_picture(const std::string& path, const TextureFormat& format) {
  if (detail::is_float(format.stored) || format.stored == uint8 || format.stored == uint16) return;
  throw TypeError(
      fmt::format("{} is for a texture of {}, which a PNG file cannot hold.", path, format.name),
      "use a .npy file.");
}

Tensor with_channels(const Tensor& image, const std::vector<int>& channels) {
  std::vector<Tensor> planes;
  planes.reserve(channels.size());
  for (const int channel : channels) planes.push_back(image(ellipsis, Slice{channel, channel + 1}));
  return concat(planes, -1);
}

/// Grey is repeated, and a picture without alpha is opaque.
Tensor as_rgba(const Tensor& picture) {
  const Tensor image = reshape(picture, {picture.shape()[0], picture.shape()[1], -1});
  const Tensor opaque = full({image.shape()[0], image.shape()[1], 1},
                             static_cast<int>(white_of(image.dtype())), image.dtype());
  const Tensor wider = concat({image, opaque}, -1);
  return with_channels(wider,
                       image.shape()[2] < 3 ? std::vector{0, 0, 0, 1} : std::vector{0, 1, 2, 3});
}

/// Between RGBA and the format's own channels.
Tensor in_order(const Tensor& image, const TextureFormat& format) {
  return format.name.starts_with("bgra") ? with_channels(image, {2, 1, 0, 3}) : image;
}

const TextureFormat& format_for(const std::string& path, const Slot& slot, DType stored,
                                std::int64_t channels) {
  if (slot.format != nullptr) return *slot.format;
  for (const TextureFormat& format : detail::texture_formats()) {
    if (format.stored == stored && format.channels == channels && slot.types.contains(format.read))
      return format;
  }
  throw TypeError(
      fmt::format("{} has {} channels of {}, which no format for {} has. That reads {}.", path,
                  channels, to_string(stored), slot.describe(), slot.types.describe()),
      "give it 1, 2 or 4 channels, of a type of at most 32 bits that suits the shader.");
}

}  // namespace

Texture load_texture(const std::string& path, const Slot& slot) {
  if (!has_suffix(path, ".png")) {
    Tensor image = load(path);
    const int axes = axes_of(slot);
    const std::int64_t channels = image.rank() > axes ? image.shape()[image.rank() - 1] : 1;
    if (image.rank() > axes && channels == 1) image = image(ellipsis, 0);
    return {image, format_for(path, slot, image.dtype(), channels).name, options_for(slot, axes)};
  }
  Tensor image = as_rgba(read_png(path));
  const TextureFormat& format = format_for(path, slot, image.dtype(), 4);
  require_picture(path, format);
  image = in_order(image, format)(ellipsis, Slice{0, format.channels});
  if (format.channels == 1) image = image(ellipsis, 0);
  if (format.stored != image.dtype()) {
    const Tensor fraction = astype(image, float32) / white_of(image.dtype());
    image = astype(
        detail::is_float(format.stored) ? fraction : round(fraction * white_of(format.stored)),
        format.stored);
  }
  if (slot.view == View::line && image.shape()[0] == 1) image = image(0);
  return {image, format.name};
}

Texture blank_texture(const Shape& size, const std::string& path, const Slot& slot) {
  const bool is_png = has_suffix(path, ".png");
  const TextureFormat& format =
      format_for(path, slot, is_png ? uint8 : slot.types.only().value_or(float32), 4);
  if (is_png) require_picture(path, format);
  const int axes = axes_of(slot);
  if ((!is_png && !has_suffix(path, ".npy")) ||
      (size.rank() != axes && slot.view != View::layers)) {
    throw UsageError(fmt::format(
        "{} is a texture, so --out needs {} sizes, without the channels, and a .png or .npy file",
        slot.describe(), axes));
  }
  return Texture::zeros(size, format.name, options_for(slot, size.rank()));
}

void save_texture(const std::string& path, const Texture& texture) {
  Tensor image = texture.to_tensor();
  if (!has_suffix(path, ".png")) return save(path, image);
  const TextureFormat& format = *detail::find_texture_format(texture.format());
  require_picture(path, format);
  if (detail::is_float(format.stored))
    image = astype(round(clip(astype(image, float32), 0, 1) * 255), uint8);
  // PNG would take a second channel for alpha.
  if (format.channels == 2) image = concat({image, image(ellipsis, Slice{0, 1}) * 0}, -1);
  write_png(path, in_order(image, format));
}

}  // namespace lanewise::cli
