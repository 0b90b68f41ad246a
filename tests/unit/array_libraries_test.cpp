// Eigen and xtensor arrays as host arrays, where those libraries are installed.
#include "support/devices.hpp"

// The versions of xtensor that have this path do not compile with Clang 19.
#if __has_include(<eigen3/Eigen/Core>) && __has_include(<xtensor/xarray.hpp>) && __clang_major__ < 19
#include <eigen3/Eigen/Core>
#include <xtensor/xarray.hpp>
#include <xtensor/xview.hpp>

TEST(ArrayLibraries, EigenMatricesBlocksAndVectorsAreEqualByIndex) {
  const auto on = lw::Device("reference").use();
  Eigen::MatrixXi m(2, 3);
  m << 1, 2, 3, 4, 5, 6;
  const lw::Tensor x = lw::asarray(m);
  EXPECT_EQ(x.to_vector<int>(), (std::vector{1, 2, 3, 4, 5, 6}));
  EXPECT_EQ(lw::asarray(m.row(1)).to_vector<int>(), (std::vector{4, 5, 6}));
  (x(lw::all, lw::Slice{0, 2}) * 10).read_into(m.block(0, 1, 2, 2));
  EXPECT_TRUE(m(0, 0) == 1 && m(0, 2) == 20 && m(1, 1) == 40);
}

TEST(ArrayLibraries, XtensorArraysAndViewsAreEqualByIndex) {
  const auto on = lw::Device("reference").use();
  xt::xarray<int, xt::layout_type::column_major> a = {{1, 2, 3}, {4, 5, 6}};
  const lw::Tensor x = lw::asarray(a);
  EXPECT_EQ(x.to_vector<int>(), (std::vector{1, 2, 3, 4, 5, 6}));
  (-x(0)).read_into(xt::view(a, 1, xt::all()));
  EXPECT_TRUE(a(0, 2) == 3 && a(1, 2) == -3);
}
#else
TEST(ArrayLibraries, AreEqualByIndex) {
  GTEST_SKIP() << "Eigen or xtensor is not installed, or does not compile";
}
#endif
