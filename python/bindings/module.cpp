// The extension module, `lanewise._core`.
#include "bindings/subjects.hpp"

NB_MODULE(_core, module) {
  // Kernels and tensors in a script's globals may outlive the module.
  nanobind::set_leak_warnings(false);
  module.doc() = "The compiled part of Lanewise. Import its names from `lanewise`.";
  module.attr("version") = LANEWISE_VERSION;
#define LANEWISE_BIND_SUBJECT(name) lanewise::python::bind_##name(module);
  LANEWISE_SUBJECTS(LANEWISE_BIND_SUBJECT)
}
