// Prints a digest of each of many results on `cpu`. Two machines must print the same lines.
#include <fmt/core.h>

#include <lanewise/lanewise.hpp>
#include <string_view>

namespace lw = lanewise;

namespace {

/// Widening is exact. All NaNs count as one, since their payloads may differ.
void show(const std::string& name, const lw::Tensor& x) {
  const lw::Tensor wide = lw::astype(x, lw::float64);
  const std::vector<double> values = lw::where(lw::isnan(wide), -1234.5, wide).to_vector<double>();
  const std::string_view bytes(reinterpret_cast<const char*>(values.data()), 8 * values.size());
  fmt::print("{} of {}: {:016x}\n", name, lw::to_string(x.dtype()),
             std::hash<std::string_view>()(bytes));
}

/// Ordinary numbers, and others of every magnitude from zero through subnormals to infinity.
lw::Tensor arguments(lw::random::Generator& random, lw::DType type) {
  const lw::Tensor plain = random.normal(10'007, lw::float64);
  const double range = type == lw::float64 ? 1100 : type == lw::float16 ? 30 : 160;
  const lw::Tensor scales = lw::pow(2.0, range * (2 * random.uniform(10'007, lw::float64) - 1));
  return lw::astype(lw::concat({plain, 20 * plain, scales * plain}), type);
}

void show_function(const char* name, std::string_view rule,
                   const std::function<lw::Tensor()>& call) {
  const bool takes_floats = rule != "bits" && rule != "integer" && rule != "logical";
  if (takes_floats) show(name, call());
}

void show_functions(lw::random::Generator& random, lw::DType type) {
  const lw::Tensor x = arguments(random, type), y = arguments(random, type);
#define LANEWISE_SHOW_UNARY(name, rule) show_function(#name, #rule, [&] { return lw::name(x); });
#define LANEWISE_SHOW_BINARY(name, rule) \
  show_function(#name, #rule, [&] { return lw::name(x, y); });
  LANEWISE_DETAIL_UNARY_FUNCTIONS(LANEWISE_SHOW_UNARY)
  LANEWISE_DETAIL_BINARY_FUNCTIONS(LANEWISE_SHOW_BINARY)
  show("a product and a sum", x * y + x);
  for (const lw::DType integer : {lw::int8, lw::uint32, lw::int64})
    show("a conversion", lw::astype(x, integer));
}

void show_programs(lw::random::Generator& random, lw::DType type) {
  const lw::Scope scope = lw::reproducible();
  const lw::Tensor x = random.normal({301, 1003}, type), square = random.normal({37, 37}, type);
  show("normal", x);
  show("sum", lw::sum(x));
  show("var", lw::var(x, {.axis = 0}));
  show("cumulative_sum", lw::cumulative_sum(x, {.axis = 1}));
  show("sort", lw::sort(x));
  show("matmul", lw::matmul(x, lw::matrix_transpose(x)));
  show("rfft", lw::abs(lw::fft::rfft(x)));
  show("solve", lw::linalg::solve(square, lw::matrix_transpose(square)));
  show("svdvals", lw::linalg::svdvals(square));
  show("grad",
       lw::grad([](const lw::Tensor& v) { return lw::sum(lw::tanh(lw::matmul(v, v))); })(square));
}

void show_kernels(lw::random::Generator& random) {
  const lw::Scope scope = lw::reproducible();
  const lw::Tensor x = random.normal(100'003), bins = lw::zeros(7);
  const lw::Kernel add = [](lw::In<float> terms, lw::InOut<float> sums) {
    lw::atomic_add(sums[lw::index() % 7], terms[lw::index()]);
  };
  add.launch(x.size(), x, bins);
  show("atomic sums", bins);

  const lw::Stencil heat = [](lw::Near<float> u) {
    return u(0) + 0.3f * (u(-1) + u(1) - 2 * u(0));
  };
  const lw::Grid rod({.shape = x.shape(), .halo = 1, .boundary = lw::Boundary::periodic()});
  rod.interior().assign(x);
  heat.advance(50, rod);
  show("a stencil", rod.interior());
}

}  // namespace

int main() try {
  const lw::Scope scope = lw::Device("cpu").use();
  lw::random::Generator random(1);
  for (const lw::DType type : {lw::float16, lw::bfloat16, lw::float32, lw::float64})
    show_functions(random, type);
  for (const lw::DType type : {lw::float32, lw::float64}) show_programs(random, type);
  show_kernels(random);
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
