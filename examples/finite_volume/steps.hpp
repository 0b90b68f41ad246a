// Turns a numerical flux into stencils. Each takes the fields, and then dt, dy and dx.
#pragma once

#include <initializer_list>
#include <utility>

#include "fluxes.hpp"

namespace finite_volume {

template <class Law, class = std::make_index_sequence<Law::fields>>
struct Steps;

template <class Law, std::size_t... K>
struct Steps<Law, std::index_sequence<K...>> {
  template <std::size_t>
  using Field = lw::Near<float>;
  using Fields = std::array<lw::Near<float>, Law::fields>;
  using Cell = State<Law::fields>;

  /// A forward step along some of the axes: 0 is y, and 1 is x.
  static lw::Stencil forward(Flux<Law> flux, std::initializer_list<int> axes) {
    return [&](Field<K>... q, F32 dt, F32 dy, F32 dx) {
      const Cell next = advanced(flux, axes, {q...}, {dt / dy, dt / dx});
      return std::array{next[K]...};
    };
  }

  /// The second stage of Heun's method. It takes the fields before and after the first.
  static lw::Stencil corrector(Flux<Law> flux) {
    return [&](Field<K>... start, Field<K>... q, F32 dt, F32 dy, F32 dx) {
      const Cell next = advanced(flux, {0, 1}, {q...}, {dt / dy, dt / dx});
      return std::array{0.5f * (start(0, 0) + next[K])...};
    };
  }

 private:
  /// Along y, the two momenta change places.
  static Cell turned(const Cell& state, int axis) {
    return {state[axis == 0 && (K == 1 || K == 2) ? 3 - K : K]...};
  }

  static Cell advanced(Flux<Law> flux, std::initializer_list<int> axes, const Fields& q,
                       const std::array<F32, 2>& ratios) {
    Cell next = {q[K](0, 0)...};
    for (const int axis : axes) {
      const auto face_after = [&](int cell) {
        const Line<Law> line = [&](int distance) {
          return turned({(axis == 0 ? q[K](cell + distance, 0) : q[K](0, cell + distance))...},
                        axis);
        };
        return flux(line, ratios[axis]);
      };
      next = next - ratios[axis] * turned(face_after(0) - face_after(-1), axis);
    }
    return next;
  }
};

/// The flux of the unsplit Kurganov-Petrova scheme.
inline constexpr Flux<ShallowWater> kurganov_petrova =
    reconstructed<central_upwind<ShallowWater>, ShallowWater>;

}  // namespace finite_volume
