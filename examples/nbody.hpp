// The gravity of every body on every other, with structs and shared tiles, for any number of
// bodies.
#pragma once

#include <lanewise/lanewise.hpp>

namespace nbody {

namespace lw = lanewise;
using Vec3 = lw::Vec<float, 3>;

struct Body {
  Vec3 position;
  float mass;
};
LANEWISE_STRUCT(Body, position, mass);

inline constexpr int tile_size = 256;
inline constexpr float softening = 0.01f;

/// Launch it with `groups_for(n)`.
inline lw::Kernel make_kernel() {
  return {{.name = "accelerations", .group = {tile_size}},
          [](lw::In<Body> bodies, lw::Out<Vec3> accelerations) {
            // Bodies past the end have no mass, so the last tile needs no special case.
            const lw::Boundary massless = lw::Boundary::constant(0);
            lw::Shared<Body> tile(tile_size, lw::uninitialized);
            auto i = lw::index();
            auto own = bodies.at(i, massless);
            lw::Var<Vec3> sum;
            for (auto start : lw::range(0, bodies.shape(), tile_size)) {
              tile[lw::local_index()] = bodies.at(start + lw::local_index(), massless);
              lw::barrier();
              for (auto k : lw::range(tile_size)) {
                auto other = tile[k];
                auto d = other.position - own.position;
                auto inverse = lw::fast::rsqrt(softening + d.x * d.x + d.y * d.y + d.z * d.z);
                sum += d * (other.mass * inverse * inverse * inverse);
              }
              lw::barrier();
            }
            lw::if_(i < accelerations.shape(), [&] { accelerations[i] = sum; });
          }};
}

inline lw::Groups groups_for(int bodies) { return {(bodies + tile_size - 1) / tile_size}; }

}  // namespace nbody
