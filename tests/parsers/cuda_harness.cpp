#include "parsers/shader_harness.hpp"

namespace parsers {
namespace {

bool check_cuda(std::string_view input) {
  const std::optional<ForeignShader> shader = reflect_and_check(Language::cuda, input);
  if (!shader) return false;
  require(shader->entry.find_first_of("()[]{}<>*&,;=\"' \n") == std::string::npos,
          "the entry point is a name");
  for (std::size_t k = 0; k < shader->slots.size(); ++k)
    require(std::cmp_equal(shader->slots[k].binding, k), "bindings are the parameters' positions");
  ForeignShader again = unread_shader(Language::cuda, "");
  again.source = shader->source;
  again.entry = shader->entry;
  again = reflect(again);
  require(summary(again) == summary(*shader), "the rewritten source declares the same");
  require(again.source == "#line 1\n" + shader->source, "the entry point has a C name");
  return true;
}

std::vector<std::string> cuda_seeds() {
  return {R"(extern "C" __global__ void scale(const float* __restrict__ x, float* y) {
  y[threadIdx.x] = 2 * x[threadIdx.x];
})",
          R"(//! second N=4 GAIN=1.5
#define TWICE(x) \
  (2 * (x))
template <class T, int K> struct Pair { T a[K]; };  // __global__ void no() {}
template <class T> __global__ void generic(T* x) {}
__global__ void declared(int* x);
namespace { __global__ void first(void) { const char* s = "}\""; char c = '{'; } }
/* ; */ __global__ void __launch_bounds__(256, 1'0) second(const Pair<int, (1 << 2)>& p,
    float rows[][N], int* const out) { out[0] = GAIN * 1e+3f; })"};
}

}  // namespace

const Harness cuda = {"cuda", check_cuda, cuda_seeds};

}  // namespace parsers
