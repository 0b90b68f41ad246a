// Tensors of more than 2^32 elements. On `cpu` they run only with LANEWISE_STRESS_HUGE=1.
#include <cstring>

#include "core/process.hpp"
#include "support/devices.hpp"
#include "support/expect.hpp"

namespace lanewise::tests {
namespace {

using Byte = std::uint8_t;

constexpr std::int64_t rows = 65539;
constexpr std::int64_t columns = 65551;
constexpr std::int64_t size = rows * columns;
static_assert(size > (1LL << 32) + (1 << 20));

/// A prime period, so that a position that wraps at 2^31 or 2^32 gives another value.
constexpr int period = 251;
std::int64_t value_at(std::int64_t position) { return position % period; }

std::int64_t total_before(std::int64_t position) {
  const std::int64_t rest = position % period;
  return position / period * (period * (period - 1) / 2) + rest * (rest - 1) / 2;
}

std::int64_t column_total(std::int64_t column, std::int64_t count) {
  std::int64_t total = 0;
  for (std::int64_t row = 0; row < count; ++row) total += value_at(row * columns + column);
  return total;
}

class Huge : public DeviceTest {
 protected:
  void SetUp() override {
    DeviceTest::SetUp();
    if (IsSkipped() || HasFailure()) return;
    if (is_interpreted() || device().info().limits.buffer_bytes < 4 * size)
      GTEST_SKIP() << "the device is too small or too slow";
    if (!device().info().is_gpu && detail::environment_integer("LANEWISE_STRESS_HUGE", 0) == 0)
      GTEST_SKIP() << "it takes minutes; LANEWISE_STRESS_HUGE=1 runs it";
    x = empty(size, uint8);
    Kernel([](Out<Byte> out) { out[index64()] = cast<Byte>(index64() % period); }).launch(size, x);
    matrix = reshape(x, {rows, columns});
  }

  void TearDown() override {
    x = matrix = Tensor();
    DeviceTest::TearDown();
    if (!IsSkipped()) device().release_cached_memory();
  }

  bool has_room_for(int bytes_each) const {
    return device().info().limits.memory_bytes > static_cast<std::uint64_t>(bytes_each * size);
  }

  /// Around the ends, 2^31 and 2^32, and here and there between.
  template <class T, class Expected>
  static void expect_elements(const Tensor& result, const Expected& expected) {
    const Tensor flat = reshape(eval(result), -1);
    std::vector<std::int64_t> starts{(1LL << 31) - 5000, (1LL << 32) - 5000, flat.size()};
    for (int k = 0; k < 13; ++k) starts.push_back(flat.size() / 13 * k);
    for (std::int64_t start : starts) {
      const std::int64_t length = std::min<std::int64_t>(10000, flat.size());
      start = std::min(start, flat.size() - length);
      ASSERT_TRUE(flat(Slice{start, start + length}).to_vector<T>() ==
                  tabulate<T>(length, [&](int k) { return expected(start + k); }))
          << "from element " << start;
    }
  }

