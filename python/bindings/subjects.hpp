// The parts of the module, each in the file of its name. To add one, write `bind_NAME` in NAME.cpp
// and list it here, after the subjects whose classes it uses.
#pragma once

#include <nanobind/nanobind.h>

// clang-format off
#define LANEWISE_SUBJECTS(X) \
  X(errors)                  \
  X(public_calls)            \
  X(dtypes)                  \
  X(devices)                 \
  X(tensor)                  \
  X(elementwise)             \
  X(creation)                \
  X(manipulation)            \
  X(reductions)              \
  X(indexing)                \
  X(algorithms)              \
  X(statistics)              \
  X(fft)                     \
  X(files)                   \
  X(dlpack)                  \
  X(buffer)                  \
  X(pointers)                \
  X(gradients)               \
  X(boundary)                \
  X(recorder)                \
  X(recorder_algebra)        \
  X(linalg)                  \
  X(sparse)                  \
  X(repeat_while)            \
  X(random)                  \
  X(spatial)                 \
  X(quat)                    \
  X(kernel)                  \
  X(communicator)            \
  X(grid)                    \
  X(library)                 \
  X(textures)                \
  X(shaders)                 \
  X(compute_with_buffers)
// clang-format on

namespace lanewise::python {

#define LANEWISE_DECLARE_SUBJECT(name) void bind_##name(nanobind::module_& module);
LANEWISE_SUBJECTS(LANEWISE_DECLARE_SUBJECT)
#undef LANEWISE_DECLARE_SUBJECT

}  // namespace lanewise::python
