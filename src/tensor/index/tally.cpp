#include "tensor/index/tally.hpp"

#include <algorithm>

#include "lanewise/tensor/creation.hpp"

namespace lanewise::detail::tensor {

using ir::Expr;

Tensor Tally::run(const char* key, const std::function<void(Expr, const Count&)>& classify) {
  const Device device = values_.device();
  const int lanes = usual_group(device);
  // WebGPU has only 32-bit atomics.
  const Tensor counts = zeros(bins_, values_.size() >> 31 == 0 ? int32 : int64, device);
  if (values_.size() == 0) return converted(counts, int64);
  const bool in_shared =
      bins_ <= std::min<std::int64_t>(device.info().limits.shared_bytes / 4, 8192);
  const int slots = in_shared ? std::max(power_to_cover(bins_, 8192), lanes) : 0;

  // In a round, each lane of a GPU loads a few vectors before it counts any.
  const int width = is_on_gpu(values_) ? std::min(16 / size_of(values_.dtype()), 8) : 1;
  const int items = is_on_gpu(values_) ? std::max(4 * width, 8) : 1;
  const int round_size = lanes * items;
  const std::int64_t share =
      std::clamp<std::int64_t>(values_.size() >> 11, std::max(4 * slots, round_size), 1 << 18);
  const auto round_count = static_cast<int>(divide_up(share, round_size));

  const Job::Argument source = job.reads(values_);
  const Job::Argument totals = job.writes(counts, "the bins");
  const Job::Argument rounds = job.takes(round_count);
  const std::int64_t groups = divide_up(values_.size(), std::int64_t{round_count} * round_size);
  job.launch(groups, lanes, key + key_of(slots, items), [&](ir::Builder& out) {
    const Expr lane = out.flat_local_index();
    const int partial = in_shared ? add_shared(out, int32, slots) : -1;
    const auto each_slot = [&](const auto& visit) {
      out.for_(lane.like(0), lane.like(slots / lanes), [&](Expr k) { visit(k * lanes + lane); });
    };
    if (in_shared) {
      out.program().arrays[partial].name = "the bins";
      each_slot([&](Expr slot) { emit_store(out, partial, {slot}, lane.like(0)); });
      out.apply(Op::barrier, {});
    }
    const Count count = [&](Expr bin) {
      in_shared ? emit_atomic(out, Atomic::add, partial, {bin}, lane.like(1))
                : totals.update(Atomic::add, {bin}, lane.like(1));
    };

    const Expr size = source.shape(0);
    const Expr many = rounds.value().cast(size.type());
    const Expr first = job.group_index(0) * many;
    const Expr whole_rounds = size / round_size;
    const Expr offset = lane.cast(size.type());
    out.for_(first, min(first + many, whole_rounds), [&](Expr round) {
      std::vector<Expr> values(items);
      for (int k = 0; k < items; ++k) {
        values[k] =
            source({round * round_size + offset * width + (k / width * width * lanes + k % width)});
      }
      for (const Expr value : values) classify(value, count);
    });
    out.if_((first <= whole_rounds) & (whole_rounds < first + many), [&] {
      out.for_(size.like(0), size.like(items), [&](Expr k) {
        const Expr place = whole_rounds * round_size + k * lanes + offset;
        out.if_(place < size, [&] { classify(source({place}), count); });
      });
    });

    if (!in_shared) return;
    out.apply(Op::barrier, {});
    each_slot([&](Expr slot) {
      const Expr total = emit_load(out, partial, {slot});
      out.if_(total != 0, [&] { totals.update(Atomic::add, {slot}, total); });
    });
  });
  return converted(counts, int64);
}

Tensor tally_weights(const Tensor& values, const Tensor& weights, std::int64_t bins) {
  Tensor result = zeros(bins, weights.dtype(), values.device());
  Job job("count");
  job.check_bounds(negative_bin);
  const Job::Argument bin = job.reads(values);
  const Job::Argument weight = job.reads(weights);
  const Job::Argument totals = job.writes(result, "the bins");
  job.launch(values.shape(), {}, "weights", [&](ir::Builder& /*out*/) {
    totals.update(Atomic::add, {bin({job.index(0)})}, weight({job.index(0)}));
  });
  return result;
}

}  // namespace lanewise::detail::tensor
