#include "sparse/solvers/restarts.hpp"

#include "core/report.hpp"
#include "lanewise/compute/repeat_while.hpp"
#include "lanewise/tensor/creation.hpp"
#include "lanewise/tensor/dtypes.hpp"
#include "lanewise/tensor/elementwise.hpp"
#include "lanewise/tensor/reductions.hpp"
#include "runtime/work/submit.hpp"
#include "sparse/solvers/krylov.hpp"
#include "tensor/operands/requirement.hpp"

namespace lanewise::detail::solvers {
namespace {

using Array = const AnyArray&;

enum class Verdict : std::uint8_t { go_on, converged, not_finite, out_of_steps, broken, stalled };

/// The elements of `Rounds::sizes_`. A norm is kept as two factors, which cannot overflow.
struct Size {
  static constexpr int b_largest = 0, b_scaled_norm = 1, largest = 2, relative = 3, count = 4;
};
/// The elements of `Rounds::outcome_`.
struct Outcome {
  static constexpr int verdict = 0, steps = 1, count = 2;
};

/// What a residual belongs to.
enum class Stage : std::uint8_t { zeros, guess, round };

void scale_residual(const AnyLanes& lanes, Array residual, Array largest, Array r, Array d,
                    Array partials) {
  const Value scale = select(largest[0] == 0, 1, largest[0]);
  each_element(lanes, r.shape(), partials, 1, [&](const Value& i) {
    const Value scaled = residual[i] / scale;
    r[i] = scaled;
    d[i] = 0;
    return Values{scaled * scaled};
  });
}

void judge(const AnyLanes& lanes, Stage stage, const Value& tolerance, const Value& most_steps,
           Array largest, Array sizes, Array outcome, Array again, Array scalars, Array counts,
           Array goes_on, Array partials) {
  with_totals(lanes, partials, 1, [&](const Values& sums) {
    const DType type = sizes.dtype();
    const Value &square = sums[0], norm = sqrt(square), rtol = cast(tolerance, type);
    if (stage == Stage::zeros) {
      sizes[Size::b_largest] = largest[0];
      sizes[Size::b_scaled_norm] = norm;
      counts[Count::steps] = 0;
      counts[Count::most_steps] = most_steps;
    }
    const Value relative =
        select(largest[0] == 0, 0,
               largest[0] / sizes[Size::b_largest] * (norm / sizes[Size::b_scaled_norm]));
    const Value steps = counts[Count::steps];
    // The later a verdict is here, the more it counts.
    Value verdict(int32, static_cast<int>(Verdict::go_on));
    const auto when = [&](const Value& condition, Verdict found) {
      verdict = select(condition, static_cast<int>(found), verdict);
    };
    if (stage == Stage::round) {
      const Value has_broken_down = counts[Count::has_broken_down] != 0;
      when(!has_broken_down && (relative >= sizes[Size::relative]), Verdict::stalled);
      when(has_broken_down && (steps == outcome[Outcome::steps]), Verdict::broken);
    }
    when(steps >= most_steps, Verdict::out_of_steps);
    when(relative <= rtol, Verdict::converged);
    when(!isfinite(largest[0]) || !isfinite(square), Verdict::not_finite);

    // Aiming past the tolerance saves many short rounds that each just miss it. Below the type's
    // precision, further steps change only the residual that the iteration keeps.
    const Value gain = max(rtol / relative * (stage == Stage::round ? 0.5 : 1.0), finfo(type).eps);
    scalars[Scalar::goal] = gain * gain * square;
    sizes[Size::largest] = largest[0];
    sizes[Size::relative] = relative;
    outcome[Outcome::verdict] = verdict;
    outcome[Outcome::steps] = steps;
    again[0] = verdict == static_cast<int>(Verdict::go_on);
    goes_on[0] = again[0];
  });
}

class Rounds {
 public:
  Rounds(const System& system, const Tensor& b, const std::optional<Tensor>& guess)
      : system_(system),
        b_(b),
        x_(zeros_like(b)),
        sizes_(empty(Size::count, system.type, system.device)),
        outcome_(empty(Outcome::count, int32, system.device)),
        again_(empty(1, bool_, system.device)),
        state_{.a = [&system](const Tensor& x) { return apply_map(system.a, x); },
               .preconditioner = {},
               .reuses_memory = std::holds_alternative<Apply>(system.a),
               .r = empty_like(b),
               .d = empty_like(b),
               .scalars = empty(Scalar::count, system.type, system.device),
               .counts = empty(Count::count, int32, system.device),
               .goes_on = empty_like(again_),
               .sums = Sums(b)} {
    if (const std::optional<linalg::LinearMap>& map = system.preconditioner)
      state_.preconditioner = [&map](const Tensor& x) { return apply_map(*map, x); };
    measure(b, Stage::zeros);
    if (!guess) return;
    // Only zeros meet a relative tolerance for a `b` of zeros.
    x_ = where(sizes_(Size::b_largest) == 0, 0, *guess);
    measure(residual(), Stage::guess);
  }

