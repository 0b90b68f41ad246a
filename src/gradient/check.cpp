// Compares both modes with each other, and with finite differences.
#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "core/report.hpp"
#include "gradient/pairs.hpp"
#include "lanewise/gradient/core.hpp"
#include "lanewise/tensor/creation.hpp"
#include "lanewise/tensor/elementwise.hpp"
#include "lanewise/tensor/random.hpp"
#include "tensor/operands/operands.hpp"

namespace lanewise::detail::gradient {
namespace {

using Numbers = std::vector<double>;

Numbers numbers_in(const Tensor& x) {
  if (x.dtype() == float64) return x.to_vector<double>();
  const std::vector<float> narrow = tensor::converted(x, float32).to_vector<float>();
  return {narrow.begin(), narrow.end()};
}

/// Those of all the tensors of floats, in a row.
Numbers numbers_in(const Tensors& tensors) {
  Numbers all;
  for (const Tensor& x : tensors) {
    if (!is_float(x.dtype())) continue;
    const Numbers part = numbers_in(x);
    all.insert(all.end(), part.begin(), part.end());
  }
  return all;
}

/// Of the finite ones.
double largest_of(const Numbers& numbers) {
  double largest = 0;
  for (const double x : numbers)
    largest = std::isfinite(x) ? std::max(largest, std::abs(x)) : largest;
  return largest;
}

double dot(const Numbers& a, const Numbers& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

Tensors copies_of(const Tensors& tensors) {
  Tensors copies;
  for (const Tensor& x : tensors) copies.push_back(copy_of(x));
  return copies;
}

class Checker {
 public:
  Checker(const TensorFunction& function, const Tensors& arguments)
      : function_(function), arguments_(arguments) {
    for (const Tensor& x : arguments) note_type(x.dtype());
    const Linearized run(function, copies_of(arguments));
    for (const Tensor& x : run.outputs) note_type(x.dtype());
    values_ = numbers_in(run.outputs);
    Tensors weights;
    for (const Tensor& output : run.outputs) weights.push_back(random_like(output));
    weights_ = numbers_in(weights);
    slopes_ = run.pull(weights);
  }

  void check(std::size_t position) {
    const Tensor& x = arguments_[position];
    const double size = largest_of(numbers_in(x));
    Tensors tangents;
    for (const Tensor& other : arguments_) tangents.push_back(zeros_like(other));
    const Tensor direction = tangents[position] = random_like(x) * (size > 0 ? size : 1.0);
    Numbers forward;
    try {
      forward = numbers_in(push_forward(function_, copies_of(arguments_), tangents).second);
    } catch (const NotDifferentiable&) {
      // A backward rule that uses the host or a shader has no transpose.
      const double reverse = dot(numbers_in(slopes_[position]), numbers_in(direction));
      return compare_with_differences(position, {reverse}, direction, true);
    }
    compare_modes(position, forward, direction);
    compare_with_differences(position, forward, direction, false);
  }

 private:
  void note_type(DType type) {
    if (is_half(type)) {
      throw TypeError(fmt::format("check_gradient: {} has too few digits for finite differences.",
                                  to_string(type)),
                      "check the function in float64, or in float32.");
    }
    if (type == float32) epsilon_ = std::numeric_limits<float>::epsilon();
  }

  /// From -1 to 1.
  Tensor random_like(const Tensor& x) {
    if (!is_float(x.dtype())) return zeros_like(x);
    return random_.uniform(x.shape(), x.dtype(), x.device()) * 2 - 1;
  }

  [[noreturn]] static void fail(std::size_t position, const std::string& how) {
    throw ValueError(
        fmt::format("check_gradient: in a random direction of tensor {} of the arguments, {}.",
                    position, how),
        "look for a wrong custom_vjp, a stop_gradient, a jump or a corner at these arguments, a "
        "race in a kernel (the reference device finds those), or a function that differs from call "
        "to call.");
  }

  void compare_modes(std::size_t position, const Numbers& forward, const Tensor& direction) const {
    double size = 0;
    const auto measured_dot = [&](const Numbers& a, const Numbers& b) {
      double total = 0, squares = 0;
      for (std::size_t k = 0; k < a.size(); ++k) {
        total += a[k] * b[k];
        squares = std::hypot(squares, a[k] * b[k]);
      }
      size = std::max({size, squares, std::abs(total)});
      return total;
    };
    const double by_forward = measured_dot(weights_, forward);
    const double by_reverse = measured_dot(numbers_in(slopes_[position]), numbers_in(direction));
    if (std::abs(by_forward - by_reverse) <=
        4 * std::sqrt(epsilon_) * size + 64 * epsilon_ * largest_of(values_))
      return;
    fail(position,
         fmt::format("reverse mode gives {:.9g}, and forward mode {:.9g}", by_reverse, by_forward));
  }

  /// No one step suits every function, so each element may agree at any of several. If
  /// `is_weighed`, there is one: the weighted sum of the results.
  void compare_with_differences(std::size_t position, const Numbers& forward,
                                const Tensor& direction, bool is_weighed) const {
    const bool is_double = epsilon_ < 1e-10;
    const double allowed = (is_double ? 1e-6 : 2e-3) * largest_of(forward);
    std::vector<std::size_t> open(forward.size());
    std::iota(open.begin(), open.end(), 0);
    Numbers nearest(forward.size(), std::numeric_limits<double>::quiet_NaN());
    for (const double step :
         is_double ? Numbers{1e-5, 1e-6, 1e-7, 1e-8, 1e-4} : Numbers{1e-2, 2e-3, 4e-4}) {
      if (open.empty()) return;
      const auto values_at = [&](double distance) {
        Tensors moved = copies_of(arguments_);
        moved[position] = moved[position] + direction * distance;
        const Numbers values = numbers_in(function_(moved));
        return is_weighed && values.size() == weights_.size() ? Numbers{dot(weights_, values)}
                                                              : values;
      };
      const Numbers above = values_at(step), below = values_at(-step);
      if (above.size() != forward.size() || below.size() != forward.size()) continue;
      const double noise =
          4 * epsilon_ * largest_of(values_) / step * (is_weighed ? std::sqrt(values_.size()) : 1);
      std::erase_if(open, [&](std::size_t k) {
        const double estimate = above[k] == below[k] ? 0 : (above[k] - below[k]) / (2 * step);
        if (!(std::abs(nearest[k] - forward[k]) <= std::abs(estimate - forward[k])))
          nearest[k] = estimate;
        return std::abs(estimate - forward[k]) <= allowed + noise;
      });
    }
    if (open.empty()) return;
    fail(position,
         fmt::format(
             "number {} of the results has the slope {:.9g}, but finite differences give {:.9g}",
             open[0], forward[open[0]], nearest[open[0]]));
  }

  const TensorFunction& function_;
  const Tensors& arguments_;
  Numbers values_, weights_;
  Tensors slopes_;
  double epsilon_ = std::numeric_limits<double>::epsilon();
  random::Generator random_{1};
};

}  // namespace

void check(const TensorFunction& whole, const Tensors& given) {
  const Pairing pairing(given);
  Pairing results;
  const TensorFunction function = on_pairs(whole, pairing, results);
  const Tensors arguments = in_pairs(given);
  const auto has_floats = [](const Tensor& x) { return is_float(x.dtype()); };
  if (std::ranges::none_of(arguments, has_floats)) {
    throw TypeError("check_gradient is given no tensor of floats.",
                    "pass the function, and then its arguments.");
  }
  Checker checker(function, arguments);
  for (std::size_t position = 0; position < arguments.size(); ++position) {
    if (has_floats(arguments[position])) checker.check(position);
  }
}

}  // namespace lanewise::detail::gradient
