// Records `sample`, which interpolates between the elements of an image.
#include "lanewise/lang/sample.hpp"

#include <optional>

#include "ir/slope_marks.hpp"
#include "lang/accesses.hpp"
#include "lang/boundary_rules.hpp"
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

/// The same as one straight line from the lower position to the next, for its slopes: `blend` has
/// none at a whole coordinate. `last` is the last position that may be read, if there is one.
template <class Read>
Fields join(Expr coordinate, const std::optional<Expr>& last, const Read& read) {
  Expr low = coordinate.builder->apply(Op::floor, {coordinate});
  Expr high = low + 1;
  if (last) {
    const Expr is_at_end = coordinate == *last;
    high = coordinate.builder->select(is_at_end, low, high);
    low = coordinate.builder->select(is_at_end & (*last > 0), low - 1, low);
  }
  Fields first = read(low.cast(int32));
  const Fields second = read(high.cast(int32));
  for (std::size_t k = 0; k < first.size(); ++k)
    first[k] = first[k] + (second[k] - first[k]) * (coordinate - low).cast(first[k].type());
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
  const auto read = [&](Expr row, Expr column) {
    std::vector<Operand> indices(leading.begin(), leading.end());
    indices.insert(indices.end(), {recorder.hold(row), recorder.hold(column)});
    load_extended(image, indices.data(), boundaries, where, fields);
    Fields loaded;
    for (std::size_t k = 0; k < element.fields.size(); ++k)
      loaded.push_back(recorder.read(fields[k], type));
    return loaded;
  };
  const Fields values = blend(down, [&](Expr row) {
    return blend(across, [&](Expr column) { return read(row, column); });
  });
  const int rank = static_cast<int>(leading.size()) + 2;
  const auto last_on = [&](int axis) -> std::optional<Expr> {
    const Boundary& after = BoundaryList::sides(boundaries, axis, rank).after;
    if (rule_of(after).kind != BoundaryRule::Kind::stored) return std::nullopt;
    const Expr size = extent_of(recorder.builder, recorder.array(image), axis, int32);
    return size.cast(down.type()) - 1;
  };
  const Fields smooth = join(down, last_on(rank - 2), [&](Expr row) {
    return join(across, last_on(rank - 1), [&](Expr column) { return read(row, column); });
  });
  for (std::size_t k = 0; k < values.size(); ++k)
    fields[k] = recorder.hold(with_slope_of(values[k], smooth[k]));
}

}  // namespace lanewise::detail
