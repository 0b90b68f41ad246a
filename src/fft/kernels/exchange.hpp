// Lays out the shared memory between two stages of a GPU's pass, so that a subgroup's accesses fall
// in different banks. A stage writes with a stride of its radix, which would put them all in one.
#pragma once

#include "fft/kernels/form.hpp"

namespace lanewise::detail::fourier {

/// Element k of a line is at `line * pitch + k + k / block * pad`.
struct Exchange {
  int block, pad, pitch;
};

/// After a stage of this radix, which follows others whose product is `done`. The flags are
/// `SideForm::is_across` for it and for the next stage.
Exchange plan_exchange(const PassForm& form, int length, int done, int radix, bool writes_across,
                       bool reads_across);

}  // namespace lanewise::detail::fourier
