#include "fft/transformer.hpp"

#include <algorithm>
#include <numeric>
#include "tensor/graph/counts.hpp"

#include "core/report.hpp"
#include "fft/plan/route.hpp"
#include "fft/tables.hpp"
#include "runtime/work/submit.hpp"
#include "tensor/run/run.hpp"
#include "tensor/run/transformer.hpp"

namespace lanewise::detail::fourier {
namespace {

/// With fewer elements, time goes to launches, and a kernel for each length is not worth compiling.
constexpr std::int64_t few_elements = 1 << 12;

/// Estimates are rough, so the library has the benefit of this much doubt.
constexpr double margin = 1.08;
/// For each of a processor's threads: what its caches keep from one pass to the next.
constexpr std::int64_t cached_bytes = 2 << 20;

/// Steps up to `end` that all work on `count` independent parts, which they take `size` at a time.
struct Batches {
  std::size_t end;
  std::int64_t count = 1, size = 1;
};

class Runner final : public tensor::Transformer {
 public:
  Runner(DeviceState& device, const tensor::PlannedTransform& transform)
      : device_(device), transform_(transform) {
    const tensor::Machine machine = machine_for(device, is_reproducible());
    own_ = own_route(transform, machine);
    if (transform.operation.portable || is_reproducible() || library_ == nullptr) return;
    std::optional<Route> route = library_route(transform, machine);
    if (route && (route->cost <= margin * own_.cost || transform.shape.size() < few_elements) &&
        plan_for(*route))
      by_library_ = std::move(route);
  }

  void run(std::span<const ArrayRef> arrays, std::span<const Number> numbers) const override {
    // A plan that has been forgotten is made again, which the library may decline.
    const std::shared_ptr<FourierPlan> plan = by_library_ ? plan_for(*by_library_) : nullptr;
    const std::vector<Step>& steps = plan != nullptr ? by_library_->steps : own_.steps;
    const Port result = Port::of(transform_.results, arrays, numbers);
    const std::vector<bool> uses_result = steps_into(result, steps);
    Port source = Port::of(transform_.operands, arrays, numbers);
    for (std::size_t first = 0; first < steps.size();) {
      const Batches batches = batches_from(steps, first);
      std::vector<Port> ports{std::move(source)};
      for (std::size_t k = first; k < batches.end; ++k) {
        const bool stays = k > 0 && steps[k].may_be_in_place && !uses_result[k - 1];
        ports.push_back(k + 1 == steps.size() ? result
                        : uses_result[k]      ? Port::of(*result.array)
                        : stays               ? ports.back()
                                : Port::of(allocate_array(device_, scalar_element(transform_.type),
                                                          steps[k].size)));
      }
      if (steps[first].library) {
        call_library(plan, *ports[0].array, *ports[1].array);
      } else {
        launch_passes(std::span(steps).subspan(first, batches.end - first), ports, batches);
      }
      source = std::move(ports.back());
      first = batches.end;
    }
  }

  std::string describe() const override {
    const tensor::Operation& operation = transform_.operation;
    std::string lengths;
    for (const Step& step : (by_library_ ? *by_library_ : own_).steps) {
      lengths += lengths.empty() ? "" : ", ";
      lengths += step.library                ? "cuFFT"
                 : step.pass->length == 1    ? "copy"
                 : step.pass->form.convolves ? fmt::format("convolution of {}", step.pass->length)
                                             : std::to_string(step.pass->length);
    }
    return fmt::format("fft {} along {} in passes ({})", to_string(transform_.shape),
                       to_string(operation.axes), lengths);
  }

 private:
  bool is_reproducible() const { return transform_.operation.transform.is_reproducible; }

  std::shared_ptr<FourierPlan> plan_for(const Route& route) const {
    const auto call = std::ranges::find_if(
        route.steps, [](const Step& step) { return step.library.has_value(); });
    return device_.pool.with_room([&] { return library_->plan_fourier(*call->library); });
  }

  /// On a processor, passes that work in place follow the one before them closely, and so find its
  /// results in the caches. So may the second of all, since it cannot overwrite what the first
  /// reads.
  Batches batches_from(const std::vector<Step>& steps, std::size_t first) const {
    Batches batches{first + 1};
    const Target& target = device_.backend->target;
    if (target.placement == Placement::hardware || is_reproducible()) return batches;
    const std::int64_t room = cached_bytes * target.resident_groups;
    const std::int64_t bytes = steps[first].size * size_of(transform_.type);
    for (std::int64_t count = steps[first].pass->before;
         batches.end < steps.size() && (batches.end == 1 || steps[batches.end].may_be_in_place);
         ++batches.end) {
      count = std::gcd(count, steps[batches.end].pass->before);
      if (bytes / count > room) break;
      batches.count = count;
      const std::int64_t fitting = room / (bytes / count);
      batches.size = tensor::power_within(static_cast<double>(fitting), 1 << 30);
    }
    return batches;
  }

  void launch_passes(std::span<const Step> steps, std::span<const Port> ports,
                     const Batches& batches) const {
    std::vector<Tables> tables;
    for (const Step& step : steps)
      tables.push_back(tables_for(device_, *step.pass, is_reproducible()));
    for (std::int64_t first = 0; first < batches.count; first += batches.size) {
      for (std::size_t k = 0; k < steps.size(); ++k) {
        const std::int64_t each = steps[k].pass->before / batches.count;
        launch_pass(*steps[k].pass, tables[k], ports[k], ports[k + 1], first * each,
                    std::min(batches.size, batches.count - first) * each);
      }
    }
  }

  /// The steps that write to the result's own memory, which saves a temporary array.
  static std::vector<bool> steps_into(const Port& result, const std::vector<Step>& steps) {
    std::vector<bool> uses(steps.size());
    if (!result.array) return uses;
    uses.back() = true;
    for (std::size_t k = steps.size() - 1; k > 0; --k) {
      const bool fits = steps[k - 1].size <= result.array->layout.shape[0];
      uses[k - 1] = fits && (!uses[k] || steps[k].may_be_in_place);
    }
    return uses;
  }

  void call_library(const std::shared_ptr<FourierPlan>& plan, const ArrayRef& source,
                    const ArrayRef& target) const {
    const tensor::Transform& transform = transform_.operation.transform;
    std::vector<Touch> touches = {
        {&source.allocation, transform.domain == tensor::Transform::Domain::to_real, true},
        {&target.allocation, true}};
    ArrayRef workspace;
    Place scratch;
    if (plan->workspace_bytes != 0) {
      workspace = allocate_array(device_, scalar_element(uint8), plan->workspace_bytes);
      touches.push_back({&workspace.allocation, true});
      scratch = origin_of(workspace);
    }
    submit(
        device_, touches, "fft",
        [plan, from = origin_of(source), to = origin_of(target), scratch,
         is_inverse = transform.is_inverse](Queue& queue) {
          plan->run(queue, from, to, scratch, is_inverse);
        },
        "kernel");
  }

  DeviceState& device_;
  const tensor::PlannedTransform& transform_;
  FourierLibrary* library_ = dynamic_cast<FourierLibrary*>(device_.backend.get());
  Route own_;
  std::optional<Route> by_library_;
};

}  // namespace

std::unique_ptr<tensor::Transformer> prepare(DeviceState& device,
                                             const tensor::PlannedTransform& transform) {
  return std::make_unique<Runner>(device, transform);
}

}  // namespace lanewise::detail::fourier
