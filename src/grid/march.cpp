// Writes the kernel for a `Pipeline`. Groups overlap, and each stores only its right results.
#include <algorithm>

#include "core/report.hpp"
#include "grid/accesses.hpp"
#include "grid/schedules.hpp"

namespace lanewise::detail::grid {
namespace {

using ir::Expr;

/// A deep pass reads across a periodic edge, which saves the launches that would fill a halo. Rows
/// that are `ragged` end inside a patch and cannot wrap, and wrapping only the other axes is
/// slower. Ranks do not, since their messages hold corners, and their devices may differ.
bool reads_around(const Setting& setting, int steps, bool ragged, int axis) {
  return steps > 1 && setting.periodic[axis] && !setting.is_split && !ragged;
}

/// It is right within one `size` of the axis, and in range anywhere.
Expr wrapped(Expr position, Expr size) {
  const Expr count = as_unsigned(size);
  const Expr place = min(as_unsigned(position), as_unsigned(position) + count);
  return min(min(place, place - count), count - 1).cast(int32);
}

/// Where a thread is.
struct Thread {
  Thread(const Frame& frame, const Outline& outline) {
    ir::Builder& out = frame.out;
    const MarchShape& shape = outline.shape;
    out.program().group = {1, shape.teams, shape.lanes};
    out.program().cooperative = true;
    for (const auto& [type, cells] : outline.shared_cells) {
      shared[type] = add_shared(out, type, cells);
      out.program().arrays[shared[type]].zeroed = true;  // The first beats read it unwritten.
    }
    lane = out.query(Op::local_index, int32, x);
    const Expr team = shape.teams == 1 ? frame.integer(0) : out.query(Op::local_index, int32, y);
    number = team * shape.lanes + lane;
    for (const int axis : axes) {
      const Expr tile = axis == z ? frame.tile[z] : frame.integer(outline.tile[axis]);
      first[axis] = frame.begin[axis];
      if (has_axis(axis, frame.setting.rank))
        first[axis] = first[axis] + out.query(Op::group_index, int32, axis) * tile;
      last[axis] = min(first[axis] + tile, frame.end[axis]);
    }
    corner = {first[z], first[y] + team * shape.height - outline.before[y],
              first[x] + lane * shape.width - outline.before[x]};
  }

  Cell first, last;  // The group's tile.
  Cell corner;       // Of the thread's patch.
  Expr lane, number;
  std::map<DType, int> shared;
};

class Marcher {
 public:
  Marcher(const Frame& frame, const Thread& thread, const Pipeline& pipeline, bool ragged)
      : frame_(frame),
        out_(frame.out),
        thread_(thread),
        pipeline_(pipeline),
        shape_(pipeline.shape),
        nodes_(pipeline.graph.nodes),
        ragged_(ragged),
        slots_(nodes_.size()) {}

  void run() {
    const int beats = shape_.unroll > 0 ? shape_.unroll : pipeline_.longest_window + 1;
    const int warm_up = pipeline_.before[z];
    // The windows, by where their cells are at the start of the loop's body.
    std::map<Use, Expr> windows;
    std::map<DType, int> used;
    for (int node = 0; node < std::ssize(nodes_); ++node) {
      const PipelineStage& stage = pipeline_.stages[node];
      slots_[node] = used[nodes_[node].type];
      used[nodes_[node].type] += stage.ring * static_cast<int>(stage.offered.size());
      for (int back = 1; back <= stage.window; ++back) {
        for (int cell = 0; cell < shape_.patch(); ++cell)
          windows[{node, own(node, -back, cell)}] =
              out_.variable(out_.constant(nodes_[node].type, 0));
      }
    }
    const Expr planes = thread_.last[z] - thread_.first[z];
    out_.for_(frame_.integer(0), (planes + (warm_up + beats - 1)) / beats, [&](Expr round) {
      beat_ = round * beats;
      cell_ = thread_.corner;
      cell_[z] = cell_[z] - warm_up + beat_;
      Evaluator evaluator(frame_, pipeline_.graph, cell_,
                          [&](const Use& use) { return fetch(use); });
      for (const auto& [use, variable] : windows) held_[use] = out_.get(variable);
      for (int beat = 0; beat < beats; ++beat) emit_beat(evaluator, beat);
      for (const auto& [use, variable] : windows)
        out_.set(variable, held_.at({use.node, use.at + Triple{beats, 0, 0}}));
    });
  }

 private:
  /// Where a cell of the patch is for a node, `planes` after its first beat's.
  Triple own(int node, int planes, int cell) const {
    return pipeline_.stages[node].home + Triple{planes, cell / shape_.width, cell % shape_.width};
  }

