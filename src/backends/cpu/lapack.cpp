#include "backends/cpu/lapack.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>
#include <optional>

#include "backends/cpu/openblas.hpp"
#include "core/float_mode.hpp"

namespace lanewise::detail::cpu {
namespace {

using enum Factoring::Kind;

std::string symbol_of(const Factoring& task) {
  constexpr const char* real[] = {"potrf", "getrf", "getrs", "getri", "geqrf",
                                  "orgqr", "syevd", "gesdd", "geev"};
  const bool is_double = part_type(task.type) == float64;
  std::string name = real[static_cast<int>(task.kind)];
  if (!is_complex(task.type)) return (is_double ? "d" : "s") + name + "_";
  if (task.kind == orgqr) name = "ungqr";
  if (task.kind == syevd) name = "heevd";
  return (is_double ? "z" : "c") + name + "_";
}

/// While it lives, OpenBLAS uses one thread. Releases such as 0.3.21 otherwise wake the others for
/// each column of even a tiny matrix.
class OneThread {
 public:
  explicit OneThread(const Library& library)
      : set_(reinterpret_cast<void (*)(int)>(library.find("openblas_set_num_threads"))) {
    if (void* const get = library.find("openblas_get_num_threads"))
      earlier_ = reinterpret_cast<int (*)()>(get)();
    if (earlier_ > 1) set_(1);
  }
  ~OneThread() {
    if (earlier_ > 1) set_(earlier_);
  }
  OneThread(const OneThread&) = delete;
  OneThread& operator=(const OneThread&) = delete;

 private:
  void (*set_)(int);
  int earlier_ = 1;
};

class Plan final : public FactoringPlan {
 public:
  Plan(const Library& library, void* function, const Factoring& task)
      : library_(library),
        function_(function),
        task_(task),
        m_(static_cast<int>(task.rows)),
        n_(static_cast<int>(task.columns)),
        count_(static_cast<int>(task.count)),
        entry_(size_of(task.type)),
        part_(size_of(part_type(task.type))) {}

  /// Gives false if LAPACK's integers cannot count the workspace.
  bool measure() {
    const double m = std::max(m_, n_), n = std::min(m_, n_);
    double reals = 2 * n, integers = 8 * n + 8;
    if (task_.kind == syevd && task_.has_vectors) reals = 1 + 5 * n + 2 * n * n;
    if (task_.kind == gesvd)
      reals = task_.has_vectors ? n * std::max(5 * n + 7, 2 * (m + n) + 1) : 7 * n;
    if (!is_complex(task_.type)) reals = 2 * n;
    constexpr double most = std::numeric_limits<int>::max();
    if (std::max({reals, 8 * n * n, m * std::max<double>(n, count_)}) > most) return false;

    // Asked for a size of -1, a function only writes the size that it wants.
    double answer[2] = {}, unused[4] = {};
    void* const none = unused;
    void* const arrays[] = {none, none, none, none};
    int status = 0;
    if (task_.kind != potrf && task_.kind != getrf && task_.kind != getrs)
      call(arrays, {answer, none, none, -1, -1, -1}, &status);
    float narrow = 0;
    std::memcpy(&narrow, answer, sizeof narrow);
    // A float32 may have rounded it down.
    const double entries = (part_ == 4 ? narrow * (1 + 0x1p-20) : answer[0]) + 1;
    if (status != 0 || entries > most) return false;
    entries_ = static_cast<int>(entries);
    reals_ = static_cast<int>(reals);
    integers_ = static_cast<int>(integers);
    workspace_bytes = entries_ * entry_ + reals_ * part_ + integers_ * sizeof(int);
    return true;
  }

