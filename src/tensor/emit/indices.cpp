#include "tensor/emit/indices.hpp"

#include <numeric>

namespace lanewise::detail::tensor {

Indices::Block::~Block() {
  for (auto& order = indices_.order_; order.size() > mark_; order.pop_back())
    indices_.known_.erase(order.back());
}

int Indices::hold(const Value& value) {
  values_.push_back(value);
  return static_cast<int>(values_.size()) - 1;
}

int Indices::find(const Key& key) const {
  const auto found = known_.find(key);
  return found != known_.end() ? found->second : -1;
}

int Indices::remember(Key key, int value) {
  const auto [entry, is_new] = known_.try_emplace(std::move(key), value);
  if (is_new) order_.push_back(entry);
  return value;
}

int Indices::constant(std::int64_t value) {
  return once({constant_key, value}, [&] { return cast(value, type); });
}

int Indices::amount(const Amount& amount) {
  if (amount.parameter < 0) return amount.factor == 0 ? -1 : constant(amount.factor);
  return product(once({parameter_key, amount.parameter}, [&] { return sizes_[amount.parameter]; }),
                 {amount.factor});
}

int Indices::sum(int a, int b) {
  if (a < 0 || b < 0) return std::max(a, b);
  return once({sum_key, a, b}, [&] { return values_[a] + values_[b]; });
}

int Indices::plus(int value, std::int64_t by) {
  return by == 0 && value >= 0 ? value : sum(value, constant(by));
}

int Indices::product(int value, const Amount& by) {
  if (value < 0 || (by.parameter < 0 && by.factor == 1)) return value;
  const int factor = amount(by);
  return once({product_key, value, factor}, [&] { return values_[value] * values_[factor]; });
}

const Value& Indices::value_of(const Coordinate& coordinate) {
  return values_[plus(product(coordinate.value, {coordinate.scale}), coordinate.offset)];
}

std::vector<int> Indices::unflatten(int flat, const std::vector<int>& axes) {
  std::vector<int> numbers(axes.size(), flat);
  for (int k = static_cast<int>(axes.size()) - 1; k > 0; --k) {
    const int count = form.axes[axes[k]].tiles;
    const Value& whole = values_[numbers[k]];
    numbers[k - 1] = once({quotient_key, numbers[k], count}, [&] {
      if (form.is_wide) return cast(as_unsigned(whole) / as_unsigned(sizes_[count]), type);
      return cast(mul_high(as_unsigned(whole) * 2, sizes_[count + 1]) >> (sizes_[count + 2] & 31),
                  type);
    });
    numbers[k] = once({quotient_key, numbers[k], count, 0},
                      [&] { return whole - values_[numbers[k - 1]] * sizes_[count]; });
  }
  return numbers;
}

void Indices::move(Point& point, int axis, const Coordinate& coordinate) {
  point[axis] = coordinate;
  const std::vector<int>& digits = form.axes[axis].digits;
  if (digits.empty()) return;
  // If the last digit has whole tiles, one division serves a tile.
  const int tile = form.axes[digits.back()].tile;
  const bool is_whole = coordinate.scale == tile;
  const int index =
      is_whole ? -1 : plus(product(coordinate.value, {coordinate.scale}), coordinate.offset);
  const std::vector<int> numbers = unflatten(is_whole    ? coordinate.value
                                             : tile == 1 ? index
                                                         : hold(values_[index] / tile),
                                             digits);
  for (std::size_t k = 0; k < digits.size(); ++k) point[digits[k]] = {numbers[k]};
  if (is_whole) {
    point[digits.back()] = {numbers.back(), tile, coordinate.offset};
  } else if (tile != 1) {
    point[digits.back()] = {hold(values_[numbers.back()] * tile + (values_[index] & (tile - 1)))};
  }
}

std::vector<Point> Indices::spread(const std::vector<Point>& points, int axis, int tile) {
  const int count = form.axes[axis].tile;
  std::vector<Point> all;
  all.reserve(points.size() * count);
  for (const Point& point : points) {
    for (int k = 0; k < count; ++k) move(all.emplace_back(point), axis, {tile, count, k});
  }
  return all;
}

int Indices::evaluate(const PlaceForm& place, const Point& point, std::span<const int> picks,
                      bool only_sign) {
  int total = amount(place.base);
  std::int64_t rest = place.constant;
  std::int64_t unit = place.unit;  // It divides the total.
  for (std::size_t k = 0; k < picks.size(); ++k)
    total = sum(total, product(picks[k], place.picked[k]));
  for (const auto& [axis, by, shift] : place.terms) {
    const auto [value, scale, offset] = point[axis];
    if (by.parameter >= 0) {
      total = sum(total, product(plus(product(value, {scale}), offset + shift), by));
      continue;
    }
    total = sum(total, product(value, {scale * by.factor}));
    rest += (offset + shift) * by.factor;
    unit = std::gcd(unit, scale * by.factor);
  }
  if (only_sign) return plus(total, rest & -unit);
  if (!place.size) return plus(total, rest);
  // A whole aligned run is brought back at once, so that its loads can still be merged.
  const int run = plus(total, rest & -unit);
  const int last = plus(amount(*place.size), -unit);
  return plus(
      once({clamp_key, run, last},
           [&] { return cast(min(as_unsigned(values_[run]), as_unsigned(values_[last])), type); }),
      rest & (unit - 1));
}

}  // namespace lanewise::detail::tensor
