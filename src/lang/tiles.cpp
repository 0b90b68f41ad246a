// Records tiles, and holds the rules for their shapes and types.
#include <bit>

#include "core/report.hpp"
#include "ir/tiles.hpp"
#include "lanewise/lang/tile.hpp"
#include "lang/accesses.hpp"
#include "lang/refusal.hpp"

namespace lanewise::detail {
namespace {

using ir::Expr;
using ir::Sides;
using lanewise::to_string;

Sides sides_of(const Shape& shape) {
  const auto side = [&](int axis) { return axis < 0 ? 1 : static_cast<int>(shape[axis]); };
  return {side(shape.rank() - 2), side(shape.rank() - 1)};
}

Expr read(const TileHandle& tile) { return Recorder::current().read(tile.element); }
TileHandle held(Expr value, const Shape& shape) { return {Recorder::current().hold(value), shape}; }

Expr turned(Expr value) { return value.builder->apply(Op::tile_turn, {value}); }

Expr columns_up_to(ir::Builder& out, int count) {
  return out.emit({.op = Op::tile_column, .type = int32, .axis = Sides{1, count}.code()});
}

/// The nearest shape that a tile can have.
Shape fitting_shape(const Shape& shape) {
  Shape fit;
  for (int axis = std::max(shape.rank() - 2, 0); axis < shape.rank(); ++axis) {
    fit.push_back(std::bit_ceil(
        static_cast<unsigned>(std::clamp<std::int64_t>(shape[axis], 1, ir::longest_tile_side))));
  }
  if (fit.rank() == 0) fit.push_back(1);
  while (fit.size() > ir::most_tile_elements) fit[fit[0] > fit[1] ? 0 : 1] /= 2;
  return fit;
}

/// A `load` of that tile, which has not been emitted.
ir::Instr access_at(ArrayHandle handle, const Indices& position, const Shape& shape) {
  Recorder& recorder = Recorder::current();
  const Location where = position.where;
  const int number = recorder.array(handle);
  const ir::Array array = recorder.builder.program().arrays[number];
  if (!array.is_global() || !array.element.is_scalar()) {
    refuse(
        fmt::format("{} has no tiles, because it is no parameter that holds numbers.", array.name),
        "give the components of vectors an axis of their own, and pass the array in.", where);
  }
  if (shape.rank() > array.rank) {
    refuse(fmt::format("{} has rank {}, and so no tile of shape {}.", array.name, array.rank,
                       to_string(shape)),
           "give the tile fewer axes, as a reduction does without keepdims.", where);
  }
  if (std::ssize(position.all) != array.rank) {
    refuse(fmt::format("{} has rank {}, but is given {} indices for a tile of shape {}.",
                       array.name, array.rank, position.all.size(), to_string(shape)),
           "give an index for each axis, and a side for each of the last one or two.", where);
  }
  Operand operands[max_rank];
  for (int axis = 0; axis < array.rank; ++axis) {
    const DType type = position.all[axis].typing.type;
    if (!is_integer(type)) {
      refuse(fmt::format("a tile's position must be an integer, and is {}.", to_string(type)),
             "convert it to int32.", where);
    }
    operands[axis] = position.all[axis].operand;
  }
  ir::Instr load{.op = Op::load,
                 .type = array.element.fields[0].type,
                 .args = read_indices(recorder, number, operands),
                 .array = number,
                 .axis = sides_of(shape).code()};
  ir::Site site{.file = where.file, .line = where.line, .array = number, .tile = shape};
  for (const ir::Value index : load.args) site.types.push_back(recorder.builder.at(index).type());
  load.site = recorder.builder.add_site(std::move(site));
  return load;
}

/// Of one tile, along one axis of its `Sides` or along both.
class Reducer {
 public:
  Reducer(Sides sides, std::optional<int> axis, int site)
      : sides_(sides), axis_(axis), site_(site) {}

