// The extension module, `lanewise._core`.
#include "backends/cuda/toolkit.hpp"
#include "bindings/gil.hpp"
#include "bindings/subjects.hpp"

namespace {

namespace nb = nanobind;

std::vector<std::string> import_path() {
  const nb::object os = nb::module_::import_("os");
  std::vector<std::string> folders;
  for (const nb::handle entry : nb::module_::import_("sys").attr("path")) {
    if (!nb::isinstance<nb::str>(entry) || nb::len(entry) == 0) continue;
    folders.emplace_back(nb::cast<nb::bytes>(os.attr("fsencode")(entry)).c_str());
  }
  return folders;
}

}  // namespace

NB_MODULE(_core, module) {
  // Kernels and tensors in a script's globals may outlive the module.
  nanobind::set_leak_warnings(false);
  lanewise::python::spare_daemon_threads();
  module.doc() = "The compiled part of Lanewise. Import its names from `lanewise`.";
  module.attr("version") = LANEWISE_VERSION;
  lanewise::detail::cuda::set_package_folders(import_path());
#define LANEWISE_BIND_SUBJECT(name) lanewise::python::bind_##name(module);
  LANEWISE_SUBJECTS(LANEWISE_BIND_SUBJECT)
}
