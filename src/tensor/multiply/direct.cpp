// Each lane has one column of a few rows of the result. On a processor its neighbours make a
// vector, which is loaded once for all those rows. A result is the same chain of fused
// multiply-adds as in tiles.
#include "lanewise/tensor/manipulation.hpp"
#include "runtime/streams/interruption.hpp"
#include "tensor/multiply/product.hpp"

namespace lanewise::detail::tensor {
namespace {

void direct_kernel(const AnyLanes& launch, const AnyArray& a, const AnyArray& b, const AnyArray& c,
                   int rows) {
  const DType type = accumulator_of_product(c.dtype());
  const Value item = launch.index(0);
  const Value column = launch.index(2);
  const auto row = [&](int r) { return launch.index(1) * rows + r; };
  std::vector<Value> totals(rows, cast(0, type));
  for (const Value& k : range(a.shape(2))) {
    const Value right = cast(b(item, k, column), type);
    for (int r = 0; r < rows; ++r) {
      const Value left = cast(a(item, min(row(r), a.shape(1) - 1), k), type);
      totals[r] = is_float(type) ? fma(left, right, totals[r]) : left * right + totals[r];
    }
  }
  for (int r = 0; r < rows; ++r)
    if_(row(r) < c.shape(1), [&] { c(item, row(r), column) = cast(totals[r], c.dtype()); });
}

void multiply_part(const Product& product) {
  const int rows = is_on_gpu(product.c) || product.m() < 4 ? 1 : 4;
  run_kernel({.name = "direct matmul", .fix = "report this as a bug in Lanewise."},
             {product.batch(), divide_up(product.m(), rows), product.n()}, direct_kernel,
             as_in(product.a), as_in(product.b), as_inout(product.c), fixed(rows));
}

}  // namespace

void multiply_directly(const Product& product) {
  const bool turns = product.m() > 16 && product.b.strides()[2] != 1;
  in_parts({product.a, turns ? contiguous(product.b) : product.b, product.c}, 0x1p30,
           multiply_part);
}

void in_parts(const Product& product, double terms_per_thread,
              const std::function<void(const Product&)>& multiply) {
  const double terms = static_cast<double>(product.c.size()) * static_cast<double>(product.k());
  if (is_on_gpu(product.c)) return multiply(product);
  if (terms <= terms_per_thread * target_of(product.c).resident_groups ||
      (product.batch() == 1 && product.m() < 16)) {
    check_interruption();
    return multiply(product);
  }
  const bool by_batch = product.batch() > 1;
  const std::int64_t middle = by_batch ? product.batch() / 2 : product.m() / 16 * 8;
  for (const Slice half : {Slice{0, middle}, Slice{middle}}) {
    const auto cut = [&](const Tensor& x) { return by_batch ? x(half) : x(Slice{}, half); };
    in_parts({cut(product.a), by_batch ? cut(product.b) : product.b, cut(product.c),
              product.accumulates},
             terms_per_thread, multiply);
  }
}

}  // namespace lanewise::detail::tensor
