// A warm launch allocates nothing. This replaces `operator new`, so it is a program of its own.
#include <cstdlib>
#include <new>

#include "support/devices.hpp"

namespace {

thread_local int allocations = 0;

}  // namespace

void* operator new(std::size_t bytes) {
  ++allocations;
  if (void* memory = std::malloc(bytes == 0 ? 1 : bytes)) return memory;
  throw std::bad_alloc();
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*bytes*/) noexcept { std::free(memory); }

namespace lanewise::tests {
namespace {

LANEWISE_DEVICE_SUITE(Allocations);

TEST_P(Allocations, AWarmLaunchMakesNoneEvenWithNewSizesAndValues) {
  if (GetParam() != "cuda" && GetParam() != "cpu")
    GTEST_SKIP() << "this device does not promise it";
  const Kernel gather = [](I32 shift, In<float> x, In<int> order, Out<float> out) {
    out[lw::index()] = x[order[lw::index()] + shift] + lw::index() / shift;
  };
  const Buffer<float> x(device(), 200);
  const Buffer<int> order(device(), 200);
  const Buffer<float> out(device(), 200);
  for (int n = 1; n <= 20; ++n) gather.launch(n, n, x, order, out);
  const int before = allocations;
  for (int n = 21; n <= 100; ++n) gather.launch(n, n, x, order, out);
  EXPECT_EQ(allocations, before);
}

TEST_P(Allocations, NorDoesAGenericLaunchThatFindsItsKernel) {
  if (GetParam() != "cuda" && GetParam() != "cpu")
    GTEST_SKIP() << "this device does not promise it";
  const auto fill = [](const AnyLanes& lanes, const Shape& factors, const Value& value,
                       const AnyArray& out) { out[lanes.index()] = value * factors[1]; };
  const Buffer<float> out(device(), 200);
  const auto launch = [&](int n) {
    launch_generic({.name = "a name that no short string holds"}, n, fill, fixed(Shape{2, 3}), n,
                   as_inout(out));
  };
  for (int n = 1; n <= 20; ++n) launch(n);
  const int before = allocations;
  for (int n = 21; n <= 100; ++n) launch(n);
  EXPECT_EQ(allocations, before);
  EXPECT_EQ(out.read()[99], 300);
}

TEST_P(Allocations, NorDoesALaunchOfCuda) {
  if (GetParam() != "cuda") GTEST_SKIP() << "this device does not promise it";
  const Shader shader = Shader::cuda("__global__ void f(int n, float dt, int2 at, float4* x) {}");
  struct At {
    int x, y;
  };
  const Buffer<float> x(device(), 4);
  const Shader plain = Shader::cuda("__global__ void f(long n, float* x) {}");
  const auto launch = [&](int n) {
    shader.launch(n, {{0, n}, {1, 0.5}, {2, At{n, n}}, {3, x}});
    plain.launch(n, {{0, n}, {1, x}});
  };
  for (int n = 1; n <= 20; ++n) launch(n);
  const int before = allocations;
  for (int n = 21; n <= 100; ++n) launch(n);
  EXPECT_EQ(allocations, before);
}

}  // namespace
}  // namespace lanewise::tests
