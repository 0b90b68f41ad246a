// The tangent or the cotangent of one memory, read and written through views.
#pragma once

#include "gradient/marks.hpp"
#include "gradient/operation.hpp"

namespace lanewise::detail::gradient {

/// It starts as zeros, which take no room. Large parts are added as deferred work, so that they
/// fuse, and small ones in place, so that a loop over rows is not quadratic.
class Derivative {
 public:
  std::optional<Change> at(const Variable& variable, const Layout& view);
  /// The same, with zeros in place of nothing.
  Change at_or_zeros(const Variable& variable, const Layout& view);

  /// Where the view repeats an element, that gets the sum.
  void add(const Variable& variable, const Layout& view, Change change);
  /// With zeros, if there is no change. The view repeats no element.
  void replace(const Variable& variable, const Layout& view, const std::optional<Change>& change);

  /// For writing. Until `unpin`, all views share their memory.
  Tensor pin(const Variable& variable, const Layout& view);
  void unpin() { is_pinned_ = false; }
  /// A tensor for the user, which is not this one's any more.
  Tensor release(const Variable& variable, const Layout& view);

  bool is_zero() const { return !values_; }

 private:
  Tensor writable(const Variable& variable, const Layout& view, DType type);

  /// In row-major order, in whatever shape they came. A sum has the working type.
  std::optional<Tensor> values_;
  Gaps gaps_ = Gaps::none;
  bool is_pinned_ = false;
};

/// They take no room.
Tensor zeros_for(const Shape& shape, DType type, const Device& device);

}  // namespace lanewise::detail::gradient
