// Records `sample`, which interpolates between the elements of an image.
#include "lanewise/lang/sample.hpp"

#include "lang/recorder.hpp"

namespace lanewise::detail {
namespace {

using ir::Expr;
using Fields = std::vector<Expr>;

/// Interpolates along one axis, between what `read` gives for the two nearest positions.
template <class Read>
Fields blend(Expr coordinate, const Read& read) {
  ir::Builder& builder = *coordinate.builder;
  const Expr low = builder.apply(Op::floor, {coordinate});
  const Expr weight = coordinate - low;
  Fields first = read(low.cast(int32));
  // `ceil` keeps a whole coordinate from touching the next element, which may not exist.
  const Fields second = read(builder.apply(Op::ceil, {coordinate}).cast(int32));
  for (std::size_t k = 0; k < first.size(); ++k) {
    const DType type = first[k].type();
    const Expr near = first[k] * (weight.like(1) - weight).cast(type);
    const Expr between = near + second[k] * weight.cast(type);
    first[k] = builder.select(weight == 0, first[k], between);
  }
  return first;
}

}  // namespace

void sample_image(ArrayHandle image, std::span<const Operand> leading, Handle y, Handle x,
                  const Boundaries& boundaries, Location where, Handle* fields) {
  Recorder& recorder = Recorder::current();
  const ElementType element = recorder.builder.program().arrays[recorder.array(image)].element;
  const Expr down = recorder.read(y);
  const Expr across = recorder.read(x);
  const DType type = sampled_type(element.fields[0].type, down.type());
  const Fields values = blend(down, [&](Expr row) {
    return blend(across, [&](Expr column) {
      std::vector<Operand> indices(leading.begin(), leading.end());
      indices.insert(indices.end(), {recorder.hold(row), recorder.hold(column)});
      load_extended(image, indices.data(), boundaries, where, fields);
      Fields loaded;
      for (std::size_t k = 0; k < element.fields.size(); ++k)
        loaded.push_back(recorder.read(fields[k], type));
      return loaded;
    });
  });
  for (const Expr value : values) *fields++ = recorder.hold(value);
}

}  // namespace lanewise::detail
