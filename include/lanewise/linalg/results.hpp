// What the decompositions give, of tensors or of a kernel's matrices.
#pragma once

#include "lanewise/core/export.hpp"

LANEWISE_EXPORT_BEGIN
namespace lanewise {

/// The matrix is `rotation` times `stretch`, which is symmetric.
template <class Matrix>
struct PolarResult {
  Matrix rotation;
  Matrix stretch;
};

namespace linalg {

/// The matrix is Q R.
template <class Orthogonal, class Triangle = Orthogonal>
struct QrResult {
  Orthogonal Q;
  Triangle R;
};

/// Eigenvalues, and their vectors as columns of length 1.
template <class Values, class Vectors = Values>
struct EigResult {
  Values eigenvalues;
  Vectors eigenvectors;
};

/// The matrix is U diag(S) Vh.
template <class Left, class Values = Left, class Right = Left>
struct SvdResult {
  Left U;
  Values S;
  Right Vh;
};

}  // namespace linalg
}  // namespace lanewise
LANEWISE_EXPORT_END
