// The ways to compute a stencil, each in the file of its name. `planner.cpp` chooses among them.
#pragma once

#include <memory>

#include "grid/dataflow.hpp"
#include "grid/frame.hpp"
#include "grid/pipeline.hpp"

namespace lanewise::detail::grid {

/// One step, with a lane for each cell. It suits every stencil and every device.
std::unique_ptr<Schedule> make_direct(const Recipe& recipe, const Setting& setting);

/// For GPUs: each group walks along z with a window of cells in its registers. `edge` serves the
/// groups near a boundary, and is null if `inner` serves all.
std::unique_ptr<Schedule> make_march(const Recipe& recipe, const Setting& setting,
                                     const Pipeline& inner, const Pipeline* edge, int chunk);

struct SkewShape {
  int steps;
  int lanes;
  int batch;    // The planes that each step takes at once.
  Triple ring;  // The cells of one buffer.
};
/// For CPUs: each thread walks along z, and keeps the planes of several steps in its cache.
std::unique_ptr<Schedule> make_skew(const Recipe& recipe, const Setting& setting,
                                    const SkewShape& shape);
/// The cells on each side of a buffer that are not part of its tile.
Triple skew_apron(const Recipe& recipe, const SkewShape& shape);

}  // namespace lanewise::detail::grid
