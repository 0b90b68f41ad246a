// Over all lanes and iterations, an index such as `4 * i + k` takes the values of a progression. If
// a store's indices draw on separate positions and counters, it covers the box of their
// progressions. The stores that are sure to happen must together cover the array.
#include "passes/coverage.hpp"

#include <algorithm>
#include <memory_resource>
#include <optional>

namespace lanewise::detail::passes {
namespace {

using ir::Instr;
using ir::Value;
using Bound = Interval::Bound;
template <class T>
using List = std::pmr::vector<T>;

/// `first`, `first + step` and so on, up to `last`. `digits` has a bit for each group position,
/// each position in a group, and each loop that it draws on.
struct Progression {
  Bound first = 0, last = 0, step = 1;
  std::uint64_t digits = 0;

  bool holds(Bound value) const {
    return value >= first && value <= last && (value - first) % step == 0;
  }
};
using Box = List<Progression>;

constexpr int first_loop_digit = 2 * max_rank;

class Coverage {
 public:
  Coverage(const ir::Program& program, std::span<const Interval> ranges, const Shape& lanes,
           int parameter, const Shape& shape)
      : program_(program), ranges_(ranges), lanes_(lanes), parameter_(parameter), shape_(shape) {}

  bool is_complete() {
    const List<Store> stores = sure_stores(program_.body);
    List<List<const Box*>> by_field(program_.arrays[parameter_].element.fields.size(), &arena_);
    for (const Store& store : stores) by_field[store.instr->field].push_back(&store.box);
    return !reads_early_ &&
           std::ranges::all_of(by_field, [&](const auto& boxes) { return cover(boxes, 0); });
  }

 private:
  struct Store {
    const Instr* instr;
    Box box;
    std::uint64_t digits;
  };

  bool is_same(Value a, Value b, int depth = 4) const {
    const Instr& x = program_[a];
    const Instr& y = program_[b];
    return a == b ||
           (depth > 0 && ir::is_pure(x.op) && x.op == y.op && x.type == y.type &&
            x.bits == y.bits && x.axis == y.axis && x.array == y.array && x.field == y.field &&
            std::ranges::equal(x.args, y.args,
                               [&](Value p, Value q) { return is_same(p, q, depth - 1); }));
  }
  bool is_same_place(const Instr& a, const Instr& b) const {
    return a.field == b.field &&
           std::equal(a.args.begin(), a.args.begin() + shape_.rank(), b.args.begin(),
                      [&](Value p, Value q) { return is_same(p, q); });
  }

  /// The stores of a block that happen whenever it is entered and their indices are in range.
  List<Store> sure_stores(const ir::Block& block) {
    List<Store> stores(&arena_);
    const std::size_t outside = done_.size();
    for (const Value value : block) {
      const Instr& instr = program_[value];
      if (ir::is_checked_access(instr.op) && instr.array == parameter_) {
        note_access(instr, stores);
      } else if (ir::has(instr.op, ir::trait::nests)) {
        for (Store& store :
             instr.op == Op::if_ ? through_branch(value, instr) : through_loop(value, instr))
          stores.push_back(std::move(store));
      }
    }
    done_.resize(outside);
    return stores;
  }

  void note_access(const Instr& instr, List<Store>& stores) {
    if (instr.op != Op::store) {
      // A lane may read back what it has stored.
      reads_early_ = reads_early_ || instr.op == Op::atomic || !spend(done_.size()) ||
                     std::ranges::none_of(
                         done_, [&](const Instr* store) { return is_same_place(*store, instr); });
      return;
    }
    done_.push_back(&instr);
    Store store{&instr, Box(&arena_), 0};
    for (int axis = 0; axis < shape_.rank(); ++axis) {
      const std::optional<Progression> values = progression_of(instr.args[axis], 8);
      if (!values || (values->digits & store.digits) != 0) return;
      store.box.push_back(*values);
      store.digits |= values->digits;
    }
    stores.push_back(std::move(store));
  }

  List<Store> through_branch(Value value, const Instr& instr) {
    List<Store> taken = ranges_[value].high == 0 ? List<Store>(&arena_) : sure_stores(instr.body);
    if (ranges_[value].low == 1) return taken;
    List<Store> otherwise = sure_stores(instr.else_body);
    if (ranges_[value].high == 0) return otherwise;
    std::erase_if(taken, [&](const Store& store) {
      return !follows_from(*store.instr, instr.args[0], true, 8) &&
             !(spend(otherwise.size()) && std::ranges::any_of(otherwise, [&](const Store& other) {
                 return is_same_place(*store.instr, *other.instr);
               }));
    });
    for (Store& store : otherwise) {
      if (follows_from(*store.instr, instr.args[0], false, 8)) taken.push_back(std::move(store));
    }
    return taken;
  }

