#include "backends/cuda/cusolver.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <limits>

#include "backends/cuda/resources.hpp"
#include "backends/cuda/toolkit.hpp"
#include "core/library.hpp"
#include "core/report.hpp"

namespace lanewise::detail::cuda {
namespace {

using enum Factoring::Kind;

constexpr std::size_t most_sessions = 4;
constexpr std::size_t most_factorings = 1024;

void check_cusolver(Status status, const char* action) {
  if (status == success) return;
  const std::string problem = fmt::format("cuSOLVER could not {}: status {}.", action, status);
  const char* const fix = "free some memory, or give the function the option portable.";
  if (status == dn::alloc_failed) throw OutOfMemory(problem, fix);
  throw DeviceError(problem, fix);
}

int solver_type(DType type) {
  if (is_complex(type)) return type == complex64 ? dn::complex_32f : dn::complex_64f;
  return type == float32 ? dn::real_32f : dn::real_64f;
}

}  // namespace

class Cusolver::Plan final : public FactoringPlan {
 public:
  Plan(Cusolver& owner, const Factoring& task) : owner_(owner), task_(task) {
    pivot_type = int64;
    // It fails on batches of many thousands, and its workspace grows with the batch.
    const std::int64_t most = std::min<std::int64_t>(4096, (1 << 27) / (task.rows * task.rows));
    const bool has_batched = task.kind == syevd ? owner.api_.syev_batched != nullptr
                                                : task.kind == potrf && task.batch > task.rows / 64;
    takes_batch = has_batched && task.batch > 1 && most > 1;
    step_ = takes_batch ? std::min(task.batch, most) : 1;
  }

  bool measure(Handle handle) {
    if (task_.kind == getrs) return owner_.api_.getrs != nullptr;
    // Release 12.0 loses the device on a cyclic permutation of this type.
    if (task_.kind == geev && task_.type == complex128) return false;
    const Status status = call({.handle = handle, .count = step_, .measures = true});
    if (status == dn::alloc_failed) check_cusolver(status, "plan a decomposition");
    return status == success;
  }

  void run(Queue& queue, std::span<const Place> arrays, Place workspace) override {
    const std::lock_guard lock(owner_.mutex_);
    const Unhindered current(owner_.context_);
    Session& session = owner_.session_for(queue.native_handle());
    if (session.host_workspace.size() < host_bytes_) session.host_workspace.resize(host_bytes_);
    const auto pointer = [](Place place, std::size_t offset) {
      return std::bit_cast<void*>(address_of(place) + offset);
    };
    const std::array<std::size_t, 4> steps = task_.bytes_per_matrix(pivot_type);
    for (std::int64_t item = 0; item < task_.batch; item += step_) {
      Call own{session.handle,
               std::min(step_, task_.batch - item),
               false,
               {},
               pointer(workspace, 0),
               session.host_workspace.data(),
               static_cast<int*>(pointer(arrays.back(), item * sizeof(int)))};
      for (std::size_t k = 0; k + 1 < arrays.size(); ++k)
        own.x[k] = pointer(arrays[k], item * steps[k]);
      if (task_.kind == potrf && takes_batch) {
        // It takes the matrices' addresses.
        std::vector<void*> matrices(own.count);
        for (std::int64_t k = 0; k < own.count; ++k)
          matrices[k] = pointer(arrays[0], (item + k) * steps[0]);
        queue.upload(workspace, matrices.data(), matrices.size() * sizeof(void*));
      }
      check_cusolver(call(own), "decompose a matrix");
    }
  }

 private:
  struct Call {
    Handle handle;
    std::int64_t count;
    bool measures;
    void* x[4] = {};
    void* workspace = nullptr;
    void* host_workspace = nullptr;
    int* status = nullptr;
  };

  static constexpr Status missing = -1;

  /// Of an older function's forms for float32, float64, complex64 and complex128.
  template <class Function>
  Function for_type(const std::array<Function, 4>& forms) const {
    return forms[(is_complex(task_.type) ? 2 : 0) + (part_type(task_.type) == float64 ? 1 : 0)];
  }

  Status factor_batch(const Call& call) {
    const dn::Functions& api = owner_.api_;
    const auto factor = for_type(
        std::array{api.spotrf_batched, api.dpotrf_batched, api.cpotrf_batched, api.zpotrf_batched});
    if (factor == nullptr) return missing;
    const auto n = static_cast<int>(task_.rows);
    if (!call.measures)
      return factor(call.handle, dn::fill_lower, n, call.workspace, n, call.status,
                    static_cast<int>(call.count));
    workspace_bytes = call.count * sizeof(void*);
    return success;
  }

  Status form_q(const Call& call) {
    const dn::Functions& api = owner_.api_;
    const auto size =
        for_type(std::array{api.sorgqr_size, api.dorgqr_size, api.cungqr_size, api.zungqr_size});
    const auto form = for_type(std::array{api.sorgqr, api.dorgqr, api.cungqr, api.zungqr});
    // Unlike the others, these count in 32 bits.
    if (size == nullptr || task_.rows * task_.columns > std::numeric_limits<int>::max() / 2)
      return missing;
    const auto m = static_cast<int>(task_.rows), n = static_cast<int>(task_.columns),
               k = static_cast<int>(task_.count);
    auto entries = static_cast<int>(workspace_bytes / size_of(task_.type));
    if (!call.measures)
      return form(call.handle, m, n, k, call.x[0], m, call.x[1], call.workspace, entries,
                  call.status);
    const Status status = size(call.handle, m, n, k, nullptr, m, nullptr, &entries);
    workspace_bytes = static_cast<std::size_t>(entries) * size_of(task_.type);
    return entries < 0 ? missing : status;
  }

