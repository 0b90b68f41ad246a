// The formats of textures, by WebGPU's names.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "lanewise/core/dtype.hpp"

// Each has its name, its enumerator in webgpu.h, its channels, the type that holds one of them,
// and the type that a shader reads. A format that packs its channels into a word counts as one.
// clang-format off
#define LANEWISE_TEXTURE_FORMATS(X)                                                                \
  X("r8unorm", R8Unorm, 1, uint8, float32) X("r8snorm", R8Snorm, 1, int8, float32)                 \
  X("r8uint", R8Uint, 1, uint8, uint32) X("r8sint", R8Sint, 1, int8, int32)                        \
  X("rg8unorm", RG8Unorm, 2, uint8, float32) X("rg8snorm", RG8Snorm, 2, int8, float32)             \
  X("rg8uint", RG8Uint, 2, uint8, uint32) X("rg8sint", RG8Sint, 2, int8, int32)                    \
  X("rgba8unorm", RGBA8Unorm, 4, uint8, float32) X("rgba8snorm", RGBA8Snorm, 4, int8, float32)     \
  X("rgba8uint", RGBA8Uint, 4, uint8, uint32) X("rgba8sint", RGBA8Sint, 4, int8, int32)            \
  X("rgba8unorm-srgb", RGBA8UnormSrgb, 4, uint8, float32)                                          \
  X("bgra8unorm", BGRA8Unorm, 4, uint8, float32)                                                   \
  X("bgra8unorm-srgb", BGRA8UnormSrgb, 4, uint8, float32)                                          \
  X("r16unorm", R16Unorm, 1, uint16, float32) X("r16snorm", R16Snorm, 1, int16, float32)           \
  X("r16uint", R16Uint, 1, uint16, uint32) X("r16sint", R16Sint, 1, int16, int32)                  \
  X("r16float", R16Float, 1, float16, float32)                                                     \
  X("rg16unorm", RG16Unorm, 2, uint16, float32) X("rg16snorm", RG16Snorm, 2, int16, float32)       \
  X("rg16uint", RG16Uint, 2, uint16, uint32) X("rg16sint", RG16Sint, 2, int16, int32)              \
  X("rg16float", RG16Float, 2, float16, float32)                                                   \
  X("rgba16unorm", RGBA16Unorm, 4, uint16, float32) X("rgba16snorm", RGBA16Snorm, 4, int16, float32) \
  X("rgba16uint", RGBA16Uint, 4, uint16, uint32) X("rgba16sint", RGBA16Sint, 4, int16, int32)      \
  X("rgba16float", RGBA16Float, 4, float16, float32)                                               \
  X("r32uint", R32Uint, 1, uint32, uint32) X("r32sint", R32Sint, 1, int32, int32)                  \
  X("r32float", R32Float, 1, float32, float32)                                                     \
  X("rg32uint", RG32Uint, 2, uint32, uint32) X("rg32sint", RG32Sint, 2, int32, int32)              \
  X("rg32float", RG32Float, 2, float32, float32)                                                   \
  X("rgba32uint", RGBA32Uint, 4, uint32, uint32) X("rgba32sint", RGBA32Sint, 4, int32, int32)      \
  X("rgba32float", RGBA32Float, 4, float32, float32)                                               \
  X("rgb10a2unorm", RGB10A2Unorm, 1, uint32, float32) X("rgb10a2uint", RGB10A2Uint, 1, uint32, uint32) \
  X("rg11b10ufloat", RG11B10Ufloat, 1, uint32, float32)
// clang-format on

namespace lanewise::detail {

struct TextureFormat {
  std::string_view name;
  int channels;
  DType stored;
  DType read;

  int texel_bytes() const { return channels * size_of(stored); }
};

/// In the order of the list above.
LANEWISE_EXPORT std::span<const TextureFormat> texture_formats();
/// Null if there is none of this name.
LANEWISE_EXPORT const TextureFormat* find_texture_format(std::string_view name);

struct TextureLayout {
  const TextureFormat* format = nullptr;
  int axes = 2;                       // With that of the layers.
  bool layered = false;               // Whether z counts the layers of a picture.
  std::uint32_t size[3] = {1, 1, 1};  // In x, y and z.

  /// Copies want each row of a buffer to start at a multiple of 256 bytes.
  std::int64_t row_bytes() const {
    return (std::int64_t{size[0]} * format->texel_bytes() + 255) / 256 * 256;
  }
};

}  // namespace lanewise::detail