  Tensor x, matrix;
};
INSTANTIATE_TEST_SUITE_P(, Huge, testing::ValuesIn(device_names()),
                         [](const auto& each) { return each.param; });

TEST_P(Huge, ElementwiseWorkReachesEveryElement) {
  expect_elements<Byte>(x * 3 + flip(x),
                        [](auto k) { return value_at(k) * 3 + value_at(size - 1 - k); });
  expect_elements<Byte>(matrix + matrix(-1), [](auto k) {
    return value_at(k) + value_at(size - columns + k % columns);
  });
  expect_elements<Byte>(matrix + reshape(x, {columns, rows}).T(), [](auto k) {
    return value_at(k) + value_at(k % columns * rows + k / columns);
  });
  expect_elements<Byte>(x(Slice{1, {}, 70001}) + 1,
                        [](auto k) { return value_at(70001 * k + 1) + 1; });
  if (has_room_for(10)) {
    expect_elements<Byte>(astype(arange(0, size, 1, int64) >> 25, uint8),
                          [](auto k) { return k >> 25; });
  }
  x(Slice{1}) += x(Slice{{}, -1});
  expect_elements<Byte>(x, [](auto k) { return k == 0 ? 0 : value_at(k) + value_at(k - 1); });
}

TEST_P(Huge, TilesReachEveryElement) {
  const Kernel add_one = [](In<Byte, 2> from, Out<Byte, 2> to) {
    const auto [i, j] = group_index<2>();
    to.store({i, j}, from.tile({i, j}, {16, 256}) + 1);
  };
  const Tensor sums = empty({rows, columns}, uint8);
  add_one.launch(Groups{(rows + 15) / 16, (columns + 255) / 256}, matrix, sums);
  expect_elements<Byte>(sums, [](auto k) { return value_at(k) + 1; });

  // Rows of 128 bytes suit the copy engine.
  const Tensor narrow = reshape(x(Slice{0, size / 128 * 128}), {-1, 128});
  const Kernel second_column = [](In<std::int8_t, 2> from, Out<Byte, 2> to) {
    const auto picks = where(expand_dims(tile_arange(128), 1) == 1 + 0 * tile_arange(16), 1, 0);
    const auto i = group_index();
    to.store({i, 0}, mma(from.tile({i, 0}, {64, 128}), cast<std::int8_t>(picks)));
  };
  const Tensor picked = empty({narrow.shape()[0], 1}, uint8);
  second_column.launch((narrow.shape()[0] + 63) / 64, astype(narrow, int8), picked);
  expect_elements<Byte>(picked, [](auto k) { return value_at(128 * k + 1); });
}

TEST_P(Huge, ReductionsCountEveryElement) {
  EXPECT_EQ(sum(x).item<std::int64_t>(), total_before(size));
  EXPECT_EQ(sum(x >= 0).item<std::int64_t>(), size);
  EXPECT_NEAR(mean(astype(x, float32)).item<double>(), 125, 1e-3);
  expect_elements<std::uint64_t>(sum(matrix, {.axis = 1}), [](auto row) {
    return total_before((row + 1) * columns) - total_before(row * columns);
  });
  const Tensor down = sum(matrix, {.axis = 0});
  for (const std::int64_t column : {std::int64_t{0}, columns / 2, columns - 1})
    EXPECT_EQ(down(column).item<std::int64_t>(), column_total(column, rows));
  x(size - 7).assign(255);
  EXPECT_EQ(argmax(x).item<std::int64_t>(), size - 7);
  EXPECT_EQ(max(matrix.T()).item<int>(), 255);
  EXPECT_EQ(bincount(x * 0, {.minlength = 256})(0).item<std::int64_t>(), size);
}

TEST_P(Huge, ScansCarryPastTheLimit) {
  expect_elements<Byte>(cumulative_sum(x, {.dtype = uint8}),
                        [](auto k) { return total_before(k + 1); });
  const Tensor down = cumulative_sum(matrix, {.axis = 0, .dtype = uint8});
  for (const std::int64_t row : {std::int64_t{0}, rows / 2, rows - 1})
    EXPECT_EQ(down(row, -1).item<int>(), column_total(columns - 1, row + 1) % 256);
  if (has_room_for(14))
    expect_elements<std::uint64_t>(cumulative_sum(x), [](auto k) { return total_before(k + 1); });
}

TEST_P(Huge, CopiesKeepEveryElement) {
  expect_elements<Byte>(contiguous(matrix.T()),
                        [](auto k) { return value_at(k % rows * columns + k / rows); });
  expect_elements<Byte>(roll(x, -3), [](auto k) { return value_at((k + 3) % size); });
  expect_elements<Byte>(concat({x(Slice{0, 5}), x}),
                        [](auto k) { return value_at(k < 5 ? k : k - 5); });
  std::vector<Byte> host = x.to_vector<Byte>();
  std::int64_t wrong = 0;
  for (std::int64_t start = 0; start + 2 * period <= size; start += period)
    wrong += std::memcmp(&host[0], &host[start + period], period) != 0 ? 1 : 0;
  EXPECT_EQ(wrong, 0);
  const Buffer<Byte> copy(device(), size);
  expect_elements<Byte>(asarray(copy), [](auto) { return 0; });
  copy.write(host);
  x.assign(0);
  x.buffer<Byte>().write(copy);
  expect_elements<Byte>(x, value_at);
}

TEST_P(Huge, IndicesAndFaultsNameTheTruePosition) {
  const std::vector<std::int64_t> places{0, (1LL << 31) + 1, (1LL << 32) + 1, size - 1};
  EXPECT_EQ(take(x, asarray(places)).to_vector<Byte>(),
            tabulate<Byte>(4, [&](int k) { return value_at(places[k]); }));
  scatter(x, asarray(places), 255);
  if (has_room_for(11)) {
    EXPECT_EQ(nonzero(x == 255)[0].to_vector<std::int64_t>(), places);
  }
  Kernel([](InOut<Byte> y) { y[index64() + 1] = 1; }).launch(size, x);
  LANEWISE_EXPECT_ERROR(KernelFault, device().synchronize(), "index (" + std::to_string(size));
  const Kernel narrow = [](InOut<Byte> y) { y[lw::index()] = 1; };
  LANEWISE_EXPECT_ERROR(ValueError, narrow.launch(size, x), "index64");
}

}  // namespace
}  // namespace lanewise::tests
