#include "runtime/launch/reproducible_kernel.hpp"

#include <algorithm>

#include "core/float_mode.hpp"
#include "core/report.hpp"
#include "lanewise/lang/language.hpp"
#include "passes/reproducible/reproducible.hpp"
#include "runtime/launch/kernel_state.hpp"
#include "runtime/launch/library_call.hpp"
#include "runtime/work/transfers.hpp"

namespace lanewise::detail {

struct ReproducibleKernel::Kernels {
  Kernels(passes::Rewritten its_rewritten, bool any_rank)
      : rewritten(std::move(its_rewritten)), main(rewritten.main, any_rank) {
    if (!rewritten.sums.empty()) survey = std::make_unique<KernelState>(rewritten.survey, any_rank);
  }

  KernelState& finisher(int parameter, int rank) {
    const std::lock_guard lock(mutex);
    std::unique_ptr<KernelState>& kernel = finishers[{parameter, rank}];
    if (kernel == nullptr)
      kernel = std::make_unique<KernelState>(passes::finishing_kernel(rewritten, parameter, rank),
                                             false);
    return *kernel;
  }

  const passes::Rewritten rewritten;
  KernelState main;
  std::unique_ptr<KernelState> survey;
  std::mutex mutex;
  std::map<std::pair<int, int>, std::unique_ptr<KernelState>> finishers;
};

namespace {

thread_local const PooledSums::Pool* thread_pool = nullptr;

Argument as_argument(const ArrayRef& array) {
  return {.kind = Argument::Kind::array, .array = &array};
}

/// Without gaps, and row-major but for the axes that have a bit in `slowest`.
Layout with_slowest(const Shape& shape, unsigned slowest, std::int64_t offset) {
  Layout layout = Layout::contiguous(shape, offset);
  std::int64_t stride = 1;
  for (const unsigned is_slow : {0U, 1U}) {
    for (int axis = shape.rank() - 1; axis >= 0; --axis) {
      if ((slowest >> axis & 1) == is_slow)
        layout.strides[axis] = std::exchange(stride, stride * shape[axis]);
    }
  }
  return layout;
}

ArrayRef copy_of(const ArrayRef& array) {
  ArrayRef copy = allocate_array(array.allocation->device, *array.element, array.layout.shape);
  copy_view(copy, array);
  return copy;
}

std::vector<int> find_homes(const ir::Program& program, const CheckedArguments& arguments) {
  std::vector<int> homes;
  for (int k = 0; k < program.parameter_count; ++k) {
    homes.push_back(k);
    if (arguments.facts()[k].restricted || arguments.array(k) == nullptr) continue;
    for (int earlier = 0; earlier < k; ++earlier) {
      if (arguments.array(earlier) == nullptr ||
          !share_bytes(*arguments.array(earlier), *arguments.array(k)))
        continue;
      const auto [lesser, greater] = std::minmax({homes[earlier], homes[k]});
      std::ranges::replace(homes, greater, lesser);
    }
  }
  return homes;
}

/// One launch of a kernel that adds floats to its parameters.
class SummingLaunch {
 public:
  SummingLaunch(ReproducibleKernel::Kernels& kernels, DeviceState& device,
                const LaunchCounts& counts, std::span<const Argument> arguments)
      : kernels_(kernels), device_(device), counts_(counts), given_(arguments) {
    for (const auto& [parameter, sum] : rewritten_.sums) {
      if (sum.leader < 0 || sum.leader == parameter) place(parameter, sum);
    }
    scratch_ = take_scratch(bytes_ / 8);
    count_ = {scratch_.allocation, &scalar_element(rewritten_.count_element.fields[0].type), {}};
    clear_array(scratch_);
  }

