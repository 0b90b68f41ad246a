#include "sparse/solvers/sums.hpp"

#include "lanewise/tensor/creation.hpp"

namespace lanewise::detail::solvers {
namespace {

/// A lane takes this many elements at a time, so that their loads are in flight together.
constexpr int unrolled = 4;
constexpr int chunk = unrolled * Sums::lanes;
/// Enough to fill a GPU, and few enough for one group to add up.
constexpr int most_groups = 2048;

std::int64_t groups_for(std::int64_t size) {
  const std::int64_t chunks = tensor::divide_up(size, chunk);
  return tensor::divide_up(chunks,
                           std::max<std::int64_t>(tensor::divide_up(chunks, most_groups), 4));
}

}  // namespace

Sums::Sums(const Tensor& vector)
    : partials_(empty({2, groups_for(vector.size())}, vector.dtype(), vector.device())) {}

void Sums::dot(const Tensor& a, const Tensor& b, bool and_square) const {
  const auto body = [](const AnyLanes& launch, const AnyArray& x, const AnyArray& y, int count,
                       const AnyArray& partials) {
    each_element(launch, x.shape(), partials, count, [&](const Value& i) {
      const Value own = x[i];
      return Values{own * y[i], own * own};
    });
  };
  sweep("dot product", body, as_in(a), as_in(b), fixed(and_square ? 2 : 1));
}

void each_element(const AnyLanes& lanes, const Value& size, const AnyArray& partials, int count,
                  const std::function<Values(const Value&)>& terms) {
  Values sums(count, Value(partials.dtype(), 0));
  const auto add = [&](const Value& position) {
    const Values found = terms(position);
    for (int k = 0; k < count; ++k) sums[k] += found[k];
  };
  const Value group = lanes.group_index(), lane = lanes.local_index();
  const Value share = ((size - 1) / chunk / lanes.group_count() + 1) * chunk;
  const Value begin = min(group * share, size), end = min(begin + share, size);
  const Value rest = end - (end - begin) % chunk;
  for (const Value first : range(begin, rest, chunk)) {
    for (int k = 0; k < unrolled; ++k) add(first + k * Sums::lanes + lane);
  }
  for (const Value position : range(rest + lane, end, Sums::lanes)) add(position);
  for (Value& sum : sums) sum = group_sum(sum);
  if_(lane == 0, [&] {
    for (int k = 0; k < count; ++k) partials(k, group) = sums[k];
  });
}

void with_totals(const AnyLanes& lanes, const AnyArray& partials, int count,
                 const std::function<void(const Values&)>& use) {
  Values sums(count, Value(partials.dtype(), 0));
  for (const Value group : range(lanes.local_index(), partials.shape(1), Sums::lanes)) {
    for (int k = 0; k < count; ++k) sums[k] += partials(k, group);
  }
  for (Value& sum : sums) sum = group_sum(sum);
  if_(lanes.local_index() == 0, [&] { use(sums); });
}

}  // namespace lanewise::detail::solvers
