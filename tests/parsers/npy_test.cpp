#include <gtest/gtest.h>

#include <lanewise/lanewise.hpp>

#include "parsers/harness.hpp"

namespace parsers {
namespace {

lanewise::Tensor load_bytes(const std::string& bytes) {
  const std::string path = scratch_folder() / "loaded.npy";
  write_file(path, bytes);
  return lanewise::load(path, lanewise::Device("reference"));
}

std::string with_shape(const std::string& sizes, const std::string& order = "False") {
  return npy_file("{'descr': '<u1', 'fortran_order': " + order + ", 'shape': (" + sizes + ")}");
}

TEST(Npy, SeedsLoad) {
  std::string loaded;
  for (const std::string& seed : npy.seeds()) {
    const lanewise::Tensor x = load_bytes(seed);
    loaded += to_string(x.dtype()) + to_string(x.shape()) + " ";
  }
  EXPECT_EQ(loaded,
            "float32(3, 4) int64(2, 1, 3) bool() bfloat16(24) float16(1099511627776, 0, 7) ");
}

TEST(Npy, HugeClaimsAreRefusedBeforeAllocating) {
  for (const std::string& bytes :
       {with_shape("1099511627776,"), with_shape("4294967296, 4294967296"),
        with_shape("0, 4294967296, 4294967296"), with_shape("9223372036854775808,"),
        with_shape("-1,"), with_shape("1, 1, 1, 1, 1, 1, 1, 1, 0"),
        npy_file("", 2).replace(8, 4, 4, '\xff'),
        npy_file("{'shape': " + std::string(60000, '('))}) {
    EXPECT_FALSE(npy.check(bytes));
    EXPECT_THROW(load_bytes(bytes), lanewise::FileError);
  }
}

TEST(Npy, AnEmptyArrayMayHaveHugeSides) {
  const lanewise::Shape shape = {std::int64_t{1} << 40, 0, 1 << 21};
  for (const char* order : {"False", "True"})
    EXPECT_EQ(load_bytes(with_shape("1099511627776, 0, 2097152", order)).shape(), shape);
}

}  // namespace
}  // namespace parsers
