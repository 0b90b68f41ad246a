// Tensors as text.
#include <cmath>

#include "support/devices.hpp"
#include "support/expect.hpp"

namespace lanewise::tests {
namespace {

// The expected texts are those of NumPy 2.
TEST(Printing, LooksLikeNumPys) {
  const auto on = Device("reference").use();
  EXPECT_EQ(to_string(asarray(std::vector{1, -20, 300, 4}, {2, 2})), "[[  1 -20]\n [300   4]]");
  EXPECT_EQ(to_string(asarray(std::vector<float>{0.1f, 2.5, -30, std::nanf("")})),
            "[  0.1   2.5 -30.    nan]");
  EXPECT_EQ(to_string(asarray(std::vector{1.0 / 3, 2.0})), "[0.33333333 2.        ]");
  EXPECT_EQ(to_string(asarray(std::vector{1e-5, 1.25, -1e100})),
            "[ 1.00e-005  1.25e+000 -1.00e+100]");
  EXPECT_EQ(to_string(asarray(std::vector<float>{1, 2000})), "[1.e+00 2.e+03]");
  EXPECT_EQ(to_string(astype(asarray(std::vector{0.1, 3.0}), float16)), "[0.1 3. ]");
  EXPECT_EQ(to_string(reshape(arange(4), {2, 1, 2}) > 1), "[[[False False]]\n\n [[ True  True]]]");
  EXPECT_EQ(to_string(arange(30) * 7),
            "[  0   7  14  21  28  35  42  49  56  63  70  77  84  91  98 105 112 119\n 126 133 "
            "140 147 154 161 168 175 182 189 196 203]");
  EXPECT_EQ(to_string(reshape(arange(2000), {40, 50})),
            "[[   0    1    2 ...   47   48   49]\n [  50   51   52 ...   97   98   99]\n [ 100  "
            "101  102 ...  147  148  149]\n ...\n [1850 1851 1852 ... 1897 1898 1899]\n [1900 1901 "
            "1902 ... 1947 1948 1949]\n [1950 1951 1952 ... 1997 1998 1999]]");
  EXPECT_EQ(to_string(full({}, 2.0)), "2.0");
  EXPECT_EQ(to_string(full({}, 1.5e20f)), "1.5e+20");
  EXPECT_EQ(to_string(zeros({3, 0})), "[]");
}

}  // namespace
}  // namespace lanewise::tests
