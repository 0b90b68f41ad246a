// Time skewing. Each step trails the one before it by the stencil's radius along z, so two rings of
// planes serve any number of steps: the even steps write one, and the odd steps the other. A group
// is one vector of lanes. The steps are a loop, so one kernel serves every depth.
#include <algorithm>

#include "core/report.hpp"
#include "grid/accesses.hpp"
#include "grid/schedules.hpp"

namespace lanewise::detail::grid {
namespace {

using ir::Expr;

class Skewer {
 public:
  Skewer(const Frame& frame, const SkewShape& shape)
      : frame_(frame),
        out_(frame.out),
        recipe_(frame.recipe),
        radius_(recipe_.widest),
        shape_(shape),
        apron_(skew_apron(recipe_, shape)),
        rings_(recipe_.program.parameter_count + recipe_.results.size(), -1) {
    out_.program().group = {1, 1, shape.lanes};
    for (int k = 0; k < std::ssize(recipe_.fields); ++k) {
      const int field = recipe_.fields[k];
      rings_[field] =
          add_shared(out_, recipe_.type_of(field), (is_updated(field) ? 2 : 1) * ring_cells());
      out_.program().arrays[rings_[field]].zeroed = true;  // Vectors overshoot what was written.
    }
    for (int k = recipe_.updated(); k < std::ssize(recipe_.results); ++k)
      rings_[array_of(k)] = add_shared(out_, recipe_.results[k], ring_cells());
    lane_ = out_.query(Op::local_index, int32, x);
    for (const int axis : axes) {
      first_[axis] = frame.begin[axis];
      if (has_axis(axis, frame.setting.rank))
        first_[axis] = first_[axis] + out_.query(Op::group_index, int32, axis) * frame.tile[axis];
      last_[axis] = min(first_[axis] + frame.tile[axis], frame.end[axis]);
    }
  }

  void run() {
    const Dataflow inner = unroll(recipe_, frame_.setting, {.deep = true});
    const Dataflow edge = unroll(recipe_, frame_.setting, {.deep = true, .edges = true});
    const Expr steps = frame_.steps;
    const Expr planes = last_[z] - first_[z] + steps * (2 * radius_[z]);
    out_.for_(zero(), (planes + (shape_.batch - 1)) / shape_.batch, [&](Expr round) {
      const Expr front = low(z, steps) + round * shape_.batch;
      for (const int field : recipe_.fields) {
        if (!recipe_.is_feed(field)) copy_in(field, 0, steps, front, front + shape_.batch);
      }
      out_.apply(Op::barrier, {});
      out_.for_(frame_.integer(1), steps + 1, [&](Expr step) {
        const Expr plane = front - step * radius_[z];
        out_.if_(plane + shape_.batch > low(z, steps - step), [&] {
          if (recipe_.feeds > 0) with_known(step, [&](int own) { feed(own, plane); });
          out_.for_(low(y, steps - step), high(y, steps - step),
                    [&](Expr row) { compute_row(inner, edge, step, plane, row); });
          if (recipe_.taps > 0) {
            with_known(step, [&](int own) {
              copy_out(recipe_.updated(), static_cast<int>(recipe_.results.size()), own, plane);
            });
          }
        });
        out_.apply(Op::barrier, {});
      });
      copy_out(0, recipe_.updated(), 0, front - steps * radius_[z]);
      out_.apply(Op::barrier, {});
    });
  }

 private:
  Expr zero() const { return frame_.integer(0); }
  int ring_cells() const { return shape_.ring[z] * shape_.ring[y] * shape_.ring[x]; }
  bool is_updated(int field) const { return recipe_.is_updated(field); }
  /// Whose ring a result goes to.
  int array_of(int result) const {
    return result < recipe_.updated() ? recipe_.fields[result]
                                      : recipe_.program.parameter_count + result;
  }

  /// Each step has its own feeds and taps, so these are copied by a branch for each.
  template <class Copy>
  void with_known(Expr step, const Copy& copy) {
    out_.apply(Op::barrier, {});
    for (int own = 0; own < shape_.steps; ++own) out_.if_(step == own + 1, [&] { copy(own); });
    out_.apply(Op::barrier, {});
  }

  /// The cells that must be right while `left` more steps follow.
  Expr low(int axis, Expr left) const { return first_[axis] - left * radius_[axis]; }
  Expr high(int axis, Expr left) const { return last_[axis] + left * radius_[axis]; }

  /// Vectors are counted from the start of a row in the ring.
  Expr vector_at(Expr column) const {
    return (as_unsigned(max(column - first_[x] + apron_[x], zero())) / shape_.lanes).cast(int32);
  }
  Expr vector_after(Expr column) const { return vector_at(column + (shape_.lanes - 1)); }
  Expr column_of(Expr vector) const {
    return first_[x] - apron_[x] + vector.cast(int32) * shape_.lanes + lane_;
  }

