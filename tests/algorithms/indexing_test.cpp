// Indexing by tensors. The expected values are NumPy's.
#include "algorithms/data.hpp"

namespace lanewise::tests {
namespace {

LANEWISE_DEVICE_SUITE(Indexing);

using Ints = std::vector<int>;

Tensor counting(const Shape& shape) { return asarray(iota<int>(shape.size()), shape); }

TEST_P(Indexing, TakeReadsAlongAnAxisAndCountsFromTheEnd) {
  const Tensor x = counting({3, 4});
  EXPECT_EQ(as_ints(take(x, ints({-1, 0}), 1)), (Ints{3, 0, 7, 4, 11, 8}));
  EXPECT_EQ(as_ints(take(x.T(), astype(ints({1, 5}), uint8))), (Ints{4, 9}));
  EXPECT_EQ(take(x, ints({0, 1, 2, 0}, {2, 2}), 0).shape(), (Shape{2, 2, 4}));
  EXPECT_EQ(take(x, ints({5}, {})).item<int>(), 5);
  EXPECT_EQ(take(x, ints({}), 0).shape(), (Shape{0, 4}));
  EXPECT_EQ(as_ints(take_along_axis(x, ints({3, 0, -2}, {3, 1}))), (Ints{3, 4, 10}));
  EXPECT_EQ(as_ints(take_along_axis(x, ints({2, 0}, {2, 1}), 0)), (Ints{8, 9, 10, 11, 0, 1, 2, 3}));
  LANEWISE_EXPECT_ERROR(TypeError, take(x, zeros(2)), "float32");
  LANEWISE_EXPECT_ERROR(ValueError, take_along_axis(x, ints({0, 0}, {2, 1})), "(2, 1)", "(3, 4)");
}

TEST_P(Indexing, ABadIndexIsAFaultThatGivesIt) {
  const Tensor x = counting({3, 4});
  LANEWISE_EXPECT_ERROR(KernelFault, as_ints(take(x(0), ints({1, 4}))), "take", "index (4)",
                        "shape (4");
  LANEWISE_EXPECT_ERROR(KernelFault, as_ints(gather(x, {ints({1}), ints({-5})})), "(1, -5)",
                        "(3, 4)");
  LANEWISE_EXPECT_ERROR(KernelFault, as_ints(take(ints({}), ints({0}))), "index (0)");
  scatter_add(x(0), ints({77}), 1);
  LANEWISE_EXPECT_ERROR(KernelFault, device().synchronize(), "scatter_add", "77");
  scatter(x(0), ints({88, 88}), ints({1, 2}));
  LANEWISE_EXPECT_ERROR(KernelFault, device().synchronize(), "scatter", "88");
  EXPECT_EQ(as_ints(x), iota<int>(12));
  if (!has(int64)) return;
  const Tensor huge = asarray(Positions{(std::int64_t{1} << 32) + 1});
  LANEWISE_EXPECT_ERROR(KernelFault, as_ints(take(x, huge)), "4294967297");
}

TEST_P(Indexing, ChosenAxesStayInPlaceUnlessASliceSeparatesThem) {
  const Tensor x = counting({2, 3, 4});
  const Tensor pair = ints({0, 1});
  EXPECT_EQ(as_ints(gather(x, {all, pair, ints({3, 0})})), (Ints{3, 4, 15, 16}));
  EXPECT_EQ(as_ints(gather(x, {pair, all, ints({3, 0})})), (Ints{3, 7, 11, 12, 16, 20}));
  EXPECT_EQ(as_ints(gather(x, {1, all, pair})), (Ints{12, 16, 20, 13, 17, 21}));
  EXPECT_EQ(gather(x, {ellipsis, newaxis, ints({0, 1, 2, 3, 0}, {5, 1})}).shape(),
            (Shape{2, 3, 1, 5, 1}));
  LANEWISE_EXPECT_ERROR(ValueError, gather(x, {pair, ints({0, 1, 2})}), "do not broadcast");
  LANEWISE_EXPECT_ERROR(ValueError, gather(x, {pair, pair, pair, pair}), "4 axes");
}

TEST_P(Indexing, MasksChooseInRowMajorOrder) {
  const auto values = scattered<int>(9000, 0, 9);
  const Tensor x = asarray(values, {90, 100});
  Ints large = values;
  std::erase_if(large, [](int value) { return value < 7; });
  EXPECT_EQ(as_ints(gather(x, x >= 7)), large);
  EXPECT_EQ(gather(x, x > 9).size(), 0);
  const Tensor small = counting({2, 3});
  EXPECT_EQ(as_ints(gather(small, {all, ints({1, 0, 1}) == 1})), (Ints{0, 2, 3, 5}));
  EXPECT_EQ(gather(small, full({}, true)).shape(), (Shape{1, 2, 3}));
  LANEWISE_EXPECT_ERROR(ValueError, gather(small, ones(3, bool_)), "mask", "(2, 3)");
  if (!has(int64)) return;
  const std::vector<Tensor> places =
      nonzero(asarray(std::vector<float>{0, NAN, -0.0f, 2, 0, 3}, {2, 3}));
  EXPECT_EQ(places[0].to_vector<std::int64_t>(), (Positions{0, 1, 1}));
  EXPECT_EQ(places[1].to_vector<std::int64_t>(), (Positions{1, 0, 2}));
}

TEST_P(Indexing, ScatterKeepsTheLastValueAndScatterAddAll) {
  const auto places = scattered<int>(3000, -50, 49);
  Ints last(120), totals(120);
  for (int k = 0; k < 6000; ++k) {
    const int at = (places[k / 2] + 60) % 60 * 2 + k % 2;
    last[at] = k;
    totals[at] += k;
  }
  const Tensor values = counting({3000, 2});
  Tensor x = zeros({60, 2}, int32);
  scatter(x, asarray(places), values);
  EXPECT_EQ(as_ints(x), last);
  x = zeros({60, 2}, float32);
  scatter_add(x, asarray(places), astype(values, float32));
  EXPECT_EQ(as_ints(x), totals);
}

TEST_P(Indexing, WritesBroadcastConvertAndActAsIfTheirOperandsWereCopied) {
  const Tensor x = ints({1, 2, 3, 0});
  const Tensor before = x + 0;
  scatter(x, x, x(Slice{{}, {}, -1}));
  EXPECT_EQ(as_ints(x), (Ints{1, 0, 3, 2}));
  EXPECT_EQ(as_ints(before), (Ints{1, 2, 3, 0}));
  scatter(x, x > 1, -1);
  scatter(x, x >= 0, ints({7, 8}));
  EXPECT_EQ(as_ints(x), (Ints{7, 8, -1, -1}));
  const Tensor bytes = zeros(2, uint8);
  scatter_add(bytes, ints({1, 1, 0}), 200);
  EXPECT_EQ(as_ints(bytes), (Ints{200, 144}));
  LANEWISE_EXPECT_ERROR(TypeError, scatter_add(x, ints({0}), 0.5), "int32");
  LANEWISE_EXPECT_ERROR(ValueError, scatter(x, ints({0, 1}), ints({1, 2, 3})), "(3", "(2");
  LANEWISE_EXPECT_ERROR(ValueError, scatter(broadcast_to(x, {2, 4}), ints({0}), 1), "read-only");
}

}  // namespace
}  // namespace lanewise::tests
