// Chooses the strategy of one pass, and estimates its time. All the constants of that are here.
#pragma once

#include "fft/plan/pass.hpp"
#include "tensor/schedule/machine.hpp"

namespace lanewise::detail::fourier {

/// No pass is longer, on any device.
inline constexpr int longest_pass = 1 << 15;

/// The greatest prime that a butterfly takes. A length with a greater factor needs a convolution.
int greatest_radix(const tensor::Machine& machine);

/// Fills in the strategy, the roots and the cost of a pass that has its sizes, and whose sides say
/// whether memory lies across. False if it is too long for one.
bool tune(Pass& pass, const tensor::Machine& machine);
/// The rest, once the pass has its folds too.
void tune_folds(Pass& pass, const tensor::Machine& machine);

}  // namespace lanewise::detail::fourier
