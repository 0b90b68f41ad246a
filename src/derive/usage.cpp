// Finds the form of every index, and then compares each pair of accesses to one array.
#include "derive/usage.hpp"

#include <algorithm>
#include <set>

#include "derive/forms.hpp"
#include "ir/tiles.hpp"

namespace lanewise::detail::derive {
namespace {

constexpr double most_private = 128;  // Numbers in an array whose cotangent a lane sums itself.
constexpr std::size_t most_accesses = 512;  // To one array. Each pair of them is compared.

struct Access {
  Value value;
  std::vector<std::pair<Value, bool>> path;  // The blocks around it.
};

class Surveyor {
 public:
  Surveyor(const Subject& subject, const passes::LaunchValues& launch)
      : subject_(subject),
        program_(subject.program),
        launch_(launch),
        forms_(program_.instrs.size()),
        loads_(program_.arrays.size()),
        writes_(program_.arrays.size()) {}

  Survey run() {
    visit(program_.body);
    for (int k = 0; k < std::ssize(program_.arrays); ++k)
      result_.findings.arrays.push_back(usage_of(k));
    for (int k = 0; k < program_.parameter_count; ++k) find_window(k);
    for (const auto& [loop, trips] : result_.trips) {
      if (trips <= short_loop) result_.findings.short_loops.push_back(loop);
      if (launch_.lanes != nullptr) result_.findings.bounded_loops.push_back(loop);
    }
    return std::move(result_);
  }

 private:
  void visit(const Block& block) {
    for (const Value value : block) {
      const Instr& instr = program_[value];
      if (ir::is_access(instr.op))
        (instr.op == Op::load ? loads_ : writes_)[instr.array].push_back({value, path_});
      if (is_integer(instr.type)) {
        const std::optional<Form> form = evaluate(value, instr);
        const Interval all = Interval::of_type(instr.type);
        forms_[value] =
            form && all.holds(form->range()) ? *form : form_of({Digit::unknown, value}, all);
      }
      if (!ir::has(instr.op, ir::trait::nests)) continue;
      for (const bool is_else : {false, true}) {
        path_.emplace_back(value, is_else);
        visit(is_else ? instr.else_body : instr.body);
        path_.pop_back();
      }
    }
  }

  Bound lanes_on(int axis) const {
    return launch_.lanes != nullptr ? (*launch_.lanes)[axis] : (Bound{1} << 31) - 1;
  }
  /// Without a stated size, the whole launch counts as one group.
  Bound group_on(int axis) const {
    return program_.group.rank() != 0 ? std::min<Bound>(program_.group[axis], lanes_on(axis))
                                      : lanes_on(axis);
  }
  Bound groups_on(int axis) const { return (lanes_on(axis) - 1) / group_on(axis) + 1; }

  std::optional<Form> evaluate(Value value, const Instr& instr) {
    const auto axis = static_cast<Value>(instr.axis);
    const auto in_group = [&] {
      return form_of({Digit::lane, axis}, {0, group_on(instr.axis) - 1});
    };
    const auto group = [&] {
      return form_of({Digit::group, axis}, {0, groups_on(instr.axis) - 1});
    };
    const bool has_groups = program_.group.rank() != 0;
    switch (instr.op) {
      case Op::constant: return Form{Interval::exactly(instr.type, instr.bits).low};
      case Op::param: {
        const Bits* fields = launch_.parameters[instr.array].fields;
        if (fields == nullptr) return std::nullopt;
        return Form{Interval::exactly(instr.type, fields[instr.field]).low};
      }
      case Op::shape: return Form{(*launch_.parameters[instr.array].shape)[instr.axis]};
      case Op::index: return combine(in_group(), group_on(instr.axis), group());
      case Op::local_index: return has_groups ? std::optional(in_group()) : std::nullopt;
      case Op::group_index: return has_groups ? std::optional(group()) : std::nullopt;
      case Op::group_size:
        return has_groups ? std::optional(Form{program_.group[instr.axis]}) : std::nullopt;
      case Op::lane_count:
        return launch_.lanes != nullptr ? std::optional(Form{lanes_on(instr.axis)}) : std::nullopt;
      case Op::for_: return count(value, instr);
      default: break;
    }
    const bool is_known = ir::is_arithmetic(instr.op) && instr.args.size() <= 2 &&
                          is_integer(program_[instr.args[0]].type);
    return is_known ? compute(value, instr) : std::nullopt;
  }

