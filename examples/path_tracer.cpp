// Path-traces a knot of triangles on a floor, and writes path_tracer.png. `--quick` is smaller.
//
// It then checks the light's physics. White surfaces under a white sky lose nothing, so they
// vanish. And a black ball of radius r takes the share (r / h)^2 of the sky from a floor that is h
// below it.
#include <cmath>
#include <cstdio>
#include <lanewise/lanewise.hpp>
#include <numbers>
#include <string_view>

#include "progress_bar.hpp"

namespace lw = lanewise;
using Vec3 = lw::Vec<float, 3>;
using Vector = lw::Var<Vec3>;
constexpr float turn = 2 * std::numbers::pi_v<float>;

struct Scene {
  lw::Mesh::In<> mesh;
  Vector floor_colour, object_colour;  // The floor is the first face.
  lw::F32 sun;
};
LANEWISE_ARRAYS(Scene, mesh, floor_colour, object_colour, sun);

struct Camera {
  Vec3 eye, forward, right, down;
};
LANEWISE_STRUCT(Camera, eye, forward, right, down);

/// The light that comes back along a ray, by one random path.
Vector trace(const Scene& scene, Vector from, Vector way, const lw::random::Sequence& random) {
  const Vec3 to_sun = normalize(Vec3{-1, -0.6f, 1.5f});
  Vector light, carried = Vec3{1, 1, 1};
  for ([[maybe_unused]] auto bounce : lw::range(50)) {
    const auto hit = scene.mesh.ray(from, way);
    lw::if_(!hit.found, [&] {
      light = carried * select(dot(normalize(way), to_sun) > 0.9f, 1 + scene.sun, 1.0f);
      lw::break_();
    });
    carried *= select(hit.face == 0, scene.floor_colour, scene.object_colour);
    // The normal plus a random direction is spread as a matt surface spreads light.
    const Vector outward = select(dot(hit.normal, way) < 0, hit.normal, -hit.normal);
    const lw::F32 z = 2 * random.uniform() - 1, angle = turn * random.uniform(),
                  ring = sqrt(1 - z * z);
    way = outward * 1.0001f + Vector{ring * cos(angle), ring * sin(angle), z};
    from = hit.point + outward * 1e-3f;
  }
  return light;
}

/// The mean light of each pixel, as (side, side, 3).
template <class SceneArguments>
lw::Tensor render(const SceneArguments& arguments, const Camera& camera, int side, int samples) {
  static const lw::Kernel add_sample = [](const Scene& scene, lw::Var<Camera> view, lw::I32 seed,
                                          lw::InOut<Vec3, 2> sums) {
    const auto [row, column] = lw::index<2>();
    const lw::random::Sequence random(seed, row * sums.shape(1) + column);
    const lw::F32 x = (lw::cast<float>(column) + random.uniform()) / lw::cast<float>(sums.shape(1));
    const lw::F32 y = (lw::cast<float>(row) + random.uniform()) / lw::cast<float>(sums.shape(0));
    const Vector way = view.forward + view.right * (x - 0.5f) + view.down * (y - 0.5f);
    sums(row, column) += trace(scene, view.eye, way, random);
  };
  const lw::Buffer<Vec3> sums(lw::default_device(), {side, side});
  examples::ProgressBar bar;
  for (int sample = 1; sample <= samples; ++sample) {
    add_sample.launch({side, side}, arguments, camera, sample, sums);
    lw::default_device().synchronize();
    bar.show(static_cast<double>(sample) / samples);
  }
  return lw::asarray(sums) / samples;
}

/// A floor at the height 0, and the surface `point(u, v)` for both from 0 to a whole turn.
template <class Surface>
lw::Mesh on_floor(int rows, int columns, const Surface& point) {
  std::vector<Vec3> vertices{{-100, -100, 0}, {200, -100, 0}, {-100, 200, 0}};
  std::vector<lw::Vec<int, 3>> triangles{{0, 1, 2}};
  const auto at = [&](int i, int j) { return 3 + i % rows * columns + j % columns; };
  for (int i = 0; i < rows; ++i) {
    for (int j = 0; j < columns; ++j) {
      vertices.push_back(point(turn * static_cast<float>(i) / static_cast<float>(rows),
                               turn * static_cast<float>(j) / static_cast<float>(columns)));
      triangles.push_back({at(i, j), at(i + 1, j), at(i + 1, j + 1)});
      triangles.push_back({at(i, j), at(i + 1, j + 1), at(i, j + 1)});
    }
  }
  const lw::Device device = lw::default_device();
  return {lw::Buffer<Vec3>(device, vertices), lw::Buffer<lw::Vec<int, 3>>(device, triangles)};
}

Vec3 knot(float u, float v) {
  const auto centre = [](float t) {
    const float radius = 2 + std::cos(3 * t);
    return Vec3{radius * std::cos(2 * t), radius * std::sin(2 * t), 1.55f + std::sin(3 * t)};
  };
  const Vec3 ahead = centre(u + 0.01f) - centre(u - 0.01f);
  const Vec3 side = normalize(cross(ahead, Vec3{0, 0, 1})), up = normalize(cross(side, ahead));
  return centre(u) + (side * std::cos(v) + up * std::sin(v)) * 0.55f;
}

Vec3 ball(float u, float v) {
  return {std::cos(u) * std::sin(v), std::sin(u) * std::sin(v), 2 + std::cos(v)};
}

int main(int count, char** words) try {
  const bool quick = count > 1 && std::string_view(words[1]) == "--quick";
  const lw::Mesh mesh = on_floor(quick ? 100 : 1000, quick ? 20 : 200, knot);
  const Camera camera{{0, -9, 9}, {0, 9, -8}, {8, 0, 0}, {0, -5.3f, -6}};
  const Vec3 white{1, 1, 1};
  const lw::Tensor light = render(std::tuple(mesh, white * 0.7f, Vec3{0.9f, 0.35f, 0.1f}, 30.0f),
                                  camera, quick ? 48 : 480, quick ? 4 : 1024);
  const lw::Tensor bright = pow(minimum(light / 5, 1.0f), 1 / 2.2f);
  lw::write_png("path_tracer.png", astype(bright * 255, lw::uint8));

  const auto kept =
      mean(render(std::tuple(mesh, white, white, 0.0f), camera, 128, 1)).item<float>();
  const Camera below{{0, 0, 0.5f}, {0, 0, -1}, {0.01f, 0, 0}, {0, 0.01f, 0}};
  const auto shaded =
      mean(render(std::tuple(on_floor(99, 99, ball), white, Vec3{}, 0.0f), below, 256, 1))
          .item<float>();
  std::printf(
      "White surfaces keep %.4f of the light. The ball leaves %.3f, and theory says 0.75.\n", kept,
      shaded);
  return std::abs(kept - 1) < 1e-3f && std::abs(shaded - 0.75f) < 0.007f ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