  Status call(const Call& call) {
    const dn::Functions& api = owner_.api_;
    const auto& [handle, count, measures, x, workspace, host_workspace, status] = call;
    const int type = solver_type(task_.type), real = solver_type(part_type(task_.type));
    const dn::Size m = task_.rows, n = task_.columns;
    const int job = task_.has_vectors ? 1 : dn::no_vectors;
    // Most functions have a twin with the same first parameters, which measures their workspaces.
    const auto either = [&](auto size, auto function, auto... first) {
      return [=, this, &call](auto... last) -> Status {
        if (size == nullptr) return missing;
        if (call.measures) {
          if constexpr (requires {
                          size(call.handle, owner_.params_, first..., type, &workspace_bytes,
                               &host_bytes_);
                        }) {
            return size(call.handle, owner_.params_, first..., type, &workspace_bytes,
                        &host_bytes_);
          } else {
            return size(call.handle, owner_.params_, first..., type, &workspace_bytes, &host_bytes_,
                        last...);
          }
        }
        return function(call.handle, owner_.params_, first..., type, call.workspace,
                        workspace_bytes, call.host_workspace, host_bytes_, call.status, last...);
      };
    };
    switch (task_.kind) {
      case potrf:
        if (takes_batch) return factor_batch(call);
        return either(api.potrf_size, api.potrf, dn::fill_lower, n, type, x[0], m)();
      case getrf:
        if (api.getrf == nullptr) return missing;
        if (measures)
          return api.getrf_size(handle, owner_.params_, m, n, type, x[0], m, type, &workspace_bytes,
                                &host_bytes_);
        return api.getrf(handle, owner_.params_, m, n, type, x[0], m, x[1], type, workspace,
                         workspace_bytes, host_workspace, host_bytes_, status);
      case getrs:
        return api.getrs(handle, owner_.params_, dn::as_given, n, task_.count, type, x[0], m,
                         task_.is_permuted ? nullptr : x[1], type, x[2], m, status);
      case getri: return missing;
      case geqrf: return either(api.geqrf_size, api.geqrf, m, n, type, x[0], m, type, x[1])();
      case orgqr: return form_q(call);
      case syevd:
        if (!takes_batch)
          return either(api.syevd_size, api.syevd, job, dn::fill_lower, n, type, x[0], m, real,
                        x[1])();
        return either(api.syev_batched_size, api.syev_batched, job, dn::fill_lower, n, type, x[0],
                      m, real, x[1])(count);
      // Its gesvd is slower than our SVD from its syevd, and its gesvdp fails on singular matrices.
      case gesvd: return missing;
      case geev:
        return either(api.geev_size, api.geev, dn::no_vectors, job, n, type, x[0], m,
                      solver_type(promote(task_.type, complex64)), x[1], type, nullptr, n, type,
                      x[2], n)();
    }
    return missing;
  }

  Cusolver& owner_;
  Factoring task_;
  std::int64_t step_;  // The matrices in one call.
  std::size_t host_bytes_ = 0;
};

void Cusolver::load() {
  const Library library("LANEWISE_CUSOLVER", toolkit_paths(cusolver_library, newest_toolkit_));
#define LANEWISE_CUSOLVER_LOAD(member, symbol, parameters) \
  api_.member = reinterpret_cast<decltype(api_.member)>(library.find(#symbol));
  if (library.ok()) {
    LANEWISE_CUSOLVER_FUNCTIONS(LANEWISE_CUSOLVER_LOAD)
  }
#undef LANEWISE_CUSOLVER_LOAD
  Handle handle = nullptr;
  if (api_.create_params != nullptr &&
      (params_ != nullptr || api_.create_params(&params_) == success)) {
    const Status status = api_.create(&handle);
    if (status == dn::alloc_failed) check_cusolver(status, "start");
    if (status == success) sessions_.push_back({std::nullopt, handle});
  }
  tried_ = true;
}

Cusolver::Session& Cusolver::session_for(Handle stream) {
  auto found = std::ranges::find_if(
      sessions_, [&](const Session& each) { return each.stream.value_or(stream) == stream; });
  if (found == sessions_.end()) {
    Handle handle = nullptr;
    check_cusolver(api_.create(&handle), "start");
    if (sessions_.size() == most_sessions) {
      api_.destroy(sessions_.front().handle);  // It waits for the handle's work.
      sessions_.erase(sessions_.begin());
    }
    found = sessions_.insert(sessions_.end(), {std::nullopt, handle});
  }
  if (!found->stream) check_cusolver(api_.set_stream(found->handle, stream), "use a stream");
  found->stream = stream;
  std::rotate(found, found + 1, sessions_.end());
  return sessions_.back();
}

std::shared_ptr<FactoringPlan> Cusolver::plan(const Factoring& factoring) {
  const std::lock_guard lock(mutex_);
  if (const auto found = plans_.find(factoring); found != plans_.end()) return found->second;
  const Unhindered current(context_);
  if (!tried_) load();
  if (sessions_.empty()) return nullptr;
  if (plans_.size() >= most_factorings) plans_.clear();
  const auto made = std::make_shared<Plan>(*this, factoring);
  const bool can_run = made->measure(sessions_.back().handle);
  return plans_[factoring] = can_run ? made : nullptr;
}

}  // namespace lanewise::detail::cuda
