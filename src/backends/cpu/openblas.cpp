#include "backends/cpu/openblas.hpp"

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <mutex>

#include "core/float_mode.hpp"
#include "core/host_memory.hpp"
#include "core/library.hpp"
#include "core/process.hpp"

namespace lanewise::detail::cpu {
namespace {

// The values of CBLAS's enumerations.
constexpr int row_major = 101;
constexpr int as_given = 111;
constexpr int transposed = 112;

/// Each of its threads maps a buffer of up to 128 MiB, and tries for ever if it cannot. A thread
/// also has a stack, and an arena of `malloc`.
constexpr std::size_t thread_bytes = std::size_t{128 + 8 + 64} << 20;
constexpr std::size_t library_bytes = std::size_t{64} << 20;

template <class T>
using Multiply = void(int, int, int, int, int, int, T, const T*, int, const T*, int, T, T*, int);

template <class T>
using MultiplyVector = void(int, int, int, int, T, const T*, int, const T*, int, T, T*, int);

/// The threads that the user has told OpenBLAS itself to use, or 0.
int own_setting() {
  for (const char* name : {"OPENBLAS_NUM_THREADS", "GOTO_NUM_THREADS", "OMP_NUM_THREADS"}) {
    if (const int threads = std::atoi(environment(name).c_str()); threads > 0) return threads;
  }
  return 0;
}

/// The threads that it must be told to use, or 0. The setting holds for the whole process, so it is
/// left alone unless the user has chosen, or a cgroup's quota, which OpenBLAS does not see, is
/// less.
int threads_to_set() {
  const bool is_limited = own_setting() == 0 && usable_cores() < visible_cores();
  return static_cast<int>(
      environment_integer("LANEWISE_THREADS", is_limited ? usable_cores() : 0, 1));
}

/// It starts one for each core as it is loaded, and more if it is told to.
int most_threads() {
  const int started =
      own_setting() > 0 ? std::min(own_setting(), visible_cores()) : visible_cores();
  return std::max(started, threads_to_set());
}

struct Api {
  Api() {
    library.require(narrow, "cblas_sgemm");
    library.require(wide, "cblas_dgemm");
    library.require(narrow_vector, "cblas_sgemv");
    library.require(wide_vector, "cblas_dgemv");
    void (*set_threads)(int) = nullptr;
    library.require(set_threads, "openblas_set_num_threads");
    if (!library.ok()) return;
    if (const int threads = threads_to_set(); threads != 0) set_threads(threads);
    is_usable = rounds_right_on_every_thread();
  }

  /// Its threads keep the floating-point mode that they were started in, perhaps by the host
  /// program. This product also makes each take its buffer now, while there is known to be room.
  bool rounds_right_on_every_thread() const {
    constexpr int side = 128;  // Large enough to be shared between threads.
    const int rows = side * most_threads();
    const float tiny = std::numeric_limits<float>::denorm_min();
    std::vector<float> a(std::size_t{1} * rows * side, 1), b(std::size_t{side} * side), c(a.size());
    const float terms[][2] = {{1, 1e-10f}, {1, -1e-10f}, {tiny, 0}, {0, 0}};
    for (int k = 0; k < 2 * side; ++k) b[k] = terms[k % 4][k / side];
    narrow(row_major, as_given, as_given, rows, side, side, 1, a.data(), side, b.data(), side, 0,
           c.data(), side);
    for (std::size_t k = 0; k < c.size(); ++k) {
      if (c[k] != terms[k % 4][0]) return false;
    }
    return true;
  }

  Library library{"LANEWISE_OPENBLAS", {"libopenblas.so.0"}};
  Multiply<float>* narrow = nullptr;
  Multiply<double>* wide = nullptr;
  MultiplyVector<float>* narrow_vector = nullptr;
  MultiplyVector<double>* wide_vector = nullptr;
  bool is_usable = false;
};

/// Null if it cannot be used, or until there is room to load it.
const Api* usable_api() {
  static auto& mutex = *new std::mutex;
  static const Api* api = nullptr;
  const std::lock_guard lock(mutex);
  if (api == nullptr && host_can_map(library_bytes + most_threads() * thread_bytes)) {
    const DefaultFloatMode mode;
    api = new Api;
  }
  return api != nullptr && api->is_usable ? api : nullptr;
}

template <class T>
class OpenblasPlan : public GemmPlan {
 public:
  OpenblasPlan(Multiply<T>* multiply, MultiplyVector<T>* multiply_vector, const Gemm& gemm)
      : multiply_(multiply), multiply_vector_(multiply_vector), gemm_(gemm) {}

  void run(Queue& /*queue*/, Place a, Place b, Place c, Place /*workspace*/) override {
    const DefaultFloatMode mode;
    const auto order = [](const Gemm::Matrices& of) {
      return of.column_major ? transposed : as_given;
    };
    const auto number = [](std::int64_t value) { return static_cast<int>(value); };
    for (std::int64_t item = 0; item < gemm_.batch; ++item) {
      const auto start = [&](Place place, const Gemm::Matrices& of) {
        return reinterpret_cast<T*>(place.memory->host + place.offset) + item * of.batch_stride;
      };
      if (gemm_.m == 1 || gemm_.n == 1) {
        const bool is_column = gemm_.n == 1;
        const Gemm::Matrices& matrix = is_column ? gemm_.a : gemm_.b;
        const Gemm::Matrices& vector = is_column ? gemm_.b : gemm_.a;
        const bool runs_along_k = matrix.column_major != is_column;
        const int results = number(gemm_.m * gemm_.n), k = number(gemm_.k);
        T* const result = start(c, gemm_.c);
        // Some versions multiply what was there by 0.
        if (!gemm_.accumulates) std::fill_n(result, results, T{0});
        multiply_vector_(
            row_major, runs_along_k ? as_given : transposed, runs_along_k ? results : k,
            runs_along_k ? k : results, 1, start(is_column ? a : b, matrix), number(matrix.leading),
            start(is_column ? b : a, vector),
            vector.column_major == is_column ? 1 : number(vector.leading), 1, result, 1);
        continue;
      }
      multiply_(row_major, order(gemm_.a), order(gemm_.b), number(gemm_.m), number(gemm_.n),
                number(gemm_.k), 1, start(a, gemm_.a), number(gemm_.a.leading), start(b, gemm_.b),
                number(gemm_.b.leading), gemm_.accumulates ? 1 : 0, start(c, gemm_.c),
                number(gemm_.c.leading));
    }
  }

 private:
  Multiply<T>* multiply_;
  MultiplyVector<T>* multiply_vector_;
  Gemm gemm_;
};

}  // namespace

const Library* usable_openblas() {
  const Api* const api = usable_api();
  return api != nullptr ? &api->library : nullptr;
}

std::shared_ptr<GemmPlan> plan_openblas(const Gemm& gemm) {
  const Api* const api = usable_api();
  if (api == nullptr || is_half(gemm.type) ||
      std::max({gemm.m, gemm.n, gemm.k, gemm.a.leading, gemm.b.leading}) >
          std::numeric_limits<int>::max())
    return nullptr;
  if (gemm.type == float32)
    return std::make_shared<OpenblasPlan<float>>(api->narrow, api->narrow_vector, gemm);
  return std::make_shared<OpenblasPlan<double>>(api->wide, api->wide_vector, gemm);
}

}  // namespace lanewise::detail::cpu
