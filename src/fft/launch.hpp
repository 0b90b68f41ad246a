// Launches one pass.
#pragma once

#include "fft/plan/pass.hpp"
#include "lanewise/runtime/array_ref.hpp"
#include "tensor/schedule/transforms.hpp"

namespace lanewise::detail::fourier {

/// What a pass reads or writes: an end of the tensors' plan with its arguments, or a plain array.
struct Port {
  static Port of(const ArrayRef& array) { return {.read = {}, .written = {}, .array = array}; }
  static Port of(const tensor::End& end, std::span<const ArrayRef> arrays,
                 std::span<const Number> numbers);

  const tensor::End* end = nullptr;
  std::vector<ArrayRef> read, written;
  std::vector<Number> numbers = {};
  /// Also set for an end that is plain. It has one axis of real numbers.
  std::optional<ArrayRef> array = {};
};

/// Those that a `Pass` names.
struct Tables {
  std::optional<ArrayRef> roots, weights, filter, real_roots;
};

/// For `count` indices before the axis, from `first` on. Only a processor's pass can take a part.
void launch_pass(const Pass& pass, const Tables& tables, const Port& source, const Port& target,
                 std::int64_t first, std::int64_t count);

}  // namespace lanewise::detail::fourier
