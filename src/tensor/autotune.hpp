// Picks the fastest of several ways to do the same work, by timing them once.
#pragma once

#include <functional>
#include <string>

#include "lanewise/platform/device.hpp"

namespace lanewise::detail::tensor {

/// Calls `work(choice)` for the best of `count` choices, which must all give the same result and
/// may be run repeatedly. The best is remembered for each device and `problem`, in the disk cache
/// too. The first serves where timing is turned off, or a graph is being recorded.
void run_fastest(const Device& device, const std::string& problem, int count,
                 const std::function<void(int)>& work);

}  // namespace lanewise::detail::tensor
