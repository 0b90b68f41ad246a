// The positions of the elements that are set. A GPU scans the flags; a processor counts them in
// chunks, and a thread then lists each chunk's without a branch.
#include "lanewise/tensor/creation.hpp"
#include "lanewise/tensor/cumulative.hpp"
#include "lanewise/tensor/elementwise.hpp"
#include "lanewise/tensor/reductions.hpp"
#include "tensor/index/selection.hpp"
#include "tensor/operands/kernels.hpp"

namespace lanewise::detail::tensor {
namespace {

constexpr int chunk = 4096;

void lane_kernel(const AnyLanes& launch, const AnyArray& is_set, const AnyArray& through,
                 const AnyArray& flat) {
  const Value place = launch.index();
  if_(is_set[place], [&] { flat[through[place] - 1] = cast(place, flat.dtype()); });
}

void chunk_kernel(const AnyLanes& launch, const AnyArray& is_set, const AnyArray& before,
                  const AnyArray& flat) {
  const Value number = launch.group_index();
  const Value end = before[number + 1];
  Value next = before[number];
  Value place = cast(number, next.dtype()) * chunk;
  // Each position is written, and stays only if it is set. Most of the way needs no test for the
  // end.
  const auto take = [&] {
    flat[next] = cast(place, flat.dtype());
    next += cast(is_set[place], next.dtype());
    place += 1;
  };
  while_([&] { return end - next >= 4; },
         [&] {
           for (int k = 0; k < 4; ++k) take();
         });
  while_([&] { return next != end; }, take);
}

Tensor flat_positions(const Tensor& flags, DType type) {
  const DType counting = position_type(flags.size());
  const bool is_gpu = is_on_gpu(flags);
  Tensor counts = flags;
  if (!is_gpu) {
    const std::int64_t whole = flags.size() / chunk;
    counts = concat({sum(reshape(flags(Slice{0, whole * chunk}), {whole, chunk}),
                         {.axis = 1, .dtype = counting}),
                     sum(flags(Slice{whole * chunk}), {.keepdims = true, .dtype = counting})});
  }
  const Tensor totals = cumulative_sum(counts, {.dtype = counting, .include_initial = !is_gpu});
  Tensor flat =
      empty(flags.size() != 0 ? totals(-1).item<std::int64_t>() : 0, type, flags.device());
  if (flat.size() == 0) return flat;
  run_kernel({"nonzero", is_gpu ? Shape() : Shape{1}}, counts.shape(),
             is_gpu ? lane_kernel : chunk_kernel, as_in(flags), as_in(totals), as_inout(flat));
  return flat;
}

}  // namespace

std::vector<Tensor> find_nonzero(const Tensor& x, DType type) {
  Tensor rest = flat_positions(eval(reshape(converted(x, bool_), x.size())),
                               x.rank() == 1 ? type : position_type(x.size()));
  std::vector<Tensor> results(x.rank());
  for (int axis = x.rank() - 1; axis > 0; --axis) {
    const std::int64_t size = x.size() != 0 ? x.shape()[axis] : 1;
    results[axis] = converted(rest % size, type);
    rest = floor_divide(rest, size);
  }
  results[0] = converted(rest, type);
  return eval(std::move(results));
}

}  // namespace lanewise::detail::tensor
