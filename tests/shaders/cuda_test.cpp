// What the compilers tell of CUDA C++. None of this needs a GPU.
#include <fmt/format.h>

#include <algorithm>

#include "backends/cuda/foreign_compilers.hpp"
#include "backends/hip/foreign_compilers.hpp"
#include "backends/hip/functions.hpp"
#include "compute/cuda/compile.hpp"
#include "compute/cuda/program.hpp"
#include "support/devices.hpp"
#include "support/expect.hpp"

namespace lanewise::tests {
namespace {

using namespace detail;
using namespace detail::cuda_source;
using Lines = std::vector<std::string>;

std::string summary(const Type& type) {
  constexpr const char* kinds[] = {"number", "record", "pointer", "reference"};
  return fmt::format("{}{} {}/{} {}", type.is_const ? "const " : "",
                     kinds[static_cast<int>(type.kind)], type.size, type.alignment,
                     type.scalars.is_empty() ? "?" : type.scalars.describe());
}

class CudaSource : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    const cuda::Compiler library = is_hip() ? hip::load_hiprtc() : cuda::load_nvrtc();
    if (!library.error.empty()) GTEST_SKIP() << library.error;
    compilers = is_hip() ? hip::foreign_compilers(library, GetParam())
                         : cuda::foreign_compilers(library, 80);
    if (GetParam() == "nvcc") compilers.erase(compilers.begin());
    if (compilers.empty()) GTEST_SKIP() << "nvcc is not installed";
    compilers.resize(1);
  }
  static bool is_hip() { return GetParam().starts_with("gfx"); }

  std::shared_ptr<const Program> read(const std::string& text, const ShaderOptions& options = {}) {
    return build(Source(text, options), compilers);
  }
  Lines parameters(const std::string& text, const ShaderOptions& options = {}) {
    const std::shared_ptr<const Program> program = read(text, options);
    Lines lines;
    for (const Type& type : program->parameters) lines.push_back(summary(type));
    return lines;
  }

  std::vector<CudaCompiler> compilers;
};
INSTANTIATE_TEST_SUITE_P(, CudaSource, testing::Values("nvrtc", "nvcc", "gfx90a"),
                         [](const auto& each) { return each.param; });

TEST_P(CudaSource, TypesAreSeenThroughTypedefsMacrosAndStructs) {
  const char* text = R"(
    #include <cuda_bf16.h>
    #include <cuda_fp16.h>
    #include <stdint.h>
    #define IN(T) const T* __restrict__
    typedef double real;
    enum class Mode : short { a };
    struct Cell { int n; float at[3]; double* more; };
    struct Closed { __device__ Closed() {} float x; };
    struct Undefined;
    __global__ void f(int64_t, real, bool, Mode, half, Cell, IN(real), const Cell&, float4*,
                      const half2*, __nv_bfloat16*, uint8_t rows[][6], Closed*, Undefined*,
                      char* const, volatile unsigned*, float**) {})";
  EXPECT_EQ(parameters(text, {.entry = "f"}),
            (Lines{"number 8/8 int64", "number 8/8 float64", "number 1/1 bool", "number 2/2 int16",
                   "number 2/2 float16", "record 24/8 int32 and uint64 and float32",
                   "const pointer 8/8 float64", "const reference 24/8 int32 and uint64 and float32",
                   "pointer 16/16 float32", "const pointer 4/4 float16", "pointer 2/2 bfloat16",
                   "pointer 6/1 uint8", "pointer 4/4 ?", "pointer 0/1 ?", "pointer 1/1 ?",
                   "pointer 4/4 uint32", "pointer 8/8 uint64"}));
}

TEST_P(CudaSource, ManyParametersAndNone) {
  std::string list = "float* p";
  for (int k = 0; k < 150; ++k) list += fmt::format(", Wide<{}> w{}", k, k);
  const Lines lines = parameters(
      "template <int> struct Wide { short a, b; };\n__global__ void f(" + list + ") {}", {"f"});
  ASSERT_EQ(lines.size(), 151);
  EXPECT_EQ(lines.back(), "record 4/2 int16");
  EXPECT_EQ(parameters("__global__ void f(void) {}", {"f"}), Lines());
}

constexpr const char* kinds = R"(
  __global__ void declared(int* x);
  __global__ void declared(int* x) {}
  static __global__ void __launch_bounds__(64) hidden(short* x) {}
  namespace { __global__ void unnamed(long* x) {} }
  namespace sea { namespace deep { __global__ void inner(float* x) {} } }
  namespace sea { extern "C" __global__ void plain(double* x) {} }
  template <class T, int N = 2> __global__ void step(T (*x)[N]) {}
  __global__ void twin(float* a, int* b, float* c) {}
  __global__ void twin(float* a, int* b, int* c) {}
  // __global__ void ghost(int* x) {}
  __global__ void wrapped(char* x, int* y) {}
  void wrapped(int n) {}
  template <class T> __device__ void unused(T) { never_declared = 1; }
  __device__ void helper(int* x) {}
)";

