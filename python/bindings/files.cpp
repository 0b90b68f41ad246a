// `.npy` and PNG files.
#include "lanewise/io/files.hpp"

#include "bindings/define.hpp"

namespace lanewise::python {
namespace {

Tensor paint(Given<Tensor> given, Given<std::optional<Range>> range, nb::handle colors) {
  const Tensor x = given.read("colormap");
  ColormapOptions options{.range = range.read("colormap")};
  if (!colors.is_none()) {
    if (!is_sequence(colors))
      refuse("colormap", "several colours", colors, "pass a list such as [0x000000, 0xFFFFFF].");
    options.colors.clear();
    for (const nb::handle color : colors)
      options.colors.push_back(Reader<int>::read(color, "colormap"));
  }
  return without_gil([&] { return colormap(x, options); });
}

}  // namespace

void bind_files(nb::module_& module) {
  define(
      module, "load", +[](Path path, Device device) { return load(path.bytes, device); }, "path"_a,
      nb::kw_only(), "device"_a = nb::none(), "Reads a `.npy` file.");
  define(
      module, "save", +[](Path path, Tensor x) { save(path.bytes, x); }, "path"_a, "x"_a,
      "Writes a `.npy` file at exactly this path. If that fails, an existing file stays as it "
      "was.");
  define(
      module, "read_png",
      +[](Path path, Device device, std::int64_t max_pixels) {
        return read_png(path.bytes, {device, max_pixels});
      },
      "path"_a, nb::kw_only(), "device"_a = nb::none(), "max_pixels"_a = PngOptions().max_pixels,
      "Gives uint8 or uint16, as (height, width) for grey, and else (height, width, channels).");
  define(
      module, "write_png", +[](Path path, Tensor image) { write_png(path.bytes, image); }, "path"_a,
      "image"_a, "Writes uint8 or uint16, as (height, width) or with 1 to 4 channels.");
  module.def("colormap", paint, "x"_a, nb::kw_only(), "range"_a = nb::none(),
             "colors"_a = nb::none(),
             "Turns numbers into RGB. `colors` are evenly spaced over `range`, each as 0xRRGGBB.");
}

}  // namespace lanewise::python
