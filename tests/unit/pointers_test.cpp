// The program's own memory on the host. tests/python/test_pointers.py also covers a GPU's.
#include <array>

#include "support/expect.hpp"

namespace lanewise::tests {

struct Reading {
  int count;
  float value;
};
LANEWISE_STRUCT(Reading, count, value);

namespace {

/// The members of `std::mdspan` that a user of it needs.
template <class T, int Rank>
struct Mdspan {
  using reference = T&;  // NOLINT(readability-identifier-naming): the standard's name.
  static constexpr std::size_t rank() { return Rank; }
  std::size_t extent(std::size_t axis) const { return extents[axis]; }
  std::size_t stride(std::size_t axis) const { return strides[axis]; }
  T* const& data_handle() const { return data; }

  T* data;
  std::array<std::size_t, Rank> extents, strides;
};

TEST(Pointers, ShareMemoryBothWays) {
  const Device cpu("cpu");
  std::vector<int> host = iota<int>(12);
  const Tensor view = from_pointer(cpu, &host[9], {3, 2}, {.strides = {-4, 2}});
  EXPECT_EQ(view.to_vector<int>(), (std::vector{9, 11, 5, 7, 1, 3}));
  view *= 10;
  EXPECT_EQ(host, (std::vector{0, 10, 2, 30, 4, 50, 6, 70, 8, 90, 10, 110}));
  EXPECT_EQ(pointer_of<int>(view(2)), &host[1]);

  const Tensor own = view + 1;
  int* const elements = pointer_of<int>(own);
  EXPECT_EQ(elements[0], 91);
  elements[0] = 5;
  own += 1;
  EXPECT_EQ(elements[0], 6);
  LANEWISE_EXPECT_ERROR(TypeError, pointer_of<float>(own), "int32", "float32");
  EXPECT_FALSE(from_pointer(cpu, std::as_const(host).data(), 12).is_writable());
}

TEST(Pointers, CallTheDeleterOnceAfterTheLastHandleAndNeverWhenRefused) {
  const Device cpu("cpu");
  alignas(8) std::array<Reading, 3> host = {{{1, 0.5f}, {2, 1.5f}, {3, 2.5f}}};
  std::vector<void*> deleted;
  const auto deleter = [&](void* pointer) { deleted.push_back(pointer); };
  LANEWISE_EXPECT_ERROR(ValueError, buffer_from_pointer(cpu, host.data(), 2, {{2}, deleter}),
                        "contiguous");
  std::optional tail = buffer_from_pointer(cpu, host.data(), 3, {.deleter = deleter}).slice(1, 3);
  Kernel([](InOut<Reading> x) {
    x[index()].value *= cast<float>(x[index()].count);
  }).launch(2, *tail);
  EXPECT_EQ(pointer_of(*tail), &host[1]);
  EXPECT_EQ((std::vector{host[0].value, host[1].value, host[2].value}),
            (std::vector{0.5f, 3.0f, 7.5f}));
  EXPECT_TRUE(deleted.empty());
  tail.reset();
  EXPECT_EQ(deleted, std::vector<void*>{host.data()});
}

TEST(Pointers, TakeViewsLikeMdspan) {
  const Device cpu("cpu");
  std::vector<float> host = iota<float>(6);
  const Mdspan<float, 2> by_columns{host.data(), {2, 3}, {1, 2}};
  const std::vector<float> in_rows = {0, 2, 4, 1, 3, 5};
  EXPECT_EQ(asarray(host_view(by_columns), cpu).to_vector<float>(), in_rows);
  const Tensor shared = from_mdspan(cpu, by_columns);
  EXPECT_EQ(shared.to_vector<float>(), in_rows);
  shared(1).assign(9);
  EXPECT_EQ(host, (std::vector<float>{0, 9, 2, 9, 4, 9}));

  alignas(8) const Reading readings[] = {{1, 2}, {3, 4}};
  const Buffer<Reading> buffer = from_mdspan(cpu, Mdspan<const Reading, 1>{readings, {2}, {1}});
  EXPECT_EQ(buffer.read()[1].count, 3);
  LANEWISE_EXPECT_ERROR(ValueError, buffer.write(buffer), "read-only");
}

}  // namespace
}  // namespace lanewise::tests
