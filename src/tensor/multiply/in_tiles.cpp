// Launches the kernel of a product in tiles.
#include <cmath>

#include "tensor/emit/product.hpp"
#include "tensor/multiply/product.hpp"
#include "tensor/schedule/products/costs.hpp"

namespace lanewise::detail::tensor {
namespace {

/// Nothing can interrupt a launch on the host, so there a thread gets about this many in one.
constexpr double terms_in_a_launch = 0x1p31;

std::vector<ArrayRef> views_of(const std::vector<TiledProduct::View>& views,
                               std::span<const ArrayRef> arrays) {
  std::vector<ArrayRef> all;
  all.reserve(views.size());
  for (const auto& [array, layout] : views) {
    all.emplace_back(arrays[array]).layout = {layout.shape, layout.strides,
                                              arrays[array].layout.offset + layout.offset};
  }
  return all;
}

}  // namespace

void launch_in_tiles(const TiledProduct& product, std::span<const ArrayRef> arrays,
                     std::span<const Number> numbers) {
  const std::vector<ArrayRef> read = views_of(product.read, arrays);
  const std::vector<ArrayRef> written = views_of(product.written, arrays);
  std::vector<Number> given;
  given.reserve(product.numbers.size());
  for (const int input : product.numbers) given.push_back(numbers[input]);
  const Backend& backend = *written[0].allocation->device.backend;
  const std::int64_t at_once =
      backend.runs_on_host
          ? backend.target.resident_groups *
                static_cast<std::int64_t>(std::ceil(terms_in_a_launch / product.terms))
          : product.groups;
  for (std::int64_t first = 0; first < product.groups; first += at_once) {
    run_kernel(
        {.name = product.form.is_attention() ? "attention" : "matmul", .guards_itself = true},
        std::min(at_once, product.groups - first), &emit_product, fixed(product.form),
        as_in(std::span(read)), as_inout(std::span(written)),
        Number(product.sizes[0].type, static_cast<Bits>(first)), std::span(product.sizes),
        std::span<const Number>(given));
  }
}

void multiply_in_tiles(const Product& product, const MatmulOptions& options) {
  const ArrayRef arrays[] = {product.a.evaluated(), product.b.evaluated(), product.c.evaluated()};
  const auto factor = [&](int k) {
    return Input{k, product.c.dtype(), {arrays[k].layout.shape, arrays[k].layout.strides}};
  };
  ProductBody body =
      plain_product({.tf32 = options.tf32, .portable = options.portable}, factor(0), factor(1), 2);
  choose_tiles(body, machine_of(product.c.device().state()));
  launch_in_tiles(parametrise(std::move(body)), arrays, {});
}

}  // namespace lanewise::detail::tensor
