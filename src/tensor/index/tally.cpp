#include "tensor/index/tally.hpp"

#include <algorithm>

#include "lanewise/tensor/creation.hpp"
#include "tensor/operands/observer.hpp"

namespace lanewise::detail::tensor {

Tally::Tally(Tensor values, std::int64_t bins, const char* fix)
    : values_(std::move(values)), fix_(fix) {
  const Device device = values_.device();
  const int lanes = usual_group(device);
  // WebGPU has only 32-bit atomics.
  counts_ = zeros(bins, values_.size() >> 31 == 0 ? int32 : int64, device);
  const bool in_shared =
      bins <= std::min<std::int64_t>(device.info().limits.shared_bytes / 4, 8192);
  const int slots = in_shared ? std::max(power_to_cover(bins, 8192), lanes) : 0;

  // In a round, each lane of a GPU loads a few vectors before it counts any.
  const int width = is_on_gpu(values_) ? std::min(16 / size_of(values_.dtype()), 8) : 1;
  const int items = is_on_gpu(values_) ? std::max(4 * width, 8) : 1;
  const int round_size = lanes * items;
  const std::int64_t share =
      std::clamp<std::int64_t>(values_.size() >> 11, std::max(4 * slots, round_size), 1 << 18);
  form_ = {lanes, slots, width, items};
  rounds_ = static_cast<int>(divide_up(share, round_size));
  groups_ = divide_up(values_.size(), std::int64_t{rounds_} * round_size);
}

void Tally::record(const AnyLanes& launch, const Form& form, const AnyArray& source,
                   const AnyArray& totals, const Value& rounds,
                   const std::function<void(const Value&, const Count&)>& classify) {
  const int lanes = form.lanes;
  const int width = form.width;
  const int round_size = lanes * form.items;
  const Value lane = flat_local_index();
  const AnyArray partial =
      form.slots != 0 ? shared_array(int32, form.slots, uninitialized) : AnyArray();
  const auto each_slot = [&](const auto& visit) {
    for (const I32& k : range(form.slots / lanes)) visit(k * lanes + lane);
  };
  if (partial) {
    partial.rename("the bins");
    each_slot([&](const Value& slot) { partial[slot] = 0; });
    barrier();
  }
  const Count count = [&](const Value& bin) { atomic_add((partial ? partial : totals)[bin], 1); };

  const Value size = source.shape(0);
  const Value many = cast(rounds, size.dtype());
  const Value first = launch.group_index(0) * many;
  const Value whole_rounds = size / round_size;
  const Value offset = cast(lane, size.dtype());
  for (const Value& round : range(first, min(first + many, whole_rounds))) {
    std::vector<Value> values(form.items);
    for (int k = 0; k < form.items; ++k)
      values[k] =
          source[round * round_size + offset * width + (k / width * width * lanes + k % width)];
    for (const Value& value : values) classify(value, count);
  }
  if_((first <= whole_rounds) & (whole_rounds < first + many), [&] {
    for (const Value& k : range(size.like(form.items))) {
      const Value place = whole_rounds * round_size + k * lanes + offset;
      if_(place < size, [&] { classify(source[place], count); });
    }
  });

  if (!partial) return;
  barrier();
  each_slot([&](const Value& slot) {
    const Value total = partial[slot];
    if_(total != 0, [&] { atomic_add(totals[slot], total); });
  });
}

Tensor tally_weights(const Tensor& values, const Tensor& weights, std::int64_t bins) {
  if (TensorObserver* const following = observer_of(weights))
    return following->tally_weights(values, weights, bins);
  Tensor result = zeros(bins, weights.dtype(), values.device());
  const auto body = [](const AnyLanes& launch, const AnyArray& bin, const AnyArray& weight,
                       const AnyArray& totals) {
    atomic_add(totals[bin[launch.index()]], weight[launch.index()]);
  };
  run_kernel({.name = "count", .fix = negative_bin}, values.shape(), body, as_in(values),
             as_in(weights), as_inout(result, "the bins"));
  return result;
}

}  // namespace lanewise::detail::tensor
