// WGSL lets a driver treat floats as real numbers, and drivers do: `(x + m) - m` becomes `x`, `x *
// 0` and `x - x` become 0, and `-(a - b)` becomes `b - a`. There is no switch against that. But
// each such rule needs to see where an operand comes from, so operands pass through a zero that
// only the launch knows:
//
//   (a + b) - b      let s = bitcast<f32>(bitcast<u32>(a + b) ^ launch.zero);      // pinned
//                    s - bitcast<f32>(bitcast<u32>(b) ^ (launch.zero << 1u))       // set apart
//
// - A result is *pinned* if it reaches an operation that has such rules, even by way of a choice, a
//   variable or an array.
// - In a difference or a quotient, one operand is *set apart* by another zero, as the two may be
//   one. If one is pinned anyway, it is enough that its pin uses a zero that the other cannot have.
// - The constants 0, infinity and NaN are always hidden: see `literal`.
//
// On hardware, chains of `fma` that offer no algebra are left alone, and run at full speed.
//
// An integer whose sign is extended to 64 bits is pinned too: Mesa 22.3 narrows its comparison
// with a constant wrongly, so that `i64(3) <= 5` is false.
#pragma once

#include <vector>

#include "codegen/wgsl/signature.hpp"

namespace lanewise::detail::wgsl {

struct Pin {
  bool result = false;
  bool by_other_zero = false;
  int operand_apart = -1;  // Its position.
};

/// For each value, what must be hidden.
std::vector<Pin> find_pins(const ir::Program& program, const Features& features);

}  // namespace lanewise::detail::wgsl
