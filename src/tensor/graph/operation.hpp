// What a node of the graph does. Its value is a contiguous array, and each of its operands is a
// number or a strided view of another node's value. So slices, reshapes, flips and broadcasts are
// no nodes at all.
#pragma once

#include "lanewise/core/layout.hpp"
#include "lanewise/lang/function_list.hpp"
#include "tensor/graph/method_traits.hpp"
#include "tensor/graph/transform.hpp"

namespace lanewise::detail::tensor {

enum class Kind : std::uint8_t {
  stored,    // It is in memory.
  map,       // An elementwise function, of views with the node's shape.
  position,  // Of each element, in row-major order.
  join,      // Its operands, one after another along an axis.
  gather,    // Elements of its first operand. The others hold positions, and have the node's shape.
  reduce,    // Of views with one shape. The numbers after them are the method's settings.
  product,   // (batch, m, k) times (batch, k, n).
  write,     // Stores its second operand in its first, which is in memory. It has no value.
  transform,  // A Fourier transform, of a real part and perhaps an imaginary one.
};

/// The function that asked for a gather, which a fault names.
enum class Gather : std::uint8_t { gather, take, take_along_axis, scatter };

struct Operation {
  bool is_real_map() const { return kind == Kind::map && !is_complex(operand_type); }

  Kind kind = Kind::stored;
  Function function = Function::convert;
  /// What a map's operands are converted to, except a condition. If it is complex, they come as
  /// real and imaginary parts, and `part` chooses one of the result's.
  DType operand_type = bool_;
  /// A join's one axis, or those that are reduced. A gather has one for each axis of its source:
  /// the node's axis that runs along it, or -1 if an operand gives its positions.
  Shape axes = {};
  Gather gather = Gather::gather;

  MethodTraits method = {};
  /// Whether a reduction has a view for each part of a state, and not one of elements.
  bool takes_states = false;
  /// The part of its final state that it gives as a word, or -1 for the result.
  int part = -1;

  /// A product's `MatmulOptions`.
  bool tf32 = false, portable = false;
  Transform transform = {};
};

inline DType accumulator_of_product(DType type) {
  return size_of(type) >= 4 ? type : is_half(type) ? float32 : int32;
}

}  // namespace lanewise::detail::tensor