  /// Where a field is after `step`, at a distance from a lane's cell. In 64 bits, and with one
  /// base for each plane, the processor's addressing modes do all the rest.
  Expr offset(int field, Expr step, const Cell& cell, Expr vector, const Triple& at = {}) const {
    const Expr ring = is_updated(field) ? (step & 1) * ring_cells() : zero();
    // No step starts more than two turns of the ring before the tile.
    const Expr ahead = cell[z] - first_[z] + (at[z] + 2 * shape_.ring[z]);
    const Expr plane = (as_unsigned(ahead) % shape_.ring[z]).cast(int32);
    const Expr row = plane * shape_.ring[y] + cell[y] - first_[y] + apron_[y];
    return (ring + row * shape_.ring[x]).cast(int64) +
           (vector.cast(int64) * shape_.lanes + out_.query(Op::local_index, int64, x)) +
           (at[y] * shape_.ring[x] + at[x]);
  }

  /// Calls `visit(cell, vector)` for the cells of a box.
  template <class Visit>
  void for_cells(const Cell& begin, const Cell& end, const Visit& visit) {
    out_.for_(begin[z], end[z], [&](Expr plane) {
      out_.for_(begin[y], end[y], [&](Expr row) {
        const auto visit_vector = [&](Expr vector) {
          visit(Cell{plane, row, column_of(vector)}, vector);
        };
        const auto visit_part = [&](Expr vector) {
          const Expr column = column_of(vector);
          out_.if_((column >= begin[x]) & (column < end[x]), [&] { visit_vector(vector); });
        };
        for_vectors(vector_at(begin[x]), vector_after(end[x]), vector_after(begin[x]),
                    vector_at(end[x]), visit_vector, visit_part);
      });
    });
  }

  /// Calls `usual` for the vectors from `begin` to `end` that are also from `from` to `to`, and
  /// `other` for the rest.
  template <class Usual, class Other>
  void for_vectors(Expr begin, Expr end, Expr from, Expr to, const Usual& usual,
                   const Other& other) {
    from = min(max(from, begin), end);
    to = min(max(to, from), end);
    out_.for_(from.cast(int64), to.cast(int64), usual);
    out_.for_(begin, end - (to - from),
              [&](Expr k) { other(out_.select(k < from, k, k + (to - from))); });
  }

  /// Of the planes from `from` up to `to`, the cells that `left` steps need.
  void copy_in(int field, int step, Expr left, Expr from, Expr to) {
    Cell begin, end;
    for (const int axis : axes) {
      begin[axis] = frame_.inside_margin(field, axis, low(axis, left));
      end[axis] = frame_.inside_margin(field, axis, high(axis, left) - 1) + 1;
    }
    begin[z] = max(begin[z], from);
    end[z] = min(end[z], to);
    for_cells(begin, end, [&](const Cell& cell, Expr vector) {
      out_.write(rings_[field], offset(field, zero(), cell, vector),
                 frame_.load(field, cell, step));
    });
  }

  void feed(int step, Expr plane) {
    for (const int field : std::span(recipe_.fields).last(recipe_.feeds)) {
      const int reach = recipe_.radius[field][z];
      copy_in(field, step, recipe_.spreads[field] ? frame_.steps - step : frame_.integer(1),
              plane - reach, plane + (shape_.batch + reach));
    }
  }

  /// The results from `from` up to `to`.
  void copy_out(int from, int to, int step, Expr plane) {
    const Cell begin = {max(plane, first_[z]), first_[y], first_[x]};
    const Cell end = {min(plane + shape_.batch, last_[z]), last_[y], last_[x]};
    for_cells(begin, end, [&](const Cell& cell, Expr vector) {
      for (int k = from; k < to; ++k) {
        const int array = array_of(k);
        frame_.store(k, cell, out_.read(rings_[array], offset(array, frame_.steps, cell, vector)),
                     step);
      }
    });
  }

  void compute_row(const Dataflow& inner, const Dataflow& edge, Expr step, Expr plane, Expr row) {
    const Expr left = frame_.steps - step;
    const Expr begin = vector_at(low(x, left));
    const Expr end = vector_after(high(x, left));
    const auto with = [&](const Dataflow& graph) {
      return [&](Expr vector) { compute(graph, step, {plane, row, column_of(vector)}, vector); };
    };
    const auto bounded = [&](int axis) { return has_edges(recipe_, frame_.setting, axis); };
    if (std::ranges::none_of(axes, bounded)) return out_.for_(begin, end, with(inner));
    // The cells that read nothing beyond a boundary.
    const Triple rim = radius_ + recipe_.inset.value_or(Triple{});
    const auto from = [&](int axis) { return frame_.integer(rim[axis]) - frame_.origin[axis]; };
    const auto to = [&](int axis) { return frame_.whole[axis] - frame_.origin[axis] - rim[axis]; };
    Expr clear = out_.boolean(true);
    if (bounded(z)) clear = clear & (plane >= from(z)) & (plane + shape_.batch <= to(z));
    if (bounded(y)) clear = clear & (row >= from(y)) & (row < to(y));
    for_vectors(begin, end, bounded(x) ? vector_after(from(x)) : begin,
                out_.select(clear, bounded(x) ? vector_at(to(x)) : end, zero()), with(inner),
                with(edge));
  }

