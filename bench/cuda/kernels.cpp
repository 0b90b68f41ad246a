// Plainly written kernels, one element a lane, beside hand-written CUDA.
#include <cmath>

#include "cuda/raw_cuda.hpp"
#include "heat.hpp"
#include "histogram.hpp"
#include "measure.hpp"
#include "nbody.hpp"

namespace lanewise::bench {
namespace {

constexpr int large = 1 << 28;

void measure_add(const Device& device, const std::string& workload, int n, int shift) {
  const Kernel add = [](InOut<float> a, In<float> b) {
    auto i = index();
    a[i] += b[i];
  };
  const Buffer<float> a = random_floats(device, n + shift, 1).slice(shift, n + shift);
  const Buffer<float> b = random_floats(device, n, 2);
  add.launch(n, a, b);
  require(holds_in_samples(a,
                           [&](std::int64_t i, float got) {
                             return got == random_float(i + shift, 1) + random_float(i, 2);
                           }),
          workload);
  compare(device, workload, 10, {{"lanewise", [&] { add.launch(n, a, b); }}});
}

void measure_chain(const Device& device) {
  const Kernel chain = [](In<float> a, In<float> b, In<float> c, Out<float> out) {
    auto i = index();
    out[i] = tanh(a[i] * b[i] + c[i]) * 0.5f + sqrt(a[i]);
  };
  const Buffer<float> a = random_floats(device, large, 1);
  const Buffer<float> b = random_floats(device, large, 2);
  const Buffer<float> c = random_floats(device, large, 3);
  const Buffer<float> out(device, large);
  compare(device, "tanh chain", 10, {{"lanewise", [&] { chain.launch(large, a, b, c, out); }}});
  require(
      holds_in_samples(
          out,
          [](std::int64_t i, float got) {
            const double x = random_float(i, 1);
            return std::abs(got - (std::tanh(x * random_float(i, 2) + random_float(i, 3)) * 0.5 +
                                   std::sqrt(x))) < 1e-6;
          }),
      "tanh chain");
}

void measure_heat(const Device& device, const RawCuda& raw, const std::string& workload, int rows,
                  int columns) {
  const cuda::Handle plain = raw.load(R"(
    extern "C" __global__ void kernel(float k, const float* __restrict__ u, float* __restrict__ next, int rows, int n) {
      int j = blockIdx.x * blockDim.x + threadIdx.x, i = blockIdx.y * blockDim.y + threadIdx.y, p = i * n + j;
      if (i >= rows || j >= n) return;
      if (i > 0 && j > 0 && i < rows - 1 && j < n - 1) {
        next[p] = u[p] + k * (u[p - n] + u[p + n] + u[p - 1] + u[p + 1] - 4.0f * u[p]);
      } else {
        next[p] = u[p];
      }
    })");
  const Buffer<float> u =
      random_floats(device, std::int64_t{rows} * columns, 1).reshape({rows, columns});
  const Buffer<float> next(device, u.shape());
  const Kernel checked = heat_kernel(Bounds::report);
  const Kernel unchecked = heat_kernel(Bounds::unchecked);
  std::vector<Subject> subjects = {
      {"lanewise", [&] { checked.launch(u.shape(), 0.1f, u, next); }},
      {"unchecked", [&] { unchecked.launch(u.shape(), 0.1f, u, next); }}};
  for (const RawCuda::Size block : {RawCuda::Size{32, 8}, {64, 4}, {128, 4}, {256, 1}}) {
    subjects.push_back({"cuda", [&, block] {
                          raw.launch(plain, {(columns - 1) / block.x + 1, (rows - 1) / block.y + 1},
                                     block, 0.1f, RawCuda::address(u), RawCuda::address(next), rows,
                                     columns);
                        }});
  }
  for (const Subject& subject : subjects) {
    next.write(random_floats(device, std::int64_t{rows} * columns, 2));
    subject.work();
    require(is_heat_step(next), workload);
  }
  compare(device, workload, 10, subjects);
}

void measure_gather(const Device& device, const std::string& workload, unsigned table_size) {
  constexpr int n = 1 << 26;
  const auto make = [](Bounds bounds) {
    return Kernel({.bounds = bounds}, [](In<float> table, In<int> order, Out<float> out) {
      out[index()] = table[order[index()]];
    });
  };
  const Buffer<float> table = random_floats(device, table_size, 1);
  const Buffer<int> order(device, n);
  const Buffer<float> out(device, n);
  Kernel([&](Out<int> chosen) {
    chosen[index()] = scramble(cast<unsigned>(index()), 2) % table_size;
  }).launch(n, order);
  const Kernel checked = make(Bounds::report);
  const Kernel unchecked = make(Bounds::unchecked);
  compare(device, workload, 10,
          {{"unchecked", [&] { unchecked.launch(n, table, order, out); }},
           {"lanewise", [&] { checked.launch(n, table, order, out); }}});
  require(holds_in_samples(
              out,
              [&](std::int64_t i, float got) {
                return got == random_float(scramble(static_cast<unsigned>(i), 2) % table_size, 1);
              }),
          workload);
}

void measure_nbody(const Device& device, const RawCuda& raw) {
  constexpr int n = 135001;
  const cuda::Handle plain = raw.load(R"(
    extern "C" __global__ void __launch_bounds__(256) kernel(const float4* __restrict__ bodies, float3* __restrict__ out, int n) {
      __shared__ float4 tile[256];
      const float4 none = {0, 0, 0, 0};
      int i = blockIdx.x * 256 + threadIdx.x;
      float4 own = i < n ? bodies[i] : none;
      float3 sum = {0, 0, 0};
      for (int start = 0; start < n; start += 256) {
        tile[threadIdx.x] = start + threadIdx.x < n ? bodies[start + threadIdx.x] : none;
        __syncthreads();
        for (int k = 0; k < 256; ++k) {
          float4 other = tile[k];
          float x = other.x - own.x, y = other.y - own.y, z = other.z - own.z;
          float inverse = 0.01f + x * x + y * y + z * z;
          asm("rsqrt.approx.ftz.f32 %0, %0;" : "+f"(inverse));
          float scale = other.w * inverse * inverse * inverse;
          sum.x += x * scale, sum.y += y * scale, sum.z += z * scale;
        }
        __syncthreads();
      }
      if (i < n) out[i] = sum;
    })");
  std::vector<nbody::Body> host(n);
  for (int i = 0; i < n; ++i)
    host[i] = {{random_float(i, 1), random_float(i, 2), random_float(i, 3)},
               random_float(i, 4) / n};
  const Buffer<nbody::Body> bodies(device, host);
  const Buffer<nbody::Vec3> ours(device, n);
  const Buffer<nbody::Vec3> theirs(device, n);
  const Kernel kernel = nbody::make_kernel();
  compare(device, "n-body", 2,
          {{"lanewise", [&] { kernel.launch(nbody::groups_for(n), bodies, ours); }},
           {"cuda", [&] {
              raw.launch(plain, {(n + 255) / 256}, {256}, RawCuda::address(bodies),
                         RawCuda::address(theirs), n);
            }}});
  const std::vector<nbody::Vec3> expected = theirs.read();
  require(holds_in_samples(ours,
                           [&](std::int64_t i, nbody::Vec3 got) {
                             return length(got - expected[i]) < 1e-4 && length(got) > 0;
                           }),
          "n-body");
}

void measure_histogram(const Device& device, const RawCuda& raw) {
  constexpr unsigned groups = 2048;
  const cuda::Handle plain = raw.load(R"(
    extern "C" __global__ void __launch_bounds__(256) kernel(const unsigned char* __restrict__ data, unsigned* counts, int n) {
      __shared__ unsigned partial[256];
      partial[threadIdx.x] = 0;
      __syncthreads();
      for (int k = blockIdx.x * 256 + threadIdx.x; k < n; k += gridDim.x * 256) atomicAdd(&partial[data[k]], 1u);
      __syncthreads();
      atomicAdd(&counts[threadIdx.x], partial[threadIdx.x]);
    })");
  const Buffer<std::uint8_t> data(device, large);
  Kernel([](Out<std::uint8_t> out) {
    out[index()] = scramble(cast<unsigned>(index()), 1);
  }).launch(large, data);
  const Buffer<unsigned> ours(device, histogram::bins);
  const Buffer<unsigned> theirs(device, histogram::bins);
  const Kernel kernel = histogram::make_kernel();
  compare(device, "histogram", 10,
          {{"lanewise", [&] { kernel.launch(Groups{groups}, data, ours); }},
           {"cuda", [&] {
              raw.driver.set_bytes(RawCuda::address(theirs), 0, sizeof(unsigned) * histogram::bins,
                                   raw.stream);
              raw.launch(plain, {groups}, {256}, RawCuda::address(data), RawCuda::address(theirs),
                         large);
            }}});
  std::vector<unsigned> expected(histogram::bins);
  for (unsigned i = 0; i < large; ++i) ++expected[scramble(i, 1) % histogram::bins];
  require(ours.read() == expected && theirs.read() == expected, "histogram");
}

}  // namespace

void measure_kernels(const Device& device, const RawCuda& raw) {
  measure_add(device, "add", large, 0);
  measure_add(device, "add, odd size", large - 3, 0);
  measure_add(device, "add, misaligned", large - 1, 1);
  measure_chain(device);
  measure_heat(device, raw, "heat", 16384, 16384);
  measure_heat(device, raw, "heat, odd size", 16383, 16385);
  measure_gather(device, "gather", 1 << 26);
  measure_gather(device, "gather, cached", 1 << 12);
  measure_nbody(device, raw);
  measure_histogram(device, raw);
}

}  // namespace lanewise::bench
