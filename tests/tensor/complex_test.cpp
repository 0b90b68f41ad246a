// Complex numbers in C++: tensors, kernels and stencils, beside the standard library's.
#include <complex>

#include "support/devices.hpp"
#include "support/expect.hpp"

namespace lanewise::tests {
namespace {

LANEWISE_DEVICE_SUITE(Complex);

using Z = std::complex<float>;

const std::vector<Z> points{{0.5f, 0.25f}, {-1.5f, 2}, {3, -0.5f}, {0, 1}};

template <class Expected>
void expect_near(const std::vector<Z>& got, const Expected& expected) {
  ASSERT_EQ(got.size(), points.size());
  for (std::size_t k = 0; k < got.size(); ++k)
    EXPECT_LT(std::abs(got[k] - expected(k)), 1e-4f * std::abs(expected(k))) << k;
}

TEST_P(Complex, TensorsTakeHostNumbersAndArrays) {
  const Tensor z = asarray(points);
  Tensor w = exp(z) * Z(0, 2) / conj(z) + 1;
  w += make_complex(abs(z), 1.0f);
  imag(w)(0).assign(7);
  expect_near(w.to_vector<Z>(), [](std::size_t k) {
    const Z each = points[k];
    const Z value = std::exp(each) * Z(0, 2) / std::conj(each) + Z(1 + std::abs(each), 1);
    return k == 0 ? Z(value.real(), 7) : value;
  });
  EXPECT_EQ(sum(z).item<Z>(), Z(2, 2.75f));
  EXPECT_EQ(einsum("i,i", {z, full(4, Z(0, 1))}).item<Z>(), Z(-2.75f, 2));
  EXPECT_THROW(sum(z).item<float>(), TypeError);
}

TEST_P(Complex, KernelsHaveOperatorsAndFunctions) {
  const Kernel mix = [](In<Z> z, Var<Z> shift, Out<Z> y, InOut<Z> total) {
    const I32 i = index();
    Var<Z> w = z[i] + shift;
    for (const I32& k : range(2)) w = w * w / (k + 2.0f) - Z(0, 1);
    w *= 2;
    y[i] = select(abs(w) > 5 && w != 0, sqrt(w), conj(w)) + ComplexOf{angle(w), z[i].real()};
    atomic_add(total[0], z[i]);
  };
  const Buffer<Z> y(default_device(), 4), total(default_device(), 1);
  mix.launch(4, asarray(points), Z(1, 0), y, total);
  expect_near(y.read(), [](std::size_t k) {
    Z w = points[k] + 1.0f;
    for (const float divisor : {2.0f, 3.0f}) w = w * w / divisor - Z(0, 1);
    w *= 2.0f;
    return (std::abs(w) > 5 ? std::sqrt(w) : std::conj(w)) + Z(std::arg(w), points[k].real());
  });
  EXPECT_EQ(asarray(total).item<Z>(), Z(2, 2.75f));
}

TEST_P(Complex, StencilsReadAndGiveThem) {
  const Grid u({.shape = 4, .halo = 1, .dtype = complex64, .boundary = Boundary::periodic()});
  u.scatter(points);
  const Stencil turn = [](Near<Z> v, F32 scale) { return v(1) * Z(0, 1) * scale; };
  turn.advance(2, u, 2.0f);
  expect_near(u.gather<Z>(), [](std::size_t k) { return -4.0f * points[(k + 2) % 4]; });
}

}  // namespace
}  // namespace lanewise::tests
