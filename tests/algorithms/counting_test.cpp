// Counts, against host loops.
#include <algorithm>
#include <cmath>

#include "algorithms/data.hpp"

namespace lanewise::tests {
namespace {

LANEWISE_DEVICE_SUITE(Counting);

Positions count_by_edges(const std::vector<float>& values, const std::vector<float>& edges) {
  Positions counts(edges.size() - 1);
  for (const float value : values) {
    if (!(value >= edges.front() && value <= edges.back())) continue;
    ++counts[std::upper_bound(edges.begin(), edges.end() - 1, value) - edges.begin() - 1];
  }
  return counts;
}

TEST_P(Counting, BincountMatchesAHostLoopForFewAndManyBins) {
  LANEWISE_NEEDS(int64);
  for (const auto& [n, most] : {std::pair{5, 3}, {8192, 255}, {30001, 999}, {5000, 70000}}) {
    const auto values = scattered<int>(n, 0, most);
    Positions expected(std::ranges::max(values) + 1);
    for (const int value : values) ++expected[value];
    const Tensor x = astype(asarray(values), most == 255 ? uint8 : int32);
    ASSERT_EQ(bincount(x).to_vector<std::int64_t>(), expected) << n;
  }
  EXPECT_EQ(as_ints(bincount(ints({}), {.minlength = 2})), (std::vector{0, 0}));
  const Tensor weights = asarray(std::vector{0x1p24f, 0.5f, 1.0f});
  const Tensor totals = bincount(ints({2, 0, 2}), {.weights = weights, .minlength = 4});
  EXPECT_EQ(totals(0).item<double>(), 0.5);
  EXPECT_EQ(totals(2).item<double>(), GetParam() == "webgpu" ? 0x1p24 : 0x1p24 + 1);
  LANEWISE_EXPECT_ERROR(KernelFault, as_ints(bincount(ints({1, -7}))), "-7", "0 or more");
  LANEWISE_EXPECT_ERROR(TypeError, bincount(zeros(2)), "float32");
  LANEWISE_EXPECT_ERROR(OutOfMemory, bincount(asarray(Positions{std::int64_t{1} << 62})), "");
}

TEST_P(Counting, EachElementRepeatsItsOwnNumberOfTimes) {
  LANEWISE_NEEDS(int64);
  std::vector<int> values, counts, expected;
  for (int k = 0; k < 5003; ++k) {
    values.push_back(7 - k);
    counts.push_back(k * k % 11 / 3);
    expected.insert(expected.end(), counts.back(), values.back());
  }
  EXPECT_EQ(as_ints(repeat(asarray(values), astype(asarray(counts), uint8))), expected);
  const Tensor square = reshape(ints({1, 2, 3, 4}), {2, 2});
  EXPECT_EQ(as_ints(repeat(square.T(), ints({0, 2}), -1)), (std::vector{3, 3, 4, 4}));
  EXPECT_EQ(as_ints(repeat(square, ints({2}), 0)), (std::vector{1, 2, 1, 2, 3, 4, 3, 4}));
  EXPECT_EQ(repeat(square, ints({0, 0}), 0).shape(), (Shape{0, 2}));
  EXPECT_EQ(repeat(ints({}), ints({})).shape(), Shape{0});
  LANEWISE_EXPECT_ERROR(ValueError, repeat(square, ints({1, -3}), 0), "-3");
  LANEWISE_EXPECT_ERROR(ValueError, repeat(square, ints({1, 2})), "(2", "4 elements");
  LANEWISE_EXPECT_ERROR(TypeError, repeat(square, zeros(4)), "float32");
  LANEWISE_EXPECT_ERROR(OutOfMemory, repeat(square, asarray(Positions{std::int64_t{1} << 62})), "");
}

TEST_P(Counting, ValuesAtAndBesideEveryEdgeLandInTheRightBin) {
  LANEWISE_NEEDS(int64);
  // In the last range, the bins are only a few floats wide.
  for (const auto& range : {std::pair{0.1, 0.9}, {-3.0, 7.7}, {1000.0, 1001.0}, {1e6, 1e6 + 40}}) {
    const HistogramOptions options{.bins = 257, .range = range};
    const std::vector<float> edges = histogram(zeros(0), options).edges.to_vector<float>();
    ASSERT_EQ(edges[100],
              static_cast<float>(range.first + 100 * ((range.second - range.first) / 257)));
    std::vector<float> values = {NAN, INFINITY, -INFINITY};
    for (int k = 0; k < std::ssize(edges); ++k) {
      values.insert(values.end(), k % 3 + 1, edges[k]);
      values.insert(values.end(), k % 5, std::nextafter(edges[k], -INFINITY));
      values.insert(values.end(), k % 7, std::nextafter(edges[k], INFINITY));
      values.push_back(edges[k] + (edges[1] - edges[0]) / 3);
    }
    const Positions expected = count_by_edges(values, edges);
    EXPECT_EQ(histogram(asarray(values), options).counts.to_vector<std::int64_t>(), expected)
        << range.first;
    EXPECT_EQ(histogram(asarray(values), asarray(edges)).counts.to_vector<std::int64_t>(),
              expected);
  }
}

TEST_P(Counting, AHistogramFindsItsOwnRangeOrSaysWhyNot) {
  LANEWISE_NEEDS(int64);
  EXPECT_EQ(as_ints(histogram(ints({1, 2, 2, 5}, {2, 2}), {.bins = 4}).counts),
            (std::vector{1, 2, 0, 1}));
  EXPECT_EQ(histogram(ones(3), {.bins = 2}).edges.to_vector<float>(),
            (std::vector<float>{0.5, 1, 1.5}));
  LANEWISE_EXPECT_ERROR(ValueError, histogram(full(2, NAN)), "finite");
  LANEWISE_EXPECT_ERROR(ValueError, histogram(ones(2), {.bins = 0}), "0 bins");
  LANEWISE_EXPECT_ERROR(ValueError, histogram(ones(2), {.range = {{2, 1}}}), "from 2 to 1");
  LANEWISE_EXPECT_ERROR(ValueError, histogram(ones(2), ints({2, 1})), "ascending");
}

}  // namespace
}  // namespace lanewise::tests