  Expr reduce(TileReduction reduction, Expr x) const {
    using enum TileReduction;
    const DType type = reduced_type(reduction, x.type());
    const DType wide = is_half(type) ? float32 : type;
    switch (reduction) {
      case sum: return combine(Op::add, x.cast(wide)).cast(type);
      case prod: return combine(Op::mul, x.cast(wide)).cast(type);
      case mean: {
        const Expr total = combine(Op::add, x.cast(wide));
        const Expr scaled = total * total.like(1.0 / count());
        return scaled.cast(type);
      }
      case min: return extreme(Op::min, x);
      case max: return extreme(Op::max, x);
      case argmin: return first_at(Op::min, x);
      case argmax: return first_at(Op::max, x);
      default: return extreme(reduction == any ? Op::max : Op::min, x.cast(bool_));
    }
  }

 private:
  int count() const { return axis_ ? sides_[*axis_] : sides_.size(); }

  Expr combine(Op op, Expr x) const {
    Sides left = sides_;
    for (const int axis : {0, 1}) {
      if (axis != axis_.value_or(axis) || left[axis] == 1) continue;
      x = x.builder->emit({.op = Op::tile_reduce,
                           .type = x.type(),
                           .args = {x},
                           .field = axis,
                           .axis = left.code(),
                           .bits = static_cast<Bits>(op),
                           .site = site_});
      left[axis] = 1;
    }
    return x;
  }

  /// Adding 0 makes either zero the positive one, so the order does not matter.
  Expr extreme(Op op, Expr x) const {
    const DType wide = size_of(x.type()) >= 4 ? x.type() : is_half(x.type()) ? float32 : int32;
    const Expr found = combine(op, x.cast(wide));
    return (is_float(wide) ? found + found.like(0) : found).cast(x.type());
  }

  Expr first_at(Op op, Expr x) const {
    ir::Builder& out = *x.builder;
    const Expr rows = turned(columns_up_to(out, sides_.rows));
    const Expr columns = columns_up_to(out, sides_.columns);
    const Expr position = !axis_ ? rows * sides_.columns + columns : *axis_ == 0 ? rows : columns;
    const Expr holds = x == extreme(op, x);
    const Expr is_found = is_float(x.type()) ? holds | is_nan(x) : holds;
    return combine(Op::min, out.select(is_found, position, position.like(count())));
  }

