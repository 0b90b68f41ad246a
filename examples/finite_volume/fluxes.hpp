// Numerical fluxes through the face between cells 0 and 1 of a line. `ratio` is dt / dx.
//
// Each is written for one face. The library notices that neighbouring cells share it.
#pragma once

#include <functional>

#include "equations.hpp"

namespace finite_volume {

/// The state of a cell, by its distance along the axis.
template <class Law>
using Line = std::function<State<Law::fields>(int)>;
template <class Law>
using Flux = State<Law::fields> (*)(const Line<Law>& q, const F32& ratio);

/// Lax-Friedrichs. An unsplit step on two axes gets half of its diffusion from each.
template <class Law, int Axes>
State<Law::fields> lax_friedrichs(const Line<Law>& q, const F32& ratio) {
  const F32 diffusion = lw::select(ratio > 0.0f, (0.5f / Axes) / ratio, 0.0f);
  return 0.5f * (Law::flow(q(0)).flux + Law::flow(q(1)).flux) - diffusion * (q(1) - q(0));
}

/// Toro's first-order centred flux: the mean of Lax-Friedrichs and two-step Lax-Wendroff.
template <class Law>
State<Law::fields> force(const Line<Law>& q, const F32& ratio) {
  const auto change = Law::flow(q(1)).flux - Law::flow(q(0)).flux;
  const auto midpoint = 0.5f * (q(0) + q(1)) - 0.5f * ratio * change;
  return 0.5f * (lax_friedrichs<Law, 1>(q, ratio) + Law::flow(midpoint).flux);
}

/// The flux between two waves, the slower at most 0 and the faster at least 0.
template <int N>
State<N> between_waves(const State<N>& left, const State<N>& right, const State<N>& left_flux,
                       const State<N>& right_flux, const F32& slow, const F32& fast) {
  const F32 scale = 1.0f / lw::max(fast - slow, 1e-12f);
  return (fast * left_flux - slow * right_flux + slow * fast * (right - left)) * scale;
}

/// The central-upwind flux of Kurganov, Noelle and Petrova.
template <class Law>
State<Law::fields> central_upwind(const State<Law::fields>& left, const State<Law::fields>& right) {
  const auto a = Law::flow(left);
  const auto b = Law::flow(right);
  const F32 slow = lw::min(lw::min(a.velocity - a.celerity, b.velocity - b.celerity), 0.0f);
  const F32 fast = lw::max(lw::max(a.velocity + a.celerity, b.velocity + b.celerity), 0.0f);
  return between_waves(left, right, a.flux, b.flux, slow, fast);
}

/// The waves of a shallow-water Riemann problem, estimated as if both were rarefactions.
struct Fan {
  Fan(const State<3>& left, const State<3>& right)
      : a(ShallowWater::flow(left)), b(ShallowWater::flow(right)) {
    middle = 0.5f * (a.velocity + b.velocity) + a.celerity - b.celerity;
    const F32 celerity =
        lw::max(0.5f * (a.celerity + b.celerity) + 0.25f * (a.velocity - b.velocity), 0.0f);
    slow = lw::min(a.velocity - a.celerity, middle - celerity);
    fast = lw::max(b.velocity + b.celerity, middle + celerity);
    depth =
        (fast * right[0] - slow * left[0] - (right[1] - left[1])) / lw::max(fast - slow, 1e-12f);
  }

  Flow<3> a, b;
  F32 slow, middle, fast;
  F32 depth;  // Between the outer waves.
};

/// Harten, Lax and van Leer.
inline State<3> hll(const State<3>& left, const State<3>& right) {
  const Fan fan(left, right);
  return between_waves(left, right, fan.a.flux, fan.b.flux, lw::min(fan.slow, 0.0f),
                       lw::max(fan.fast, 0.0f));
}

/// The generalised minmod of the differences on the two sides of a cell.
inline F32 minmod(const F32& before, const F32& after) {
  constexpr float theta = 1.3f;
  const F32 side = theta * lw::select(lw::abs(before) < lw::abs(after), before, after);
  const F32 centred = 0.5f * (before + after);
  return lw::select(before * after > 0.0f,
                    lw::select(lw::abs(side) < lw::abs(centred), side, centred), 0.0f);
}

/// The states at the two faces of a cell, by a limited linear reconstruction.
template <class Law>
std::array<State<Law::fields>, 2> faces_of(const Line<Law>& q, int cell) {
  const auto before = q(cell) - q(cell - 1);
  const auto after = q(cell + 1) - q(cell);
  State<Law::fields> slope;
  for (int k = 0; k < Law::fields; ++k) slope[k] = minmod(before[k], after[k]);
  return {q(cell) - 0.5f * slope, q(cell) + 0.5f * slope};
}

template <auto Riemann, class Law>
State<Law::fields> first_order(const Line<Law>& q, const F32& /*ratio*/) {
  return Riemann(q(0), q(1));
}

/// Second order in space; Runge-Kutta stages must supply the order in time.
template <auto Riemann, class Law>
State<Law::fields> reconstructed(const Line<Law>& q, const F32& /*ratio*/) {
  return Riemann(faces_of<Law>(q, 0)[1], faces_of<Law>(q, 1)[0]);
}

/// MUSCL-Hancock: second order in time too, since the face states first move half a step.
template <auto Riemann, class Law>
State<Law::fields> hancock(const Line<Law>& q, const F32& ratio) {
  const auto advanced = [&](int cell, int face) {
    const auto faces = faces_of<Law>(q, cell);
    return faces[face] - 0.5f * ratio * (Law::flow(faces[1]).flux - Law::flow(faces[0]).flux);
  };
  return Riemann(advanced(0, 1), advanced(1, 0));
}

/// Toro's weighted average flux over the three waves, with van Leer's limiter.
inline State<3> waf(const Line<ShallowWater>& q, const F32& ratio) {
  const Fan before(q(-1), q(0)), fan(q(0), q(1)), after(q(1), q(2));
  // From 1 for plain upwinding to the Courant number for second order, with the wave's sign. The
  // jumps across the wave are those at this face and at its two neighbours.
  const auto weight = [&](const F32& speed, const F32& west, const F32& own, const F32& east) {
    const F32 upwind = lw::select(speed > 0.0f, west, east);
    const F32 limiter = lw::select(upwind * own > 0.0f,
                                   2.0f * lw::abs(upwind) / (lw::abs(upwind) + lw::abs(own)), 0.0f);
    const F32 size = 1.0f - (1.0f - lw::abs(speed * ratio)) * limiter;
    return lw::select(speed > 0.0f, size, -size);
  };
  const auto h = [&](int cell) { return q(cell)[0]; };
  const auto v = [&](int cell) { return q(cell)[2] * ShallowWater::inverse(h(cell)); };
  const F32 slow = weight(fan.slow, before.depth - h(-1), fan.depth - h(0), after.depth - h(1));
  const F32 fast = weight(fan.fast, h(0) - before.depth, h(1) - fan.depth, h(2) - after.depth);
  const F32 shear = weight(fan.middle, v(0) - v(-1), v(1) - v(0), v(2) - v(1));

  const State<3> star = between_waves(q(0), q(1), fan.a.flux, fan.b.flux, fan.slow, fan.fast);
  State<3> flux =
      0.5f * (fan.a.flux + fan.b.flux - slow * (star - fan.a.flux) - fast * (fan.b.flux - star));
  flux[2] = flux[0] * 0.5f * (v(0) + v(1) - shear * (v(1) - v(0)));
  return flux;
}

}  // namespace finite_volume
