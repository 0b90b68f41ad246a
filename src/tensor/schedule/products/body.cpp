#include "tensor/schedule/products/body.hpp"

#include <algorithm>

#include "passes/facts.hpp"

namespace lanewise::detail::tensor {
namespace {

double bytes_at(const ProductBody& body, int place, DType type) {
  double bytes = size_of(type);
  for (int axis = 0; axis < std::ssize(body.sizes); ++axis)
    bytes *= body.indices[place].by[axis] != 0 ? static_cast<double>(body.sizes[axis]) : 1;
  return bytes;
}

Layout layout_at(const ProductBody& body, int place) {
  const Affine& index = body.indices[place];
  Layout layout{{}, {}, index.start};
  const auto add_axis = [&](int axis) {
    layout.shape.push_back(index.by[axis] != 0 ? body.sizes[axis] : 1);
    layout.strides.push_back(index.by[axis]);
  };
  for (int axis = along::batch; axis < std::ssize(body.sizes); ++axis) {
    if (index.by[axis] != 0) add_axis(axis);
  }
  add_axis(body.form.places[place].plane.down);
  add_axis(body.form.places[place].plane.across);
  return layout;
}

template <class T>
int append(std::vector<T>& list, T item) {
  list.push_back(std::move(item));
  return static_cast<int>(list.size()) - 1;
}

}  // namespace

int ProductBody::add(Step step) {
  step.axes = step.place >= 0 ? form.places[step.place].axes : 0;
  for (const int operand : step.operands) {
    step.axes |= form.steps[operand].axes;
    step.phase = std::max(step.phase, form.steps[operand].phase);
  }
  if (step.kind == StepKind::reduce) ++step.phase;
  if (step.kind == StepKind::reduce || step.kind == StepKind::product)
    step.axes = (step.axes & ~only(step.axis)) | only(along::rows);
  if (step.kind == StepKind::product)
    step.axes |=
        only(step.axis == along::depth && sizes[along::keys] > 1 ? along::keys : along::columns);
  return append(form.steps, std::move(step));
}

int ProductBody::add(Plane plane, const Affine& index) {
  form.places.push_back({plane, index.axes()});
  return append(indices, index);
}

std::int64_t ProductBody::groups() const {
  std::int64_t count = tiles(along::rows) * tiles(along::columns);
  for (const std::int64_t size : std::span(sizes).subspan(along::batch)) count *= size;
  return count;
}

double ProductBody::bytes_read(AxisSet except) const {
  double bytes = 0;
  for (const Step& step : form.steps) {
    if (step.kind == StepKind::load && (step.axes & except) == 0)
      bytes += bytes_at(*this, step.place, step.type);
  }
  return bytes;
}

double ProductBody::bytes_written() const {
  double bytes = 0;
  for (const Store& store : form.stores)
    bytes += bytes_at(*this, store.place, form.steps[store.value].type);
  return bytes;
}

ProductBody plain_product(const Operation& operation, const Input& a, const Input& b, int result) {
  const Shape shape{a.view.shape[0], a.view.shape[1], b.view.shape[2]};
  ProductBody body{{.is_portable = operation.portable},
                   {shape[1], shape[2], a.view.shape[2], 1, shape[0]}};
  const auto place = [&](const Layout& view, Plane plane) {
    Affine index{.start = view.offset};
    index.by[along::batch] = view.strides[0];
    index.by[plane.down] = view.strides[1];
    index.by[plane.across] = view.strides[2];
    return body.add(plane, index.within(Box::of(body.sizes)));
  };
  const auto load = [&](const Input& input, Plane plane) {
    return body.add({.kind = StepKind::load,
                     .type = input.type,
                     .item = input.vertex,
                     .place = place(input.view, plane)});
  };
  Step product = product_step(operation, a.type, along::depth);
  product.operands = {load(a, {along::rows, along::depth}),
                      load(b, {along::depth, along::columns})};
  const int sums = body.add(std::move(product));
  const int value = body.add(
      {.kind = StepKind::compute, .type = a.type, .operands = {sums}, .operand_type = a.type});
  body.form.stores.push_back(
      {result, place(Layout::contiguous(shape), {along::rows, along::columns}), value});
  return body;
}

TiledProduct parametrise(ProductBody body) {
  ProductForm& form = body.form;
  form.axes = static_cast<int>(body.sizes.size());
  form.is_shallow = body.tiles(along::depth) == 1;
  for (const int axis : {along::depth, along::keys})
    form.ragged |= body.sizes[axis] % form.tile[axis] != 0 ? only(axis) : 0;

  TiledProduct product{.form = {}, .groups = body.groups()};
  const double columns = form.tile[along::columns], depth = body.padded(along::depth);
  product.terms =
      form.tile[along::rows] * (form.is_attention()
                                    ? body.padded(along::keys) * (depth * form.passes() + columns)
                                    : columns * depth);
  const bool is_wide =
      std::max(product.groups, std::ranges::max(body.sizes)) > narrow_index_limit / 2;
  for (const std::int64_t size : body.sizes)
    product.sizes.emplace_back(is_wide ? int64 : int32, static_cast<Bits>(size));
  for (Step& step : form.steps) {
    if (step.kind == StepKind::number) step.item = append(product.numbers, step.item);
    if (step.kind == StepKind::load)
      step.item = append(product.read, {step.item, layout_at(body, step.place)});
    if (step.kind != StepKind::position) continue;
    const Affine& index = body.indices[step.place];
    const auto typed = [&](std::int64_t value) {
      return Number(step.type, convert(Number(value), step.type));
    };
    step.item = append(product.sizes, typed(index.start));
    for (const std::int64_t stride : index.by) {
      if (stride != 0) product.sizes.push_back(typed(stride));
    }
  }
  for (Store& store : form.stores)
    store.array = append(product.written, {store.array, layout_at(body, store.place)});
  product.form = std::move(form);
  return product;
}

}  // namespace lanewise::detail::tensor
