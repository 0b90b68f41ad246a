// The ways in which lanes share the lines of a pass. See `Strategy`.
#pragma once

#include "fft/kernels/lines.hpp"

namespace lanewise::detail::fourier {

/// `roots` are those of the stages. Only a pass that convolves has a `filter`.
void emit_in_registers(const AnyLanes& lanes, Lines& lines, const AnyArray& roots,
                       const AnyArray& filter);
/// `roots` are all those of the length.
void emit_in_lanes(const AnyLanes& lanes, Lines& lines, const AnyArray& roots,
                   const AnyArray& filter);
/// `roots` are those of a column, and then a vector of twiddles for each row.
void emit_in_columns(const AnyLanes& lanes, Lines& lines, const AnyArray& roots,
                     const AnyArray& filter);

}  // namespace lanewise::detail::fourier
