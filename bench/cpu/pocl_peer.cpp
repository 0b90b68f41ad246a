// The tiled workload in OpenCL, on PoCL. run.py builds it where OpenCL is installed.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <cstdlib>
#include <string>

#include "workloads.hpp"

using namespace workloads;

const char* const workloads::subject = "pocl";

namespace {

const char* source = R"(
kernel __attribute__((reqd_work_group_size(TILE, TILE, 1)))
void matmul(global const float* restrict a, global const float* restrict b,
            global float* restrict c, int n) {
  local float a_tile[TILE][TILE], b_tile[TILE][TILE];
  const int row = get_global_id(1), column = get_global_id(0);
  const int y = get_local_id(1), x = get_local_id(0);
  float sum = 0;
  for (int step = 0; step < n / TILE; ++step) {
    a_tile[y][x] = a[row * n + step * TILE + x];
    b_tile[y][x] = b[(step * TILE + y) * n + column];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = 0; k < TILE; ++k) sum += a_tile[y][k] * b_tile[k][x];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  c[row * n + column] = sum;
})";

void check(cl_int status) {
  if (status == CL_SUCCESS) return;
  std::fprintf(stderr, "OpenCL gave error %d.\nFix: install pocl-opencl-icd.\n", status);
  std::exit(1);
}

cl_device_id find_pocl() {
  cl_platform_id platforms[16];
  cl_uint count = 0;
  check(clGetPlatformIDs(16, platforms, &count));
  cl_device_id device = nullptr;
  for (cl_platform_id platform : std::span(platforms, std::min(count, 16U))) {
    char name[256] = {};
    check(clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof name, name, nullptr));
    if (std::string(name) != "Portable Computing Language") continue;
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, 1, &device, nullptr));
  }
  if (device == nullptr) check(CL_DEVICE_NOT_FOUND);
  return device;
}

}  // namespace

/// With any argument it only prints PoCL's version.
int main(int argc, char** /*argv*/) {
  cl_device_id device = find_pocl();
  if (argc > 1) {
    char version[256] = {};
    check(clGetDeviceInfo(device, CL_DRIVER_VERSION, sizeof version, version, nullptr));
    return std::puts(version) < 0 ? 1 : 0;
  }
  cl_context context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
  cl_command_queue queue = clCreateCommandQueue(context, device, 0, nullptr);
  cl_program program = clCreateProgramWithSource(context, 1, &source, nullptr, nullptr);
  check(clBuildProgram(program, 1, &device, ("-DTILE=" + std::to_string(tile)).c_str(), nullptr,
                       nullptr));
  cl_kernel kernel = clCreateKernel(program, "matmul", nullptr);

  constexpr std::size_t bytes = sizeof(float) * matrix * matrix;
  cl_mem buffers[3];
  for (cl_uint k = 0; k < 3; ++k) {
    buffers[k] = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, bytes,
                                input(matrix * matrix, 5 + k).data(), nullptr);
    check(clSetKernelArg(kernel, k, sizeof(cl_mem), static_cast<const void*>(&buffers[k])));
  }
  check(clSetKernelArg(kernel, 3, sizeof matrix, &matrix));

  const std::size_t lanes[] = {matrix, matrix};
  const std::size_t group[] = {tile, tile};
  const auto run = [&] {
    check(clEnqueueNDRangeKernel(queue, kernel, 2, nullptr, lanes, group, 0, nullptr, nullptr));
    check(clFinish(queue));
  };
  report("tiled", run, [&] {
    std::vector<float> result(bytes / sizeof(float));
    check(clEnqueueReadBuffer(queue, buffers[2], CL_TRUE, 0, bytes, result.data(), 0, nullptr,
                              nullptr));
    return result;
  });
}
