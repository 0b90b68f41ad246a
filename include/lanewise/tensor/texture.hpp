// `Texture`: a picture of one to three axes that foreign shaders sample, load and store.
#pragma once

#include <string_view>

#include "lanewise/tensor/tensor.hpp"

LANEWISE_EXPORT_BEGIN
namespace lanewise {
namespace detail {
class TextureState;
}

/// Where a texture lies, and what its first axis means.
struct TextureOptions {
  /// Without it: a tensor's own if that is a `webgpu` device, and else the one that shaders choose.
  std::optional<Device> device = {};
  /// Whether the first of three axes counts layers, as in `texture_2d_array` and `texture_cube`.
  bool layered = false;
};

/// A handle to texels on a `webgpu` device. Formats have WebGPU's names, such as "rgba8unorm". As a
/// tensor it has x after y after z, then an axis of channels if there are several, and the type
/// that holds a channel: uint8 for "rgba8unorm".
class Texture {
 public:
  Texture(const Tensor& image, std::string_view format, const TextureOptions& options = {});
  template <detail::AnyHostArray R>
  Texture(R&& host, std::string_view format, const TextureOptions& options = {})
      : Texture(upload(detail::host_array(host), options), format, options) {}
  /// A texture of zeros. `size` has no axis of channels.
  static Texture zeros(const Shape& size, std::string_view format,
                       const TextureOptions& options = {});

  /// Its shape as a tensor, with the axis of channels.
  Shape shape() const;
  /// The type that holds a channel.
  DType dtype() const;
  /// Such as "rgba8unorm".
  std::string_view format() const;
  /// The device that holds it.
  Device device() const;

  /// These two copy on the device, and do not wait.
  void write(const Tensor& image) const;
  Tensor to_tensor() const;
  template <detail::AnyHostArray R>
  void write(R&& host) const {
    const Tensor image = blank();
    image.write(host);
    write(image);
  }
  /// The channels in row-major order. It waits.
  template <detail::Scalar U>
  std::vector<U> read() const {
    return to_tensor().to_vector<U>();
  }

  // A handle is never empty, so it is copied even when moved.
  Texture(const Texture&) = default;
  Texture& operator=(const Texture&) = default;
  ~Texture() = default;

  // Internal.
  static Tensor upload(const detail::HostArray& host, const TextureOptions& options);
  const std::shared_ptr<detail::TextureState>& texture_state() const { return state_; }

 private:
  explicit Texture(std::shared_ptr<detail::TextureState> state) : state_(std::move(state)) {}
  Tensor blank() const;

  std::shared_ptr<detail::TextureState> state_;
};

}  // namespace lanewise
LANEWISE_EXPORT_END
