#include "sparse/solvers/system.hpp"

#include <cmath>
#include <limits>

#include "core/report.hpp"
#include "lanewise/gradient/core.hpp"
#include "lanewise/linalg/linalg.hpp"
#include "lanewise/tensor/creation.hpp"
#include "lanewise/tensor/elementwise.hpp"
#include "lanewise/tensor/products.hpp"
#include "tensor/operands/operands.hpp"

namespace lanewise::detail::solvers {
namespace {

using lanewise::sparse::Matrix;
using linalg::LinearMap;
using tensor::converted;

/// Those of a matrix; null for a function.
const Tensor* values_of(const LinearMap& map) {
  const auto* const matrix = std::get_if<Matrix>(&map);
  return matrix != nullptr ? &matrix->values() : std::get_if<Tensor>(&map);
}

void require_real(const char* name, DType type) {
  if (!is_complex(type)) return;
  throw TypeError(
      fmt::format("{} is given {}, but solves only real equations.", name, to_string(type)),
      "solve for the real and imaginary parts as a system of twice the size.");
}

DType solution_type(const char* name, const LinearMap& a, const Tensor& b) {
  const Tensor* const values = values_of(a);
  const DType type = values != nullptr ? promote(values->dtype(), b.dtype()) : b.dtype();
  require_real(name, type);
  // A solution that is rounded to 16 bits would no longer meet its tolerance.
  return is_float(type) ? promote(type, float32) : float64;
}

/// From a function of tensors like `b` to one of vectors.
Apply on_vectors(const System& system, const Apply& function, const Shape& shape,
                 const char* role) {
  if (!function) {
    throw ValueError(fmt::format("the {} of {} is an empty function.", role, system.name()),
                     "give one that can be called.");
  }
  return [=, name = system.name()](const Tensor& x) {
    const Tensor shaped = reshape(x, shape);
    const Tensor y = function(shaped.viewed(shaped.layout(), false));
    if (y.shape() == shape && y.dtype() == x.dtype() && y.device() == x.device())
      return reshape(y, x.shape());
    throw ValueError(
        fmt::format("the {} of {} gives {} with shape {} on {}, for {} with shape {} on {}.", role,
                    name, to_string(y.dtype()), to_string(y.shape()), y.device().name(),
                    to_string(x.dtype()), to_string(shape), x.device().name()),
        "have it keep the type, the shape and the device of its argument, which are those of b.");
  };
}

LinearMap fitted(const System& system, const LinearMap& map, const Tensor& b, const char* role) {
  const Tensor* const values = values_of(map);
  if (values == nullptr) return on_vectors(system, std::get<Apply>(map), b.shape(), role);
  const auto* const matrix = std::get_if<Matrix>(&map);
  const Shape& shape = matrix != nullptr ? matrix->shape() : values->shape();
  tensor::require_same_device(*values, b, system.name());
  require_real(system.name(), values->dtype());
  if (shape.rank() == 1) {
    throw ValueError(fmt::format("the {} of {} is a vector.", role, system.name()),
                     "for a diagonal matrix, give a function that multiplies by the vector.");
  }
  if (b.rank() != 1 || shape != Shape{b.size(), b.size()}) {
    throw ValueError(fmt::format("the {} of {} has the shape {}, and b has {}.", role,
                                 system.name(), to_string(shape), to_string(b.shape())),
                     "give a square matrix, and one vector with an element for each of its rows.");
  }
  const Tensor working = converted(*values, system.type);
  return matrix != nullptr ? LinearMap(matrix->with_values(working)) : LinearMap(working);
}

LinearMap jacobi_of(const System& system) {
  const Tensor* const values = values_of(system.a);
  if (values == nullptr) {
    throw TypeError("Jacobi's preconditioner needs a matrix, but a is a function.",
                    "give a preconditioner that divides its argument by the diagonal.");
  }
  const auto* const matrix = std::get_if<Matrix>(&system.a);
  const Tensor diagonal =
      stop_gradient(matrix != nullptr ? matrix->diagonal() : linalg::diagonal(*values));
  return Apply(
      [inverse = 1 / where(diagonal == 0, 1, diagonal)](const Tensor& r) { return r * inverse; });
}

// A function's transpose is its backward pass, which keeps the values that the function used. It
// could not be called again later: by then its captures may have changed, or have ended.
LinearMap transpose_of(const LinearMap& map, const System& system) {
  if (const auto* const matrix = std::get_if<Matrix>(&map)) return matrix->T();
  if (const auto* const dense = std::get_if<Tensor>(&map)) return copy_of(*dense).T();
  gradient::Linearized run(
      [&](const gradient::Tensors& x) { return gradient::Tensors{apply_map(map, x[0])}; },
      {zeros(system.size, system.type, system.device)});
  run.outputs.clear();
  return Apply([run](const Tensor& x) { return run.pull({x})[0]; });
}

}  // namespace

System::System(Method its_method, const LinearMap& given, const Tensor& b,
               const linalg::SolverOptions& options)
    : method(its_method),
      device(b.device()),
      type(solution_type(name(), given, b)),
      size(b.size()),
      a(fitted(*this, given, b, "matrix")),
      rtol(options.rtol),
      most_steps(static_cast<int>(std::clamp<std::int64_t>(options.maxiter.value_or(10 * size), 0,
                                                           std::numeric_limits<int>::max()))) {
  tensor::require_supported(device, type, name());
  if (!std::isfinite(rtol) || rtol < 0 || options.maxiter.value_or(0) < 0) {
    throw ValueError(fmt::format("{} is given an rtol of {} and a maxiter of {}.", name(), rtol,
                                 options.maxiter.value_or(most_steps)),
                     "give finite numbers that are not negative.");
  }
  if (!options.preconditioner) return;
  const auto* const map = std::get_if<LinearMap>(&*options.preconditioner);
  preconditioner = map != nullptr ? fitted(*this, *map, b, "preconditioner") : jacobi_of(*this);
}

System System::transposed() const {
  System other = *this;
  other.is_for_derivative = true;
  other.a = transpose_of(a, *this);
  if (preconditioner) other.preconditioner = transpose_of(*preconditioner, *this);
  return other;
}

Tensor apply_map(const LinearMap& map, const Tensor& x) {
  if (const auto* const matrix = std::get_if<Matrix>(&map)) return matmul(*matrix, x);
  if (const auto* const dense = std::get_if<Tensor>(&map)) return matmul(*dense, x);
  return std::get<Apply>(map)(x);
}

}  // namespace lanewise::detail::solvers
