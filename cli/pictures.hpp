// Textures from and to the files of `lanewise run`.
#pragma once

#include <lanewise/lanewise.hpp>

#include "runtime/driver/foreign_shader.hpp"

namespace lanewise::cli {

/// From a PNG or a `.npy` file, in the format that the slot states, or else the one for the file.
Texture load_texture(const std::string& path, const detail::ForeignShader::Slot& slot);
Texture blank_texture(const Shape& size, const std::string& path,
                      const detail::ForeignShader::Slot& slot);
void save_texture(const std::string& path, const Texture& texture);

}  // namespace lanewise::cli
