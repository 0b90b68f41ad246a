// Tensors in `.npy` and PNG files. A write that fails or is interrupted leaves an existing file as
// it was.
#pragma once

#include <string>

#include "lanewise/core/error.hpp"
#include "lanewise/tensor/tensor.hpp"

LANEWISE_EXPORT_BEGIN
namespace lanewise {

/// A file that cannot be read or written, or whose contents are damaged or not supported.
class FileError : public Error {
 public:
  using Error::Error;
};

/// Reads a `.npy` file of version 1, 2 or 3, in either order of axes and of bytes.
Tensor load(const std::string& path, const Device& device = default_device());
/// Writes a `.npy` file, at exactly this path. It waits. NumPy has no bfloat16, and sees that as
/// records with one 16-bit field named "bfloat16".
void save(const std::string& path, const Tensor& x);

/// The options of `read_png`.
struct PngOptions {
  std::optional<Device> device = {};
  /// A larger picture is refused before anything is allocated.
  std::int64_t max_pixels = std::int64_t{1} << 28;
};

/// Gives uint8 or uint16, as (height, width) for grey, and else as (height, width, channels): grey
/// and alpha, RGB or RGBA. A palette becomes RGB, transparency becomes alpha, and fewer than 8 bits
/// are scaled to 8. Gamma is not applied.
Tensor read_png(const std::string& path, const PngOptions& options = {});
/// Takes the same types and shapes, or (height, width, 1). It waits.
void write_png(const std::string& path, const Tensor& image);

/// The options of `colormap`.
struct ColormapOptions {
  /// The values for the two ends. Without them it waits, to learn the least and greatest finite
  /// one.
  std::optional<std::pair<double, double>> range = {};
  /// Evenly spaced colours, each as 0xRRGGBB. These go from dark blue through green to yellow.
  std::vector<std::uint32_t> colors = {0x1b1446, 0x27549b, 0x1e9a9c, 0x7fcf6b, 0xfcf0a0};
};

/// Turns numbers into a picture: uint8, with a last axis of red, green and blue. NaN is magenta.
Tensor colormap(const Tensor& x, const ColormapOptions& options = {});

}  // namespace lanewise
LANEWISE_EXPORT_END
