// Hands decompositions to the library that the backend offers.
#pragma once

#include "linalg/factor.hpp"
#include "linalg/large/conventions.hpp"
#include "runtime/driver/factoring.hpp"

namespace lanewise::detail::dense {

/// Each function gives what its namesake in factor.hpp does, or nothing if no library can do it in
/// `most_calls` calls.
class Vendor {
 public:
  Vendor(Tensor a, std::int64_t most_calls) : a_(std::move(a)), most_calls_(most_calls) {}

  std::optional<Tensor> cholesky() const;
  std::optional<Lu> lu() const;
  std::optional<Tensor> solve(const char* name, const std::optional<Tensor>& b,
                              Failure failure) const;
  /// Q gets so many columns.
  std::optional<Tensors> qr(std::int64_t columns) const;
  std::optional<Tensors> eigh(bool has_vectors) const;
  std::optional<Tensors> svd(Vectors vectors) const;
  std::optional<Tensors> eig(bool has_vectors) const;

 private:
  using Plan = std::shared_ptr<FactoringPlan>;

  Factoring task(Factoring::Kind kind, std::int64_t count = 0, bool has_vectors = false) const;
  Plan plan(const Factoring& factoring) const;
  /// Gives the codes of success.
  Tensor run(const char* name, const Plan& plan, Tensors arrays) const;

  Tensor a_;
  std::int64_t most_calls_;
};

}  // namespace lanewise::detail::dense