  std::optional<Form> compute(Value value, const Instr& instr) const {
    const Form& a = forms_[instr.args.front()];
    const Form& b = forms_[instr.args.back()];
    const Op op = instr.op;
    if (op == Op::cast) return a;
    if (op == Op::add || op == Op::sub) return combine(a, op == Op::add ? 1 : -1, b);
    if (op == Op::mul && b.terms.empty()) return combine({}, b.constant, a);
    if (op == Op::mul && a.terms.empty()) return combine({}, a.constant, b);
    // A remainder only permutes a digit that has no more values than its divisor.
    const bool wraps = op == Op::floor_mod || (op == Op::rem && a.range().low >= 0);
    if (wraps && b.terms.empty() && b.constant < huge && a.terms.size() == 1 &&
        a.terms[0].factor == 1 && a.terms[0].count <= b.constant && a.terms[0].digit.modulus == 0) {
      Digit digit = a.terms[0].digit;
      digit.modulus = static_cast<std::int64_t>(b.constant);
      digit.shift = static_cast<std::int64_t>((a.constant % b.constant + b.constant) % b.constant);
      return digit.shift == 0 ? Form{0, a.terms} : form_of(digit, {0, b.constant - 1});
    }
    return form_of({Digit::unknown, value}, apply_interval(op, instr.type, a.range(), b.range()));
  }

  std::optional<Form> count(Value value, const Instr& loop) {
    const Form& begin = forms_[loop.args[0]];
    const Form& step = forms_[loop.args[2]];
    const std::optional<Form> distance = combine(forms_[loop.args[1]], -1, begin);
    if (!step.terms.empty() || step.constant == 0 || !distance) return std::nullopt;
    const Bound farthest = step.constant > 0 ? distance->range().high : -distance->range().low;
    const Bound trips = farthest <= 0 ? 0 : (farthest - 1) / magnitude(step.constant) + 1;
    // A range that comes from memory may be bounded only by its type.
    const bool is_close = std::ranges::none_of(
        distance->terms, [](const Multiple& term) { return term.digit.kind == Digit::unknown; });
    if (trips <= (is_close ? Bound{1} << 30 : 256))
      result_.trips[value] = static_cast<std::int64_t>(trips);
    return combine(begin, step.constant, form_of({Digit::loop, value}, {0, trips - 1}));
  }

  /// The elements that an access reaches on an axis.
  Form reach_of(const Instr& access, int axis) const {
    const Form& index = forms_[access.args[axis]];
    const int side = ir::Sides::of(access).on_axis(axis, program_.arrays[access.array].rank);
    if (side == 1) return index;
    const Digit within{Digit::unknown, no_value};
    return combine(form_of(within, {0, side - 1}), side, index)
        .value_or(form_of(within, Interval::of_type(int64)));
  }

  /// The digits that are equal wherever two accesses meet, or nothing if they never do.
  std::optional<std::set<Digit>> meeting_of(const Instr& a, const Instr& b) const {
    if (a.field != b.field) return std::nullopt;
    std::set<Digit> equal;
    for (int axis = 0; axis < program_.arrays[a.array].rank; ++axis) {
      const bool may_meet = a.axis == b.axis
                                ? may_be_equal(forms_[a.args[axis]], forms_[b.args[axis]], equal)
                                : may_be_equal(reach_of(a, axis), reach_of(b, axis), equal);
      if (!may_meet) return std::nullopt;
    }
    return equal;
  }

  enum class Meeting : std::uint8_t { anyhow, in_lane, in_iteration, never };

  Meeting meeting(const Access& a, const Access& b) const {
    const std::optional<std::set<Digit>> equal = meeting_of(program_[a.value], program_[b.value]);
    if (!equal) return Meeting::never;
    const bool is_global = program_.arrays[program_[a.value].array].is_global();
    for (int axis = 0; axis < program_.rank; ++axis) {
      const auto which = static_cast<Value>(axis);
      if ((group_on(axis) > 1 && !equal->contains({Digit::lane, which})) ||
          (is_global && groups_on(axis) > 1 && !equal->contains({Digit::group, which})))
        return Meeting::anyhow;
    }
    for (std::size_t k = 0; k < std::min(a.path.size(), b.path.size()); ++k) {
      const Value owner = a.path[k].first;
      if (owner != b.path[k].first) break;
      if (a.path[k].second != b.path[k].second) return Meeting::never;
      const auto trips = result_.trips.find(owner);
      const bool repeats = trips == result_.trips.end() || trips->second > 1;
      if (ir::is_loop(program_[owner].op) && repeats && !equal->contains({Digit::loop, owner}))
        return Meeting::in_lane;
    }
    return Meeting::in_iteration;
  }

