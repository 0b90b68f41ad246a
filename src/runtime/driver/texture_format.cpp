#include "runtime/driver/texture_format.hpp"

#include <algorithm>

namespace lanewise::detail {

std::span<const TextureFormat> texture_formats() {
#define LANEWISE_FORMAT(name, enumerator, channels, stored, read) {name, channels, stored, read},
  static constexpr TextureFormat formats[] = {LANEWISE_TEXTURE_FORMATS(LANEWISE_FORMAT)};
#undef LANEWISE_FORMAT
  return formats;
}

const TextureFormat* find_texture_format(std::string_view name) {
  const auto found = std::ranges::find(texture_formats(), name, &TextureFormat::name);
  return found == texture_formats().end() ? nullptr : &*found;
}

}  // namespace lanewise::detail