  /// Whether `condition` is `holds` wherever the indices of `store` are in range, as `i < n` may
  /// be.
  bool follows_from(const Instr& store, Value condition, bool holds, int depth) const {
    const Instr& test = program_[condition];
    if (ranges_[condition].is(holds ? 1 : 0)) return true;
    if (depth == 0) return false;
    if (test.op == Op::bit_not) return follows_from(store, test.args[0], !holds, depth - 1);
    if (test.op == (holds ? Op::bit_and : Op::bit_or)) {
      return std::ranges::all_of(
          test.args, [&](Value part) { return follows_from(store, part, holds, depth - 1); });
    }
    if (!ir::has(test.op, ir::trait::compares) || !is_integer(program_[test.args[0]].type))
      return false;
    const auto range = [&](Value operand) {
      for (int axis = 0; axis < shape_.rank(); ++axis) {
        if (is_same(operand, store.args[axis])) return Interval{0, shape_[axis] - 1};
      }
      return ranges_[operand];
    };
    return apply_interval(test.op, bool_, range(test.args[0]), range(test.args[1]))
        .is(holds ? 1 : 0);
  }

  List<Store> through_loop(Value value, const Instr& instr) {
    if (instr.op == Op::for_ && ranges_[value].is_empty()) return {};
    loops_.push_back(value);
    List<Store> stores = sure_stores(instr.body);
    loops_.pop_back();
    if (instr.op != Op::for_ || stores.empty() || first_loop_digit + loops_.size() >= 64 ||
        program_.any_of(instr.body, [](const Instr& inner) { return ir::is_jump(inner.op); }))
      return {};
    const bool always_runs =
        ranges_[instr.args[2]].low > 0 && ranges_[instr.args[0]].high < ranges_[instr.args[1]].low;
    const std::uint64_t own = std::uint64_t{1} << (first_loop_digit + loops_.size());
    std::erase_if(stores,
                  [&](const Store& store) { return !always_runs && (store.digits & own) == 0; });
    return stores;
  }

  std::optional<Progression> progression_of(Value value, int depth) const {
    List<Progression> terms(&arena_);
    if (!collect_terms(value, 1, depth, terms)) return std::nullopt;
    std::ranges::sort(terms, {}, &Progression::step);
    Progression sum;
    for (const Progression& term : terms) {
      // A coarser term must start again no later than the finer ones end.
      const bool is_first = sum.first == sum.last;
      const bool fits = is_first || term.first == term.last ||
                        (term.step % sum.step == 0 && term.step <= sum.last - sum.first + sum.step);
      if (!fits || (sum.digits & term.digits) != 0) return std::nullopt;
      sum = {sum.first + term.first, sum.last + term.last, is_first ? term.step : sum.step,
             sum.digits | term.digits};
    }
    return Interval::of_type(program_[value].type).holds({sum.first, sum.last}) ? std::optional(sum)
                                                                                : std::nullopt;
  }

  /// Adds the terms of `factor * value`.
  bool collect_terms(Value value, Bound factor, int depth, List<Progression>& terms) const {
    const Instr& instr = program_[value];
    const auto exact = [&](int k) {
      return ranges_[instr.args[k]].low == ranges_[instr.args[k]].high;
    };
    const auto part = [&](int k, Bound times) {
      return collect_terms(instr.args[k], factor * times, depth - 1, terms);
    };
    if (depth == 0 || factor == 0 || factor > Bound{1} << 48 || factor < -(Bound{1} << 48))
      return false;
    if (instr.op == Op::add || instr.op == Op::sub)
      return part(0, 1) && part(1, instr.op == Op::add ? 1 : -1);
    if (instr.op == Op::mul && (exact(0) || exact(1)))
      return exact(1) ? part(0, ranges_[instr.args[1]].low) : part(1, ranges_[instr.args[0]].low);
    if (instr.op == Op::cast && is_integer(program_[instr.args[0]].type) &&
        !may_wrap(Op::cast, instr.type, ranges_[instr.args[0]], ranges_[instr.args[0]]) &&
        program_[instr.args[0]].args.empty())
      return part(0, 1);
    const std::optional<Progression> own = digit_of(value, depth);
    if (!own) return false;
    const Bound a = own->first * factor;
    const Bound b = own->last * factor;
    terms.push_back(
        {std::min(a, b), std::max(a, b), own->step * std::max(factor, -factor), own->digits});
    return true;
  }

