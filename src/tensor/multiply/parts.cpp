#include "runtime/streams/interruption.hpp"
#include "tensor/multiply/product.hpp"

namespace lanewise::detail::tensor {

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