  void emit_beat(Evaluator& evaluator, int beat) {
    for (int node = 0; node < std::ssize(nodes_); ++node) {
      const PipelineStage& stage = pipeline_.stages[node];
      for (int cell = 0; cell < shape_.patch() && stage.live; ++cell) {
        const Use use{node, own(node, beat, cell)};
        held_[use] = nodes_[node].op == Op::load ? load(use) : evaluator.compute(use);
      }
      for (const int cell : stage.offered) {
        emit_store(out_, thread_.shared.at(nodes_[node].type),
                   {slot(node, beat - stage.lag, cell, thread_.number)},
                   held_.at({node, own(node, beat - stage.lag, cell)}));
      }
    }
    // Results come in the order of their leads.
    for (std::span rest(pipeline_.graph.results); !rest.empty();) {
      const int lead = rest[0].lead;
      const auto count = std::ranges::count(rest, lead, &Output::lead);
      for (int row = 0; row < shape_.height; ++row)
        store(evaluator, rest.first(count), {beat + lead, row, 0});
      rest = rest.subspan(count);
    }
    // No two beats store to one cell, so the barrier is for shared memory alone.
    if (!pipeline_.shared_cells.empty()) out_.emit({.op = Op::barrier, .bits = 1});
  }

  /// Cells that no result needs repeat one that some does, which keeps them in range and cached.
  Expr load(const Use& use) {
    const int field = nodes_[use.node].array;
    Cell source = cell_ + Triple{use.at[z], use.at[y], 0};
    for (const int axis : axes) {
      const Expr farthest = thread_.last[axis] + (pipeline_.reach[axis] - 1);
      source[axis] = min(source[axis], farthest);
      if (axis == z && !frame_.recipe.spreads[field]) {
        const int radius = frame_.recipe.radius[field][z];
        source[z] = max(min(source[z], thread_.last[z] + (radius - 1)), thread_.first[z] - radius);
      }
      source[axis] = reads_around(frame_.setting, shape_.steps, ragged_, axis)
                         ? wrapped(source[axis], frame_.size[axis])
                         : frame_.inside_margin(field, axis, source[axis]);
    }
    source[x] = (source[x] & -shape_.width) + use.at[x];
    return frame_.load(field, source, nodes_[use.node].field);
  }

  void store(Evaluator& evaluator, std::span<const Output> results, const Triple& at) {
    std::vector<std::vector<Expr>> values(results.size());
    for (std::size_t k = 0; k < results.size(); ++k) {
      const Use& use = results[k].use;
      for (int column = 0; column < shape_.width; ++column)
        values[k].push_back(evaluator.value({use.node, use.at + at + Triple{0, 0, column}}));
    }
    const auto store_columns = [&](int begin, int end) {
      for (int k = 0; k < std::ssize(results); ++k) {
        for (int column = begin; column < end; ++column) {
          frame_.store(results[k].result, cell_ + (at + Triple{0, 0, column}), values[k][column],
                       results[k].step);
        }
      }
    };
    const Cell cell = cell_ + at;
    Expr inside = out_.boolean(true);
    for (const int axis : axes)
      inside = inside & (cell[axis] >= thread_.first[axis]) & (cell[axis] < thread_.last[axis]);
    if (!ragged_) {
      out_.if_(inside, [&] { store_columns(0, shape_.width); });
      return;
    }
    const Expr columns = thread_.last[x] - cell[x];
    out_.if_(inside & (columns >= shape_.width), [&] { store_columns(0, shape_.width); });
    for (int column = 0; column < shape_.width - 1; ++column) {
      out_.if_(inside & (columns < shape_.width) & (columns > column),
               [&] { store_columns(column, column + 1); });
    }
  }

  /// Threads past either end wrap around, and get values that only wrong results use.
  Expr slot(int node, int plane, int cell, Expr thread) const {
    const PipelineStage& stage = pipeline_.stages[node];
    const auto position = std::distance(stage.offered.begin(), stage.offered.find(cell));
    const Expr turn = (beat_ + plane) & (stage.ring - 1);
    return turn * (static_cast<int>(stage.offered.size()) * shape_.threads()) +
           (thread & (shape_.threads() - 1)) + (slots_[node] + position) * shape_.threads();
  }

  Expr fetch(const Use& use) {
    const Triple from_home = use.at - pipeline_.stages[use.node].home;
    const auto [team, row] = split_position(from_home[y], shape_.height);
    const auto [lane, column] = split_position(from_home[x], shape_.width);
    const int cell = row * shape_.width + column;
    const DType type = nodes_[use.node].type;
    if (team != 0 || (lane != 0 && !shape_.shuffles)) {
      const Expr owner = thread_.number + (team * shape_.lanes + lane);
      return emit_load(out_, thread_.shared.at(type), {slot(use.node, from_home[z], cell, owner)});
    }
    const Expr value = held_.at({use.node, own(use.node, from_home[z], cell)});
    if (lane == 0) return value;
    return shuffled(value, (thread_.lane + lane) & (shape_.lanes - 1));
  }

