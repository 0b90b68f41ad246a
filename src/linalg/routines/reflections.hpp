// Householder reflections, I - tau v v^H, where tau is real and v starts with 1.
#pragma once

#include "linalg/team/team.hpp"

namespace lanewise::detail::dense {

/// The one that takes a vector to a multiple of the first axis.
struct Reflection {
  /// `first` is the vector's first entry. Both are scaled so that the length is near 1, or is 0.
  Reflection(const Entry& first, const Value& length);

  Value tau;
  Entry factor;  // Makes the other entries into those of v.
  Entry image;   // What the first entry becomes.
};

/// Replaces a column by its image and the rest of v, and gives tau.
Value make_reflection(Team& team, const Matrix& column);
/// Multiplies `target` from the left. `scratch` is a row with its columns.
void reflect(Team& team, const Matrix& v, const Value& tau, const Matrix& target,
             const Matrix& scratch);

/// Leaves R in the upper triangle, and the reflections below it and in the row `taus`.
void triangulate(Team& team, const Matrix& a, const Matrix& taus, const Matrix& scratch);
/// Sets `q` to the first columns of their product.
void form_q(Team& team, const Matrix& a, const Matrix& taus, const Matrix& q,
            const Matrix& scratch);

}  // namespace lanewise::detail::dense
