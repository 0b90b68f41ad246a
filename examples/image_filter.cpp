// Usage: image_filter INPUT.png OUTPUT.png. Smooths a picture but keeps its edges: a bilateral
// filter.
#include <cmath>
#include <cstdio>
#include <lanewise/lanewise.hpp>

namespace lw = lanewise;

int main(int argc, char** argv) try {
  if (argc != 3) {
    std::fprintf(stderr, "usage: image_filter INPUT.png OUTPUT.png\n");
    return 2;
  }
  // A neighbour counts for less the further away it is, and the more it differs.
  const lw::Kernel smooth = [](lw::In<float, 3> image, lw::F32 spread, lw::Out<float, 3> result) {
    auto [channel, y, x] = lw::index<3>();
    const lw::F32 own = image(channel, y, x);
    lw::F32 sum = 0.0f;
    lw::F32 weights = 0.0f;
    for (auto down : lw::range(-3, 4)) {
      for (auto right : lw::range(-3, 4)) {
        const lw::F32 other = image.at({channel, y + down, x + right}, lw::Boundary::clamp());
        const lw::F32 difference = (other - own) / spread;
        const lw::F32 distance = lw::cast<float>(down * down + right * right) / 4;
        const lw::F32 weight = lw::exp(-0.5f * (distance + difference * difference));
        sum += weight * other;
        weights += weight;
      }
    }
    result(channel, y, x) = sum / weights;
  };

  const lw::Tensor picture = lw::read_png(argv[1]);
  const lw::Shape& shape = picture.shape();
  const lw::Tensor planes = lw::astype(
      lw::permute_dims(lw::reshape(picture, {shape[0], shape[1], -1}), {2, 0, 1}), lw::float32);
  const lw::Tensor result = lw::empty(planes.shape());
  const float white = picture.dtype() == lw::uint8 ? 255 : 65535;
  smooth.launch(planes.shape(), planes, 0.1f * white, result);
  lw::write_png(argv[2],
                lw::astype(lw::round(lw::permute_dims(result, {1, 2, 0})), picture.dtype()));
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
