#include "backends/cuda/cufft.hpp"

#include <bit>

#include "backends/cuda/resources.hpp"
#include "backends/cuda/toolkit.hpp"
#include "core/library.hpp"
#include "core/report.hpp"

namespace lanewise::detail::cuda {
namespace {

void check_cufft(Status status, const char* action) {
  if (status == success) return;
  const std::string problem = fmt::format("cuFFT could not {}: status {}.", action, status);
  const char* const fix = "free some memory, or give the transform the option portable.";
  if (status == ft::alloc_failed) throw OutOfMemory(problem, fix);
  throw DeviceError(problem, fix);
}

/// A plan's own tables. They are far smaller unless a length has a large prime factor.
std::int64_t bytes_of_tables(const Fourier& fourier) {
  std::int64_t bytes = 0;
  for (const std::int64_t length : fourier.lengths) {
    std::int64_t rest = length;
    for (int factor = 2; factor <= 127; ++factor) {
      while (rest % factor == 0) rest /= factor;
    }
    bytes += rest == 1 ? std::min<std::int64_t>(length, 1 << 16) : 5 * length;
  }
  return bytes * 2 * size_of(fourier.type);
}

class CufftPlan : public FourierPlan {
 public:
  CufftPlan(const Context& context, const ft::Functions& api, int handle, Fourier::Domain domain)
      : context_(context), api_(api), handle_(handle), domain_(domain) {}
  // It frees memory, which waits for the work that still uses the plan.
  ~CufftPlan() override {
    const Unhindered current(context_);
    api_.destroy(handle_);
  }

  /// The workspace comes from Lanewise's pool, at each run.
  Status make(const Fourier& fourier) {
    constexpr int types[2][3] = {{ft::c2c, ft::r2c, ft::c2r}, {ft::z2z, ft::d2z, ft::z2d}};
    std::vector<long long> lengths(fourier.lengths.begin(), fourier.lengths.end());
    if (const Status status = api_.set_auto_allocation(handle_, 0); status != success)
      return status;
    return api_.make_plan(handle_, static_cast<int>(lengths.size()), lengths.data(), nullptr, 1, 0,
                          nullptr, 1, 0,
                          types[fourier.type == float64 ? 1 : 0][static_cast<int>(fourier.domain)],
                          fourier.batch, &workspace_bytes);
  }

  // The device's lock is held, so no other thread changes the stream meanwhile.
  void run(Queue& queue, Place source, Place target, Place workspace, bool is_inverse) override {
    const auto pointer = [](Place place) { return std::bit_cast<void*>(address_of(place)); };
    if (domain_ != Fourier::Domain::complex) is_inverse = domain_ == Fourier::Domain::to_real;
    const Current current(context_);
    check_cufft(api_.set_stream(handle_, queue.native_handle()), "take a stream");
    if (workspace_bytes != 0)
      check_cufft(api_.set_work_area(handle_, pointer(workspace)), "take a workspace");
    check_cufft(api_.execute(handle_, pointer(source), pointer(target),
                             is_inverse ? ft::inverse : ft::forward),
                "run a transform");
  }

 private:
  const Context& context_;
  const ft::Functions& api_;
  int handle_;
  Fourier::Domain domain_;
};

}  // namespace

void Cufft::load() {
  Library library("LANEWISE_CUFFT", toolkit_paths(cufft_library, newest_major_));
#define LANEWISE_CUFFT_LOAD(member, symbol, parameters) library.require(functions_.member, #symbol);
  LANEWISE_CUFFT_FUNCTIONS(LANEWISE_CUFFT_LOAD)
#undef LANEWISE_CUFFT_LOAD
  is_loaded_ = library.ok();
  tried_ = true;
}

std::shared_ptr<FourierPlan> Cufft::plan(const Fourier& fourier) {
  const std::lock_guard lock(mutex_);
  if (const auto* const found = plans_.find(fourier)) return *found;
  const Unhindered current(context_);
  if (!tried_) load();
  int handle = 0;
  if (!is_loaded_ || functions_.create(&handle) != success) return nullptr;
  auto made = std::make_shared<CufftPlan>(context_, functions_, handle, fourier.domain);
  const Status status = made->make(fourier);
  if (status == ft::alloc_failed) check_cufft(status, "make a plan");
  // A shortage of memory can also show as another failure, so none is remembered.
  if (status != success) return nullptr;
  plans_.add(fourier, made, bytes_of_tables(fourier));
  return made;
}

}  // namespace lanewise::detail::cuda
