#include "tensor/emit/sweep.hpp"

namespace lanewise::detail::tensor {

namespace {

std::vector<State> states_in(const std::vector<Running>& totals) {
  std::vector<State> states;
  states.reserve(totals.size());
  for (const Running& total : totals) states.push_back(total.get());
  return states;
}

}  // namespace

std::vector<State> Sweep::alone(Evaluator& evaluator, int reduction,
                                const std::vector<Point>& points) {
  const int axis = evaluator.form.steps[reduction].axis;
  const int team = evaluator.form.axes[axis].walk.members;
  const Value zero = cast(0, evaluator.indices.type), end = evaluator.indices.tiles(axis);
  const auto share_of = [&](const Value& member) {
    return Sweep(evaluator, axis, points, {zero, end, member, team}, {}).run({reduction}, {});
  };
  if (team == 1) return share_of(zero);

  const Method& method = evaluator.method(reduction);
  std::vector<Slots> slots;
  while (slots.size() < points.size()) slots.emplace_back(method.identity(), team, Role::local);
  for (const Value& member : range(zero.like(team))) {
    const Indices::Block block(evaluator.indices);
    for (std::size_t k = 0; const State& state : share_of(member)) slots[k++].put(member, state);
  }
  std::vector<State> merged;
  for (const Slots& own : slots) {
    std::vector<State> states;
    while (std::ssize(states) < team) states.push_back(own.get(zero.like(states.size())));
    merged.push_back(method.merge(std::move(states), {}));
  }
  return merged;
}

Sweep::Sweep(Evaluator& evaluator, int axis, std::vector<Point> points, const Share& share,
             std::vector<Value> owns)
    : evaluator_(evaluator),
      axis_(axis),
      points_(std::move(points)),
      share_(share),
      owns_(std::move(owns)) {
  const Walk& walk = form_.walk;
  for (int round = 0; walk.is_resident && round < walk.rounds; ++round) {
    // A lone round is no longer than it must be, so only its last tile can be missing.
    const int certain = walk.is_exact || round + 1 < walk.rounds ? walk.unroll
                        : walk.rounds == 1                       ? walk.unroll - 1
                                                                 : 0;
    resident_.push_back(round_at(share_.begin + round * share_.team * walk.unroll, certain));
  }
}

// A GPU's lane without a tile takes the last one and ignores it: branches would keep the loads from
// overlapping. A processor masks it, where a clamped index would need a gather.
Sweep::Round Sweep::round_at(const Value& first, int certain_tiles) {
  Round round;
  const int own = indices_.hold(first + share_.member);
  for (int k = 0; k < form_.walk.unroll; ++k) {
    int tile = indices_.plus(own, std::int64_t{k} * share_.team);
    round.exists.push_back(k < certain_tiles ? std::nullopt
                                             : std::optional(indices_[tile] < share_.end));
    if (round.exists.back() && evaluator_.form.tiling.is_gpu)
      tile = indices_.hold(min(indices_[tile], share_.end - 1));
    round.points.push_back(indices_.spread(points_, axis_, tile));
  }
  return round;
}

const Method& Sweep::method_for(std::size_t state) const {
  return evaluator_.method(reductions_[state / points_.size()]);
}

std::vector<State> Sweep::take(const Round& round) {
  const Form& form = evaluator_.form;
  const auto is_masked = [&](std::size_t tile) {
    return round.exists[tile] && !form.tiling.is_gpu;
  };
  std::vector<Point> at_once;
  for (std::size_t tile = 0; tile < round.points.size(); ++tile) {
    if (!is_masked(tile))
      at_once.insert(at_once.end(), round.points[tile].begin(), round.points[tile].end());
  }
  evaluator_.compute_all(needed_, at_once);

  std::vector<std::vector<State>> elements(reductions_.size() * points_.size());
  std::vector<Value> exists;
  for (std::size_t tile = 0; tile < round.points.size(); ++tile) {
    const std::vector<Point>& points = round.points[tile];
    const std::size_t first = tile * form_.tile;
    const auto each_operand = [&](const auto& visit) {
      for (std::size_t state = 0; state < elements.size(); ++state) {
        const Step& step = form.steps[reductions_[state / points_.size()]];
        elements[state].resize(first + form_.tile, State(step.element_width()));
        for (int k = 0; k < form_.tile; ++k) {
          for (int part = 0; part < step.element_width(); ++part)
            visit(elements[state][first + k][part], step.operands[part],
                  points[state % points_.size() * form_.tile + k]);
        }
      }
    };
    const auto note = [&](Value& element, int step, const Point& point) {
      element = evaluator_.at(step, point);
    };
    const auto store = [&] {
      const Indices::Block block(indices_);
      evaluator_.where_owned(
          owns_, points, [&](Evaluator::Points own) { evaluator_.store_computed(stores_, own); });
    };
    if (is_masked(tile)) {
      each_operand([&](Value& element, int step, const Point& /*point*/) {
        element = cast(0, form.steps[step].type);
      });
      if_(*round.exists[tile], [&] {
        const Indices::Block block(indices_);
        for (const int step : needed_) evaluator_.compute(step, points);
        each_operand(note);
        if (!stores_.empty()) store();
      });
    } else {
      each_operand(note);
      if (!stores_.empty()) round.exists[tile] ? void(if_(*round.exists[tile], store)) : store();
    }
    if (round.exists.back())
      exists.resize(first + form_.tile,
                    round.exists[tile] ? *round.exists[tile] : Value(bool_, true));
  }
  std::vector<State> states;
  states.reserve(elements.size());
  for (std::size_t state = 0; state < elements.size(); ++state)
    states.push_back(
        evaluator_.take(reductions_[state / points_.size()], std::move(elements[state]), exists));
  return states;
}

std::vector<Running> Sweep::identities() const {
  std::vector<Running> totals;
  for (std::size_t k = 0; k < reductions_.size() * points_.size(); ++k)
    totals.emplace_back(method_for(k).identity());
  return totals;
}

void Sweep::add(std::vector<Running>& totals, const std::vector<State>& states) const {
  for (std::size_t k = 0; k < totals.size(); ++k)
    totals[k].set(method_for(k).combine(totals[k].get(), states[k]));
}

// Over the rounds from `first` to `end`. The top level also takes the part that is left.
std::vector<State> Sweep::loop(int level, const Value& first, const Value& end) {
  const int round_size = share_.team * form_.walk.unroll;
  std::vector<Running> totals = identities();
  std::int64_t span = 1;
  for (int k = 1; k < level; ++k) span *= rounds_in_a_level;
  const Value length = first.like(span);
  for (const Value& part : range((end - first + (length - 1)) / length)) {
    const Indices::Block block(indices_);
    const Value round = first + part * length;
    add(totals, level > 1 ? loop(level - 1, round, min(round + length, end))
                          : take(round_at(share_.begin + round * round_size,
                                          is_guarded() ? 0 : form_.walk.unroll)));
  }
  if (level == levels_ && round_size > 1 && form_.walk.peels && !form_.walk.is_exact) {
    const Value rest = share_.begin + end * round_size;
    if_(rest < share_.end, [&] {
      const Indices::Block block(indices_);
      add(totals, take(round_at(rest, 0)));
    });
  }
  return states_in(totals);
}

std::vector<State> Sweep::run(const std::vector<int>& reductions,
                              const std::vector<Store>& stores) {
  reductions_ = reductions;
  stores_ = stores;
  needed_.clear();
  levels_ = 1;
  for (const int number : reductions) {
    const Step& step = evaluator_.form.steps[number];
    needed_.insert(needed_.end(), step.operands.begin(),
                   step.operands.begin() + step.element_width());
    if (step.method.rounds()) levels_ = form_.walk.levels;
  }
  for (const Store& store : stores) needed_.push_back(store.value);
  if (resident_.size() == 1) return take(resident_[0]);
  if (!resident_.empty()) {
    std::vector<Running> totals = identities();
    for (const Round& round : resident_) add(totals, take(round));
    return states_in(totals);
  }
  AxisSet varying = only(axis_);
  for (const int digit : form_.digits) varying |= only(digit);
  evaluator_.hoist(needed_, points_, varying);
  const auto round_size = static_cast<unsigned>(share_.team * form_.walk.unroll);
  const Value rounds =
      (as_unsigned(share_.end - share_.begin) + (is_guarded() ? round_size - 1 : 0)) / round_size;
  return loop(levels_, share_.begin.like(0), cast(rounds, indices_.type));
}

}  // namespace lanewise::detail::tensor
