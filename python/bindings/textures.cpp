// Textures and samplers, for foreign shaders.
#include <fmt/core.h>

#include "bindings/define.hpp"
#include "bindings/dlpack.hpp"
#include "bindings/host_data.hpp"
#include "lanewise/tensor/texture.hpp"

namespace lanewise::python {
namespace {

Tensor image_from(nb::handle image, const TextureOptions& options) {
  if (const Tensor* tensor = instance_of<Tensor>(image)) return *tensor;
  if (has_dlpack(image) && !is_on_host(image)) return borrow_tensor(image);
  const HostData host(image, "Texture");
  const detail::HostArray source = host.scalars("Texture");
  return without_gil([&] { return Texture::upload(source, options); });
}

TextureOptions options_from(Given<std::optional<Device>> device, Given<bool> layered) {
  return {device.read("Texture"), layered.read("Texture")};
}

void create(Texture* self, nb::handle given, Given<std::string> format,
            Given<std::optional<Device>> device, Given<bool> layered) {
  const TextureOptions options = options_from(device, layered);
  const std::string name = format.read("Texture");
  const Tensor image = image_from(given, options);
  without_gil([&] { new (self) Texture(image, name, options); });
}

Texture create_zeros(Given<Shape> given, Given<std::string> format,
                     Given<std::optional<Device>> device, Given<bool> layered) {
  const TextureOptions options = options_from(device, layered);
  const std::string name = format.read("Texture");
  const Shape size = given.read("Texture");
  return without_gil([&] { return Texture::zeros(size, name, options); });
}

Tensor to_tensor(const Texture& self) {
  return without_gil([&] { return self.to_tensor(); });
}

}  // namespace

void bind_textures(nb::module_& module) {
  nb::class_<Sampler>(module, "Sampler", nb::is_final(),
                      "How a shader reads a texture between and beyond its texels.")
      .def(
          "__init__",
          [](Sampler* self, Given<std::string> filter, Given<std::string> address) {
            new (self) Sampler(Sampler::named(filter.read("Sampler"), address.read("Sampler")));
          },
          "filter"_a = "nearest", "address"_a = "clamp",
          "`filter` is nearest or linear; `address` is clamp, repeat or mirror.")
      .def("__repr__", [](const Sampler& self) {
        return fmt::format("Sampler(filter='{}', address='{}')", self.filter_name(),
                           self.address_name());
      });

  const auto device = "device"_a = nb::none();
  const auto layered = "layered"_a = false;
  nb::class_<Texture>(module, "Texture", nb::is_final(),
                      "A picture of one to three axes on a webgpu device, for foreign shaders.")
      .def("__init__", create, "image"_a, "format"_a, nb::kw_only(), device, layered,
           "A copy of an array or a tensor, whose last axis holds the channels if there are "
           "several.")
      .def_static("zeros", create_zeros, "size"_a, "format"_a, nb::kw_only(), device, layered,
                  "A texture of zeros. `size` has no axis of channels.")
      .def_prop_ro(
          "shape", [](const Texture& self) { return to_python(self.shape()); },
          "That of the array that `read` gives.")
      .def_prop_ro(
          "dtype", [](const Texture& self) { return to_python(self.dtype()); },
          "That of the array that `read` gives.")
      .def_prop_ro(
          "format", [](const Texture& self) { return std::string(self.format()); },
          "Such as \"rgba8unorm\".")
      .def_prop_ro("device", &Texture::device, "The device that holds it.")
      .def("to_tensor", to_tensor, "A copy on the device.")
      .def(
          "read",
          [](const Texture& self) { return NumpyArray{nb::cast(to_tensor(self)).attr("numpy")()}; },
          "A copy on the host. It waits.")
      .def(
          "write",
          [](const Texture& self, nb::handle given) {
            const Tensor image = image_from(given, {self.device()});
            without_gil([&] { self.write(image); });
          },
          "image"_a,
          "Replaces the texels by those of an array or a tensor of the same shape and dtype.")
      .def("__repr__", [](const Texture& self) {
        return fmt::format("Texture(shape={}, format='{}', device='{}')", to_string(self.shape()),
                           self.format(), self.device().name());
      });
}

}  // namespace lanewise::python