  /// All loads come before the stores, which the compiler could not tell apart from them.
  void compute(const Dataflow& graph, Expr step, const Cell& cell, Expr vector) {
    Evaluator evaluator(frame_, graph, cell, [&](const Use& use) -> std::optional<Expr> {
      const Node& node = graph.nodes[use.node];
      if (node.op != Op::load) return std::nullopt;
      return out_.read(rings_[node.array], offset(node.array, step - 1, cell, vector, use.at));
    });
    std::vector<Expr> values;
    for (int plane = 0; plane < shape_.batch; ++plane) {
      for (const Output& result : graph.results)
        values.push_back(evaluator.value({result.use.node, result.use.at + Triple{plane, 0, 0}}));
    }
    const int count = static_cast<int>(graph.results.size());
    for (int k = 0; k < std::ssize(values); ++k) {
      const int array = array_of(k % count);
      out_.write(rings_[array], offset(array, step, cell, vector, {k / count, 0, 0}), values[k]);
    }
  }

  const Frame& frame_;
  ir::Builder& out_;
  const Recipe& recipe_;
  Triple radius_;
  SkewShape shape_;
  Triple apron_;
  std::vector<int> rings_;  // By parameter, and then by result for the taps.
  Expr lane_;
  Cell first_, last_;  // The group's tile.
};

ir::Program write_kernel(const Recipe& recipe, const Setting& setting, const SkewShape& shape) {
  ir::Builder out(frame_interface(recipe));
  const Frame frame(out, recipe, setting, shape.steps);
  Skewer(frame, shape).run();
  return out.finish();
}

class Skew : public Schedule {
 public:
  Skew(const Recipe& recipe, const Setting& setting, const SkewShape& shape)
      : kernel_(write_kernel(recipe, setting, shape)),
        shape_(shape),
        apron_(skew_apron(recipe, shape)),
        warm_up_(2 * shape.steps * recipe.widest[z]) {
    steps = shape.steps;
    takes_fewer = !recipe.has_series();
  }

  void run(const Pass& pass) override {
    const Shape box = pass.box.shape();
    Triple tile = shape_.ring - apron_ - apron_;
    std::int64_t columns = 1;
    for (const int axis : {y, x}) {
      const std::int64_t count = divide_up(box[axis], tile[axis]);
      tile[axis] =
          round_up(static_cast<int>(divide_up(box[axis], count)), axis == x ? shape_.lanes : 1);
      columns *= count;
    }
    // Threads finish together if each has several tiles, or if all have equally many.
    const int threads = pass.grid.device.backend->target.resident_groups;
    std::int64_t chunks = 1;
    const auto time = [&](std::int64_t parts) {
      return divide_up(parts * columns, threads) * (divide_up(box[z], parts) + warm_up_ / 2 + 8);
    };
    for (std::int64_t parts = 2; parts <= std::min<std::int64_t>(box[z], 4L * threads); ++parts) {
      if (time(parts) < time(chunks)) chunks = parts;
    }
    tile[z] = static_cast<int>(divide_up(box[z], chunks));
    pass.launch_tiles(kernel_, tile);
  }

  std::string describe() const override {
    return fmt::format("skew: {} steps, rings of {}, {} planes at once", steps,
                       to_string(to_shape(shape_.ring, 3)), shape_.batch);
  }
  std::string source(DeviceState& device) override { return kernel_.source(device); }

 private:
  KernelState kernel_;
  SkewShape shape_;
  Triple apron_;
  int warm_up_;
};

}  // namespace

Triple skew_apron(const Recipe& recipe, const SkewShape& shape) {
  const Triple& radius = recipe.widest;
  // The first step's vectors are aligned, and read a radius farther.
  const int computed = round_up((shape.steps - 1) * radius[x], shape.lanes);
  return {0, shape.steps * radius[y], computed + round_up(radius[x], shape.lanes)};
}

std::unique_ptr<Schedule> make_skew(const Recipe& recipe, const Setting& setting,
                                    const SkewShape& shape) {
  return std::make_unique<Skew>(recipe, setting, shape);
}

}  // namespace lanewise::detail::grid