  void run() {
    survey();
    const ArrayRef words{scratch_.allocation, scratch_.element,
                         Layout::contiguous(scratch_.layout.shape[0] - 1, 1)};
    if (thread_pool != nullptr) {
      (*thread_pool)(count_, PooledSums::By::sum);
      (*thread_pool)(words, PooledSums::By::max);
    }
    const ArrayRef tags = thread_pool != nullptr || finds_races() ? copy_of(scratch_) : scratch_;
    try {
      launch(kernels_.main, {given_.begin(), given_.end()}, tags);
    } catch (const KernelFault&) {
      finish();  // The other lanes' work stands, as it does outside the scope.
      throw;
    }
    if (thread_pool != nullptr) {
      add_times(tags, -1);
      (*thread_pool)(words, PooledSums::By::sum);
      add_times(tags, 1);
    }
    finish();
  }

 private:
  /// An array, and the words that are added to it at the end.
  struct Finish {
    int parameter;
    ArrayRef array;
    Layout words;
  };

  /// The interpreter would take the tags' view of the words for a race.
  bool finds_races() const { return device_.backend->target.passes == 0; }

  const ArrayRef& array_of(int parameter) const { return *given_[parameter].array; }

  /// Where arrays overlap themselves or each other, their words do so too.
  void place(int parameter, const passes::Accumulators& sum) {
    std::vector<int> family{parameter};
    for (const auto& [other, its] : rewritten_.sums) {
      if (its.leader != parameter || other == parameter) continue;
      if (array_of(other).allocation != array_of(parameter).allocation)
        passes::refuse_overlap(rewritten_.main, other, parameter);
      family.push_back(other);
    }
    const std::int64_t size = sum.words_type.size, start = (bytes_ - 1) / size + 1;
    Finish& finish = finishes_.emplace_back(Finish{parameter, array_of(parameter), {}});
    Layout& view = finish.array.layout;
    finish.words = words_[parameter] = with_slowest(view.shape, sum.component_axes, start);
    if (family.size() > 1 || may_overlap_itself(view)) {
      std::int64_t first = view.first(), last = view.last();
      for (const int k : family) {
        first = std::min(first, array_of(k).layout.first());
        last = std::max(last, array_of(k).layout.last());
      }
      for (const int k : family) (words_[k] = array_of(k).layout).offset += start - first;
      view = Layout::contiguous(last - first + 1, first);
      finish.words = Layout::contiguous(view.shape, start);
    }
    for (Layout* const layout : {&words_[parameter], &finish.words}) {
      if (!sum.has_axis) break;
      layout->shape.push_back(sum.word_count);
      layout->strides.push_back(view.shape.size());
    }
    bytes_ = start * size + 8 * view.shape.size() * sum.word_count;
  }

  ArrayRef take_scratch(std::int64_t size) const {
    Recording* const recording = active_recording(device_);
    if (recording == nullptr) return allocate_array(device_, scalar_element(uint64), size);
    ArrayRef& kept = recording->scratch;
    if (kept.allocation == nullptr || kept.layout.shape[0] < size)
      kept = allocate_array(device_, scalar_element(uint64), size);
    return {kept.allocation, kept.element, Layout::contiguous(size)};
  }

  void launch(KernelState& kernel, std::vector<Argument> arguments, const ArrayRef& tags) const {
    std::vector<ArrayRef> views{count_};
    for (const auto& [parameter, sum] : rewritten_.sums) {
      views.push_back({tags.allocation, &sum.tags_type, words_.at(parameter)});
      views.push_back({scratch_.allocation, &sum.words_type, words_.at(parameter)});
    }
    std::ranges::transform(views, std::back_inserter(arguments), as_argument);
    launch_unchanged(kernel, device_, counts_, arguments);
  }

