// A kernel's values by number, and its index arithmetic. Equal values get one number, so
// neighbouring elements share their addresses, loads and work as the kernel is recorded.
#pragma once

#include <deque>
#include <map>

#include "tensor/operands/kernels.hpp"
#include "tensor/schedule/form.hpp"

namespace lanewise::detail::tensor {

/// `scale * value + offset`, where `value` is a number in `Indices`, or -1 for none.
struct Coordinate {
  int value = -1, scale = 1, offset = 0;
};
using Point = std::array<Coordinate, max_axes>;

class Indices {
 public:
  using Key = std::vector<std::int64_t>;

  /// What is computed while it lives is forgotten after, as the kernel's block ends.
  class Block {
   public:
    explicit Block(Indices& indices) : indices_(indices), mark_(indices.order_.size()) {}
    ~Block();
    Block(const Block&) = delete;
    Block& operator=(const Block&) = delete;

   private:
    Indices& indices_;
    std::size_t mark_;
  };

  Indices(const Form& its_form, const std::vector<Value>& sizes)
      : form(its_form), type(form.is_wide ? int64 : int32), sizes_(sizes) {}

  const Value& operator[](int value) const { return values_[value]; }
  int hold(const Value& value);
  int hold_index(const Value& index) { return hold(cast(index, type)); }
  int find(const Key& key) const;
  int remember(Key key, int value);
  /// The value that `make` gives, unless there is one under this key.
  template <class Make>
  int once(Key key, const Make& make) {
    const int known = find(key);
    return known >= 0 ? known : remember(std::move(key), hold(make()));
  }

  const Value& parameter(int number) const { return sizes_[number]; }
  const Value& size(int axis) const { return sizes_[form.axes[axis].size]; }
  const Value& tiles(int axis) const { return sizes_[form.axes[axis].tiles]; }
  int plus(int value, std::int64_t constant);
  const Value& value_of(const Coordinate& coordinate);

  /// The number of a tile on each axis, from its row-major number among them all.
  std::vector<int> unflatten(int flat, const std::vector<int>& axes);
  /// Sets a point's coordinate on an axis, and on its digits.
  void move(Point& point, int axis, const Coordinate& coordinate);
  /// Every point with each index of one tile on an axis.
  std::vector<Point> spread(const std::vector<Point>& points, int axis, int tile);

  /// `picks` are the values of a load's operands. With `only_sign` it may be rounded down, so that
  /// neighbouring points get one value.
  int evaluate(const PlaceForm& place, const Point& point, std::span<const int> picks = {},
               bool only_sign = false);

  const Form& form;
  const DType type;

 private:
  int constant(std::int64_t value);
  int amount(const Amount& amount);
  int sum(int a, int b);
  int product(int value, const Amount& by);

  const std::vector<Value>& sizes_;
  std::deque<Value> values_;
  std::map<Key, int> known_;
  std::vector<std::map<Key, int>::iterator> order_;
};

/// The first numbers of keys.
enum KeyKind : std::uint8_t {
  constant_key,
  parameter_key,
  sum_key,
  product_key,
  quotient_key,
  clamp_key,
  step_key,
  value_key
};

}  // namespace lanewise::detail::tensor
