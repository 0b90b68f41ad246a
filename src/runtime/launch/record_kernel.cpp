#include "runtime/launch/record_kernel.hpp"

#include "core/report.hpp"
#include "lang/recorder.hpp"

namespace lanewise::detail {

ir::Interface declare_kernel(const KernelOptions& options, const std::vector<Parameter>& parameters,
                             Location where) {
  ir::Interface kernel;
  kernel.name = options.name;
  kernel.sites = {{where.file, where.line}};
  kernel.parameter_count = static_cast<int>(parameters.size());
  kernel.group = options.group;
  kernel.rank = options.group.rank();
  kernel.bounds = options.bounds;
  kernel.is_users = !options.as_written;
  if (kernel.parameter_count > ir::max_parameters) {
    throw CompileError(fmt::format("{} has {} parameters, and the limit is {}.", kernel.describe(),
                                   parameters.size(), ir::max_parameters),
                       "gather values into a struct without arrays, which counts as one.");
  }
  if (!options.parameters.empty() && options.parameters.size() != parameters.size()) {
    throw ValueError(fmt::format("{} has {} parameters, but {} names for them.", kernel.describe(),
                                 parameters.size(), options.parameters.size()),
                     "name every parameter, or none.");
  }
  if (options.group.size() == 0) {
    throw ValueError(fmt::format("{} has the group size {}.", kernel.describe(),
                                 lanewise::to_string(options.group)),
                     "give every axis at least one lane.");
  }
  for (const Parameter& parameter : parameters) {
    const std::size_t k = kernel.arrays.size();
    if (parameter.element == nullptr || parameter.rank < 0 || parameter.rank > max_rank) {
      throw ValueError(
          fmt::format("{}: parameter {} has {}.", kernel.describe(), k + 1,
                      parameter.element == nullptr ? "no type"
                                                   : fmt::format("the rank {}", parameter.rank)),
          fmt::format("make it with lw::Parameter's functions, and 0 to {} axes.", max_rank));
    }
    kernel.arrays.push_back({.name = options.parameters.empty() ? fmt::format("argument {}", k + 1)
                                                                : '"' + options.parameters[k] + '"',
                             .role = parameter.role,
                             .element = *parameter.element,
                             .rank = parameter.rank});
  }
  return kernel;
}

ir::Program record_kernel(ir::Interface kernel, const std::function<void()>& function) {
  ir::Builder builder(std::move(kernel));
  {
    Recorder recorder(builder);
    function();
    recorder.finish();
  }
  return builder.finish();
}

}  // namespace lanewise::detail
