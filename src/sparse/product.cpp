// A sparse matrix times a dense one: its types, and its derivatives.
#include "core/report.hpp"
#include "gradient/operation.hpp"
#include "lanewise/sparse/sparse.hpp"
#include "lanewise/tensor/complex.hpp"
#include "lanewise/tensor/creation.hpp"
#include "lanewise/tensor/elementwise.hpp"
#include "lanewise/tensor/indexing.hpp"
#include "lanewise/tensor/reductions.hpp"
#include "sparse/product_kernels.hpp"
#include "tensor/operands/operands.hpp"

namespace lanewise {
namespace detail::sparse {
namespace {

using gradient::Change;
using gradient::Gaps;
using Tensors = std::vector<Tensor>;

/// Which of the two functions of product_kernels.hpp.
enum class Form : std::uint8_t { rows, at_entries };

Tensor multiply(Form form, const std::shared_ptr<const Pattern>& pattern, const Tensor& first,
                const Tensor& second, Absorbing zeros = {});

/// Each form is linear in either operand, and its derivatives are again of the two forms. So they
/// nest to any order, and none adds by atomics as the adjoint of the kernel would.
class Product final : public gradient::Operation {
 public:
  Product(Form form, std::shared_ptr<const Pattern> pattern, Absorbing zeros)
      : form_(form), pattern_(std::move(pattern)), zeros_(zeros) {}

  Tensors run(std::span<const gradient::Operand> operands) const override {
    const auto kernel = form_ == Form::rows ? multiply_rows : multiply_at_entries;
    return {kernel(*pattern_, operands[0].view, operands[1].view, zeros_)};
  }

  gradient::Flow flow(gradient::Mode /*mode*/, const gradient::Ports& active) const override {
    return {{false, false, true}, {active[1], active[0], false}};
  }

  Tensors push(gradient::Forward& step) const override {
    const Tensor first = step.operands()[0].view, second = step.operands()[1].view;
    std::optional<Tensor> total;
    if (const std::optional<Change> change = step.tangent(0))
      total = multiply(form_, pattern_, change->values, second, {has_gaps(*change), zeros_.second});
    if (const std::optional<Change> change = step.tangent(1)) {
      const Tensor part =
          multiply(form_, pattern_, first, change->values, {zeros_.first, has_gaps(*change)});
      total = total ? *total + part : part;
    }
    Tensors results = step.run();
    step.set(2, {total ? *total : zeros_like(results[0]), Gaps::masked});
    return results;
  }

  void pull(gradient::Backward& step) const override {
    const std::optional<Change> change = step.take(2);
    if (!change) return;
    const Tensor& given = change->values;
    const bool gaps = has_gaps(*change);
    if (step.is_wanted(0)) {
      const Form other = form_ == Form::rows ? Form::at_entries : Form::rows;
      step.add(
          0, {multiply(other, pattern_, given, step.kept(1), {gaps, zeros_.second}), Gaps::masked});
    }
    if (!step.is_wanted(1)) return;
    const auto& [transposed, order] = pattern_->transposed();
    const Tensor first = step.kept(0);
    step.add(
        1, {form_ == Form::rows
                ? multiply(Form::rows, transposed, take(first, order), given, {zeros_.first, gaps})
                : multiply(Form::rows, transposed, take(given, order), first, {gaps, zeros_.first}),
            Gaps::masked});
  }

 private:
  static bool has_gaps(const Change& change) { return change.gaps != Gaps::none; }

  Form form_;
  std::shared_ptr<const Pattern> pattern_;
  Absorbing zeros_;
};

Tensor multiply(Form form, const std::shared_ptr<const Pattern>& pattern, const Tensor& first,
                const Tensor& second, Absorbing zeros) {
  const gradient::Operand operands[] = {{first}, {second}};
  return gradient::perform(std::make_shared<Product>(form, pattern, zeros), operands)[0];
}

Tensor multiply_any(const std::shared_ptr<const Pattern>& pattern, const Tensor& values,
                    const Tensor& x) {
  const DType type = promote(values.dtype(), x.dtype());
  Shape shape = x.shape();
  shape[0] = pattern->shape[0];
  if (values.size() == 0 || x.size() == 0) return zeros(shape, type, x.device());
  if (is_complex(values.dtype())) {
    const Tensor re = multiply_any(pattern, real(values), x);
    const Tensor im = multiply_any(pattern, imag(values), x);
    return is_complex(x.dtype()) ? make_complex(real(re) - imag(im), imag(re) + real(im))
                                 : make_complex(re, im);
  }
  if (is_complex(x.dtype())) {
    shape.push_back(2);
    const Tensor pairs = reshape(view_as_real(x), {x.shape()[0], -1});
    return view_as_complex(reshape(multiply_any(pattern, values, pairs), shape));
  }
  if (x.rank() == 2 && shape[1] == 1)
    return reshape(multiply_any(pattern, values, x(all, 0)), shape);
  const DType working = size_of(type) >= 4 ? type : is_float(type) ? float32 : int32;
  using tensor::converted;
  return converted(multiply(Form::rows, pattern, converted(values, working), converted(x, working)),
                   type);
}

}  // namespace
}  // namespace detail::sparse

Tensor matmul(const sparse::Matrix& a, const Tensor& x) {
  detail::tensor::require_same_device(a.values(), x, "a sparse product");
  if (x.rank() < 1 || x.rank() > 2 || x.shape()[0] != a.shape()[1]) {
    throw ValueError(
        fmt::format("a sparse matrix with the shape {} cannot multiply a tensor with the shape {}.",
                    to_string(a.shape()), to_string(x.shape())),
        fmt::format("give a vector of {0} elements, or a matrix of {0} rows.", a.shape()[1]));
  }
  return detail::sparse::multiply_any(a.pattern(), a.values(), x);
}

}  // namespace lanewise
