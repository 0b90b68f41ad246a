// Tiles: small arrays that a whole group holds as one value. docs/tiles.md describes them.
#pragma once

#include <concepts>

#include "lanewise/lang/operators.hpp"
#include "lanewise/lang/tile_calls.hpp"

LANEWISE_EXPORT_BEGIN
namespace lanewise {

/// A tile of `T`, and one whose type is chosen while the program runs.
template <class T>
using Tile = TileOf<Var<T>>;
using AnyTile = TileOf<Value>;

namespace detail {

template <class T>
inline constexpr bool is_tile = false;
template <class Element>
inline constexpr bool is_tile<TileOf<Element>> = true;

/// Tiles and scalars, of which at least one is a tile.
template <class... Ts>
concept WithTile = (is_tile<Ts> || ...) && ((is_tile<Ts> || AnyOperand<Ts>) && ...);

/// An operand that knows where it was written.
template <class T>
struct Placed {
  Placed(const T& its_value, Location place = Location::here()) : value(its_value), where(place) {}

  const T& value;
  Location where;
};

template <class Function, class... Ts>
auto map_at(Location where, const Function& function, const Ts&... operands) {
  Shape shape;
  const auto include = [&]<class T>(const T& operand) {
    if constexpr (is_tile<T>) shape = broadcast_tiles(shape, operand.shape(), where);
  };
  (include(operands), ...);
  const auto element_of = []<class T>(const T& operand) -> const auto& {
    if constexpr (is_tile<T>) {
      return operand.element();
    } else {
      return operand;
    }
  };
  const auto result = function(element_of(operands)...);
  return TileOf<std::remove_const_t<decltype(result)>>(result, shape, Uninitialized());
}

}  // namespace detail

#define LANEWISE_DETAIL_TILE_OPERATORS(X) \
  X(+) X(-) X(*) X(/) X(%) X(&) X(|) X(^) X(<<) X(>>) X(<) X(<=) X(>) X(>=)

/// Like a `Var`, it is a variable: copies are independent, and it keeps its type and its shape.
template <class Element>
class TileOf {
  using Location = detail::Location;
  static constexpr bool is_typed = !detail::IsValue<Element>;

 public:
  /// It has one or two axes, whose sizes are powers of two.
  explicit TileOf(const Shape& shape, Location where = Location::here())
    requires(is_typed)
      : shape_(detail::require_tile_shape(shape, where)) {}
  explicit TileOf(std::initializer_list<detail::Extent> sides, Location where = Location::here())
    requires(is_typed)
      : TileOf(Shape(sides), where) {}
  TileOf(DType type, const Shape& shape, const detail::TypedOperand& fill = 0,
         Location where = Location::here())
    requires(!is_typed)
      : element_(type, fill), shape_(detail::require_tile_shape(shape, where)) {}
  /// Converts as its elements do.
  template <class Other>
  TileOf(const TileOf<Other>& other)
      : element_(converted(other.element())), shape_(other.shape()) {}
  TileOf(const TileOf&) = default;
  ~TileOf() = default;

  /// One that starts as `fill`, and not as zeros.
  static TileOf full(const Shape& shape, const Element& fill, Location where = Location::here()) {
    return {fill, detail::require_tile_shape(shape, where), uninitialized};
  }

  /// What is assigned is broadcast to the tile's shape.
  TileOf& operator=(const TileOf& other) & {  // NOLINT(bugprone-unhandled-self-assignment)
    assign(other);
    return *this;
  }
  template <class Other>
  TileOf& operator=(const TileOf<Other>& other) & {
    assign(other);
    return *this;
  }
  template <detail::AnyOperand U>
  TileOf& operator=(const U& value) & {
    element_ = converted(value);
    return *this;
  }

  /// The size of each axis, and the type of the elements.
  const Shape& shape() const { return shape_; }
  DType dtype() const { return detail::type_of(handle()); }
  /// The transpose.
  TileOf T() const { return TileOf(detail::turn_tile(handle())); }
  /// The value of a tile that has only one.
  Element item(Location where = Location::here()) const {
    return TileOf(detail::reshape_tile(handle(), {}, where)).element_;
  }

