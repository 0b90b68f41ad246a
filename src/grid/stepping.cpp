#include "grid/stepping.hpp"

#include <algorithm>

#include "grid/exchange.hpp"
#include "grid/ranks.hpp"
#include "grid/stored_steps.hpp"

namespace lanewise::detail::grid {
namespace {

bool wraps(const Edges& edges, int axis, int side) {
  return rule_of(side_of(edges, axis, side)).kind == BoundaryRule::Kind::periodic;
}

/// The cells of a rank whose results need no received cell, and boxes that cover the others.
std::pair<Box, std::vector<Box>> split_off_rim(const GridLayout& grid,
                                               std::span<const Halo> halos) {
  const Triple place = grid.partition.place_of(grid.comm.rank());
  Box core{{}, grid.size};
  std::vector<Box> rim;
  for (const int axis : axes) {
    int depth[2] = {0, 0};
    for (const Halo& halo : halos) {
      for (const int side : {0, 1}) {
        if (halo.is_received(place, axis, side))
          depth[side] = std::max(depth[side], halo.width[axis]);
      }
    }
    const int unit = axis == x ? box_alignment : 1;
    Box before = core;
    Box after = core;
    const int size = grid.size[axis];
    before.end[axis] = core.begin[axis] = std::min(round_up(depth[0], unit), size);
    after.begin[axis] = core.end[axis] =
        depth[1] == 0 ? size : std::max((size - depth[1]) / unit * unit, core.begin[axis]);
    rim.insert(rim.end(), {before, after});
  }
  return {core, rim};
}

}  // namespace

Stepping::Stepping(StencilState& stencil, std::vector<const GridLayout*> grids)
    : stencil_(stencil), recipe_(stencil.recipe), grids_(std::move(grids)) {
  setting_.rank = geometry().rank;
  setting_.is_split = geometry().comm.size() > 1;
  setting_.margins.reserve(grids_.size());
  for (const GridLayout* grid : grids_)
    setting_.margins.push_back(grid != nullptr ? grid->margin : Triple{});
  setting_.edges.resize(recipe_.program.parameter_count);
  for (const int k : recipe_.fields) {
    setting_.edges[k] = grids_[k]->edges;
    for (const int axis : axes) {
      if (recipe_.radius[k][axis] > 0 && wraps(grids_[k]->edges, axis, 0))
        setting_.periodic[axis] = true;
    }
  }
  // A field without a halo on an axis shows nothing of its boundary there, and can follow the rest.
  for (const int k : recipe_.fields) {
    for (const int axis : axes) {
      if (grids_[k]->halo[axis] > 0) continue;
      setting_.edges[k][axis] = {setting_.periodic[axis] ? Boundary::periodic()
                                                         : Boundary::stored()};
    }
  }
}

int Stepping::deepest_pass() const {
  int steps = most_steps;
  for (const int axis : axes) {
    const int radius = recipe_.widest[axis];
    if (radius == 0) continue;
    steps = std::min(steps, most_steps / radius);
    // A read that crosses one boundary must not land beyond the other.
    if (geometry().whole[axis] < radius) return 1;
    for (const int k : recipe_.fields) {
      if (wraps(setting_.edges[k], axis, 0) != setting_.periodic[axis] ||
          wraps(setting_.edges[k], axis, 1) != setting_.periodic[axis])
        return 1;
      if (setting_.periodic[axis] || geometry().is_split(axis)) {
        const int fits = std::min(grids_[k]->depth[axis], geometry().partition.smallest()[axis]);
        steps = std::min(steps, fits / radius);
      }
    }
  }
  return std::max(steps, 1);
}

std::shared_ptr<Schedule> Stepping::schedule(int most) const {
  const Communicator& comm = geometry().comm;
  std::shared_ptr<Schedule> found = stencil_.schedule_for(geometry().device, setting_, most);
  if (comm.size() == 1 || most == 1) return found;
  // Ranks may have different devices, but must exchange at the same steps.
  for (std::vector<int> all(comm.size());;) {
    comm.ranks()->all_gather(std::as_bytes(std::span(&found->steps, 1)),
                             std::as_writable_bytes(std::span(all)));
    const auto [least, greatest] = std::ranges::minmax(all);
    if (least == greatest) return found;
    found = stencil_.schedule_for(geometry().device, setting_, least);
  }
}

std::shared_ptr<Schedule> Stepping::general_schedule() const {
  return stencil_.derived<Schedule>("general " + setting_.key(), [&] {
    return std::shared_ptr<Schedule>(make_general(recipe_, setting_));
  });
}

Halo Stepping::halo(int field, const ArrayRef& cells, const Schedule& schedule, int steps) const {
  Triple width = recipe_.radius[field];
  for (const int axis : axes) {
    if (recipe_.spreads[field] && (setting_.periodic[axis] || geometry().is_split(axis)))
      width[axis] += (steps - 1) * recipe_.widest[axis];
    if (schedule.wraps(geometry(), axis)) width[axis] = 0;
  }
  return {grids_[field], cells, width, setting_.edges[field]};
}

void Stepping::run(Schedule& schedule, int steps, std::span<const Halo> halos,
                   std::span<const Argument> arguments) const {
  const GridLayout& grid = geometry();
  const auto compute = [&](const Box& box) {
    if (!box.is_empty()) schedule.run({grid, arguments, box, steps});
  };
  // A rim repeats some of the core's fused steps, which costs a CPU more than the rare wait.
  if (steps > 1 && grid.device.backend->target.placement == Placement::native) {
    exchange_halos(halos, [] {});
    fill_halos(halos);
    return compute(grid.interior());
  }
  const auto boxes = split_off_rim(grid, halos);
  exchange_halos(halos, [&] {
    fill_halos(halos);
    compute(boxes.first);
  });
  if (std::ranges::all_of(boxes.second, &Box::is_empty)) return;
  fill_halos(halos);
  std::ranges::for_each(boxes.second, compute);
}

}  // namespace lanewise::detail::grid