  Tensor solve(const Shape& shape_in_errors) const {
    if (is_recording()) {
      repeat_while(again_, [&] { run_round(); });
      return tensor::requiring(
          outcome_(Outcome::verdict) == static_cast<int>(Verdict::converged), x_,
          fmt::format("{} did not converge; outside a graph, its error says why", system_.name()));
    }
    while (true) {
      const std::vector<int> outcome = outcome_.to_vector<int>();
      const auto verdict = static_cast<Verdict>(outcome[Outcome::verdict]);
      if (verdict == Verdict::converged) return x_;
      if (verdict != Verdict::go_on) fail(verdict, outcome[Outcome::steps], shape_in_errors);
      run_round();
    }
  }

 private:
  Tensor residual() const { return b_ - state_.a(x_); }

  void measure(const Tensor& residual, Stage stage) const {
    const Tensor largest = reshape(max(abs(residual)), 1);
    eval(residual, largest);
    state_.sums.sweep("scaled residual", scale_residual, as_in(residual), as_in(largest),
                      as_inout(state_.r), as_inout(state_.d));
    const Number rtol =
        system_.type == float64 ? Number(system_.rtol) : Number(static_cast<float>(system_.rtol));
    state_.sums.conclude("verdict", judge, fixed(stage), rtol, system_.most_steps, as_in(largest),
                         as_inout(sizes_), as_inout(outcome_), as_inout(again_),
                         as_inout(state_.scalars), as_inout(state_.counts),
                         as_inout(state_.goes_on));
  }

  void run_round() const {
    system_.method == Method::cg ? conjugate_gradients(state_)
                                 : stabilized_biconjugate_gradients(state_);
    x_ += state_.d * sizes_(Size::largest);
    measure(residual(), Stage::round);
  }

  [[noreturn]] void fail(Verdict verdict, int steps, const Shape& shape) const {
    const char* const suitable =
        system_.method == Method::cg
            ? "check that a and the preconditioner are symmetric and definite, or use bicgstab."
            : "check that a is not singular, or try another preconditioner or x0.";
    std::string what = "broke down", fix = suitable;
    if (verdict == Verdict::not_finite) {
      what = "met NaN or an infinity";
      fix = "check that a, b and x0 are finite, and that the type can hold the solution.";
    } else if (verdict == Verdict::out_of_steps) {
      what = "reached maxiter";
      fix = std::string("raise maxiter or rtol, or add a preconditioner; ") + suitable;
    } else if (verdict == Verdict::stalled && sizes_(Size::relative).item<double>() > 1) {
      what = "diverged";
      fix = std::string(
                "if a is singular, as with free boundaries all round, b must lie in its range; ") +
            suitable;
    } else if (verdict == Verdict::stalled) {
      what = "stopped gaining";
      fix = fmt::format("raise rtol, which rounding in {} may put out of reach{}.",
                        to_string(system_.type), system_.type == float32 ? ", or use float64" : "");
    }
    throw NotConverged(
        fmt::format("{} {} after {} steps. The residual is {:.3g} of b, and rtol is {:g}.",
                    std::string(system_.name()) +
                        (system_.is_for_derivative
                             ? ", in solving for a derivative with a or its transpose,"
                             : ""),
                    what, steps, sizes_(Size::relative).item<double>(), system_.rtol),
        fix, {reshape(x_, shape), reshape(residual(), shape), steps});
  }

  const System& system_;
  Tensor b_, x_, sizes_, outcome_, again_;
  Iteration state_;
};

}  // namespace

Tensor solve_in_rounds(const System& system, const Tensor& b, const std::optional<Tensor>& guess,
                       const Shape& shape_in_errors) {
  return Rounds(system, b, guess).solve(shape_in_errors);
}

}  // namespace lanewise::detail::solvers