  Overlap overlap_among(const std::vector<Access>& accesses) const {
    Overlap result = Overlap::once;
    for (std::size_t j = 0; j < accesses.size(); ++j) {
      for (std::size_t k = 0; k <= j; ++k) {
        const Meeting how = meeting(accesses[j], accesses[k]);
        if (how == Meeting::anyhow) return Overlap::any_lanes;
        if (how == Meeting::in_lane || (how == Meeting::in_iteration && j != k))
          result = Overlap::one_lane;
      }
    }
    return result;
  }

  /// About how many elements a lane reaches by some accesses. A loop of unknown length counts as
  /// `guess`.
  double count_in_lane(const std::vector<Access>& accesses, double guess) const {
    double total = 0;
    for (const Access& access : accesses) {
      double times = ir::Sides::of(program_[access.value]).size();
      for (const auto& [owner, is_else] : access.path) {
        const auto trips = result_.trips.find(owner);
        if (ir::is_loop(program_[owner].op))
          times *= trips != result_.trips.end() ? static_cast<double>(trips->second) : guess;
      }
      total += times;
    }
    return total;
  }

  Window window_of(int array, const Shape& shape) const {
    Window window;
    for (int axis = 0; axis < shape.rank(); ++axis) {
      Interval reach{1, 0};
      for (const Access& load : loads_[array])
        reach =
            reach.hull(forms_[program_[load.value].args[axis]].range().meet({0, shape[axis] - 1}));
      window.origin.push_back(reach.is_empty() ? 0 : static_cast<std::int64_t>(reach.low));
      window.shape.push_back(
          reach.is_empty() ? 0 : static_cast<std::int64_t>(reach.high - reach.low + 1));
    }
    return window;
  }

  void find_window(int array) {
    const Shape* shape = launch_.parameters[array].shape;
    if (shape == nullptr || subject_.is_aliased(array) ||
        program_.arrays[array].role == Role::out || loads_[array].empty())
      return;
    const auto is_tile = [&](const Access& each) { return program_[each.value].axis != 0; };
    if (std::ranges::any_of(loads_[array], is_tile) || std::ranges::any_of(writes_[array], is_tile))
      return;
    const Window window = window_of(array, *shape);
    if (window.shape.size() > shape->size() / 2) return;
    result_.findings.arrays[array].has_window = true;
    result_.windows[array] = window;
  }

  Usage usage_of(int array) const {
    const std::vector<Access>& loads = loads_[array];
    const std::vector<Access>& writes = writes_[array];
    const ir::Array& given = program_.arrays[array];
    if (subject_.is_aliased(array) || loads.size() + writes.size() > most_accesses ||
        given.role == Role::local)
      return {};
    Usage usage{overlap_among(loads), overlap_among(writes), true};
    for (const Access& load : loads) {
      for (const Access& write : writes) {
        const Meeting how = meeting(load, write);
        if (how != Meeting::never && (how != Meeting::in_iteration || write.value < load.value))
          usage.reads_first = false;
      }
    }
    const Shape* shape = given.is_global() ? launch_.parameters[array].shape : nullptr;
    if (shape == nullptr || !writes.empty() || !float_type_of(given.element)) return usage;
    const auto numbers = static_cast<double>(shape->size() * std::ssize(given.element.fields));
    const double lanes = launch_.lanes != nullptr ? static_cast<double>(launch_.lanes->size()) : 0;
    usage.is_dense = lanes != 0 && 2 * lanes * count_in_lane(loads, 1) >= numbers;
    if (!program_.tiled && usage.loads == Overlap::any_lanes && numbers > 1 &&
        numbers <= most_private && count_in_lane(loads, 8) >= 4 * numbers)
      usage.private_shape.assign(shape->begin(), shape->end());
    return usage;
  }

  const Subject& subject_;
  const Program& program_;
  const passes::LaunchValues& launch_;
  std::vector<Form> forms_;
  std::vector<std::vector<Access>> loads_, writes_;
  std::vector<std::pair<Value, bool>> path_;
  Survey result_;
};

}  // namespace

Survey survey(const Subject& subject, const passes::LaunchValues& launch) {
  return Surveyor(subject, launch).run();
}

}  // namespace lanewise::detail::derive
