// The conservation laws, along one axis. Component 1 of a state is the momentum along that axis,
// and component 2 the momentum across it.
#pragma once

#include <lanewise/lanewise.hpp>

namespace finite_volume {

namespace lw = lanewise;
using lw::F32;

template <int N>
using State = lw::Vec<F32, N>;

/// What a state carries along the axis: its flux, and waves at `velocity` plus or minus `celerity`.
template <int N>
struct Flow {
  State<N> flux;
  F32 velocity;
  F32 celerity;
};

/// Depth and two discharges, over a flat bed.
struct ShallowWater {
  static constexpr int fields = 3;
  static constexpr float gravity = 9.81f;
  static constexpr float dry = 1e-6f;

  /// 1 / h, fading to 0 where the bed is dry. These two serve both kernel values and tensors.
  template <class T>
  static T inverse(const T& h) {
    return 2.0f * h / (h * h + at_least(h * h, dry * dry));
  }
  template <class States>
  static auto celerity(const States& q) {
    return lw::sqrt(gravity * at_least(q[0], 0.0f));
  }

  static Flow<3> flow(const State<3>& q) {
    const F32 u = q[1] * inverse(q[0]);
    return {{q[1], q[1] * u + 0.5f * gravity * q[0] * q[0], q[2] * u}, u, celerity(q)};
  }

 private:
  static F32 at_least(const F32& x, float least) { return lw::max(x, least); }
  static lw::Tensor at_least(const lw::Tensor& x, float least) { return lw::maximum(x, least); }
};

/// Density, two momenta and total energy, of an ideal gas.
struct Euler {
  static constexpr int fields = 4;
  static constexpr float gamma = 1.4f;

  template <class T>
  static T inverse(const T& density) {
    return 1.0f / density;
  }
  template <class States>
  static auto pressure(const States& q) {
    return (gamma - 1.0f) * (q[3] - 0.5f * (q[1] * q[1] + q[2] * q[2]) * inverse(q[0]));
  }
  template <class States>
  static auto celerity(const States& q) {
    return lw::sqrt(gamma * pressure(q) * inverse(q[0]));
  }

  static Flow<4> flow(const State<4>& q) {
    const F32 u = q[1] * inverse(q[0]);
    const F32 p = pressure(q);
    return {{q[1], q[1] * u + p, q[2] * u, (q[3] + p) * u}, u, celerity(q)};
  }
};

}  // namespace finite_volume
