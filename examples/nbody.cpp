// Computes the accelerations of a random cloud of bodies, and checks them against a host loop.
#include "nbody.hpp"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <random>

int main() try {
  using namespace nbody;
  const int n = 601;
  std::mt19937 engine(1);
  std::uniform_real_distribution<float> uniform(0, 1);
  std::vector<Body> bodies(n);
  for (Body& body : bodies)
    body = {{uniform(engine), uniform(engine), uniform(engine)}, uniform(engine) / n};

  const std::vector<Vec3> got =
      make_kernel().run<Vec3>({.lanes = groups_for(n), .out = {{n}}}, bodies);

  int wrong = 0;
  for (int i = 0; i < n; ++i) {
    lw::Vec<double, 3> sum{};
    for (const Body& other : bodies) {
      const Vec3 offset = other.position - bodies[i].position;
      const lw::Vec<double, 3> d{offset.x, offset.y, offset.z};
      sum += d * (other.mass * std::pow(dot(d, d) + softening, -1.5));
    }
    wrong += length(got[i] - sum) < 1e-4 ? 0 : 1;
  }
  std::printf("%d bodies on %s, %d wrong\n", n, lw::default_device().name().c_str(), wrong);
  return wrong == 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
