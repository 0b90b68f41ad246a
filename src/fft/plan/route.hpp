// The steps of a whole transform: passes of Lanewise's own, and perhaps a call of a vendor's
// library.
#pragma once

#include "fft/plan/pass.hpp"
#include "runtime/driver/fourier.hpp"
#include "tensor/schedule/transforms.hpp"

namespace lanewise::detail::fourier {

struct Step {
  /// One of these two is set.
  std::optional<Pass> pass = {};
  std::optional<Fourier> library = {};
  /// The real numbers that it writes.
  std::int64_t size = 0;
  bool may_be_in_place = false;
};

struct Route {
  void add(const Pass& pass);

  std::vector<Step> steps;
  /// In copies of the data.
  double cost = 0;
};

Route own_route(const tensor::PlannedTransform& transform, const tensor::Machine& machine);

/// The library takes contiguous memory, and neither scales nor fuses. So copies around it do the
/// rest, and count in the cost. Nothing if the axes do not suit it.
std::optional<Route> library_route(const tensor::PlannedTransform& transform,
                                   const tensor::Machine& machine);

}  // namespace lanewise::detail::fourier
