// The ways to do a matrix product.
#pragma once

#include "lanewise/tensor/products.hpp"
#include "tensor/operands/kernels.hpp"
#include "tensor/schedule/products/form.hpp"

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

/// Nothing can interrupt a launch on the host. So there, this cuts a product of more than
/// `terms_per_thread` multiplications for each thread into parts, by batch and by rows.
void in_parts(const Product& product, double terms_per_thread,
              const std::function<void(const Product&)>& multiply);

/// In the best of the ways below.
void multiply(const Product& product, const MatmulOptions& options);

/// Whether a vendor's library can read a batch of matrices as it is.
bool is_dense(const Tensor& x);
bool has_vendor_library(DeviceState& device);
/// Through the vendor's library. Returns false if there is none that can.
bool multiply_by_vendor(const Product& product, bool tf32);
/// A lane reads what it needs for a few results: for small matrices, and on a processor for thin
/// ones.
void multiply_directly(const Product& product);

/// A group multiplies tiles.
void multiply_in_tiles(const Product& product, const MatmulOptions& options);
/// The same with other work, whose arguments are picked from a plan's.
void launch_in_tiles(const TiledProduct& product, std::span<const ArrayRef> arrays,
                     std::span<const Number> numbers);

}  // namespace lanewise::detail::tensor
