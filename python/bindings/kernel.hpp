// The object that `@lw.kernel` and `python2shader` give.
#pragma once

#include "bindings/convert.hpp"
#include "lanewise/compute/kernel.hpp"

namespace lanewise::python {

struct KernelObject {
  /// The kernel for these values of its `Const` parameters, which is recorded at their first use.
  Kernel specialized(const nb::list& constants) const;
  /// The same, from a dict by name.
  Kernel named(nb::handle constants) const;

  nb::object definition;        // A `lanewise._kernel.Definition`.
  std::optional<Kernel> fixed;  // Unless it has `Const` parameters.
  /// For each parameter, `Const` ones included, its role or nothing.
  std::vector<std::optional<detail::Role>> roles;
  /// For a pyshader function, that of each parameter.
  std::optional<std::vector<int>> bindings;
  /// Whether its arguments must be taken apart first. `roles` is then of the parts.
  bool has_bundles = false;
  nb::dict variants = {};
};

}  // namespace lanewise::python
