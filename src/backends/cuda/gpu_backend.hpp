// The backend for any GPU with a CUDA-like driver and compiler.
#pragma once

#include "backends/cuda/compiler.hpp"
#include "backends/missing.hpp"
#include "codegen/c_family/dialect.hpp"
#include "runtime/backend.hpp"

namespace lanewise::detail::cuda {

struct GpuDescription {
  const Driver* driver;
  int device;  // The driver's own number for it.
  Compiler compiler;
  std::vector<std::string> options;
  const c_family::Dialect* dialect;
  Target target;
  std::vector<std::string> foreign_options = {};  // Empty if it does not speak CUDA C++.
  int newest_cublas = 0;  // The last major version of cuBLASLt that can serve it, if any can.
};

/// A GPU that can be used. The two attributes are the vendor's numbers for its limits.
DeviceInfo describe_gpu(std::string name, const Identity& identity, int shared_bytes_attribute,
                        int group_lanes_attribute, int subgroup_size);

/// Lists `describe(ordinal)` for each GPU, or if the driver fails, why there is none.
std::vector<Candidate> list_gpus(int count, const std::function<Candidate(int)>& describe,
                                 const Missing& missing, const char* fix);

std::unique_ptr<Backend> open_gpu(const GpuDescription& gpu);

}  // namespace lanewise::detail::cuda
