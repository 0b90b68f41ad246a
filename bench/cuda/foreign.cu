// Run as a Shader by foreign.cpp, and as a RawKernel by peer.py.

// Bound by memory.
extern "C" __global__ void heat(float k, const float* __restrict__ u, float* __restrict__ next, int n) {
  const int j = blockIdx.x * blockDim.x + threadIdx.x, i = blockIdx.y * blockDim.y + threadIdx.y;
  if (i < 1 || j < 1 || i >= n - 1 || j >= n - 1) return;
  const int p = i * n + j;
  next[p] = u[p] + k * (u[p - n] + u[p + n] + u[p - 1] + u[p + 1] - 4.0f * u[p]);
}

// Bound by arithmetic. It converges to 2 * x.
extern "C" __global__ void series(const float* __restrict__ x, float* __restrict__ sum, int terms) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const float first = x[i];
  float total = 0;
  for (int k = 0; k < terms; ++k) total = 0.5f * total + first;
  sum[i] = total;
}

extern "C" __global__ void kernel(float a, const float* x, float* y, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] += a * x[i];
}
