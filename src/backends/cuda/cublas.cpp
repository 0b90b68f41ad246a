#include "backends/cuda/cublas.hpp"

#include <atomic>
#include <bit>
#include <limits>

#include "backends/cuda/resources.hpp"
#include "backends/cuda/toolkit.hpp"
#include "core/library.hpp"
#include "core/report.hpp"

namespace lanewise::detail::cuda {
namespace {

constexpr std::uint64_t most_workspace = 32 << 20;  // What NVIDIA recommends for Hopper.
constexpr std::size_t most_plans = 1024;

using Owned = std::unique_ptr<void, Status (*)(Handle)>;

/// Whether it has done nothing, because this product or this GPU is beyond it.
bool declines(Status status) { return status == lt::not_supported || status == lt::arch_mismatch; }

void check_cublas(Status status, const char* action) {
  if (status == success) return;
  const std::string problem = fmt::format("cuBLASLt could not {}: status {}.", action, status);
  const char* const fix = "free some memory, or give matmul the option {.portable = true}.";
  if (status == lt::alloc_failed) throw OutOfMemory(problem, fix);
  if (declines(status)) throw Unsupported(problem, "give matmul the option {.portable = true}.");
  throw DeviceError(problem, fix);
}

template <class Create, class... Arguments>
Owned make(Create create, Status (*destroy)(Handle), Arguments... arguments) {
  Handle handle = nullptr;
  check_cublas(create(&handle, arguments...), "describe a product");
  return {handle, destroy};
}

template <class Set, class Value>
void set(Set function, const Owned& object, int attribute, Value value) {
  check_cublas(function(object.get(), attribute, &value, sizeof value), "describe a product");
}

int data_type(DType type) {
  if (is_half(type)) return type == float16 ? lt::real_16f : lt::real_16bf;
  return type == float32 ? lt::real_32f : lt::real_64f;
}

/// cuBLASLt sees a row-major matrix as its transpose, so it is asked for b' times a'.
class CublasPlan : public GemmPlan {
 public:
  CublasPlan(const Context& context, const lt::Functions& api, Handle handle, const Gemm& gemm)
      : context_(context),
        api_(api),
        handle_(handle),
        gemm_(gemm),
        product_(make(api.product_create, api.product_destroy,
                      gemm.type == float64 ? lt::compute_64f
                      : gemm.tf32          ? lt::compute_tf32
                                           : lt::compute_32f,
                      data_type(promote(gemm.type, float32)))),
        first_(describe(gemm.b, gemm.k, gemm.n)),
        second_(describe(gemm.a, gemm.m, gemm.k)),
        result_(describe(gemm.c, gemm.m, gemm.n)) {
    set(api.product_set, product_, lt::transpose_a, std::int32_t{gemm.b.column_major});
    set(api.product_set, product_, lt::transpose_b, std::int32_t{gemm.a.column_major});
  }

  /// Takes the library's first choice, since timing several would make results differ between runs.
  bool choose_algorithm() {
    const Owned preference = make(api_.preference_create, api_.preference_destroy);
    set(api_.preference_set, preference, lt::workspace_bytes, most_workspace);
    set(api_.preference_set, preference, lt::reduction_schemes, lt::reduce_in_compute_type);
    set(api_.preference_set, preference, lt::alignment_a, gemm_.b.alignment);
    set(api_.preference_set, preference, lt::alignment_b, gemm_.a.alignment);
    set(api_.preference_set, preference, lt::alignment_c, gemm_.c.alignment);
    set(api_.preference_set, preference, lt::alignment_d, gemm_.c.alignment);
    int found = 0;
    const Status status =
        api_.heuristic(handle_, product_.get(), first_.get(), second_.get(), result_.get(),
                       result_.get(), preference.get(), 1, &choice_, &found);
    if (status == lt::alloc_failed) check_cublas(status, "choose an algorithm");
    workspace_bytes = choice_.workspace_bytes;
    return status == success && found == 1 && choice_.state == success;
  }

  void run(Queue& queue, Place a, Place b, Place c, Place workspace) override {
    const auto pointer = [](Place place) {
      return place.memory != nullptr ? std::bit_cast<void*>(address_of(place)) : nullptr;
    };
    static constexpr float narrow[] = {0, 1};
    static constexpr double wide[] = {0, 1};
    const auto factor = [&](int value) -> const void* {
      if (gemm_.type == float64) return &wide[value];
      return &narrow[value];
    };
    const Current current(context_);
    const Status status =
        api_.matmul(handle_, product_.get(), factor(1), pointer(b), first_.get(), pointer(a),
                    second_.get(), factor(0), pointer(c), result_.get(), pointer(c), result_.get(),
                    choice_.algorithm, pointer(workspace), workspace_bytes, queue.native_handle());
    if (declines(status)) was_declined = true;
    check_cublas(status, "multiply matrices");
  }

  /// The heuristic's choice may still be refused when it is used.
  std::atomic<bool> was_declined = false;

 private:
  Owned describe(const Gemm::Matrices& matrices, std::int64_t rows, std::int64_t columns) const {
    if (!matrices.column_major) std::swap(rows, columns);
    Owned layout = make(api_.layout_create, api_.layout_destroy, data_type(gemm_.type), rows,
                        columns, matrices.leading);
    if (gemm_.batch == 1) return layout;
    set(api_.layout_set, layout, lt::batch_count, static_cast<std::int32_t>(gemm_.batch));
    set(api_.layout_set, layout, lt::batch_stride, matrices.batch_stride);
    return layout;
  }

  const Context& context_;
  const lt::Functions& api_;
  Handle handle_;
  Gemm gemm_;
  Owned product_, first_, second_, result_;
  lt::Heuristic choice_{};
};

}  // namespace

void Cublas::load() {
  Library library("LANEWISE_CUBLAS", toolkit_paths(cublas_library, newest_major_));
#define LANEWISE_CUBLAS_LOAD(member, symbol, parameters) \
  library.require(functions_.member, #symbol);
  LANEWISE_CUBLAS_FUNCTIONS(LANEWISE_CUBLAS_LOAD)
#undef LANEWISE_CUBLAS_LOAD
  Handle handle = nullptr;
  const Status status = library.ok() ? functions_.create(&handle) : lt::not_supported;
  if (status == lt::alloc_failed) check_cublas(status, "start");
  if (status == success) handle_ = handle;
  tried_ = true;
}

std::shared_ptr<GemmPlan> Cublas::plan(const Gemm& gemm) {
  const std::lock_guard lock(mutex_);
  if (const auto found = plans_.find(gemm); found != plans_.end()) {
    const auto plan = std::static_pointer_cast<CublasPlan>(found->second);
    return plan != nullptr && plan->was_declined ? nullptr : plan;
  }
  const Current current(context_);
  if (!tried_) load();
  // Its kernels put the batch on a grid's last axis.
  if (handle_ == nullptr || gemm.batch > std::numeric_limits<std::uint16_t>::max()) return nullptr;
  if (plans_.size() >= most_plans) plans_.clear();
  try {
    const auto made = std::make_shared<CublasPlan>(context_, functions_, handle_, gemm);
    const bool has_algorithm = made->choose_algorithm();
    return plans_[gemm] = has_algorithm ? made : nullptr;
  } catch (const Unsupported&) {
    return plans_[gemm] = nullptr;
  }
}

}  // namespace lanewise::detail::cuda
