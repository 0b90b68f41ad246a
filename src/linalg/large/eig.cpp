// eig with the routine's own stages, on matrices in the device's memory. One group reduces each
// matrix, over many launches of bounded length, so that no driver takes one for a hang.
#include <algorithm>

#include "linalg/large/large.hpp"
#include "linalg/large/progress.hpp"
#include "linalg/routines/eigenvectors.hpp"
#include "linalg/team/launch.hpp"
#include "tensor/operands/operands.hpp"

namespace lanewise::detail::dense {
namespace {

constexpr int columns_per_group = 16;

/// The first outputs are those of a `Schur`, with `z` even if it is not wanted.
Schur schur_in(const Work& work) {
  return {work.out[0], work.out[1],
          work.settings.has_vectors ? std::optional(work.out[2]) : std::nullopt};
}

Span vectors_of_part(const Work& work) {
  const Index first = work.part.value() * columns_per_group;
  return {first, least_of(first + columns_per_group, work.out[0].columns)};
}

void start(Team& team, const Work& work) {
  start_schur(team, work.in[0], schur_in(work), work.numbers[0].value() != 0);
}
void reduce(Team& team, const Work& work) {
  reduce_to_hessenberg(team, schur_in(work), {work.numbers[0], work.numbers[1]}, work.out[3]);
}
void take_steps(Team& team, const Work& work) { iterate(team, schur_in(work), work.numbers[0]); }
void read_values(Team& team, const Work& work) {
  read_eigenvalues(team, schur_in(work), work.out[3]);
}
void split(Team& team, const Work& work) {
  split_blocks(team, schur_in(work), work.out[3], work.out[4], work.out[5]);
}
void substitute_back(Team& team, const Work& work) {
  find_triangle_vectors(team, work.in[0], work.out[0], vectors_of_part(work));
}
void finish_vectors(Team& team, const Work& work) {
  const Schur schur = schur_in(work);
  team.each(vectors_of_part(work), [&](const Index& k) {
    normalize_vector(team, schur, work.out[3], k,
                     (work.in[0](0, k).im == 0) & !is_complex(schur.h.type));
  });
}

/// With `balancing`, it balances, and notes there which matrices that has changed.
Tensors try_eig(const Tensor& a, bool has_vectors, bool portable, Progress* balancing) {
  const std::int64_t n = rows_of(a), side = has_vectors ? n : 1;
  const DType type = promote(a.dtype(), complex64);
  const Tensor notes = matrices_for(a, Schur::note_count, n, int32);
  const Tensors state{matrices_for(a, n, n), notes, matrices_for(a, side, side)};
  const auto job = [&](Routine routine, const Tensors& in, const Tensors& more,
                       const std::vector<std::int64_t>& numbers = {}) {
    Job made{"eig", routine, in, state, {.has_vectors = has_vectors}, numbers};
    made.out.insert(made.out.end(), more.begin(), more.end());
    return made;
  };
  const int lanes = n > 256 ? 1024 : 256;
  // About the steps of a bulge that one launch may take.
  const std::int64_t budget = tensor::target_of(a).cuts_loops ? 2000 : 50000;

  run_in_groups(job(start, {a}, {}, {balancing != nullptr ? 1 : 0}), lanes);
  if (balancing != nullptr) balancing->note(notes(Slice{}, int{Schur::shift}));
  const Tensor row = matrices_for(a, 1, n);
  const std::int64_t columns = std::max<std::int64_t>(1, budget / (n * n / 256 + n));
  for (std::int64_t k = 0; k < n - 2; k += columns)
    run_in_groups(job(reduce, {}, {row}, {k, std::min(k + columns, n - 2)}), lanes);
  const std::int64_t steps = std::max<std::int64_t>(1, budget / n);
  Progress progress;
  for (std::int64_t taken = 0; taken < most_steps_per_row * n; taken += steps) {
    run_in_groups(job(take_steps, {}, {}, {steps}), lanes);
    progress.note(notes(Slice{}, int{Schur::last_row}, 0) >= 2);
    if (progress.is_known_to_be_done()) break;
  }
  const Tensor values = matrices_for(a, 1, n, type);
  run_in_groups(job(read_values, {}, {values}), lanes);
  if (!has_vectors) return {values};

  const Tensor triangle = matrices_for(a, n, n, type), basis = matrices_for(a, n, n, type);
  const Tensor x = matrices_for(a, n, n, type), scratch = matrices_for(a, 3, n, type);
  const std::int64_t parts = tensor::divide_up(n, columns_per_group);
  run_in_groups(job(split, {}, {triangle, basis, scratch}), lanes);
  run_in_groups({"eig", substitute_back, {triangle}, {x}}, 256, parts);
  const Tensor vectors = matmul(basis, x, {.portable = portable});
  run_in_groups(job(finish_vectors, {scratch}, {vectors}), 32, parts);
  return {values, vectors};
}

}  // namespace

Tensors large_eig(const Tensor& a, bool has_vectors, bool portable) {
  Progress balancing;
  Tensors first = try_eig(a, has_vectors, portable, &balancing);
  if (!has_vectors || balancing.is_known_to_be_done()) return first;
  const Tensor is_spoiled = are_spoiled(Scaled(a), first[0], first[1], portable);
  // Zeros converge at once.
  const Tensors second = try_eig(where(is_spoiled, a, 0), true, portable, nullptr);
  return {where(is_spoiled, second[0], first[0]), where(is_spoiled, second[1], first[1])};
}

}  // namespace lanewise::detail::dense