  // Tiles of one type report a mismatch at the operator's own line.
#define LANEWISE_OPERATOR(symbol)                                                      \
  friend auto operator symbol(const TileOf& a, const detail::Placed<TileOf>& b) {      \
    return detail::map_at(                                                             \
        b.where, [](const auto& x, const auto& y) { return x symbol y; }, a, b.value); \
  }
  LANEWISE_DETAIL_TILE_OPERATORS(LANEWISE_OPERATOR)
#undef LANEWISE_OPERATOR

  // Internal.
  TileOf(const Element& element, const Shape& shape, detail::Uninitialized /*tag*/)
      : element_(element), shape_(shape) {}
  template <std::same_as<detail::TileHandle> Given>
  explicit TileOf(const Given& tile)
      : element_(converted(Value(tile.element, detail::type_of(tile)))), shape_(tile.shape) {}
  const Element& element() const { return element_; }
  detail::TileHandle handle() const { return {element_.handle(), shape_}; }

 private:
  template <class U>
  static decltype(auto) converted(const U& value) {
    if constexpr (is_typed && detail::IsValue<U>) {
      return value.operator Element();
    } else {
      return (value);
    }
  }
  template <class Other>
  void assign(const TileOf<Other>& other) {
    detail::require_tile_assignable(shape_, other.shape(), {});
    element_ = converted(other.element());
  }

