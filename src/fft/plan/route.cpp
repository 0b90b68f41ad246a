#include "fft/plan/route.hpp"

#include "fft/plan/axis.hpp"

namespace lanewise::detail::fourier {
namespace {

using tensor::Machine;
using tensor::PlannedTransform;

/// One for each axis, in order. The last has the scale.
std::vector<AxisJob> jobs_of(const PlannedTransform& planned) {
  const Shape& axes = planned.operation.axes;
  const tensor::Transform& transform = planned.operation.transform;
  Shape shape = planned.shape;
  std::vector<AxisJob> jobs;
  for (int k = 0; k < axes.rank(); ++k) {
    const auto axis = static_cast<int>(axes[k]);
    const std::int64_t after = Layout::contiguous(shape).strides[axis];
    AxisJob& job = jobs.emplace_back(
        AxisJob{planned.type, shape.size() / shape[axis] / after, shape[axis], after});
    job.is_inverse = transform.is_inverse;
    if (transform.domain != Domain::complex &&
        k == (transform.domain == Domain::from_real ? 0 : axes.rank() - 1)) {
      job.domain = transform.domain;
      job.length = transform.real_length;
      shape = transform.result_shape(shape, axes);
    }
  }
  jobs.front().lies_across = planned.operands.lies_across && !transform.is_reproducible;
  jobs.back().scale = transform.scale;
  return jobs;
}

/// As measured for cuFFT, in copies of the data.
double library_cost(const AxisJob& job) {
  const std::int64_t bytes =
      job.length * size_of(job.type) * (job.domain == Domain::complex ? 2 : 1);
  const bool is_short = bytes <= (job.after == 1 ? 128 << 10 : 16 << 10);
  if (!is_smooth(job.length, 127)) return bytes <= 32 << 10 ? 4.4 : 14;
  const bool is_real = job.domain != Domain::complex;
  if (!is_smooth(job.length, 31)) return is_smooth(job.length, 61) ? 3 : 6;
  if (is_real && job.length % 2 != 0) return 3.5;
  if (!is_short && bytes <= 256 << 10 && is_smooth(job.length, 2)) return is_real ? 2.45 : 2;
  if (!is_short)
    return (bytes <= 32 << 20 && is_smooth(job.length, 2) ? 2.3 : 3.5) + (is_real ? 1 : 0);
  return job.after != 1 ? 1.1 : is_real && !is_smooth(job.length, 2) ? 1.5 : 1;
}

/// A copy of what a job gives.
Pass copy_after(AxisJob job, const Machine& machine) {
  if (job.domain == Domain::from_real) job.length = job.length / 2 + 1;
  const Fold fold = job.domain == Domain::to_real ? Fold::real : Fold::none;
  return plan_copy(job, fold, fold, machine);
}

/// A copy of what it takes. cuFFT destroys half a spectrum, and for some lengths heeds the
/// imaginary parts that should be 0.
Pass copy_before(AxisJob job, const Machine& machine) {
  const std::int64_t length = job.length;
  if (job.domain != Domain::to_real) {
    const Fold fold = job.domain == Domain::from_real ? Fold::real : Fold::none;
    return plan_copy(job, fold, fold, machine);
  }
  job.length = length / 2 + 1;
  Pass pass = plan_copy(job, Fold::hermitian, Fold::none, machine);
  pass.real_length = length;
  pass.load.sign = job.is_inverse ? 1 : -1;
  return pass;
}

}  // namespace

void Route::add(const Pass& pass) {
  steps.push_back({pass, {}, pass.result_size(), pass.may_be_in_place()});
  cost += pass.cost;
}

Route own_route(const PlannedTransform& transform, const Machine& machine) {
  Route route;
  for (const AxisJob& job : jobs_of(transform)) {
    for (const Pass& pass : plan_axis(job, machine)) route.add(pass);
  }
  return route;
}

std::optional<Route> library_route(const PlannedTransform& transform, const Machine& machine) {
  std::vector<AxisJob> jobs = jobs_of(transform);
  const Domain domain = transform.operation.transform.domain;
  // The library has the jobs from `first` to `last`, which are the array's last axes.
  const std::size_t first = domain == Domain::to_real ? jobs.size() - 1 : 0;
  if (jobs[first].after != 1 || jobs[first].length == 1) return std::nullopt;
  std::size_t last = first;
  while (last + 1 < jobs.size() && last - first < 2 &&
         jobs[last + 1].before * jobs[last + 1].length == jobs[last].before)
    ++last;

  Route route;
  const auto add_own = [&](std::size_t begin, std::size_t end) {
    for (std::size_t k = begin; k < end; ++k) {
      for (const Pass& pass : plan_axis(jobs[k], machine)) route.add(pass);
    }
  };
  add_own(0, first);
  if (domain == Domain::to_real || !transform.operands.plain_from) {
    std::swap(jobs[first].scale, jobs.back().scale);
    route.add(copy_before(jobs[first], machine));
    jobs[first].scale = 1;
  }
  Fourier call{transform.type, static_cast<Fourier::Domain>(domain), jobs[last].before, {}};
  for (std::size_t k = first; k <= last; ++k) {
    call.lengths.insert(call.lengths.begin(), jobs[k].length);
    route.cost += library_cost(jobs[k]);
  }
  Pass finish = copy_after(jobs[last], machine);
  route.steps.push_back({{}, call, finish.result_size(), domain == Domain::complex});
  if (domain == Domain::from_real && jobs[0].is_inverse) finish.store.sign = -1;
  if (finish.store.sign < 0 || finish.scale != 1 ||
      (last + 1 == jobs.size() && !transform.results.plain_from))
    route.add(finish);
  add_own(last + 1, jobs.size());
  return route;
}

}  // namespace lanewise::detail::fourier
