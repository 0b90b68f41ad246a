// Sorting and searching, against the standard library.
#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "algorithms/sorting_order.hpp"

namespace lanewise::tests {
namespace {

LANEWISE_DEVICE_SUITE(Sorting);

TEST_P(Sorting, FloatsKeepTheirBitsAndEqualOnesTheirOrder) {
  for (const int n : {1, 100, 700, 20001}) {
    std::mt19937 engine(n);
    const float special[] = {0.0f, -0.0f, NAN, -NAN, INFINITY, -INFINITY, 1e-45f, 1.5f};
    const auto values = tabulate<float>(n, [&](int) {
      return engine() % 2 == 0 ? special[engine() % 8]
                               : std::bit_cast<float>(static_cast<unsigned>(engine()));
    });
    for (const bool descending : {false, true}) {
      const Positions order = stable_order(values, descending);
      const std::vector<float> got =
          sort(asarray(values), {.descending = descending}).to_vector<float>();
      for (int k = 0; k < n; ++k)
        ASSERT_EQ(std::bit_cast<unsigned>(got[k]), std::bit_cast<unsigned>(values[order[k]]))
            << n << " " << k;
      if (!has(int64) || !descending) continue;
      ASSERT_EQ(argsort(asarray(values), {.descending = true}).to_vector<std::int64_t>(), order)
          << n;
    }
  }
}

TEST_P(Sorting, EveryWidthAndKindOfTypeIsOrdered) {
  LANEWISE_NEEDS(int64);
  for (const DType type : {bool_, int8, uint16, float16, bfloat16, int32, int64, float64}) {
    if (!has(type)) continue;
    const int low = type == bool_ || type == uint16 ? 0 : -100;
    const auto values = scattered<int>(200, low, type == bool_ ? 1 : 100);
    EXPECT_EQ(argsort(astype(asarray(values), type)).to_vector<std::int64_t>(),
              stable_order(values, false))
        << to_string(type);
  }
}

TEST_P(Sorting, AnyAxisIsSortedByItself) {
  for (const Shape& shape : {Shape{3, 7, 5}, {2, 4500, 2}, {1, 135001, 1}}) {
    auto values = scattered<int>(shape.size(), -(1 << 29), 1 << 29);
    const std::vector<int> got = sort(asarray(values, shape), {.axis = 1}).to_vector<int>();
    for (std::int64_t line = 0; line < shape[0] * shape[2]; ++line) {
      const auto along = [&](const std::vector<int>& all) {
        return tabulate<int>(shape[1], [&](int k) {
          return all[(line / shape[2] * shape[1] + k) * shape[2] + line % shape[2]];
        });
      };
      std::vector<int> expected = along(values);
      std::ranges::sort(expected);
      ASSERT_EQ(along(got), expected) << to_string(shape);
    }
  }
  EXPECT_EQ(sort(zeros({0, 3})).shape(), (Shape{0, 3}));
  LANEWISE_EXPECT_ERROR(ValueError, sort(zeros(3), {.axis = 1}), "sort", "axis 1");
}

TEST_P(Sorting, SearchsortedFindsBothEndsOfEqualElements) {
  LANEWISE_NEEDS(int64);
  for (const int n : {0, 1, 64, 333}) {
    auto table = scattered<float>(n, -50, 50);
    std::ranges::sort(table);
    const auto wanted = scattered<float>(200, -60, 60, 2);
    EXPECT_EQ(searchsorted(asarray(table), asarray(wanted)).to_vector<std::int64_t>(),
              tabulate<std::int64_t>(200, [&](int k) {
                return std::ranges::lower_bound(table, wanted[k]) - table.begin();
              }));
    EXPECT_EQ(searchsorted(asarray(table), asarray(wanted), Side::right).to_vector<std::int64_t>(),
              tabulate<std::int64_t>(200, [&](int k) {
                return std::ranges::upper_bound(table, wanted[k]) - table.begin();
              }));
  }
  const Tensor with_nan = asarray(std::vector<float>{-0.0f, 1, NAN});
  EXPECT_EQ(as_ints(searchsorted(with_nan, asarray(std::vector<float>{0, INFINITY, NAN}))),
            (std::vector{0, 2, 2}));
  LANEWISE_EXPECT_ERROR(ValueError, searchsorted(zeros({2, 2}), zeros(1)), "(2, 2)");
}

TEST_P(Sorting, UniqueValuesKeepsOneZeroAndEveryNan) {
  EXPECT_EQ(as_ints(unique_values(ints({3, -1, 3, 7, -1, 3}, {2, 3}))), (std::vector{-1, 3, 7}));
  EXPECT_EQ(unique_values(asarray(std::vector<float>{0.0f, NAN, -0.0f, NAN})).size(), 3);
  EXPECT_EQ(unique_values(zeros(0)).size(), 0);
}

}  // namespace
}  // namespace lanewise::tests
