// A CUDA program that calls Lanewise on its own memory, in its own stream, and inside its own graph
// capture. Build it with: nvcc -std=c++20 inside_cuda.cu $(pkg-config --cflags --libs lanewise)
#include <cuda_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <lanewise/lanewise.hpp>
#include <vector>

namespace lw = lanewise;

namespace {

constexpr int rows = 300, columns = 500;

void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  std::fprintf(stderr, "CUDA failed: %s\n", cudaGetErrorString(status));
  std::exit(1);
}

/// The program's own kernel.
__global__ void add_column(float* image, std::size_t pitch) {
  image[blockIdx.x * pitch + threadIdx.x] += static_cast<float>(threadIdx.x);
}

/// What each turn does to one pixel, on the host.
float after_turns(int turns, int column) {
  float pixel = 0;
  for (int turn = 0; turn < turns; ++turn) pixel = (pixel + static_cast<float>(column)) / 2 + 1;
  return pixel;
}

}  // namespace

int main() {
  if (int gpus = 0; cudaGetDeviceCount(&gpus) != cudaSuccess || gpus == 0) {
    std::puts("There is no NVIDIA GPU.");
    return 77;
  }
  cudaStream_t stream = nullptr;
  float* pixels = nullptr;
  std::size_t row_bytes = 0;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  check(cudaMallocPitch(&pixels, &row_bytes, columns * sizeof(float), rows));
  check(cudaMemsetAsync(pixels, 0, rows * row_bytes, stream));
  const std::size_t pitch = row_bytes / sizeof(float);

  const lw::Device gpu("cuda:0");
  std::vector<float> sums(rows);
  {
    // From here on, this thread's work goes to the program's stream.
    const lw::Stream adopted = lw::Stream::from_native(gpu, stream);
    const auto on_stream = adopted.use();
    const lw::Tensor image = lw::from_pointer(
        gpu, pixels, {rows, columns},
        {.strides = {pitch, 1}, .deleter = [](void* ended) { check(cudaFree(ended)); }});
    const lw::Kernel halve = [](lw::InOut<float, 2> x) {
      auto [i, j] = lw::index<2>();
      x(i, j) = x(i, j) / 2;
    };
    // A launch can join a capture as it is. Tensors' operations are recorded first.
    const lw::Tensor row_sums = lw::zeros(rows, lw::float32, gpu);
    const lw::Graph brighten_and_sum = lw::Graph::record(gpu, [&] {
      image += 1;
      row_sums.assign(lw::sum(image, {.axis = 1}));
    });
    const auto turn = [&] {
      add_column<<<rows, columns, 0, stream>>>(pixels, pitch);
      halve.launch({rows, columns}, image);
      brighten_and_sum.launch();
    };

    turn();

    cudaGraph_t graph = nullptr;
    cudaGraphExec_t replay = nullptr;
    check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    turn();
    check(cudaStreamEndCapture(stream, &graph));
    check(cudaGraphInstantiate(&replay, graph));
    for (int k = 0; k < 4; ++k) check(cudaGraphLaunch(replay, stream));

    // The program reads Lanewise's memory too.
    check(cudaMemcpyAsync(sums.data(), lw::pointer_of<float>(row_sums), rows * sizeof(float),
                          cudaMemcpyDeviceToHost, stream));
    adopted.synchronize();  // It would throw a kernel's fault.
    check(cudaGraphExecDestroy(replay));
    check(cudaGraphDestroy(graph));
  }
  check(cudaStreamDestroy(stream));

  float expected = 0;  // Every sum is exact.
  for (int column = 0; column < columns; ++column) expected += after_turns(5, column);
  int wrong = 0;
  for (const float sum : sums) wrong += sum != expected ? 1 : 0;
  std::printf("After five turns each row sums to %g, and %d rows do not.\n", expected, wrong);
  return wrong == 0 ? 0 : 1;
}
