// Computes the steps of a product's kernel, each as a tile with side 1 where it does not vary.
#pragma once

#include <map>

#include "tensor/operands/kernels.hpp"
#include "tensor/schedule/products/form.hpp"

namespace lanewise::detail::tensor {

class TileEvaluator {
 public:
  /// `group` counts through all the tiles of the result.
  TileEvaluator(const ProductForm& its_form, const std::vector<AnyArray>& read,
                const std::vector<Value>& sizes, const std::vector<Value>& numbers,
                const Value& group);

  /// A reduction, and a product along the keys, must have been defined.
  const AnyTile& at(int step);
  void define(int step, const AnyTile& value);
  /// Computes what is the same for all keys and columns, and needs fewer phases than this.
  void hoist(int phases);
  /// Records a loop over the tiles of the depth or the keys.
  void each_tile(int axis, const std::function<void()>& body);

  /// A product's left or right factor, as `mma` takes it.
  const AnyTile& factor(int product, int side);
  /// `total` plus the product of `left` and that product's right factor.
  AnyTile multiply(int product, const AnyTile& left, const AnyTile& total);
  /// A value with all the elements of a tile, and with `fill` past the end of one of its axes.
  AnyTile padded(const AnyTile& value, Plane plane, int axis, double fill);

  void store(const AnyArray& array, const Store& store);

  const Value& size(int axis) const { return sizes_[axis]; }
  Shape shape_of(Plane plane) const { return {form.tile[plane.down], form.tile[plane.across]}; }

  const ProductForm& form;

 private:
  Value tiles_on(int axis) const;
  void locate(const Value& group);
  /// The index of each element on one of a plane's axes.
  AnyTile indices_on(int axis, Plane plane, DType type) const;
  Position position_of(const TilePlace& place) const;
  AnyTile compute(int number);
  AnyTile position(const Step& step) const;
  const AnyTile& remember(int key, const AnyTile& value);

  const std::vector<AnyArray>& read_;
  const std::vector<Value>&sizes_, &numbers_;
  /// For each axis. On the first four it counts tiles.
  std::map<int, Value> index_;
  /// By step, and the factors by negative keys; and those keys in the order of their making.
  std::map<int, AnyTile> known_;
  std::vector<int> order_;
};

}  // namespace lanewise::detail::tensor
