// The stages of eig, up to the eigenvalues: balancing, the Hessenberg form, and the QR algorithm.
//
// The QR steps have two shifts. So a real matrix stays real, and its eigenvalues are real or come
// in exactly conjugate pairs. They leave blocks of 2 x 2 on the diagonal, complex matrices too.
#pragma once

#include "linalg/team/team.hpp"

namespace lanewise::detail::dense {

inline constexpr int most_steps_per_row = 30;
/// Balancing saves the eigenvalues of many badly scaled matrices, and spoils the vectors of a few.
/// So a residual of more than this many rounding errors for each row means a second try, without
/// it.
inline constexpr int most_errors_per_row = 16;

struct Schur {
  /// The rows of `notes`, which holds int32 and has a column for each of the matrix's.
  enum Note : std::uint8_t {
    shift,       // Balancing has divided the row by 2 to this power, and multiplied the column.
    next_shift,  // Scratch.
    // Only the first column of the others is used.
    exponent,  // The whole matrix has been divided by 2 to this power.
    last_row,  // Of the part that has not converged.
    stalled,   // The steps since a part last converged.
    note_count,
  };

  Value note(Note which, const Index& column = 0) const { return notes(which, column).re; }

  Matrix h, notes;
  std::optional<Matrix> z;  // The transformations so far, if vectors are wanted.
};

/// Sets all from `a`. One that is not finite is a fault, and counts as zeros.
void start_schur(Team& team, const Matrix& a, const Schur& schur, const Value& may_balance);
/// Clears these columns below the subdiagonal. `scratch` is a row.
void reduce_to_hessenberg(Team& team, const Schur& schur, const Span& columns,
                          const Matrix& scratch);
/// Takes at most so many steps. It has converged once `last_row` is below 2.
void iterate(Team& team, const Schur& schur, const Index& steps);

/// The eigenvalues of the block of 2 x 2 whose first row is `k`, with (`lead`, its lower left
/// entry) as the first's vector. The second is the nearer to its last entry.
struct BlockValues {
  BlockValues(const Matrix& h, const Index& k);

  Entry first, second, lead;
};

}  // namespace lanewise::detail::dense