TEST_P(CudaSource, EveryKindOfKernelCanBeTheEntry) {
  const std::vector<std::array<std::string, 3>> cases = {
      {"declared", "declared(int*)", "pointer 4/4 int32"},
      {"hidden", "hidden(short*)", "pointer 2/2 int16"},
      {"unnamed", "unnamed(long*)", "pointer 8/8 int64"},
      {"inner", "sea::deep::inner(float*)", "pointer 4/4 float32"},
      {"wrapped", "wrapped(char*, int*)", "pointer 4/4 int32"},
      {"plain", "plain", "pointer 8/8 float64"},
      {"step<double, 3>", "step<double, 3>(double (*) [3])", "pointer 24/8 float64"},
      {"twin(float*, int*, float*)", "twin(float*, int*, float*)", "pointer 4/4 float32"},
      {"twin(float*, int*, int*)", "twin(float*, int*, int*)", "pointer 4/4 int32"}};
  for (const auto& [entry, symbol, last] : cases) {
    const std::shared_ptr<const Program> program = read(kinds, {entry});
    EXPECT_EQ(readable(program->symbol), symbol);
    EXPECT_EQ(summary(program->parameters.back()), last) << entry;
  }
}

TEST_P(CudaSource, AWrongEntryIsRefusedWithTheRightOnes) {
  LANEWISE_EXPECT_ERROR(ValueError, read(kinds, {"ghost"}), "no entry point \"ghost\"",
                        "declared, hidden, plain, sea::deep::inner, twin(float*, int*, float*), "
                        "twin(float*, int*, int*), unnamed, wrapped;");
  LANEWISE_EXPECT_ERROR(ValueError, read(kinds, {"twin"}), "more than one", "twin(float*, int*");
  LANEWISE_EXPECT_ERROR(ValueError, read(kinds), "more than one entry point.");
  LANEWISE_EXPECT_ERROR(ValueError, read(kinds, {"step"}), "step<float>");
  LANEWISE_EXPECT_ERROR(ValueError, read(kinds, {"helper"}), "no entry point");
  LANEWISE_EXPECT_ERROR(CompileError, read(kinds, {"step<unknown>"}), "unknown");
}

TEST_P(CudaSource, MacrosAndLineEndingsKeepTheLinesNumbers) {
  const ShaderOptions options = {.constants = {{"N", 3}}, .defines = {{"T", "unsigned short"}}};
  EXPECT_EQ(parameters("// a\r__global__ void f(T (*x)[N]) { // b\r\n} // c \\", options),
            Lines{"pointer 6/2 uint16"});
  LANEWISE_EXPECT_ERROR(CompileError,
                        read("// a\r__global__ void f(T* x) {\r\n  *x = missing + N;\n}", options),
                        is_hip() ? "kernel.cu:3" : "kernel.cu(3)", "missing");
  LANEWISE_EXPECT_ERROR(CompileError, read("#include \"absent.h\"\n"), "absent.h",
                        "include option");
}

TEST_P(CudaSource, VariablesHaveTheirTypes) {
  const std::shared_ptr<const Program> program = read(R"(
    __constant__ float weights[2][3];
    namespace sea { __device__ long long count; }
    __shared__ int common[4];
    __global__ void f(float* x) {
      static __device__ int local;
      common[threadIdx.x] = ++local;
      __syncthreads();
      *x = weights[1][2] + sea::count + common[1];
    })",
                                                      {"f"});
  Lines lines;
  for (const Variable& variable : program->variables)
    lines.push_back(variable.name + ": " + summary(variable.type));
  std::ranges::sort(lines);
  EXPECT_EQ(lines, (Lines{"sea::count: reference 8/8 int64", "weights: reference 24/4 float32"}));
}

TEST_P(CudaSource, ParametersAreQuotedAsDeclared) {
  const Source source(R"(
    #define OUT float* __restrict__
    template <class A, class B> struct Pair {};
    template <class T> __global__ void f(Pair<T, int>, float*);
    template <class T> __global__ void __launch_bounds__(32) f(Pair<T, int> both, // note
                                                               OUT result) {})",
                      {});
  EXPECT_EQ(declarations_of(source, compilers[0], {"f<int>", ""}, 2),
            (Lines{"Pair<T, int> both", "float* __restrict__ result"}));
}

TEST_P(CudaSource, AFileWithEverydayHeadersAndAMainCompiles) {
  const char* text = R"(
    #include <assert.h>
    #include <cfloat>
    #include <climits>
    #include <cmath>
    #include <cooperative_groups.h>
    #include <cstdint>
    #include <cuda.h>
    #include <cuda_runtime.h>
    #include <device_launch_parameters.h>
    #include <stdio.h>
    #include <stdlib.h>
    #include <type_traits>
    static_assert(FLT_MAX == 3.40282347e38f && DBL_EPSILON == 2.220446049250313e-16, "");
    static_assert(INT_MIN == -2147483648LL && sizeof(std::int64_t) == 8, "");
    __global__ void f(float* x, std::uint32_t n, uint m) {
      assert(x != NULL && (std::is_same<int, int32_t>::value));
      float sum = std::sqrt(x[n]) + M_PI;
      for (int k = warpSize / 2; k > 0; k /= 2) sum += __shfl_down_sync(0xffffffff, sum, k);
      __syncwarp();
      cooperative_groups::this_thread_block().sync();
      if (__any_sync(0xffffffff, sum < INFINITY)) printf("%f\n", sum);
    }
    int main() {
      float* host = (float*)malloc(4);
      float* x;
      if (cudaMalloc(&x, 4) != cudaSuccess) exit(EXIT_FAILURE);
      cudaMemcpy(x, host, 4, cudaMemcpyHostToDevice);
      f<<<dim3(1, 2), 32>>>(x, 0, 0);
      cudaDeviceSynchronize();
      fprintf(stderr, "done\n");
      free(host);
    })";
  EXPECT_EQ(parameters(text, {.entry = "f", .defines = {{"A", "1"}}}),
            (Lines{"pointer 4/4 float32", "number 4/4 uint32", "number 4/4 uint32"}));
}

