// Lanewise: write a kernel once, and run it bounds-checked on any device.
//
// Include this header only. Three things are not public, and may change: names in
// `lanewise::detail`, macros that start with `LANEWISE_DETAIL_`, and the members marked "Internal",
// each of which takes or gives a `detail` type.
#pragma once

// These come before the headers that include them, which keeps a compiler's messages short.
// clang-format off
#include "lanewise/lang/var.hpp"
#include "lanewise/lang/operators.hpp"
#include "lanewise/lang/vec.hpp"
#include "lanewise/lang/record.hpp"
#include "lanewise/lang/function.hpp"
#include "lanewise/compute/signature.hpp"
// clang-format on

#include "lanewise/compute/buffer.hpp"
#include "lanewise/compute/compute_with_buffers.hpp"
#include "lanewise/compute/generic.hpp"
#include "lanewise/compute/kernel.hpp"
#include "lanewise/compute/shader.hpp"
#include "lanewise/compute/stream.hpp"
#include "lanewise/core/error.hpp"
#include "lanewise/fft/fft.hpp"
#include "lanewise/gradient/gradient.hpp"
#include "lanewise/grid/stencil.hpp"
#include "lanewise/io/files.hpp"
#include "lanewise/lang/language.hpp"
#include "lanewise/lang/quat.hpp"
#include "lanewise/lang/random_sequence.hpp"
#include "lanewise/linalg/in_kernels.hpp"
#include "lanewise/linalg/linalg.hpp"
#include "lanewise/math/cmath.hpp"
#include "lanewise/math/componentwise.hpp"
#include "lanewise/math/tilewise.hpp"
#include "lanewise/platform/device.hpp"
#include "lanewise/spatial/bvh.hpp"
#include "lanewise/spatial/mesh.hpp"
#include "lanewise/spatial/point_grid.hpp"
#include "lanewise/tensor/complex.hpp"
#include "lanewise/tensor/counting.hpp"
#include "lanewise/tensor/creation.hpp"
#include "lanewise/tensor/cumulative.hpp"
#include "lanewise/tensor/dlpack.hpp"
#include "lanewise/tensor/dtypes.hpp"
#include "lanewise/tensor/elementwise.hpp"
#include "lanewise/tensor/indexing.hpp"
#include "lanewise/tensor/manipulation.hpp"
#include "lanewise/tensor/products.hpp"
#include "lanewise/tensor/random.hpp"
#include "lanewise/tensor/reductions.hpp"
#include "lanewise/tensor/sets.hpp"
#include "lanewise/tensor/signals.hpp"
#include "lanewise/tensor/sorting.hpp"
#include "lanewise/tensor/statistics.hpp"
#include "lanewise/tensor/texture.hpp"
