// A step is bound by memory, so each pass over the vectors does all that it can: the updates carry
// the sums that follow them. Scalars stay on the device, where kernels of one group work them out.
#include "sparse/solvers/krylov.hpp"

#include "lanewise/compute/repeat_while.hpp"
#include "lanewise/tensor/creation.hpp"
#include "lanewise/tensor/dtypes.hpp"
#include "lanewise/tensor/elementwise.hpp"

namespace lanewise::detail::solvers {
namespace {

using tensor::run_kernel;
using Array = const AnyArray&;

Value quotient_or_zero(const Value& a, const Value& b) {
  const Value quotient = a / b;
  return select(isfinite(quotient), quotient, 0);
}

/// `base + factor * direction`. After a breakdown the factor is 0, and the direction may be NaN.
Value moved(const Value& base, const Value& factor, const Value& direction) {
  return select(factor == 0, base, fma(factor, direction, base));
}

template <class Body, class... Args>
void conclude(const Iteration& state, std::string_view name, Body body, const Args&... args) {
  state.sums.conclude(name, body, args..., as_inout(state.scalars));
}

void keep_rho(const AnyLanes& lanes, Array scalars, Array partials) {
  with_totals(lanes, partials, 1, [&](const Values& sums) {
    scalars[Scalar::rho] = sums[0];
    scalars[Scalar::ceiling] = abs(sums[0]) / finfo(scalars.dtype()).eps;
  });
}

void find_alpha(const AnyLanes& lanes, Array scalars, Array partials) {
  with_totals(lanes, partials, 1, [&](const Values& sums) {
    scalars[Scalar::alpha] = quotient_or_zero(scalars[Scalar::rho], sums[0]);
  });
}

/// Counts the step, and decides whether another follows. `damping` divides the new `beta`, and
/// `growth` is held to the ceiling.
void end_step(const Value& rho, const Value& square, const Value& damping, const Value& growth,
              Array scalars, Array counts, Array goes_on) {
  const Value has_moved = scalars[Scalar::alpha] != 0;
  const Value beta = rho / scalars[Scalar::rho] / damping;
  const Value steps = counts[Count::steps] + cast(has_moved, int32);
  const Value is_done = square <= scalars[Scalar::goal];
  const Value is_sound = has_moved && isfinite(beta) && isfinite(square) && (rho != 0);
  scalars[Scalar::beta] = beta;
  scalars[Scalar::rho] = rho;
  counts[Count::steps] = steps;
  counts[Count::has_broken_down] = cast(!is_sound && !is_done, int32);
  goes_on[0] = is_sound && !is_done && (growth <= scalars[Scalar::ceiling]) &&
               (steps < counts[Count::most_steps]);
}

// Conjugate gradients. `p` is the direction, `q` is `a p`, and `z` is the preconditioned residual.

void lower_residual(const AnyLanes& lanes, Array scalars, Array q, Array r, Array partials) {
  const Value alpha = scalars[Scalar::alpha];
  each_element(lanes, r.shape(), partials, 1, [&](const Value& i) {
    const Value next = fma(-alpha, q[i], r[i]);
    r[i] = next;
    return Values{next * next};
  });
}

/// The latest sweep has `r · z`, and then `r · r` if that is another sum.
void end_cg_step(const AnyLanes& lanes, int count, Array counts, Array goes_on, Array scalars,
                 Array partials) {
  with_totals(lanes, partials, count, [&](const Values& sums) {
    end_step(sums.front(), sums.back(), sums[0].like(1), abs(sums.front()), scalars, counts,
             goes_on);
  });
}

/// The correction is updated only here, where `p` is read anyway.
void advance_cg(const AnyLanes& lanes, Array scalars, Array z, Array p, Array d) {
  const Value i = lanes.index(), direction = p[i];
  const Value next = fma(scalars[Scalar::beta], direction, z[i]);
  d[i] = moved(d[i], scalars[Scalar::alpha], direction);
  p[i] = next;
}

// BiCGSTAB. `y` and `z` are `p` and `r` preconditioned, and `v` and `t` are `a y` and `a z`. The
// correction moves along `y` and then `z`, and `shadow` is the first residual.

void half_step(const AnyLanes& lanes, Array scalars, Array y, Array v, Array r, Array d) {
  const Value i = lanes.index(), alpha = scalars[Scalar::alpha];
  const Value next = moved(r[i], -alpha, v[i]);
  d[i] = moved(d[i], alpha, y[i]);
  r[i] = next;
}

void find_omega(const AnyLanes& lanes, Array scalars, Array partials) {
  with_totals(lanes, partials, 2, [&](const Values& sums) {
    scalars[Scalar::omega] = quotient_or_zero(sums[0], sums[1]);
  });
}

void stabilize(const AnyLanes& lanes, Array scalars, Array z, Array t, Array shadow, Array r,
               Array d, Array partials) {
  const Value omega = scalars[Scalar::omega];
  each_element(lanes, r.shape(), partials, 2, [&](const Value& i) {
    const Value next = moved(r[i], -omega, t[i]), first = shadow[i];
    d[i] = moved(d[i], omega, z[i]);
    r[i] = next;
    return Values{next * first, next * next};
  });
}

void end_bicgstab_step(const AnyLanes& lanes, Array counts, Array goes_on, Array scalars,
                       Array partials) {
  with_totals(lanes, partials, 2, [&](const Values& sums) {
    const Value damping = scalars[Scalar::omega] / scalars[Scalar::alpha];
    end_step(sums[0], sums[1], damping, sums[1] * finfo(scalars.dtype()).eps, scalars, counts,
             goes_on);
  });
}

void turn_direction(const AnyLanes& lanes, Array scalars, Array r, Array v, Array p) {
  const Value i = lanes.index();
  p[i] = fma(scalars[Scalar::beta], fma(-scalars[Scalar::omega], v[i], p[i]), r[i]);
}

Tensor preconditioned(const Iteration& state, const Tensor& x) {
  return state.preconditioner ? state.preconditioner(x) : x;
}

/// The first direction. Its product with the residual is the first `rho`.
Tensor start(const Iteration& state, const Tensor& direction) {
  Tensor p = eval(copy_of(direction));
  state.sums.dot(state.r, p);
  conclude(state, "first step", keep_rho);
  return p;
}

}  // namespace

void conjugate_gradients(const Iteration& state) {
  const Tensor& r = state.r;
  const Tensor p = start(state, preconditioned(state, r));
  repeat_while(state.goes_on, [&] {
    const Tensor q = state.a(p);
    state.sums.dot(p, q);
    conclude(state, "step length", find_alpha);
    state.sums.sweep("cg residual", lower_residual, as_in(state.scalars), as_in(q), as_inout(r));
    const Tensor z = preconditioned(state, r);
    if (state.preconditioner) state.sums.dot(r, z, true);
    conclude(state, "end of a step", end_cg_step, fixed(state.preconditioner ? 2 : 1),
             as_inout(state.counts), as_inout(state.goes_on));
    run_kernel({"cg direction"}, r.shape(), advance_cg, as_in(state.scalars), as_in(z), as_inout(p),
               as_inout(state.d));
  });
}

void stabilized_biconjugate_gradients(const Iteration& state) {
  const Tensor& r = state.r;
  const Tensor p = start(state, r), shadow = eval(copy_of(r));
  repeat_while(state.goes_on, [&] {
    const Tensor y = preconditioned(state, p);
    const Tensor v = state.reuses_memory ? copy_of(state.a(y)) : state.a(y);
    state.sums.dot(shadow, v);
    conclude(state, "step length", find_alpha);
    run_kernel({"bicgstab half step"}, r.shape(), half_step, as_in(state.scalars), as_in(y),
               as_in(v), as_inout(r), as_inout(state.d));
    const Tensor z = preconditioned(state, r), t = state.a(z);
    state.sums.dot(t, r, true);
    conclude(state, "second step length", find_omega);
    state.sums.sweep("bicgstab residual", stabilize, as_in(state.scalars), as_in(z), as_in(t),
                     as_in(shadow), as_inout(r), as_inout(state.d));
    conclude(state, "end of a step", end_bicgstab_step, as_inout(state.counts),
             as_inout(state.goes_on));
    run_kernel({"bicgstab direction"}, r.shape(), turn_direction, as_in(state.scalars), as_in(r),
               as_in(v), as_inout(p));
  });
}

}  // namespace lanewise::detail::solvers
