#include "linalg/team/launch.hpp"

#include <algorithm>
#include <bit>

#include "runtime/device/scopes.hpp"
#include "tensor/operands/kernels.hpp"

namespace lanewise::detail::dense {
namespace {

using Arrays = std::vector<AnyArray>;
using Sides = std::vector<int>;  // The rows and the columns of each argument.

Sides sides_of(const Job& job, std::int64_t (*adjust)(std::int64_t)) {
  Sides sides;
  for (const auto* list : {&job.in, &job.out}) {
    for (const Tensor& x : *list) {
      for (const int axis : {1, 2}) sides.push_back(static_cast<int>(adjust(x.shape()[axis])));
    }
  }
  return sides;
}

void record_lanes(const AnyLanes& lanes, Routine routine, const Settings& settings,
                  const Sides& sides, const Arrays& in, const Arrays& out) {
  const std::unique_ptr<Team> team = lane_team();
  Work work{{}, {}, settings};
  std::vector<Matrix> targets;
  auto side = sides.begin();
  for (const Arrays* list : {&in, &out}) {
    for (const AnyArray& array : *list) {
      const Matrix memory = matrix_in(array, lanes.index(), side[0], side[1]);
      const Matrix own = team->matrix(side[0], side[1], memory.type);
      side += 2;
      (list == &in ? work.in : work.out).push_back(own);
      list == &in ? team->copy(own, memory) : targets.push_back(memory);
    }
  }
  routine(*team, work);
  for (std::size_t k = 0; k < targets.size(); ++k) team->copy(targets[k], work.out[k]);
}

void record_groups(const AnyLanes& lanes, Routine routine, const Settings& settings,
                   const Sides& sides, const Arrays& in, const Arrays& out,
                   const std::vector<Value>& numbers) {
  Work work{{}, {}, settings, {numbers.begin(), numbers.end()}, cast(lanes.group_index(2), int32)};
  auto side = sides.begin();
  DType type = float32;
  for (const Arrays* list : {&in, &out}) {
    for (const AnyArray& array : *list) {
      const Matrix matrix =
          matrix_in(array, lanes.group_index(0), {cast(array.shape(1), int32), side[0]},
                    {cast(array.shape(2), int32), side[1]});
      side += 2;
      (list == &in ? work.in : work.out).push_back(matrix);
      if (is_inexact(matrix.type)) type = promote(type, matrix.type);
    }
  }
  routine(*group_team(lanes, type), work);
}

const Tensor& first_of(const Job& job) { return job.in.empty() ? job.out[0] : job.in[0]; }

/// The sizes of teams show in their sums, so reproducible ones assume what every device has.
std::int64_t shared_bytes(const Tensor& x) {
  return needs_same_bits(x.device().state()) ? 48 << 10 : x.device().info().limits.shared_bytes;
}

/// Each lane takes a few words of shared memory for sums.
int most_lanes(const Tensor& x) {
  const DeviceLimits& limits = x.device().info().limits;
  const bool has_room = tensor::is_on_gpu(x) && shared_bytes(x) >= 96 << 10;
  return static_cast<int>(std::bit_floor(0U + std::min(limits.group_lanes, has_room ? 1024 : 256)));
}

/// For matrices in shared memory.
int lanes_for(const Tensor& x) {
  const std::int64_t area = padded_side(x.shape()[1]) * padded_side(x.shape()[2]);
  return std::min(area <= 256 ? 32 : area <= 1024 ? 128 : area <= 4096 ? 256 : 1024, most_lanes(x));
}

void launch_groups(const Job& job, const Sides& sides, int lanes, int width, std::int64_t parts) {
  std::vector<Number> numbers;
  numbers.reserve(job.numbers.size());
  for (const std::int64_t number : job.numbers) numbers.emplace_back(static_cast<int>(number));
  tensor::run_kernel({job.name, {1, lanes / width, width}}, {first_of(job).shape()[0], 1, parts},
                     &record_groups, fixed(job.routine), fixed(job.settings), fixed(sides),
                     as_in(job.in), as_inout(job.out), std::span<const Number>(numbers));
}

}  // namespace

void run_in_lanes(const Job& job) {
  tensor::run_kernel({job.name}, {first_of(job).shape()[0]}, &record_lanes, fixed(job.routine),
                     fixed(job.settings), fixed(sides_of(job, [](std::int64_t n) { return n; })),
                     as_in(job.in), as_inout(job.out));
}

void run_in_shared_memory(const Job& job, int most) {
  const int lanes = std::min(lanes_for(first_of(job)), most);
  const bool is_wide = lanes == 1024 && first_of(job).shape()[2] > 32;
  launch_groups(job, sides_of(job, padded_side), lanes, is_wide ? 64 : lanes == 32 ? 8 : 16, 1);
}

void run_in_groups(const Job& job, int lanes, std::int64_t parts) {
  launch_groups(job, Sides(2 * (job.in.size() + job.out.size())),
                std::min(lanes, most_lanes(first_of(job))), 16, parts);
}

void require_zero(std::string_view name, const Tensor& codes, Failure failure,
                  const std::vector<Tensor>& results) {
  const auto body = [](const AnyLanes& lanes, Failure why, const AnyArray& given, const Arrays&) {
    lane_team()->require(cast(given(lanes.index(), 0, 0), int32) == 0, why);
  };
  tensor::run_kernel({name}, {codes.shape()[0]}, body, fixed(failure), as_in(codes),
                     as_inout(results));
}

std::int64_t padded_side(std::int64_t side) {
  if (side <= 16) return side == 1 ? 1 : 16;
  const auto power = static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(side)));
  return side > 32 && side <= power / 4 * 3 ? power / 4 * 3 : power;
}

bool fits_shared_memory(const Tensor& x, std::int64_t entries) {
  const int for_sums_and_vectors = 3 * lanes_for(x) + 768;
  return (entries + entries / 16 + for_sums_and_vectors) * size_of(x.dtype()) <= shared_bytes(x);
}

}  // namespace lanewise::detail::dense