  Sides sides_;
  std::optional<int> axis_;
  int site_;
};

int resolve_axis(int axis, int rank, const Shape& shape, Location where) {
  if (axis >= -rank && axis < rank) return axis < 0 ? axis + rank : axis;
  refuse(fmt::format("a tile of shape {} is given the axis {}.", to_string(shape), axis),
         fmt::format("give an axis from {} to {}.", -rank, rank - 1), where);
}

}  // namespace

DType type_of(const TileHandle& tile) {
  Recorder& recorder = Recorder::current();
  return recorder.builder.at(recorder.variable(tile.element)).type();
}

Shape require_tile_shape(const Shape& shape, Location where) {
  ir::Program& program = Recorder::current().builder.program();
  if (program.group.rank() != 0) {
    refuse("a kernel with tiles states a group size, which is the compiler's to choose.",
           "remove the group option, and launch it with Groups.", where);
  }
  if (const Shape fit = fitting_shape(shape); fit != shape) {
    refuse(
        fmt::format("a tile has the shape {}. It needs one or two sides, which are powers of two "
                    "up to {}, and at most {} elements.",
                    to_string(shape), ir::longest_tile_side, ir::most_tile_elements),
        fmt::format("use {}; what lies beyond an array is neither loaded nor stored.",
                    to_string(fit)),
        where);
  }
  program.tiled = true;
  return shape;
}

Shape broadcast_tiles(const Shape& a, const Shape& b, Location where) {
  const Sides left = sides_of(a), right = sides_of(b), both = left.with(right);
  for (const int axis : {0, 1}) {
    if (left[axis] == right[axis] || std::min(left[axis], right[axis]) == 1) continue;
    refuse(fmt::format("tiles of the shapes {} and {} cannot be broadcast.", to_string(a),
                       to_string(b)),
           fmt::format("give the second one the shape {}, or 1 in place of a side; keepdims keeps "
                       "the axis that a reduction takes.",
                       to_string(a)),
           where);
  }
  const int rank = std::max(a.rank(), b.rank());
  if (rank == 0) return {};
  return require_tile_shape(rank == 1 ? Shape(both.columns) : Shape{both.rows, both.columns},
                            where);
}

void require_tile_assignable(const Shape& target, const Shape& source, Location where) {
  if (sides_of(broadcast_tiles(target, source, where)) == sides_of(target)) return;
  refuse(fmt::format("a tile of shape {} is assigned one of shape {}.", to_string(target),
                     to_string(source)),
         fmt::format("declare it with the shape {}.", to_string(source)), where);
}

TileHandle load_tile(ArrayHandle array, const Indices& position, const Shape& shape,
                     const TypedOperand* fill) {
  Recorder& recorder = Recorder::current();
  ir::Builder& out = recorder.builder;
  ir::Instr load = access_at(array, position, require_tile_shape(shape, position.where));
  const Expr loaded = out.emit(load);
  if (fill == nullptr || (fill->typing.literal && fill->operand.number.bits == 0))
    return held(loaded, shape);
  const Expr beyond = recorder.read(fill->as(load.type, position.where), load.type);
  if (load.axis == 0) return held(loaded, shape);
  load.op = Op::tile_inside;
  load.type = bool_;
  return held(out.select(out.emit(std::move(load)), loaded, beyond), shape);
}

void store_tile(ArrayHandle array, const Indices& position, const TileHandle& tile, bool adds) {
  Recorder& recorder = Recorder::current();
  ir::Instr store = access_at(array, position, tile.shape);
  const ir::Array& target = recorder.builder.program().arrays[store.array];
  if (!target.is_writable()) {
    recorder.fail(store.site, target.name + " is written, but is read-only.",
                  "make it a writable array: an InOut or an Out.");
  }
  if (adds && size_of(store.type) < 4) {
    recorder.fail(store.site,
                  fmt::format("an atomic needs a 32- or 64-bit type, and is given {}.",
                              to_string(store.type)),
                  "use a wider array.");
  }
  const TypedOperand given(tile.element, {type_of(tile), false});
  const Expr value = recorder.read(given.as(store.type, position.where), store.type);
  store.op = adds ? Op::atomic : Op::store;
  store.bits = adds ? static_cast<Bits>(Atomic::add) : 0;
  store.args.insert(store.args.end(), adds ? 2 : 1, value);
  recorder.builder.emit(std::move(store));
}

TileHandle count_tile(std::int64_t length, Location where) {
  const Shape shape = require_tile_shape(length, where);
  ir::Builder& out = Recorder::current().builder;
  return held(columns_up_to(out, static_cast<int>(length)), shape);
}

TileHandle turn_tile(const TileHandle& tile) {
  if (tile.shape.rank() < 2) return held(read(tile), tile.shape);
  return held(turned(read(tile)), {tile.shape[1], tile.shape[0]});
}

TileHandle reshape_tile(const TileHandle& tile, const Shape& shape, Location where) {
  if (shape.rank() != 0) require_tile_shape(shape, where);
  const Sides from = sides_of(tile.shape), to = sides_of(shape);
  if (from == to) return held(read(tile), shape);
  if (from.turned() == to && std::min(to.rows, to.columns) == 1)
    return held(turned(read(tile)), shape);
  refuse(fmt::format("a tile of shape {} cannot become one of shape {}.", to_string(tile.shape),
                     to_string(shape)),
         "add or remove only axes of size 1; a reduction leaves fewer elements.", where);
}

TileHandle expand_tile(const TileHandle& tile, int axis, Location where) {
  const int rank = tile.shape.rank() + 1;
  const int added = resolve_axis(axis, rank, tile.shape, where);
  Shape shape;
  for (int k = 0; k < rank; ++k) shape.push_back(k == added ? 1 : tile.shape[k - (k > added)]);
  return reshape_tile(tile, shape, where);
}

TileHandle reduce_tile(TileReduction reduction, const TileHandle& tile, const TileAxis& along,
                       Location where) {
  Recorder& recorder = Recorder::current();
  const int rank = tile.shape.rank();
  std::optional<int> axis;
  if (along.axis) axis = resolve_axis(*along.axis, rank, tile.shape, where);
  Shape kept, left;
  for (int k = 0; k < rank; ++k) {
    const bool is_reduced = k == axis.value_or(k);
    kept.push_back(is_reduced ? 1 : tile.shape[k]);
    if (!is_reduced) left.push_back(tile.shape[k]);
  }
  if (axis) *axis += 2 - rank;
  const int site = where.line != 0 ? recorder.site(where) : recorder.last_site();
  const TileHandle result =
      held(Reducer(sides_of(tile.shape), axis, site).reduce(reduction, read(tile)), kept);
  return along.keepdims ? result : reshape_tile(result, left, where);
}

TileHandle multiply_tiles(const TileHandle& a, const TileHandle& b, const TileHandle* total,
                          const MmaOptions& options, Location where) {
  if (a.shape.rank() != 2 || b.shape.rank() != 2 || a.shape[1] != b.shape[0]) {
    const Sides left = sides_of(a.shape);
    refuse(
        fmt::format("mma cannot multiply tiles of the shapes {} and {}.", to_string(a.shape),
                    to_string(b.shape)),
        fmt::format("give it (m, k) and (k, n), such as ({0}, {1}) and ({1}, {2}); T turns a tile.",
                    left.rows, left.columns, sides_of(b.shape).columns),
        where);
  }
  const DType factor = type_of(a), type = product_type(factor);
  if (type_of(b) != factor || factor == bool_) {
    refuse(
        fmt::format("mma is given factors of {} and {}.", to_string(factor), to_string(type_of(b))),
        "convert them to one number type.", where);
  }
  const Shape shape = require_tile_shape({a.shape[0], b.shape[1]}, where);
  if (total != nullptr && (total->shape != shape || type_of(*total) != type)) {
    refuse(fmt::format("mma gives {} of shape {}, but is to add it to {} of shape {}.",
                       to_string(type), to_string(shape), to_string(type_of(*total)),
                       to_string(total->shape)),
           fmt::format("make the total a tile of {} with the shape {}.", to_string(type),
                       to_string(shape)),
           where);
  }
  Recorder& recorder = Recorder::current();
  ir::Builder& out = recorder.builder;
  return held(
      out.emit({.op = Op::tile_product,
                .type = type,
                .args = {read(a), read(b), total != nullptr ? read(*total) : out.constant(type, 0)},
                .field = static_cast<int>(a.shape[1]),
                .axis = sides_of(shape).code(),
                .bits = options.tf32 && factor == float32 ? 1U : 0U,
                .site = recorder.site(where)}),
      shape);
}

}  // namespace lanewise::detail

namespace lanewise {

AnyTile AnyArray::tile(const detail::Indices& position, const Shape& shape) const {
  return tile(position, shape, false);
}

AnyTile AnyArray::tile(const detail::Indices& position, const Shape& shape,
                       const detail::TypedOperand& fill) const {
  rank();
  return AnyTile(detail::load_tile(handle_, position, shape, &fill));
}

void AnyArray::store(const detail::Indices& position, const AnyTile& tile) const {
  rank();
  detail::store_tile(handle_, position, tile.handle(), false);
}

void AnyArray::atomic_add(const detail::Indices& position, const AnyTile& tile) const {
  rank();
  detail::store_tile(handle_, position, tile.handle(), true);
}

}  // namespace lanewise
