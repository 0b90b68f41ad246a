// The ways to do a matrix product.
#pragma once

#include "lanewise/tensor/products.hpp"
#include "tensor/kernels.hpp"

namespace lanewise::detail::tensor {

/// (batch, m, k) times (batch, k, n) gives the contiguous (batch, m, n). All have one type, and
/// none is empty.
struct Product {
  Tensor a, b, c;
  bool accumulates = false;  // Whether it is added to c, as a part cut along k is.

  std::int64_t batch() const { return c.shape()[0]; }
  std::int64_t m() const { return c.shape()[1]; }
  std::int64_t n() const { return c.shape()[2]; }
  std::int64_t k() const { return a.shape()[2]; }
};

inline DType accumulator_of_product(DType type) {
  return size_of(type) >= 4 ? type : is_half(type) ? float32 : int32;
}

/// In Lanewise's own kernels, each result is one chain of these in the order of k. So it is the
/// same for every tiling, and on every device with exact floats.
inline Value multiply_add(const Value& a, const Value& b, const Value& total) {
  return is_float(a.dtype()) ? fma(a, b, total) : a * b + total;
}

/// The advice for a fault, which these kernels keep their checks for.
inline constexpr const char* product_fault = "report this as a bug in Lanewise.";

/// Nothing can interrupt a launch on the host. So there, this cuts a product of more than
/// `terms_per_thread` multiplications for each thread into parts, by batch and by rows.
void in_parts(const Product& product, double terms_per_thread,
              const std::function<void(const Product&)>& multiply);

/// In the best of the ways below.
void multiply(const Product& product, const MatmulOptions& options);

/// Whether a vendor's library can read a batch of matrices as it is.
bool is_dense(const Tensor& x);
/// Through the vendor's library. Returns false if there is none that can.
bool multiply_by_vendor(const Product& product, bool tf32);
/// A lane reads what it needs for a few results: for processors, and for small matrices.
void multiply_directly(const Product& product);

struct Tiles {
  int rows, columns, depth;  // Of a group.
  int thread_rows, thread_columns;

  int lanes() const { return rows / thread_rows * (columns / thread_columns); }
};
/// What the tuner chooses from. The last is for small products, and for wide types.
inline constexpr Tiles all_tiles[] = {{128, 128, 8, 8, 8},
                                      {128, 128, 16, 8, 8},
                                      {128, 128, 8, 16, 8},
                                      {256, 128, 8, 16, 8},
                                      {64, 64, 8, 8, 4}};

/// A group stages tiles in shared memory: for GPUs.
void multiply_in_tiles(const Product& product, const Tiles& tiles);
void multiply_in_tiles(const Product& product);

}  // namespace lanewise::detail::tensor