TEST_P(CudaSource, TheToolkitsLibrariesAreFound) {
  if (is_hip() || compilers[0].folders.size() < 2) GTEST_SKIP() << "it has no CUB";
  const char* text = R"(
    #include <stdint.h>
    #include <stdio.h>
    #include <limits.h>
    #include <math.h>
    #include <cub/warp/warp_reduce.cuh>
    #include <cuda/std/array>
    #include <curand_kernel.h>
    #include <limits>
    #include <mma.h>
    __global__ void f(cuda::std::array<float, 3> a, float* x) {
      __shared__ cub::WarpReduce<float>::TempStorage room;
      nvcuda::wmma::fragment<nvcuda::wmma::accumulator, 16, 16, 16, float> tile;
      curandState state;
      curand_init(1, 0, 0, &state);
      *x = cub::WarpReduce<float>(room).Sum(curand_uniform(&state)) + std::numeric_limits<int>::max();
    })";
  EXPECT_EQ(parameters(text), (Lines{"record 12/4 float32", "pointer 4/4 float32"}));
  EXPECT_TRUE(read(text)->variables.empty());
}

TEST(CudaCompilers, NvccTakesTheHostCodeThatNvrtcRefuses) {
  const cuda::Compiler nvrtc = cuda::load_nvrtc();
  if (!nvrtc.error.empty()) GTEST_SKIP() << nvrtc.error;
  const std::vector<CudaCompiler> compilers = cuda::foreign_compilers(nvrtc, 80);
  const std::string text = "#include <vector>\nstd::vector<int> list;\n__global__ void f(int n) {";
  LANEWISE_EXPECT_ERROR(CompileError,
                        build(Source(text + "}", {"f"}), std::span(compilers).first(1)), "vector",
                        "nvcc");
  if (compilers.size() == 1) GTEST_SKIP() << "nvcc is not installed";
  EXPECT_EQ(build(Source(text + "}", {"f"}), compilers)->symbol, "_Z1fi");
  LANEWISE_EXPECT_ERROR(CompileError, build(Source(text + "typo; }", {"f"}), compilers),
                        "\"f\": nvcc failed", "kernel.cu(3)", "typo");
}

TEST(CudaCompilers, AGpuNewerThanTheCompilerGetsPtxThatReadsItsVariables) {
  const cuda::Compiler nvrtc = cuda::load_nvrtc();
  if (!nvrtc.error.empty()) GTEST_SKIP() << nvrtc.error;
  const Source source("static __constant__ int c = 5; __global__ void f(int* x) { *x = c; }", {});
  const std::shared_ptr<const Program> program = build(source, cuda::foreign_compilers(nvrtc, 990));
  EXPECT_NE(program->image.find(".entry _Z1fPi"), std::string::npos);
  EXPECT_NE(program->image.find("ld.const"), std::string::npos);
}

TEST(CudaOptions, MistakesAreFoundWithoutACompiler) {
  const auto make = [](const ShaderOptions& options, std::string_view text = "GAINS") {
    Shader::cuda(text, options);
  };
  LANEWISE_EXPECT_ERROR(ValueError, make({.constants = {{"GAIN", 1}}}), "no constant \"GAIN\"");
  LANEWISE_EXPECT_ERROR(ValueError, make({.constants = {{"GAINS", NAN}}}), "finite");
  LANEWISE_EXPECT_ERROR(ValueError,
                        make({.constants = {{"GAINS", 1}}, .defines = {{"GAINS", "2"}}}), "twice");
  LANEWISE_EXPECT_ERROR(ValueError, make({.block = Xyz{64, 32}}), "64 x 32 x 1", "1024");
  LANEWISE_EXPECT_ERROR(ValueError, make({.include = {"/no/such"}}), "/no/such", "not a folder");
  LANEWISE_EXPECT_ERROR(ValueError, make({.shared_bytes = -1}), "-1 bytes");
  LANEWISE_EXPECT_ERROR(ValueError, make({}, std::string_view("a\0b", 3)), "UTF-8");
  for (const char* entry : {"f; int x", "f\n#error", "f)>(", "f//", " ", "(int)"})
    LANEWISE_EXPECT_ERROR(ValueError, make({entry}), "is given the entry point");
}

}  // namespace
}  // namespace lanewise::tests
