// The left side of some equations, and how they are to be solved.
#pragma once

#include "lanewise/sparse/solvers.hpp"

namespace lanewise::detail::solvers {

/// A `LinearMap` that is a function.
using Apply = std::function<Tensor(const Tensor&)>;

enum class Method : std::uint8_t { cg, bicgstab };

/// It works on vectors of one floating type. A user's function still sees the shape of `b`.
struct System {
  /// Throws for arguments that do not fit together.
  System(Method its_method, const linalg::LinearMap& given, const Tensor& b,
         const linalg::SolverOptions& options);

  const char* name() const { return method == Method::cg ? "cg" : "bicgstab"; }
  /// The transposed system, as it is now: later changes to what it was made from do not reach it.
  /// No derivative may be being taken.
  System transposed() const;

  Method method;
  Device device;
  DType type;
  std::int64_t size;
  linalg::LinearMap a;
  std::optional<linalg::LinearMap> preconditioner;
  double rtol;
  int most_steps;
  bool is_for_derivative = false;
};

Tensor apply_map(const linalg::LinearMap& map, const Tensor& x);

}  // namespace lanewise::detail::solvers
