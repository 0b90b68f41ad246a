#include "backends/cpu/openblas.hpp"

#include <algorithm>
#include <limits>

#include "core/float_mode.hpp"
#include "core/library.hpp"
#include "core/process.hpp"

namespace lanewise::detail::cpu {
namespace {

// The values of CBLAS's enumerations.
constexpr int row_major = 101;
constexpr int as_given = 111;
constexpr int transposed = 112;

template <class T>
using Multiply = void(int, int, int, int, int, int, T, const T*, int, const T*, int, T, T*, int);

struct Api {
  Api() {
    library.require(narrow, "cblas_sgemm");
    library.require(wide, "cblas_dgemm");
    void (*set_threads)(int) = nullptr;
    library.require(set_threads, "openblas_set_num_threads");
    // The setting holds for the whole process, so it is left alone unless the user has chosen.
    const std::int64_t threads = environment_integer("LANEWISE_THREADS", 0, 1);
    if (library.ok() && threads != 0) set_threads(static_cast<int>(threads));
  }

  Library library{"LANEWISE_OPENBLAS", {"libopenblas.so.0"}};
  Multiply<float>* narrow = nullptr;
  Multiply<double>* wide = nullptr;
};

template <class T>
class Plan : public GemmPlan {
 public:
  Plan(Multiply<T>* multiply, const Gemm& gemm) : multiply_(multiply), gemm_(gemm) {}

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
      multiply_(row_major, order(gemm_.a), order(gemm_.b), number(gemm_.m), number(gemm_.n),
                number(gemm_.k), 1, start(a, gemm_.a), number(gemm_.a.leading), start(b, gemm_.b),
                number(gemm_.b.leading), 0, start(c, gemm_.c), number(gemm_.c.leading));
    }
  }

 private:
  Multiply<T>* multiply_;
  Gemm gemm_;
};

}  // namespace

std::shared_ptr<GemmPlan> plan_openblas(const Gemm& gemm) {
  const DefaultFloatMode mode;
  static const Api& api = *new Api;
  if (!api.library.ok() || is_half(gemm.type) ||
      std::max({gemm.m, gemm.n, gemm.k, gemm.a.leading, gemm.b.leading}) >
          std::numeric_limits<int>::max())
    return nullptr;
  if (gemm.type == float32) return std::make_shared<Plan<float>>(api.narrow, gemm);
  return std::make_shared<Plan<double>>(api.wide, gemm);
}

}  // namespace lanewise::detail::cpu
