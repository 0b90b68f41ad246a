// Python's functions as C++ ones.
#pragma once

#include <nanobind/nanobind.h>

#include <memory>

namespace lanewise::python {

/// A handle to a function that can be copied and dropped without the GIL.
inline std::shared_ptr<nanobind::callable> hold(nanobind::callable function) {
  return {new nanobind::callable(std::move(function)), [](const nanobind::callable* ended) {
            const nanobind::gil_scoped_acquire gil;
            if (gil.is_valid()) delete ended;
          }};
}

}  // namespace lanewise::python
