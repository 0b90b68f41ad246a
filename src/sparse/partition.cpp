#include "sparse/partition.hpp"

#include "lanewise/tensor/creation.hpp"
#include "lanewise/tensor/cumulative.hpp"
#include "lanewise/tensor/elementwise.hpp"
#include "lanewise/tensor/indexing.hpp"
#include "lanewise/tensor/reductions.hpp"
#include "lanewise/tensor/sorting.hpp"
#include "tensor/operands/operands.hpp"

namespace lanewise::detail::sparse {
namespace {

Tensor offsets_of(const Tensor& lengths) {
  return cumulative_sum(lengths, {.dtype = int32, .include_initial = true});
}

std::vector<Round> cut_into_rounds(Tensor offsets) {
  std::vector<Round> rounds;
  std::optional<Tensor> rows;  // Those that are left, once some are done.
  while (offsets.size() > 1 && max(diff(offsets)).item<int>() > piece_length) {
    const Tensor counts =
        maximum(floor_divide(diff(offsets) + (piece_length - 1), piece_length), 1);
    const Tensor firsts = offsets_of(counts);
    const int total = firsts(-1).item<int>();
    const Tensor owners = owners_in(firsts, total);
    const Tensor within = count_up(total, offsets.device()) - take(firsts, owners);
    const Tensor is_partial = take(counts, owners) > 1;
    const Tensor slots = offsets_of(is_partial);
    const auto [starts, targets] =
        eval(concat({take(offsets, owners) + within * piece_length, offsets(Slice{-1})}),
             where(is_partial, ~slots(Slice{0, -1}), rows ? take(*rows, owners) : owners));
    rounds.push_back({starts, targets, slots(-1).item<int>()});

    const Tensor cut = nonzero(counts > 1)[0];
    rows = eval(rows ? take(*rows, cut) : astype(cut, int32));
    offsets = offsets_of(take(counts, cut));
  }
  rounds.push_back({offsets, rows});
  return rounds;
}

Tensor find_windows(const Round& round) {
  // A window's last piece may start at its very end.
  const std::int64_t span = window_terms - piece_length;
  const Device device = round.starts.device();
  const Tensor places = round.starts + count_up(round.starts.size(), device);
  const std::int64_t count = tensor::divide_up(places(-1).item<int>(), span);
  const Tensor firsts =
      astype(searchsorted(places(Slice{0, -1}), count_up(count + 1, device) * span), int32);
  return eval(stack({firsts, take(round.starts, firsts)}, 1));
}

}  // namespace

Partition::Partition(const Tensor& row_offsets) : rounds(cut_into_rounds(row_offsets)) {
  if (tensor::is_on_gpu(row_offsets)) windows = find_windows(rounds[0]);
}

Tensor owners_in(const Tensor& offsets, std::int64_t total) {
  return eval(
      astype(searchsorted(offsets, count_up(total, offsets.device()), Side::right) - 1, int32));
}

Tensor count_up(std::int64_t size, const Device& device) {
  return arange(0, size, 1, int32, device);
}

}  // namespace lanewise::detail::sparse