  Element element_;
  Shape shape_;
};

/// Applies a function of scalars to each element of tiles and scalars, which are broadcast. It may
/// compute and `select`, but not branch, loop, or index with an element.
template <class Function, class... Ts>
  requires detail::WithTile<Ts...>
auto map(const Function& function, const Ts&... operands) {
  return detail::map_at({}, function, operands...);
}

#define LANEWISE_OPERATOR(symbol)                                              \
  template <class A, class B>                                                  \
    requires(detail::WithTile<A, B> && !std::is_same_v<A, B>)                  \
  auto operator symbol(const A& a, const B& b) {                               \
    return map([](const auto& x, const auto& y) { return x symbol y; }, a, b); \
  }
/// The operators work on each element, and broadcast.
LANEWISE_DETAIL_TILE_OPERATORS(LANEWISE_OPERATOR)
#undef LANEWISE_OPERATOR

template <class A, class B>
  requires detail::WithTile<A, B>
auto operator==(const A& a, const B& b) {
  return map([](const auto& x, const auto& y) { return x == y; }, a, b);
}
template <class A, class B>
  requires detail::WithTile<A, B>
auto operator!=(const A& a, const B& b) {
  return map([](const auto& x, const auto& y) { return x != y; }, a, b);
}

#define LANEWISE_OPERATOR(symbol)                          \
  template <class Element>                                 \
  auto operator symbol(const TileOf<Element>& a) {         \
    return map([](const auto& x) { return symbol x; }, a); \
  }
// clang-format off
LANEWISE_OPERATOR(-) LANEWISE_OPERATOR(~) LANEWISE_OPERATOR(!)
#undef LANEWISE_OPERATOR

#define LANEWISE_OPERATOR(symbol)                                    \
  template <class Element, class B>                                  \
  TileOf<Element>& operator symbol##=(TileOf<Element>& a, const B& b) { return a = a symbol b; }
LANEWISE_OPERATOR(+) LANEWISE_OPERATOR(-) LANEWISE_OPERATOR(*) LANEWISE_OPERATOR(/)
LANEWISE_OPERATOR(%) LANEWISE_OPERATOR(&) LANEWISE_OPERATOR(|) LANEWISE_OPERATOR(^)
#undef LANEWISE_OPERATOR

/// Chooses for each element. Both arms are evaluated.
template <class Test, class A, class B>
  requires detail::WithTile<Test, A, B>
auto where(const Test& condition, const A& if_true, const B& if_false,
           detail::Location place = detail::Location::here()) {
  return detail::map_at(
      place, [](const auto& holds, const auto& a, const auto& b) { return select(holds, a, b); },
      condition, if_true, if_false);
}
// clang-format on

/// These convert each element, as for scalars.
template <detail::Scalar T, class Element>
Tile<T> cast(const TileOf<Element>& tile) {
  return map([](const auto& x) { return cast<T>(x); }, tile);
}
template <class Element>
AnyTile cast(const TileOf<Element>& tile, DType type) {
  return map([type](const auto& x) { return cast(x, type); }, tile);
}
template <detail::Scalar T, class Element>
Tile<T> bit_cast(const TileOf<Element>& tile) {
  return map([](const auto& x) { return bit_cast<T>(x); }, tile);
}

/// The tile 0, 1, 2, ... `length` - 1.
inline Tile<int> tile_arange(std::int64_t length,
                             detail::Location where = detail::Location::here()) {
  return Tile<int>(detail::count_tile(length, where));
}

/// Adds an axis of size 1: `expand_dims(t, 1)` is a column.
template <class Element>
TileOf<Element> expand_dims(const TileOf<Element>& tile, int axis,
                            detail::Location where = detail::Location::here()) {
  return TileOf<Element>(detail::expand_tile(tile.handle(), axis, where));
}

namespace detail {

/// What a `Var` becomes where its type changes by `Rule`, which maps `DType`s.
template <class Element, auto Rule>
struct Retyped {
  using type = Value;
};
template <class T, auto Rule>
struct Retyped<Var<T>, Rule> {
  using type = VarOf<Rule(dtype_of<T>)>;
};

template <TileReduction Reduction>
constexpr DType type_after(DType type) {
  return reduced_type(Reduction, type);
}

}  // namespace detail

#define LANEWISE_REDUCTION(name, kind)                                                     \
  template <class Element>                                                                 \
  auto name(const TileOf<Element>& tile, const TileAxis& along,                            \
            detail::Location where = detail::Location::here()) {                           \
    constexpr auto reduction = detail::TileReduction::kind;                                \
    return TileOf<typename detail::Retyped<Element, detail::type_after<reduction>>::type>( \
        detail::reduce_tile(reduction, tile.handle(), along, where));                      \
  }                                                                                        \
  template <class Element>                                                                 \
  auto name(const TileOf<Element>& tile) {                                                 \
    return name(tile, TileAxis(), {}).item();                                              \
  }
// clang-format off
/// Reductions. With a `TileAxis` they give a tile, and without one a single value.
LANEWISE_REDUCTION(sum, sum) LANEWISE_REDUCTION(prod, prod) LANEWISE_REDUCTION(mean, mean)
LANEWISE_REDUCTION(min, min) LANEWISE_REDUCTION(argmin, argmin) LANEWISE_REDUCTION(any_of, any)
LANEWISE_REDUCTION(max, max) LANEWISE_REDUCTION(argmax, argmax) LANEWISE_REDUCTION(all_of, all)
#undef LANEWISE_REDUCTION

/// `total + a @ b`, on tensor cores if the device has them for this type. The sums are float32
/// for 16-bit floats, and int32 for small integers.
template <class A, class B, class Total>
[[nodiscard]] TileOf<Total> mma(const TileOf<A>& a, const TileOf<B>& b, const TileOf<Total>& total,
                                const MmaOptions& options = {},
                                detail::Location where = detail::Location::here()) {
  const detail::TileHandle start = total.handle();
  return TileOf<Total>(detail::multiply_tiles(a.handle(), b.handle(), &start, options, where));
}
// clang-format on
template <class A, class B>
[[nodiscard]] auto mma(const TileOf<A>& a, const TileOf<B>& b, const MmaOptions& options = {},
                       detail::Location where = detail::Location::here()) {
  return TileOf<typename detail::Retyped<A, detail::product_type>::type>(
      detail::multiply_tiles(a.handle(), b.handle(), nullptr, options, where));
}

}  // namespace lanewise
LANEWISE_EXPORT_END
