#include "lanewise/spatial/bvh.hpp"

#include "core/report.hpp"
#include "lanewise/compute/generic.hpp"
#include "spatial/bounds.hpp"
#include "spatial/tree.hpp"
#include "spatial/walk.hpp"

namespace lanewise {
namespace detail::spatial {
namespace {

Value is_ordered(const Box& box) {
  Value holds = cast(true, bool_);
  for (std::size_t k = 0; k < box.low.size(); ++k) holds &= box.low[k] <= box.high[k];
  return holds;
}

void check_kernel(const AnyLanes& lanes, const AnyArray& lows, const AnyArray& highs,
                  const AnyArray& flaw, int axes) {
  check_data(is_ordered({row_of(lows, lanes.index(), axes), row_of(highs, lanes.index(), axes)}),
             flaw, "the box at this lane's position has a NaN, or a low above its high");
}

class BoxSearch : public Search {
 public:
  BoxSearch(const Parameters& tree, BoxTest test, Location where)
      : walk_(tree, where), test_(std::move(test)) {}

  std::vector<Value> begin() override { return {walk_.begin(test_)}; }
  void end() override { end_block(); }

 private:
  Walk walk_;
  BoxTest test_;
};

}  // namespace

std::unique_ptr<Search> search_overlapping(const Parameters& tree, const std::vector<Value>& low,
                                           const std::vector<Value>& high, Location where) {
  const Box asked{low, high};
  check(is_ordered(asked), "a Bvh is asked about a box with a NaN, or a low above its high", where);
  const auto overlaps = [asked](const Box& box) {
    return Verdict{is_ordered({box.low, asked.high}) & is_ordered({asked.low, box.high})};
  };
  return std::make_unique<BoxSearch>(tree, overlaps, where);
}

std::unique_ptr<Search> search_along(const Parameters& tree, const std::vector<Value>& origin,
                                     const std::vector<Value>& direction, const Value& limit,
                                     Location where) {
  const auto meets = [ray = Ray(origin, direction, limit, "a Bvh", where), limit](const Box& box) {
    return ray.meets(box, limit, true);
  };
  return std::make_unique<BoxSearch>(tree, meets, where);
}

}  // namespace detail::spatial

using namespace detail::spatial;

Bvh::Bvh(const Rows& lows, const Rows& highs) : Structure(Kind::bvh, lows.tensor) {
  update(lows, highs);
}

void Bvh::update(const Rows& lows, const Rows& highs) const {
  require_like(lows.tensor);
  require_like(highs.tensor);
  const std::int64_t count = lows.tensor.shape()[0];
  if (highs.tensor.shape()[0] != count) {
    throw ValueError(
        fmt::format("Bvh is given {} lows and {} highs.", count, highs.tensor.shape()[0]),
        "give one of each for every box.");
  }
  const auto build = [&](const std::vector<detail::ArrayRef>& parts) {
    const Tensor low = constant(lows.tensor), high = constant(highs.tensor);
    launch_generic({.name = "Bvh"}, count, check_kernel, as_in(low), as_in(high),
                   as_inout(parts.back()), fixed(axes()));
    build_tree(low, high, parts[0], parts[1]);
  };
  rebuild(count, {nodes_for(count), nodes_for(count)}, build);
}

}  // namespace lanewise
