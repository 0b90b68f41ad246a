// Each lane has one column of a few rows of the result. On a processor its neighbours make a
// vector, which is loaded once for all those rows.
#include "lanewise/tensor/manipulation.hpp"
#include "tensor/matmul/product.hpp"

namespace lanewise::detail::tensor {
namespace {

using ir::Expr;

void multiply_part(const Product& product) {
  const int rows = is_on_gpu(product.c) || product.m() < 4 ? 1 : 4;
  const DType type = accumulator_of_product(product.c.dtype());
  Job job("direct matmul");
  job.check_bounds(product_fault);
  const Job::Argument a = job.reads(product.a);
  const Job::Argument b = job.reads(product.b);
  const Job::Argument c = job.writes(product.c);
  const Shape lanes{product.batch(), divide_up(product.m(), rows), product.n()};
  job.launch(lanes, {}, key_of(rows), [&](ir::Builder& out) {
    const Expr item = job.index(0);
    const Expr column = job.index(2);
    const auto row = [&](int r) { return job.index(1) * rows + r; };
    std::vector<Expr> totals(rows);
    for (Expr& total : totals) total = out.variable(out.constant(type, 0));
    out.for_(item.like(0), a.shape(2), [&](Expr k) {
      const Expr right = b({item, k, column}).cast(type);
      for (int r = 0; r < rows; ++r) {
        const Expr left = a({item, min(row(r), a.shape(1) - 1), k}).cast(type);
        out.set(totals[r], multiply_add(left, right, out.get(totals[r])));
      }
    });
    for (int r = 0; r < rows; ++r)
      out.if_(row(r) < c.shape(1), [&] { c.store({item, row(r), column}, out.get(totals[r])); });
  });
}

}  // namespace

void multiply_directly(const Product& product) {
  const bool turns = product.m() > 16 && product.b.strides()[2] != 1;
  in_parts({product.a, turns ? contiguous(product.b) : product.b, product.c}, 0x1p30,
           multiply_part);
}

}  // namespace lanewise::detail::tensor