  void survey() const {
    std::vector<Argument> arguments(given_.begin(), given_.end());
    // What these hold, a fault perhaps, must not count as read.
    std::vector<ArrayRef> stand_ins;
    stand_ins.reserve(rewritten_.unread.size());
    for (const int k : rewritten_.unread) {
      Layout nowhere = Layout::contiguous(given_[k].array->layout.shape);
      for (int axis = 0; axis < nowhere.shape.rank(); ++axis) nowhere.strides[axis] = 0;
      stand_ins.push_back({scratch_.allocation, given_[k].array->element, nowhere});
      arguments[k] = as_argument(stand_ins.back());
    }
    std::vector<ArrayRef> saved;
    for (const int k : rewritten_.written) saved.push_back(copy_of(*given_[k].array));
    launch(*kernels_.survey, std::move(arguments), finds_races() ? copy_of(scratch_) : scratch_);
    for (std::size_t k = 0; k < saved.size(); ++k)
      copy_view(*given_[rewritten_.written[k]].array, saved[k]);
  }

  /// To the words, but not to the count.
  void add_times(const ArrayRef& tags, int factor) const {
    const auto body = [](const AnyLanes& lanes, const AnyArray& words, const AnyArray& others,
                         const Value& times) {
      const Value k = lanes.index() + 1;
      words[k] = words[k] + others[k] * cast(cast(times, int64), uint64);
    };
    launch_library_unchanged({"fixed-point sums"}, scratch_.layout.shape[0] - 1, body,
                             as_inout(scratch_), as_in(tags), factor);
  }

  void finish() const {
    for (const auto& [parameter, array, layout] : finishes_) {
      const Shape& shape = array.layout.shape;
      const ArrayRef words{scratch_.allocation, &rewritten_.sums.at(parameter).words_type, layout};
      const Argument arguments[] = {as_argument(array), as_argument(count_), as_argument(words)};
      launch_unchanged(kernels_.finisher(parameter, shape.rank()), device_,
                       {shape.rank() != 0 ? shape : Shape{1}}, arguments);
    }
  }

  ReproducibleKernel::Kernels& kernels_;
  const passes::Rewritten& rewritten_ = kernels_.rewritten;
  DeviceState& device_;
  const LaunchCounts& counts_;
  std::span<const Argument> given_;
  std::map<int, Layout> words_;  // By parameter.
  std::vector<Finish> finishes_;
  std::int64_t bytes_ = 128;  // The count comes first, in a cache line of its own.
  ArrayRef scratch_, count_;
};

}  // namespace

PooledSums::PooledSums(Pool pool) : pool_(std::move(pool)) { thread_pool = &pool_; }
PooledSums::~PooledSums() { thread_pool = nullptr; }

std::shared_ptr<ReproducibleKernel::Kernels> ReproducibleKernel::kernels_for(
    DeviceState& device, std::span<const Argument> arguments) {
  const std::lock_guard lock(mutex_);
  if (arguments_ == nullptr) arguments_ = std::make_unique<CheckedArguments>(program_);
  arguments_->check(device, arguments);
  const passes::RewriteOptions options{find_homes(program_, *arguments_),
                                       device.backend->target.binds_allocations};
  std::shared_ptr<Kernels>& kernels = kernels_[{options.homes, options.has_short_atomics}];
  if (kernels == nullptr) {
    const DefaultFloatMode mode;
    kernels = std::make_shared<Kernels>(passes::make_reproducible(program_, options), any_rank_);
  }
  return kernels;
}

void ReproducibleKernel::launch(DeviceState& device, const LaunchCounts& counts,
                                std::span<const Argument> arguments) {
  device.require_usable();
  const std::shared_ptr<Kernels> kernels = kernels_for(device, arguments);
  const ir::Program& main = kernels->rewritten.main;
  if (const std::int64_t bytes = main.bytes_of(Role::shared);
      bytes > device.info.limits.shared_bytes && bytes > program_.bytes_of(Role::shared)) {
    passes::refuse_irreproducible(
        main, 0,
        fmt::format(
            "with the scratch for their sums, its Shared arrays take {} bytes, and {} allows {}",
            bytes, device.info.name, device.info.limits.shared_bytes),
        "use smaller arrays");
  }
  if (kernels->survey == nullptr) return launch_unchanged(kernels->main, device, counts, arguments);
  SummingLaunch(*kernels, device, counts, arguments).run();
}

}  // namespace lanewise::detail
