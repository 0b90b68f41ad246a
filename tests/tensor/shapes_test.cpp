// Creation, views, joining, and traffic with the host.
#include <algorithm>
#include <array>

#include "support/devices.hpp"
#include "support/expect.hpp"

namespace lanewise::tests {
namespace {

LANEWISE_DEVICE_SUITE(Shapes);

Tensor counting(const Shape& shape) { return asarray(iota<int>(shape.size()), shape); }

testing::AssertionResult holds(const Tensor& x, const Shape& shape,
                               const std::vector<int>& values) {
  if (x.shape() == shape && x.to_vector<int>() == values) return testing::AssertionSuccess();
  return testing::AssertionFailure() << to_string(x.shape()) << "\n" << x;
}

TEST_P(Shapes, CreationGivesNumPysValues) {
  EXPECT_TRUE(holds(arange(4), 4, {0, 1, 2, 3}));
  EXPECT_TRUE(holds(arange(10, 0, -4), 3, {10, 6, 2}));
  EXPECT_TRUE(holds(arange(3, 3), 0, {}));
  EXPECT_TRUE(holds(full({1, 2}, 7), {1, 2}, {7, 7}));
  EXPECT_TRUE(holds(eye(2, 4, {.k = 1, .dtype = int32}), {2, 4}, {0, 1, 0, 0, 0, 0, 1, 0}));
  EXPECT_TRUE(holds(eye(3, 2, {.k = -2, .dtype = int32}), {3, 2}, {0, 0, 0, 0, 1, 0}));
  EXPECT_EQ(eye(2).to_vector<float>(), (std::vector<float>{1, 0, 0, 1}));
  EXPECT_EQ(arange(1, 2, 0.25f).to_vector<float>(), (std::vector<float>{1, 1.25, 1.5, 1.75}));
  EXPECT_EQ(arange(250, 0, -100, uint8).to_vector<std::uint8_t>(),
            (std::vector<std::uint8_t>{250, 150, 50}));
  EXPECT_EQ(linspace(0, 1, 5).to_vector<float>(), (std::vector<float>{0, 0.25, 0.5, 0.75, 1}));
  EXPECT_EQ(linspace(2, 3, 2, {.endpoint = false}).to_vector<float>(),
            (std::vector<float>{2, 2.5}));
  EXPECT_EQ(linspace(2, 3, 1).item<float>(), 2);
  LANEWISE_EXPECT_ERROR(ValueError, arange(0, 5, 0), "steps of 0");
  LANEWISE_EXPECT_ERROR(ValueError, arange(0, 300, 1, int8), "299", "int8");
  LANEWISE_EXPECT_ERROR(ValueError, zeros({2, -1}), "negative");
  LANEWISE_EXPECT_ERROR(OutOfMemory, zeros(1LL << 45), "140737488355328");
}

TEST_P(Shapes, EmptyTensorsAreFilledAndRead) {
  for (const Shape& shape : {Shape{0, 0}, Shape{10, 0}}) {
    const Tensor x = empty(shape, int32);
    x.assign(1);
    EXPECT_TRUE(holds(flip(x.T()).T() + 1, shape, {}));
    EXPECT_TRUE(holds(sum(x, {.axis = 1, .dtype = int32}), shape[0], std::vector<int>(shape[0])));
  }
}

TEST_P(Shapes, IndexingFollowsPythonAndGivesViews) {
  const Tensor x = counting({3, 4});
  EXPECT_TRUE(holds(x(-1), 4, {8, 9, 10, 11}));
  EXPECT_TRUE(holds(x(Slice{{}, {}, -2}, Slice{-3, 100, 2}), {2, 2}, {9, 11, 1, 3}));
  EXPECT_TRUE(holds(x(ellipsis, newaxis, 1), {3, 1}, {1, 5, 9}));
  EXPECT_TRUE(holds(x(Slice{2, 1}), {0, 4}, {}));
  EXPECT_TRUE(holds(x(0, Slice{9, -9, -3}), 2, {3, 0}));
  EXPECT_TRUE(holds(squeeze(expand_dims(x(1, Slice{0, 1}), -1)), {}, {4}));
  reshape(x(all, Slice{{}, {}, 2}), -1)(3).assign(-1);
  reshape(x.T(), {2, 2, 3})(1, 1, 2).assign(-2);
  // No strides give this view, so it is a copy.
  LANEWISE_EXPECT_ERROR(ValueError, reshape(x.T(), 12).assign(0), "copy");
  EXPECT_TRUE(holds(x, {3, 4}, {0, 1, 2, 3, 4, 5, -1, 7, 8, 9, 10, -2}));
  LANEWISE_EXPECT_ERROR(ValueError, x(3), "index 3", "(3, 4)");
  LANEWISE_EXPECT_ERROR(ValueError, x(0, 0, 0), "3 indices");
  LANEWISE_EXPECT_ERROR(ValueError, x(Slice{{}, {}, 0}), "step 0");
  LANEWISE_EXPECT_ERROR(ValueError, reshape(x, {5, -1}), "(3, 4)", "(5, -1)");
  LANEWISE_EXPECT_ERROR(ValueError, permute_dims(x, {0, 0}), "twice");
  LANEWISE_EXPECT_ERROR(ValueError, squeeze(x, 1), "axis 1");
  LANEWISE_EXPECT_ERROR(ValueError, Tensor().rank(), "holds nothing");
}

TEST_P(Shapes, JoiningGivesNumPysValues) {
  const Tensor x = counting({2, 2});
  EXPECT_TRUE(holds(concat({x, astype(x(all, Slice{1}), int8)}, -1), {2, 3}, {0, 1, 1, 2, 3, 3}));
  EXPECT_TRUE(holds(stack({x(0), x(1), x(0)}, 1), {2, 3}, {0, 2, 0, 1, 3, 1}));
  EXPECT_TRUE(holds(tile(x, 2), {2, 4}, {0, 1, 0, 1, 2, 3, 2, 3}));
  EXPECT_TRUE(holds(tile(x(1), {2, 2}), {2, 4}, {2, 3, 2, 3, 2, 3, 2, 3}));
  EXPECT_TRUE(holds(repeat(x.T(), 2), 8, {0, 0, 2, 2, 1, 1, 3, 3}));
  EXPECT_TRUE(holds(repeat(x, 2, 0), {4, 2}, {0, 1, 0, 1, 2, 3, 2, 3}));
  EXPECT_TRUE(holds(roll(counting({2, 3}), -7), {2, 3}, {1, 2, 3, 4, 5, 0}));
  EXPECT_TRUE(holds(roll(counting({2, 3}), {1, 2}, {0, 1}), {2, 3}, {4, 5, 3, 1, 2, 0}));
  LANEWISE_EXPECT_ERROR(ValueError, concat({x, x(0)}), "(2, 2)", "(2)");
  LANEWISE_EXPECT_ERROR(ValueError, stack({}), "no tensors");
}

TEST_P(Shapes, HostArraysInAnyOrderComeBackEqualByIndex) {
  const std::vector<int> memory = iota<int>(300);
  const HostView<const int> columns(memory.data() + 2, {3, 100}, {-1, 3});
  const auto expected = tabulate<int>(300, [](int k) { return 2 - k / 100 + 3 * (k % 100); });
  EXPECT_TRUE(holds(asarray(columns), {3, 100}, expected));
  const Tensor padded = zeros({100, 5}, int32);
  const Tensor part = padded(all, Slice{1, 4}).T();
  part.write(columns);
  EXPECT_TRUE(holds(part, {3, 100}, expected));
  EXPECT_TRUE(holds(padded(7), 5, {0, 23, 22, 21, 0}));

  std::vector<int> back(300);
  const HostView<int> target(back.data() + 2, {3, 100}, {-1, 3});
  part.read_into(target);
  EXPECT_EQ(back, memory);
  std::fill(back.begin(), back.end(), 0);
  const PendingCopy copy = part.read_async(target);
  const PendingRead<int> later = part.read_async<int>();
  part.assign(0);
  copy.get();
  EXPECT_EQ(back, memory);
  EXPECT_EQ(later.get(), expected);
  const Kernel corner = [](In<int, 2> m, Out<int> out) { out[0] = m(2, 99); };
  EXPECT_EQ(corner.run<int>(1, columns), std::vector{297});
  LANEWISE_EXPECT_ERROR(ValueError, padded.write(columns), "(3, 100)", "(100, 5)");
  LANEWISE_EXPECT_ERROR(ValueError, padded.read_into(back), "300", "(100, 5)");
  LANEWISE_EXPECT_ERROR(TypeError, padded.to_vector<float>(), "int32", "float32");
}

TEST_P(Shapes, BuffersAndTensorsShareMemory) {
  const Buffer<int> whole = buffer(iota<int>(6));
  const Tensor x = asarray(whole.slice(2, 6), {2, 2});
  x *= 10;
  x(1).buffer<int>().write(std::array{7, 8});
  EXPECT_EQ(whole.read(), (std::vector{0, 1, 20, 30, 7, 8}));
  LANEWISE_EXPECT_ERROR(ValueError, x.T().buffer<int>(), "contiguous");
}

}  // namespace
}  // namespace lanewise::tests
