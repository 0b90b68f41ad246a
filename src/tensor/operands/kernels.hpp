// What the kernels of the tensors' algorithms share: the language, and the way to launch them.
#pragma once

#include <functional>
#include <vector>

#include "lanewise/lang/language.hpp"
#include "runtime/launch/launch.hpp"
#include "tensor/operands/operands.hpp"

namespace lanewise::detail::tensor {

/// One index for each axis.
using Position = std::vector<Value>;

/// The same bits in the unsigned integer type of that size.
inline Value as_unsigned(const Value& x) {
  return bit_cast(x, unsigned_of_size(size_of(x.dtype())));
}

/// An algorithm changes what the user can see only in its last launch, so it may stop before any.
template <class Body, class... Args>
void run_kernel(LibraryOptions options, const Shape& counts, Body body, const Args&... args) {
  options.may_stop = true;
  launch_library(options, counts, body, args...);
}

/// Makes a negative index count from the end. One that is out of range stays as it was given, for
/// the fault.
inline Value from_start(const Value& given, const Value& size) {
  if (is_unsigned(given.dtype())) return given;
  const DType type = promote(given.dtype(), size.dtype());
  const Value moved = cast(given, type) + cast(size, type);
  return select((given < 0) & (moved >= 0), moved, cast(given, type));
}

inline constexpr const char* bad_index =
    "use indices from minus the size of their axis up to one below that size.";

}  // namespace lanewise::detail::tensor
