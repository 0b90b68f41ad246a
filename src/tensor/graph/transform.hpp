// The settings of a Fourier transform's node. The tensors only fuse it with the work around it: its
// kernels belong to a later layer, which `prepare` leads to.
#pragma once

#include <memory>

#include "lanewise/core/shape.hpp"

namespace lanewise::detail {
class DeviceState;
}

namespace lanewise::detail::tensor {

class Transformer;
struct PlannedTransform;

/// The node's `axes` are those of its operands, in the order in which they are transformed. Its
/// value has one axis, along which the parts of complex numbers alternate.
struct Transform {
  enum class Domain : std::uint8_t {
    complex,
    from_real,  // The first of the axes gives half a spectrum.
    to_real,    // The last of them takes one.
  };

  /// The operand's, with the real axis changed.
  Shape result_shape(Shape shape, const Shape& axes) const {
    if (domain == Domain::from_real) shape[static_cast<int>(axes[0])] = real_length / 2 + 1;
    if (domain == Domain::to_real) shape[static_cast<int>(axes[axes.rank() - 1])] = real_length;
    return shape;
  }

  Domain domain = Domain::complex;
  /// Whether the exponent is positive.
  bool is_inverse = false;
  std::int64_t real_length = 0;
  double scale = 1;
  /// Whether it must have the same bits on every device.
  bool is_reproducible = false;
  std::unique_ptr<Transformer> (*prepare)(DeviceState&, const PlannedTransform&) = nullptr;
};

}  // namespace lanewise::detail::tensor
