// A lane for each chosen element. The tensor is accessed with checks, which find the bad indices.
#include "lanewise/tensor/creation.hpp"
#include "lanewise/tensor/cumulative.hpp"
#include "lanewise/tensor/elementwise.hpp"
#include "lanewise/tensor/manipulation.hpp"
#include "tensor/index/selection.hpp"

namespace lanewise::detail::tensor {
namespace {

using ir::Expr;

class SelectionJob : public Job {
 public:
  SelectionJob(const Selection& selection, bool changes, const char* action)
      : Job(action),
        array(changes ? writes(selection.array, "the tensor")
                      : reads(selection.array, "the tensor")),
        selection_(selection) {
    check_bounds("use indices from minus the size of their axis up to one below that size.");
    for (const Selection::Source& source : selection.sources) {
      positions_.push_back(source.positions ? reads(*source.positions) : Argument());
      key_ += key_of(source.positions ? -1 : source.axis);
    }
  }

  /// Calls `visit(builder, place among the chosen, position in the array)`.
  template <class Visit>
  void launch(const std::string& key, const Visit& visit) {
    const Shape& shape = selection_.shape;
    Job::launch(shape.rank() != 0 ? shape : Shape{1}, {}, key_ + key, [&](ir::Builder& out) {
      Position place;
      for (int axis = 0; axis < shape.rank(); ++axis) place.push_back(index(axis));
      Position position;
      for (int axis = 0; axis < std::ssize(positions_); ++axis) {
        position.push_back(positions_[axis] ? from_start(positions_[axis](place), array.shape(axis))
                                            : place[selection_.sources[axis].axis]);
      }
      visit(out, place, position);
    });
  }

  const Argument array;

 private:
  /// One that is out of range stays as it was given, for the fault.
  static Expr from_start(Expr given, Expr size) {
    if (is_unsigned(given.type())) return given;
    const DType type = promote(given.type(), size.type());
    const Expr moved = given.cast(type) + size.cast(type);
    return given.builder->select((given < 0) & (moved >= 0), moved, given.cast(type));
  }

  const Selection& selection_;
  std::vector<Argument> positions_;
  std::string key_;
};

}  // namespace

Tensor read_selected(const Selection& selection, const char* action) {
  Tensor result = empty(selection.shape, selection.array.dtype(), selection.array.device());
  SelectionJob job(selection, false, action);
  const Job::Argument target = job.writes(result);
  job.launch("read", [&](ir::Builder& /*out*/, const Position& place, const Position& position) {
    target.store(place, job.array(position));
  });
  return result;
}

void write_selected(const Selection& selection, const Tensor& values, std::optional<Atomic> update,
                    const std::optional<Tensor>& when, const char* action) {
  SelectionJob job(selection, true, action);
  const Job::Argument source = job.reads(values);
  const Job::Argument condition = when ? job.reads(*when) : Job::Argument();
  job.launch(key_of(update.value_or(Atomic::load)),
             [&](ir::Builder& out, const Position& place, const Position& position) {
               out.if_(condition ? condition(place) : out.boolean(true), [&] {
                 if (update) job.array.update(*update, position, source(place));
                 if (!update) job.array.store(position, source(place));
               });
             });
}

std::vector<Tensor> find_nonzero(const Tensor& x, DType type) {
  const Tensor flags = eval(reshape(converted(x, bool_), x.size()));
  const Tensor counts = cumulative_sum(flags, {.dtype = position_type(x.size())});
  const std::int64_t count = x.size() != 0 ? counts(-1).item<std::int64_t>() : 0;
  std::vector<Tensor> results(x.rank());
  for (Tensor& result : results) result = empty(count, type, x.device());
  if (count == 0) return results;

  Job job("nonzero");
  const Job::Argument is_set = job.reads(flags);
  const Job::Argument through = job.reads(counts);
  const Job::Argument flat = job.writes(results[0]);
  job.launch(flags.shape(), {}, "", [&](ir::Builder& out) {
    const Expr place = job.index(0);
    out.if_(is_set({place}), [&] { flat.store({through({place}) - 1}, place); });
  });
  for (int axis = x.rank() - 1; axis > 0; --axis) {
    results[axis] = results[0] % x.shape()[axis];
    results[0] = floor_divide(results[0], x.shape()[axis]);
  }
  return results;
}

}  // namespace lanewise::detail::tensor
