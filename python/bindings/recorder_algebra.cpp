// The calls that record products of vectors and matrices, and `sample`, for `lanewise._compiler`.
#include <map>

#include "bindings/boundary.hpp"
#include "bindings/recorder_types.hpp"
#include "bindings/subjects.hpp"
#include "lanewise/lang/products.hpp"
#include "lanewise/lang/sample.hpp"
#include "lang/linear.hpp"

namespace lanewise::python {
namespace {

using namespace detail;
using Operands = std::span<const Operand>;

/// Calls `product(type, left, right)`, and again in float64 if its results are loose.
template <class Product>
std::vector<Value> record_product(const std::vector<Given<Term>>& left,
                                  const std::vector<Given<Term>>& right, const Product& product) {
  Terms all;
  for (const auto* side : {&left, &right}) {
    for (const Given<Term>& component : *side) all.push_back(component.read("a product"));
  }
  std::map<DType, std::vector<Handle>> recorded;
  std::vector<Value> results;
  const auto next = [&](const Terms& terms, DType /*default_float*/) {
    const DType type = type_under(TypeRule::number, terms);
    if (!recorded.contains(type)) {
      std::vector<Operand> operands;
      for (const Term& term : terms) operands.push_back(term.towards(type));
      recorded[type] = product(type, Operands(operands).first(left.size()),
                               Operands(operands).last(right.size()));
    }
    return Value{recorded[type].at(results.size()), type};
  };
  do {
    results.push_back(record_both_widths(all, next));
  } while (results.size() < recorded.begin()->second.size());
  return results;
}

std::vector<Value> record_matrix_product(const std::vector<Given<Term>>& left,
                                         const std::vector<Given<Term>>& right, int inner) {
  return record_product(left, right, [&](DType type, Operands a, Operands b) {
    return matrix_product(type, a, b, inner);
  });
}

std::vector<Value> record_cross_product(const std::vector<Given<Term>>& left,
                                        const std::vector<Given<Term>>& right) {
  return record_product(left, right, cross_product);
}

std::vector<Value> record_sample(ArrayHandle image, const std::vector<Given<Term>>& prefix,
                                 Given<Term> y, Given<Term> x, Given<Boundaries> boundaries,
                                 const Where& where) {
  Recorder& recorder = Recorder::current();
  const ElementType element = recorder.builder.program().arrays[recorder.array(image)].element;
  const DType held = element.fields[0].type;
  const DType real = coordinate_type(held, recorder.default_float());
  const auto coordinate = [&](const Given<Term>& given) {
    return convert_to(Op::cast, real, given.read("sample").towards(real));
  };
  std::vector<Operand> leading;
  leading.reserve(prefix.size());
  for (const Given<Term>& index : prefix) leading.push_back(index.read("an index").as(int64));
  std::vector<Handle> fields(element.fields.size());
  const Handle down = coordinate(y);
  sample_image(image, leading, down, coordinate(x), boundaries.read("sample"), where,
               fields.data());
  std::vector<Value> results;
  results.reserve(fields.size());
  for (const Handle field : fields) results.push_back({field, sampled_type(held, real)});
  return results;
}

struct Algebra {};

}  // namespace

void bind_recorder_algebra(nb::module_& module) {
  nb::class_<Algebra>(module, "Algebra")
      .def_static("largest_inverse", [] { return largest_inverse; })
      .def_static("matrix_product", record_matrix_product)
      .def_static("cross_product", record_cross_product)
      .def_static("sample", record_sample);
}

}  // namespace lanewise::python
