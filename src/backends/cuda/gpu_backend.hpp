// The backend for any GPU with a CUDA-like driver and compiler.
#pragma once

#include "backends/cuda/compiler.hpp"
#include "backends/missing.hpp"
#include "codegen/c_family/dialect.hpp"
#include "runtime/driver/backend.hpp"

namespace lanewise::detail::cuda {

struct GpuDescription {
  const Driver* driver;
  int device;  // The driver's own number for it.
  Compiler compiler;
  std::vector<std::string> options;
  const c_family::Dialect* dialect;
  Target target;
  std::function<std::vector<CudaCompiler>()> foreign_compilers;
  std::int64_t shared_bytes;  // The most that a block can have.
  int newest_cublas = 0;      // The last major version of cuBLASLt that can serve it, if any can.
  int capability = 0;         // Of NVIDIA's, such as 90.
  /// For a GPU that runs only code from files, since `compiler` has an error.
  std::string compiler_fix = {};
};

/// A GPU that can be used. The two attributes are the vendor's numbers for its limits.
DeviceInfo describe_gpu(std::string name, const Identity& identity, int shared_bytes_attribute,
                        int group_lanes_attribute, int subgroup_size);

/// Lists `describe(ordinal)` for each GPU, or if the driver fails, why there is none.
std::vector<Candidate> list_gpus(int count, const std::function<Candidate(int)>& describe,
                                 const Missing& missing, const char* fix);

/// Lists a GPU that can be used.
Candidate offer_gpu(const DeviceInfo& info, const GpuDescription& gpu);

/// The compilers of the first GPU that has been listed, if any has. It starts no driver.
std::vector<CudaCompiler> compilers_of_listed_gpu();

}  // namespace lanewise::detail::cuda