  std::optional<Progression> digit_of(Value value, int depth) const {
    const Instr& instr = program_[value];
    const std::uint64_t of_group = std::uint64_t{1} << instr.axis;
    const std::uint64_t in_group = of_group << max_rank;
    if (instr.op == Op::index)
      return Progression{0, lanes_[instr.axis] - 1, 1, of_group | in_group};
    if (instr.op == Op::local_index || instr.op == Op::group_index) {
      if (program_.group.rank() == 0 || lanes_[instr.axis] % program_.group[instr.axis] != 0)
        return std::nullopt;
      const std::int64_t size = program_.group[instr.axis];
      return instr.op == Op::local_index
                 ? Progression{0, size - 1, 1, in_group}
                 : Progression{0, lanes_[instr.axis] / size - 1, 1, of_group};
    }
    if (instr.op == Op::for_) return counter_of(value, instr, depth);
    const Interval& range = ranges_[value];
    return range.low == range.high ? std::optional(Progression{range.low, range.low})
                                   : std::nullopt;
  }

  /// Lanes may start at neighbouring places, and stride over each other.
  std::optional<Progression> counter_of(Value value, const Instr& loop, int depth) const {
    const Interval& end = ranges_[loop.args[1]];
    const Interval& step = ranges_[loop.args[2]];
    const auto position =
        static_cast<std::size_t>(std::ranges::find(loops_, value) - loops_.begin());
    std::optional<Progression> values = progression_of(loop.args[0], depth - 1);
    if (!values || end.low != end.high || step.low != step.high || step.low <= 0 ||
        first_loop_digit + position >= 64 || values->first >= end.low)
      return std::nullopt;
    if (values->first == values->last) {
      values->step = step.low;
    } else if (values->step != 1 ||
               values->last + 1 < std::min(values->first + step.low, end.low)) {
      return std::nullopt;
    }
    values->last = end.low - 1 - (end.low - 1 - values->first) % values->step;
    values->digits |= std::uint64_t{1} << (first_loop_digit + position);
    return values;
  }

  /// Whether the boxes cover the axes from `axis` on. Between two of their ends, they repeat.
  bool cover(const List<const Box*>& boxes, int axis) {
    if (boxes.empty() || axis == shape_.rank()) return !boxes.empty();
    List<Bound> ends({0, shape_[axis]}, &arena_);
    Bound period = 1;
    for (const Box* box : boxes) {
      const Progression& values = (*box)[axis];
      ends.insert(ends.end(), {values.first, values.last + 1});
      period = std::max(period, values.step);
    }
    std::erase_if(ends, [&](Bound end) { return end < 0 || end > shape_[axis]; });
    std::ranges::sort(ends);
    for (std::size_t k = 1; k < ends.size(); ++k) {
      for (Bound at = ends[k - 1]; at < std::min(ends[k], ends[k - 1] + period); ++at) {
        List<const Box*> there(&arena_);
        for (const Box* box : boxes) {
          if (period % (*box)[axis].step == 0 && (*box)[axis].holds(at)) there.push_back(box);
        }
        if (!spend(boxes.size()) || !cover(there, axis + 1)) return false;
      }
    }
    return true;
  }

  /// Bounds the time of a proof.
  bool spend(std::size_t steps) { return (spent_ += steps) < 1'000'000; }

  const ir::Program& program_;
  std::span<const Interval> ranges_;
  const Shape& lanes_;
  int parameter_;
  const Shape& shape_;
  // A launch with new sizes allocates nothing, unless its kernel has many stores.
  std::byte room_[8192];
  mutable std::pmr::monotonic_buffer_resource arena_{room_, sizeof room_};
  List<Value> loops_{&arena_};        // Those that are open.
  List<const Instr*> done_{&arena_};  // The stores that have happened on the way here.
  bool reads_early_ = false;
  std::size_t spent_ = 0;
};

}  // namespace

bool stores_everything(const ir::Program& program, std::span<const Interval> ranges,
                       const Shape& lanes, int parameter, const Shape& shape) {
  return Coverage(program, ranges, lanes, parameter, shape).is_complete();
}

}  // namespace lanewise::detail::passes
