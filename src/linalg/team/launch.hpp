// Runs a routine on each matrix of a batch, in one kernel.
#pragma once

#include <string_view>

#include "lanewise/tensor/tensor.hpp"
#include "linalg/team/team.hpp"

namespace lanewise::detail::dense {

/// What a routine's code depends on, besides types and sizes.
struct Settings {
  bool has_vectors = false;
  bool is_wide = false;  // More columns than rows.
  bool is_full = false;  // The longer side gets a square factor, which is larger than the reduced.
  bool is_upper = false;
  bool is_unit = false;  // A triangle's diagonal counts as ones.
  Failure failure = Failure::singular;
};

/// What a routine sees. Vectors are matrices of one row.
struct Work {
  std::vector<Matrix> in, out;
  Settings settings = {};
  std::vector<Index> numbers = {};
  Index part = 0;  // Which of the matrix's groups this is.
};

using Routine = void (*)(Team& team, const Work& work);

/// All tensors have rank 3, and one batch size. `out` keeps its contents.
struct Job {
  std::string_view name;
  Routine routine;
  std::vector<Tensor> in, out;
  Settings settings = {};
  std::vector<std::int64_t> numbers = {};
};

/// The kernel is compiled for these very sizes.
void run_in_lanes(const Job& job);
/// The routine may make matrices of the arguments' sizes. One kernel serves all that have the same
/// `padded_side`s.
void run_in_shared_memory(const Job& job, int most_lanes = 256);
/// The routine works on the arguments in place, with `parts` groups for each matrix. It gets at
/// most so many lanes, and one kernel serves all sizes.
void run_in_groups(const Job& job, int lanes, std::int64_t parts = 1);

/// A fault for each matrix whose code is not zero. It belongs to `results`, and so to all that is
/// made from them.
void require_zero(std::string_view name, const Tensor& codes, Failure failure,
                  const std::vector<Tensor>& results);

std::int64_t padded_side(std::int64_t side);
/// Whether `run_in_shared_memory` has room for so many entries like those of `x`.
bool fits_shared_memory(const Tensor& x, std::int64_t entries);

}  // namespace lanewise::detail::dense
