// Records a kernel's function, for `Kernel` and for generic launches.
#pragma once

#include <functional>

#include "ir/program.hpp"
#include "lanewise/lang/handle.hpp"
#include "lanewise/runtime/kernel_options.hpp"

namespace lanewise::detail {

/// Checks the options and the parameters, and gives the kernel that they describe.
ir::Interface declare_kernel(const KernelOptions& options, const std::vector<Parameter>& parameters,
                             Location where);

/// Gives the kernel the code that `function` records.
ir::Program record_kernel(ir::Interface kernel, const std::function<void()>& function);

}  // namespace lanewise::detail
