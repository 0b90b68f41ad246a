#include "grid/stored_steps.hpp"

#include <algorithm>
#include <deque>

#include "grid/grid_state.hpp"
#include "grid/halo.hpp"
#include "grid/schedules.hpp"
#include "grid/stepping.hpp"

namespace lanewise::detail::grid {
namespace {

/// The direct schedule, on views whose margins are only as wide as the stencil reads.
class General : public Schedule {
 public:
  General(const Recipe& recipe, const Setting& setting) : narrow_(setting) {
    for (std::size_t k = 0; k < setting.margins.size(); ++k) {
      narrow_.margins[k] = k < recipe.radius.size() ? recipe.radius[k] : Triple{};
      skipped_.push_back(setting.margins[k] - narrow_.margins[k]);
    }
    direct_ = make_direct(recipe, narrow_);
  }

  void run(const Pass& pass) override {
    std::vector<Argument> arguments(pass.arguments.begin(), pass.arguments.end());
    std::vector<ArrayRef> views(arguments.size());
    for (std::size_t k = 0; k < arguments.size(); ++k) {
      if (skipped_[k] == Triple{}) continue;
      Layout& layout = (views[k] = *arguments[k].array).layout;
      for (const int axis : axes) {
        layout.shape[axis] -= skipped_[k][axis];
        layout.offset += skipped_[k][axis] * layout.strides[axis];
      }
      arguments[k].array = &views[k];
    }
    direct_->run({pass.grid, arguments, pass.box, pass.steps});
  }
  std::string describe() const override { return "general"; }
  std::string source(DeviceState& device) override { return direct_->source(device); }

 private:
  Setting narrow_;
  std::vector<Triple> skipped_;
  std::unique_ptr<Schedule> direct_;
};

/// A grid for each field and result of a stencil, and zeros for its values.
struct SampleCall {
  SampleCall(const Recipe& recipe, DeviceState& device, const Shape& shape,
             const Boundary& boundary) {
    GridOptions options{shape};
    for (int axis = 0; axis < shape.rank(); ++axis)
      options.halo.push_back(std::max(recipe.widest[inner_axis(axis, shape.rank())], 1));
    static const std::vector<std::byte> zeros(max_element_bytes);
    for (const ir::Array& array : recipe.program.arrays) {
      if (array.role == Role::value) {
        layouts.push_back(nullptr);
        arguments.push_back(
            {.kind = Argument::Kind::record, .element = &array.element, .data = zeros.data()});
      } else if (array.is_global()) {
        layouts.push_back(
            &grids.emplace_back(device, options, array.element.fields[0].type, boundary));
        arguments.push_back(
            {.kind = Argument::Kind::array, .array = &arrays.emplace_back(grids.back().cells())});
      }
    }
  }

  std::deque<GridState> grids;
  std::deque<ArrayRef> arrays;
  std::vector<const GridLayout*> layouts;
  std::vector<Argument> arguments;
};

Shape shape_of(int rank, int side, int row) { return to_shape(Triple{side, side, row}, rank); }

void take_general_step(StencilState& stencil, DeviceState& device, int rank) {
  SampleCall call(stencil.recipe, device, shape_of(rank, 8, 8), Boundary::stored());
  for (GridState& grid : call.grids) {
    copy_stored_halo(grid, grid.spare(), grid.cells());
    launch_general_fills(grid.cells());
  }
  const Stepping stepping(stencil, call.layouts);
  stepping.run(*stepping.general_schedule(), 1, {}, call.arguments);
}

bool can_advance(const Recipe& recipe) {
  return recipe.results.size() <= recipe.fields.size() &&
         std::ranges::equal(recipe.results, std::span(recipe.fields).first(recipe.results.size()),
                            {}, {}, [&](int field) { return recipe.type_of(field); });
}

void take_usual_passes(StencilState& stencil, DeviceState& device, const Shape& shape,
                       const Boundary& boundary) {
  const SampleCall call(stencil.recipe, device, shape, boundary);
  const Stepping stepping(stencil, call.layouts);
  const int deepest = can_advance(stencil.recipe) ? stepping.deepest_pass() : 1;
  for (const int most : {deepest, std::min(deepest, short_pass), 1}) {
    const std::shared_ptr<Schedule> schedule = stepping.schedule(most);
    std::vector<Halo> halos;
    for (const int field : stencil.recipe.fields)
      halos.push_back(
          stepping.halo(field, *call.arguments[field].array, *schedule, schedule->steps));
    stepping.run(*schedule, schedule->steps, halos, call.arguments);
  }
}

void take_usual_passes(StencilState& stencil, DeviceState& device, int rank) {
  // Margins stop growing at these sizes. Rows of an odd length have code of their own on a GPU,
  // and short ones, which are usual in three dimensions, have narrower margins.
  const int side = rank == 3 ? 16 : 128;
  for (const int row : {1024, 1025, 32}) {
    if (row == 32 && rank < 3) continue;
    for (const Boundary& boundary : {Boundary::stored(), Boundary::periodic(), Boundary::clamp(),
                                     Boundary::constant(0), Boundary::mirror()})
      take_usual_passes(stencil, device, shape_of(rank, side, row), boundary);
  }
}

}  // namespace

std::unique_ptr<Schedule> make_general(const Recipe& recipe, const Setting& setting) {
  return std::make_unique<General>(recipe, setting);
}

std::vector<Wanted> usual_variants(StencilState& stencil, DeviceState& dry_run) {
  std::vector<Wanted> all;
  for (const int rank : {1, 2, 3}) {
    if (stencil.recipe.rank != 0 && stencil.recipe.rank != rank) continue;
    DryRun& watcher = *DryRun::of(dry_run);
    for (Wanted& each : watcher.watch([&] { take_general_step(stencil, dry_run, rank); }))
      all.push_back(std::move(each));
    if (stencil.recipe.rank == 0) continue;  // It reads no grid.
    for (Wanted& each : watcher.watch([&] { take_usual_passes(stencil, dry_run, rank); })) {
      if (dry_run.info.is_gpu) each.facts.rows = Rows::brief;  // No schedule gains from longer.
      each.has_fallback = true;
      all.push_back(std::move(each));
    }
  }
  return all;
}

}  // namespace lanewise::detail::grid
