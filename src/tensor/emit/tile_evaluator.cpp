#include "tensor/emit/tile_evaluator.hpp"

#include "lanewise/math/tilewise.hpp"
#include "tensor/emit/functions.hpp"

namespace lanewise::detail::tensor {
namespace {

/// Groups go down this many rows of tiles before the next column, so that those which run together
/// find their factors in the cache.
constexpr int band = 8;

AnyTile single(const Value& value) { return {value.dtype(), {1, 1}, value}; }

/// Of 16-bit floats, in float32, with one division for all that share a divisor.
AnyTile times_reciprocal(const AnyTile& dividend, const AnyTile& divisor) {
  const AnyTile a = cast(dividend, float32), b = cast(divisor, float32);
  if (divisor.dtype() == float16) return a * (1.0f / b);
  // The reciprocal of a tiny bfloat16 would overflow.
  const AnyTile scale = where(abs(b) < 0x1p-64f, 0x1p64f, 1.0f);
  return a * scale * (1.0f / (b * scale));
}

}  // namespace

TileEvaluator::TileEvaluator(const ProductForm& its_form, const std::vector<AnyArray>& read,
                             const std::vector<Value>& sizes, const std::vector<Value>& numbers,
                             const Value& group)
    : form(its_form), read_(read), sizes_(sizes), numbers_(numbers) {
  locate(group);
  index_.emplace(along::depth, group.like(0));
}

Value TileEvaluator::tiles_on(int axis) const {
  return (size(axis) + (form.tile[axis] - 1)) / form.tile[axis];
}

void TileEvaluator::locate(const Value& group) {
  const Value down = tiles_on(along::rows), across = tiles_on(along::columns);
  Value rest = group / (down * across);
  const Value within = group - rest * (down * across);
  const Value top = within / across / band * band;
  const Value height = min(down - top, down.like(band));
  const Value in_band = within - top * across;
  index_.emplace(along::rows, top + in_band % height);
  index_.emplace(along::columns, in_band / height);
  for (int axis = along::batch; axis < form.axes; ++axis) {
    index_.emplace(axis, rest % size(axis));
    rest = rest / size(axis);
  }
}

const AnyTile& TileEvaluator::remember(int key, const AnyTile& value) {
  order_.push_back(key);
  return known_.emplace(key, value).first->second;
}

void TileEvaluator::define(int step, const AnyTile& value) { remember(step, value); }

const AnyTile& TileEvaluator::at(int step) {
  const auto found = known_.find(step);
  return found != known_.end() ? found->second : remember(step, compute(step));
}

void TileEvaluator::hoist(int phases) {
  const AxisSet varying = only(along::columns) | only(along::depth) | only(along::keys);
  for (int k = 0; k < std::ssize(form.steps); ++k) {
    if ((form.steps[k].axes & varying) == 0 && form.steps[k].phase < phases) at(k);
  }
  if (form.is_shallow) factor(form.product_along(along::depth), 0);
}

void TileEvaluator::each_tile(int axis, const std::function<void()>& body) {
  if (axis == along::depth && form.is_shallow) return body();
  for (const Value& tile : range(tiles_on(axis))) {
    const std::size_t outside = order_.size();
    index_.erase(axis);
    index_.emplace(axis, tile);
    body();
    for (; order_.size() > outside; order_.pop_back()) known_.erase(order_.back());
  }
}

AnyTile TileEvaluator::indices_on(int axis, Plane plane, DType type) const {
  const AnyTile steps = expand_dims(tile_arange(form.tile[axis]), axis == plane.down ? 1 : 0);
  return cast(steps, type) + cast(index_.at(axis), type) * form.tile[axis];
}

AnyTile TileEvaluator::padded(const AnyTile& value, Plane plane, int axis, double fill) {
  AnyTile whole(value.dtype(), shape_of(plane));
  whole = value;
  if ((form.ragged & only(axis)) == 0) return whole;
  return where(indices_on(axis, plane, size(axis).dtype()) < size(axis), whole,
               cast(fill, value.dtype()));
}

const AnyTile& TileEvaluator::factor(int product, int side) {
  const int key = -1 - (2 * product + side);
  if (const auto found = known_.find(key); found != known_.end()) return found->second;
  const Step& step = form.steps[product];
  const int across =
      step.axis == along::depth && form.is_attention() ? along::keys : along::columns;
  const Plane plane = side == 0 ? Plane{along::rows, step.axis} : Plane{step.axis, across};
  const DType given = step.operand_type;
  // Tensor cores would sum 16-bit floats in an order of their own.
  const DType type = given == bool_ ? int8 : form.is_portable && is_half(given) ? float32 : given;
  const AnyTile& own = at(step.operands[side]);
  const AnyTile value = type == given ? own : cast(own, type);
  // Past the end the product is then -0, which changes no sum.
  const bool is_signed = side == 0 && form.is_portable && is_float(type);
  const bool is_ready = form.steps[step.operands[side]].kind == StepKind::load &&
                        value.shape() == shape_of(plane) &&
                        (form.steps[step.operands[side]].axes & only(step.axis)) != 0 && !is_signed;
  return remember(key, is_ready ? value : padded(value, plane, step.axis, is_signed ? -0.0 : 0.0));
}

AnyTile TileEvaluator::multiply(int product, const AnyTile& left, const AnyTile& total) {
  return mma(left, factor(product, 1), total, {.tf32 = form.steps[product].item != 0});
}

Position TileEvaluator::position_of(const TilePlace& place) const {
  Position position;
  const auto has = [&](int axis) { return (place.axes & only(axis)) != 0; };
  for (int axis = along::batch; axis < form.axes; ++axis) {
    if (has(axis)) position.push_back(index_.at(axis));
  }
  for (const int axis : {place.plane.down, place.plane.across})
    position.push_back(has(axis) ? index_.at(axis) : size(axis).like(0));
  return position;
}

AnyTile TileEvaluator::position(const Step& step) const {
  const TilePlace& place = form.places[step.place];
  int parameter = step.item;
  std::optional<AnyTile> total = single(sizes_[parameter]);
  for (int axis = 0; axis < form.axes; ++axis) {
    if ((place.axes & only(axis)) == 0) continue;
    const AnyTile index = axis < along::batch ? indices_on(axis, place.plane, step.type)
                                              : single(cast(index_.at(axis), step.type));
    total.emplace(*total + index * sizes_[++parameter]);
  }
  return *total;
}

AnyTile TileEvaluator::compute(int number) {
  const Step& step = form.steps[number];
  switch (step.kind) {
    case StepKind::number: return single(numbers_[step.item]);
    case StepKind::position: return position(step);
    case StepKind::load: {
      const TilePlace& place = form.places[step.place];
      const auto side = [&](int axis) {
        return (place.axes & only(axis)) != 0 ? form.tile[axis] : 1;
      };
      return read_[step.item].tile(position_of(place),
                                   {side(place.plane.down), side(place.plane.across)});
    }
    case StepKind::product: {
      AnyTile total(step.type,
                    shape_of({along::rows, form.is_attention() ? along::keys : along::columns}));
      each_tile(along::depth, [&] { total = multiply(number, factor(number, 0), total); });
      return total;
    }
    default: break;
  }
  std::vector<const AnyTile*> given;
  given.reserve(step.operands.size());
  for (const int operand : step.operands) given.push_back(&at(operand));
  const auto has_keys = [&](int k) { return (form.steps[k].axes & only(along::keys)) != 0; };
  if (form.softmax && form.softmax->is_rough && step.function == Function::divide &&
      is_half(step.operand_type) && has_keys(number) && !has_keys(step.operands[1])) {
    const auto operand = [&](int k) { return cast(*given[k], step.operand_type); };
    return cast(times_reciprocal(operand(0), operand(1)), step.type);
  }
  const auto function = [&](const auto&... elements) {
    return cast(tensor::apply(step, std::array{&elements...}), step.type);
  };
  if (given.size() == 1) return map(function, *given[0]);
  if (given.size() == 2) return map(function, *given[0], *given[1]);
  return map(function, *given[0], *given[1], *given[2]);
}

void TileEvaluator::store(const AnyArray& array, const Store& store) {
  array.store(position_of(form.places[store.place]), at(store.value));
}

}  // namespace lanewise::detail::tensor
