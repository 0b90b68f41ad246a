#include "tensor/emit/end_evaluator.hpp"

namespace lanewise::detail::tensor {

std::vector<Point> EndEvaluator::points_of(const Elements& elements) {
  Indices& indices = evaluator_.indices;
  Point line;
  indices.move(line, form_.before, {indices.hold_index(elements.before)});
  indices.move(line, form_.after, {indices.hold_index(elements.after)});
  std::vector<Point> points;
  for (const Value& along : elements.along) {
    const int index = indices.hold_index(along);
    for (int k = 0; k < elements.width; ++k)
      indices.move(points.emplace_back(line), form_.along, {index, elements.width, k});
  }
  return points;
}

std::vector<Value> EndEvaluator::load(const Elements& elements) {
  const Indices::Block block(evaluator_.indices);
  const std::vector<Point> points = points_of(elements);
  evaluator_.compute_all(form_.parts, points);
  std::vector<Value> parts;
  parts.reserve(points.size() * form_.parts.size());
  for (const Point& point : points) {
    for (const int step : form_.parts) parts.push_back(evaluator_.at(step, point));
  }
  return parts;
}

void EndEvaluator::store(const Elements& elements, std::span<const Value> parts) {
  const Indices::Block block(evaluator_.indices);
  const std::vector<Point> points = points_of(elements);
  auto part = parts.begin();
  for (const Point& point : points) {
    for (const int step : form_.parts) {
      if (step >= 0) evaluator_.define(step, point, *part);
      ++part;
    }
  }
  evaluator_.store(form_.form.stores, points);
}

}  // namespace lanewise::detail::tensor