  const Frame& frame_;
  ir::Builder& out_;
  const Thread& thread_;
  const Pipeline& pipeline_;
  const MarchShape& shape_;
  const std::vector<Node>& nodes_;
  bool ragged_;
  std::vector<int> slots_;  // Where each node's part of the shared array starts.
  std::map<Use, Expr> held_;
  Expr beat_;  // The first in this round of the loop,
  Cell cell_;  // and the corner of the patch that it stores.
};

ir::Program write_kernel(const Recipe& recipe, const Setting& setting, const Pipeline& inner,
                         const Pipeline* edge, bool ragged) {
  ir::Builder out(frame_interface(recipe));
  const Frame frame(out, recipe, setting, inner.shape.steps);
  const Thread thread(frame, Outline(inner, edge));
  const auto march = [&](const Pipeline& pipeline) {
    Marcher(frame, thread, pipeline, ragged).run();
  };
  Expr near_edge = out.boolean(false);
  for (const int axis : axes) {
    if (edge == nullptr || !has_edges(recipe, setting, axis)) continue;
    const int reach =
        inner.shape.steps * recipe.widest[axis] + recipe.inset.value_or(Triple{})[axis];
    near_edge = near_edge | (thread.first[axis] + frame.origin[axis] < reach) |
                (thread.last[axis] + frame.origin[axis] + reach > frame.whole[axis]);
  }
  out.if_(near_edge, [&] { edge != nullptr ? march(*edge) : void(); }, [&] { march(inner); });
  return out.finish();
}

class March : public Schedule {
 public:
  March(const Recipe& recipe, Setting setting, Pipeline inner, const Pipeline* edge, int chunk)
      : recipe_(recipe),
        setting_(std::move(setting)),
        inner_(std::move(inner)),
        edge_(edge != nullptr ? std::optional(*edge) : std::nullopt),
        outline_(inner_, edge),
        chunk_(chunk) {
    steps = inner_.shape.steps;
  }

  void run(const Pass& pass) override {
    Triple tile = outline_.tile;
    tile[z] = chunk_ > 0 ? chunk_ : choose_chunk(pass);
    pass.launch_tiles(kernel(pass.box.end[x] % outline_.shape.width != 0), tile);
  }

  bool wraps(const GridLayout& grid, int axis) const override {
    return reads_around(setting_, steps, grid.size[x] % outline_.shape.width != 0, axis);
  }

  std::string describe() const override {
    const MarchShape& shape = outline_.shape;
    return fmt::format("march: {} steps, {} x {} threads of {} x {} cells, {} ahead, {}", steps,
                       shape.teams, shape.lanes, shape.height, shape.width, shape.prefetch,
                       shape.shuffles ? "shuffles" : "shared");
  }
  std::string source(DeviceState& device) override { return kernel(false).source(device); }

 private:
  /// Long marches waste the least on warming up, but the device must be full several times over.
  int choose_chunk(const Pass& pass) const {
    const Shape box = pass.box.shape();
    const std::int64_t columns =
        divide_up(box[y], outline_.tile[y]) * divide_up(box[x], outline_.tile[x]);
    const std::int64_t wanted = std::int64_t{pass.grid.device.backend->target.resident_groups} *
                                128 / outline_.shape.threads();
    const std::int64_t warm_up = std::max(outline_.before[z], 4);
    std::int64_t planes = box[z] * columns / std::max<std::int64_t>(wanted, 1);
    // With feeds and taps a few groups keep the memory busy, so one round of them is enough. But
    // that round would wait for the slow groups at an edge.
    if (recipe_.has_series() && steps > 1 && !edge_) {
      const std::int64_t resident = wanted * (recipe_.feeds > 0 ? 2 : 3) / 16;  // By registers.
      planes = divide_up(box[z], std::max<std::int64_t>(resident / columns, 1));
    }
    planes = std::clamp(planes, 2 * warm_up, 16 * warm_up);
    return static_cast<int>(divide_up(box[z], divide_up(box[z], planes)));
  }

  KernelState& kernel(bool ragged) {
    const std::lock_guard lock(mutex_);
    std::optional<KernelState>& kernel = kernels_[ragged ? 1 : 0];
    if (!kernel)
      kernel.emplace(write_kernel(recipe_, setting_, inner_, edge_ ? &*edge_ : nullptr, ragged));
    return *kernel;
  }

  const Recipe& recipe_;
  Setting setting_;
  Pipeline inner_;
  std::optional<Pipeline> edge_;
  Outline outline_;
  int chunk_;
  std::mutex mutex_;
  std::optional<KernelState> kernels_[2];
};

}  // namespace

std::unique_ptr<Schedule> make_march(const Recipe& recipe, const Setting& setting,
                                     const Pipeline& inner, const Pipeline* edge, int chunk) {
  return std::make_unique<March>(recipe, setting, inner, edge, chunk);
}

}  // namespace lanewise::detail::grid