  void run(Queue& /*queue*/, std::span<const Place> arrays, Place workspace) override {
    const DefaultFloatMode mode;
    std::optional<OneThread> alone;
    if (std::max({m_, n_, count_}) <= 128) alone.emplace(library_);
    const auto start = [](Place place) { return place.memory->host + place.offset; };
    std::byte* const reals = start(workspace) + entries_ * entry_;
    const Scratch scratch{start(workspace), reals,  reals + reals_ * part_,
                          entries_,         reals_, integers_};
    const std::array<std::size_t, 4> steps = task_.bytes_per_matrix(pivot_type);
    for (std::int64_t item = 0; item < task_.batch; ++item) {
      void* own[4] = {reals, reals, reals, reals};  // Those that are not given are not used.
      for (std::size_t k = 0; k + 1 < arrays.size(); ++k)
        own[k] = start(arrays[k]) + item * steps[k];
      call(own, scratch, reinterpret_cast<int*>(start(arrays.back())) + item);
      if (task_.kind != geev || is_complex(task_.type)) continue;
      // The real parts came first, and then the imaginary ones.
      for (int k = 0; k < 2 * n_; ++k)
        std::memcpy(static_cast<std::byte*>(own[1]) + k * part_,
                    reals + (k % 2 * n_ + k / 2) * part_, part_);
    }
  }

 private:
  struct Scratch {
    void *entries, *reals, *integers;
    int entry_count, real_count, integer_count;
  };

  /// Fortran takes everything by address, and then the length of each string, of which there are at
  /// most two here.
  template <class... Pointers>
  void fortran(Pointers... pointers) const {
    using Function =
        void(std::conditional_t<true, const void*, Pointers>..., std::size_t, std::size_t);
    reinterpret_cast<Function*>(function_)(pointers..., 1, 1);
  }

  void call(void* const* x, const Scratch& scratch, int* status) const {
    const auto& [work, reals, integers, size, real_count, integer_count] = scratch;
    const bool has_parts = is_complex(task_.type);
    const char* const job = task_.has_vectors ? "V" : "N";
    const int one = 1;
    switch (task_.kind) {
      case potrf: return fortran("U", &n_, x[0], &m_, status);
      case getrf: return fortran(&m_, &n_, x[0], &m_, x[1], status);
      case getrs: return fortran("N", &n_, &count_, x[0], &m_, x[1], x[2], &m_, status);
      case getri: return fortran(&n_, x[0], &m_, x[1], work, &size, status);
      case geqrf: return fortran(&m_, &n_, x[0], &m_, x[1], work, &size, status);
      case orgqr: return fortran(&m_, &n_, &count_, x[0], &m_, x[1], work, &size, status);
      case syevd:
        if (!has_parts)
          return fortran(job, "L", &n_, x[0], &m_, x[1], work, &size, integers, &integer_count,
                         status);
        return fortran(job, "L", &n_, x[0], &m_, x[1], work, &size, reals, &real_count, integers,
                       &integer_count, status);
      case gesvd: {
        const char* const form = !task_.has_vectors ? "N" : count_ == std::min(m_, n_) ? "S" : "A";
        const int pitch = m_ < n_ ? count_ : n_;
        if (!has_parts)
          return fortran(form, &m_, &n_, x[0], &m_, x[1], x[2], &m_, x[3], &pitch, work, &size,
                         integers, status);
        return fortran(form, &m_, &n_, x[0], &m_, x[1], x[2], &m_, x[3], &pitch, work, &size, reals,
                       integers, status);
      }
      case geev:
        if (has_parts)
          return fortran("N", job, &n_, x[0], &m_, x[1], work, &one, x[2], &n_, work, &size, reals,
                         status);
        return fortran("N", job, &n_, x[0], &m_, reals,
                       size < 0 ? reals : static_cast<std::byte*>(reals) + n_ * part_, work, &one,
                       x[2], &n_, work, &size, status);
    }
  }

  const Library& library_;
  void* function_;
  Factoring task_;
  int m_, n_, count_;
  std::size_t entry_, part_;  // In bytes.
  int entries_ = 0, reals_ = 0, integers_ = 0;
};

}  // namespace

std::shared_ptr<FactoringPlan> plan_lapack(const Factoring& factoring) {
  const Library* const library = usable_openblas();
  void* const function = library != nullptr ? library->find(symbol_of(factoring).c_str()) : nullptr;
  if (function == nullptr || std::max({factoring.rows, factoring.columns, factoring.count}) >
                                 std::numeric_limits<int>::max())
    return nullptr;
  const auto plan = std::make_shared<Plan>(*library, function, factoring);
  return plan->measure() ? plan : nullptr;
}

}  // namespace lanewise::detail::cpu
