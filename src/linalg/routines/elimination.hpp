// Gaussian elimination with partial pivoting, and what follows it.
#pragma once

#include "linalg/team/launch.hpp"

namespace lanewise::detail::dense {

/// Replaces the first columns of `a` by L and U, and applies the same row operations to the rest. A
/// zero pivot is left in place. Every lane calls `exchanged` with each step and its pivot's row.
void eliminate(Team& team, const Matrix& a, const Index& steps,
               const std::function<void(const Index& step, const Index& row)>& exchanged);

/// Replaces `x` by the solution for the lower or upper triangle of `t`.
void substitute(Team& team, const Matrix& t, const Matrix& x, bool is_upper, bool is_unit);

/// A fault unless the diagonal can be divided by.
void require_pivots(Team& team, const Matrix& lu, Failure failure);

/// Sets the outputs of `determinant_routine`.
void multiply_pivots(Team& team, const Matrix& lu, const Value& is_odd,
                     const std::vector<Matrix>& out);

}  // namespace lanewise::detail::dense
