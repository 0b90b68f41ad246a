// Hands a product to the library that the backend offers.
#include <algorithm>
#include <bit>

#include "lanewise/tensor/creation.hpp"
#include "lanewise/tensor/elementwise.hpp"
#include "lanewise/tensor/manipulation.hpp"
#include "runtime/work/submit.hpp"
#include "tensor/multiply/product.hpp"

namespace lanewise::detail::tensor {
namespace {

/// Whether rows, or columns, are contiguous and do not overlap.
bool is_dense_along(const Tensor& x, int axis) {
  return x.strides()[axis] == 1 && x.strides()[3 - axis] >= x.shape()[axis] && x.strides()[0] >= 0;
}

/// `x`, or the layout that a copy of it would have.
Gemm::Matrices describe(const Tensor& x) {
  const Layout layout = is_dense(x) ? x.layout() : Layout::contiguous(x.shape());
  const bool column_major = is_dense(x) && !is_dense_along(x, 2);
  const std::int64_t leading = layout.strides[column_major ? 2 : 1];
  const std::int64_t batch_stride = x.shape()[0] > 1 ? layout.strides[0] : 0;
  auto starts = static_cast<Bits>((layout.offset | leading | batch_stride) * size_of(x.dtype()));
  if (is_dense(x)) starts |= x.evaluated().allocation->block->memory->address;
  return {column_major, leading, batch_stride, 1 << std::countr_zero(starts | 256)};
}

/// A GPU's library is slower on rows that do not start on 16 bytes: several times where it would
/// use its matrix units, and else by a tenth. A large product pays for padding them with zeros.
bool is_worth_padding(const Product& product, bool tf32) {
  const std::int64_t least = is_half(product.c.dtype()) || tf32 ? 512 : 3000;
  return is_on_gpu(product.c) && std::min({product.m(), product.n(), product.k()}) >= least &&
         (product.batch() == 1 || (product.a.strides()[0] != 0 && product.b.strides()[0] != 0)) &&
         std::min({describe(product.a).alignment, describe(product.b).alignment,
                   describe(product.c).alignment}) < 16;
}

Shape padded_shape(const Tensor& x) {
  const auto whole = [](std::int64_t size) { return divide_up(size, 8) * 8; };
  return {x.shape()[0], whole(x.shape()[1]), whole(x.shape()[2])};
}

Tensor corner_like(const Tensor& wide, const Tensor& x) {
  return wide(Slice{}, Slice{0, x.shape()[1]}, Slice{0, x.shape()[2]});
}

Tensor padded(const Tensor& x) {
  Tensor wide = empty(padded_shape(x), x.dtype(), x.device());
  corner_like(wide, x).assign(x);
  wide(Slice{}, Slice{x.shape()[1]}).assign(0);
  wide(ellipsis, Slice{x.shape()[2]}).assign(0);
  return wide;
}

std::shared_ptr<GemmPlan> plan_for(const Product& product, bool tf32) {
  DeviceState& device = product.c.device().state();
  return device.pool.with_room([&] {
    return device.backend->plan_gemm({product.c.dtype(), product.batch(), product.m(), product.n(),
                                      product.k(), describe(product.a), describe(product.b),
                                      describe(product.c), tf32, product.accumulates});
  });
}

/// The operands are dense.
void run_plan(const std::shared_ptr<GemmPlan>& plan, const Product& product) {
  DeviceState& device = product.c.device().state();
  const ArrayRef a = product.a.evaluated();
  const ArrayRef b = product.b.evaluated();
  const ArrayRef c = product.c.evaluated();
  std::vector<Touch> touches = {
      {&a.allocation, false}, {&b.allocation, false}, {&c.allocation, true}};
  ArrayRef workspace;
  Place scratch;
  if (plan->workspace_bytes != 0) {
    workspace = allocate_array(device, scalar_element(uint8), plan->workspace_bytes);
    touches.push_back({&workspace.allocation, true});
    scratch = origin_of(workspace);
  }
  submit(
      device, touches, "matmul",
      [plan, a = origin_of(a), b = origin_of(b), c = origin_of(c), scratch](Queue& queue) {
        plan->run(queue, a, b, c, scratch);
      },
      "kernel");
}

/// About half a second of one core.
double terms_in_a_part(DType type) { return 0x1p36 / size_of(type); }

/// OpenBLAS works through k in slabs anyway, so a cut there costs nothing, while each cut by rows
/// packs b again. It changes the order of the sums, and so depends on the shape alone.
void run_in_parts(const Product& product) {
  const double most = terms_in_a_part(product.c.dtype());
  if (product.k() < 2048 ||
      static_cast<double>(product.m() * product.n()) * static_cast<double>(product.k()) <= most) {
    return in_parts(product, most,
                    [](const Product& part) { run_plan(plan_for(part, false), part); });
  }
  const Slice first{0, product.k() / 2}, second{product.k() / 2};
  run_in_parts(
      {product.a(ellipsis, first), product.b(Slice{}, first), product.c, product.accumulates});
  run_in_parts({product.a(ellipsis, second), product.b(Slice{}, second), product.c, true});
}

}  // namespace

bool is_dense(const Tensor& x) { return is_dense_along(x, 2) || is_dense_along(x, 1); }

bool has_vendor_library(DeviceState& device) {
  constexpr int side = 64;
  const Gemm::Matrices square{false, side, 0, 256};
  return device.pool.with_room([&] {
    return device.backend->plan_gemm(
        {float32, 1, side, side, side, square, square, square, false, false});
  }) != nullptr;
}

bool multiply_by_vendor(const Product& product, bool tf32) {
  const DType type = product.c.dtype();
  if (!is_float(type)) return false;
  tf32 = tf32 && type == float32;
  const std::shared_ptr<GemmPlan> plan = plan_for(product, tf32);
  if (plan == nullptr) {
    if (!is_half(type) || is_on_gpu(product.c)) return false;
    const Product wide{astype(product.a, float32), astype(product.b, float32),
                       empty(product.c.shape(), float32, product.c.device())};
    if (!multiply_by_vendor(wide, false)) return false;
    product.c.assign(astype(wide.c, type));
    return true;
  }
  if (is_worth_padding(product, tf32)) {
    const Product wide{padded(product.a), padded(product.b),
                       empty(padded_shape(product.c), type, product.c.device())};
    if (multiply_by_vendor(wide, tf32)) {
      product.c.assign(corner_like(wide.c, product.c));
      return true;
    }
  }

  const auto dense = [&](const Tensor& x) { return is_dense(x) ? x : astype(x, type); };
  const Product ready{dense(product.a), dense(product.b), product.c};
  const bool is_long = !is_on_gpu(product.c) &&
                       static_cast<double>(product.c.size()) * static_cast<double>(product.k()) >
                           terms_in_a_part(type);
  try {
    is_long ? run_in_parts(ready) : run_plan(plan, ready);
  } catch (const Unsupported&) {
    return false;  // The library has declined the algorithm that it chose.
  }
  return true;
}

}  // namespace lanewise::detail::tensor
