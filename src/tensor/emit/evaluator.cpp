#include "tensor/emit/evaluator.hpp"

#include <set>

#include "tensor/emit/functions.hpp"
#include "tensor/operands/kernels.hpp"

namespace lanewise::detail::tensor {

Evaluator::Evaluator(const Form& its_form, const KernelArrays& arrays,
                     const std::vector<Value>& sizes, const std::vector<Value>& numbers,
                     Reduce reduce)
    : form(its_form), indices(form, sizes), arrays_(arrays), numbers_(numbers), reduce_(reduce) {
  for (int number = 0; number < std::ssize(form.steps); ++number) {
    const Step& step = form.steps[number];
    if (step.kind != StepKind::reduce) continue;
    MethodSetup setup{step.method, step.type};
    for (const int operand : std::span(step.operands).last(step.item))
      setup.settings.push_back(numbers[form.steps[operand].item]);
    methods_[number] = step.method.make(setup);
  }
}

Indices::Key Evaluator::key_of(int step, const Point& point) const {
  Indices::Key key{step_key, step};
  for (int axis = 0; axis < max_axes; ++axis) {
    if ((form.steps[step].axes & only(axis)) != 0)
      key.insert(key.end(), {point[axis].value, point[axis].scale, point[axis].offset});
  }
  return key;
}

const AnyArray& Evaluator::array(int number) const {
  const int count = static_cast<int>(arrays_.read.size());
  return number < count ? arrays_.read[number] : arrays_.written[number - count];
}

void Evaluator::define(int step, const Point& point, const Value& value) {
  indices.remember(key_of(step, point), indices.hold(value));
}

// The parts have consecutive numbers.
void Evaluator::define_state(int step, const Point& point, const State& state) {
  define(step, point, state[0]);
  for (const Value& part : std::span(state).subspan(1)) indices.hold(part);
}

State Evaluator::take(int number, std::vector<State> elements, const std::vector<Value>& exists) {
  const Method& own = method(number);
  if (!form.steps[number].takes_states) {
    std::vector<Element> taken;
    taken.reserve(elements.size());
    for (std::size_t k = 0; k < elements.size(); ++k)
      taken.push_back({elements[k].front(), elements[k].back(),
                       exists.empty() ? std::nullopt : std::optional(exists[k])});
    return own.take(taken);
  }
  const State nothing = own.identity();
  std::vector<State> states;
  for (std::size_t k = 0; k < elements.size(); ++k) {
    State& state = states.emplace_back(own.restore(elements[k]));
    for (std::size_t part = 0; !exists.empty() && part < state.size(); ++part)
      state[part] = select(exists[k], state[part], nothing[part]);
  }
  return own.merge(std::move(states), {});
}

void Evaluator::compute(int number, Points points) {
  std::vector<Point> missing;
  std::set<Indices::Key> seen;
  for (const Point& point : points) {
    Indices::Key key = key_of(number, point);
    if (indices.find(key) < 0 && seen.insert(std::move(key)).second) missing.push_back(point);
  }
  if (missing.empty()) return;
  const Step& step = form.steps[number];
  if (step.kind == StepKind::choose)
    return step.item != 0 ? choose_rarely(number, missing) : choose(number, missing);
  if (step.kind == StepKind::reduce && step.axis != Step::listed) {
    const std::vector<State> states = reduce_(*this, number, missing);
    for (std::size_t k = 0; k < missing.size(); ++k) define_state(number, missing[k], states[k]);
    return;
  }
  for (const int operand : step.operands) compute(operand, missing);
  for (const Point& point : missing) {
    if (step.kind != StepKind::reduce) {
      indices.remember(key_of(number, point), compute_at(step, point));
      continue;
    }
    std::vector<State> elements;
    for (int k = 0; k < step.element_operands(); ++k) {
      if (k % step.element_width() == 0) elements.emplace_back();
      elements.back().push_back(at(step.operands[k], point));
    }
    define_state(number, point, take(number, std::move(elements), {}));
  }
}

int Evaluator::compute_at(const Step& step, const Point& point) {
  std::vector<int> operands;
  operands.reserve(step.operands.size());
  for (const int operand : step.operands) operands.push_back(number_at(operand, point));
  if (step.kind == StepKind::after) return operands[0];
  const int place = step.place < 0 ? -1
                                   : indices.evaluate(form.places[step.place], point, operands,
                                                      step.kind == StepKind::test);
  Indices::Key key{value_key,
                   static_cast<int>(step.kind),
                   static_cast<int>(step.type),
                   static_cast<int>(step.function),
                   static_cast<int>(step.operand_type),
                   step.item,
                   step.axis,
                   place};
  key.insert(key.end(), operands.begin(), operands.end());
  return indices.once(std::move(key), [&]() -> Value {
    switch (step.kind) {
      case StepKind::number: return numbers_[step.item];
      case StepKind::position: return cast(indices[place], step.type);
      case StepKind::test: return indices[place] < 0;
      case StepKind::load: return array(step.item)[indices[place]];
      case StepKind::locate: return indices[locate(step, operands)];
      case StepKind::part: {
        if (step.item >= 0) return word_of(indices[operands[0] + step.item], step.type);
        const Method& own = method(step.operands[0]);
        State state;
        for (int part = 0; part < own.traits.parts; ++part)
          state.push_back(indices[operands[0] + part]);
        return cast(own.finish(state), step.type);
      }
      default: {
        std::vector<const Value*> values;
        values.reserve(operands.size());
        for (const int operand : operands) values.push_back(&indices[operand]);
        return cast(tensor::apply(step, values), step.type);
      }
    }
  });
}

// A bad index reads an array with the source's shape, with checks. That reports the fault, and
// gives 0.
int Evaluator::locate(const Step& step, const std::vector<int>& given) {
  const AnyArray& source = arrays_.sources[step.item];
  Position position;
  for (const int value : given)
    position.push_back(from_start(indices[value], source.shape(static_cast<int>(position.size()))));
  const Value& own = position[step.axis];
  const DType common = size_of(own.dtype()) == 8 || form.is_wide ? uint64 : uint32;
  Value index = cast(own, indices.type);
  if_(cast(own, common) >= cast(source.shape(step.axis), common), [&] {
    index = cast(source[position], indices.type);
    check(index == 0,
          "a bad index was not reported");  // So that the read stays if the index is not used.
  });
  return indices.hold(index);
}

std::map<int, std::vector<Point>> Evaluator::by_test(int test,
                                                     const std::vector<Point>& points) const {
  std::map<int, std::vector<Point>> groups;
  for (const Point& point : points) groups[number_at(test, point)].push_back(point);
  return groups;
}

void Evaluator::choose(int number, const std::vector<Point>& points) {
  const Step& step = form.steps[number];
  compute(step.operands[0], points);
  for (const auto& entry : by_test(step.operands[0], points)) {
    const std::vector<Point>& group = entry.second;
    std::vector<Value> results(group.size(), cast(0, step.type));
    const auto side = [&](int operand) {
      const Indices::Block block(indices);
      compute(operand, group);
      for (std::size_t k = 0; k < group.size(); ++k) results[k] = at(operand, group[k]);
    };
    if_(indices[entry.first], [&] { side(step.operands[1]); }).else_([&] {
      side(step.operands[2]);
    });
    for (std::size_t k = 0; k < group.size(); ++k) define(number, group[k], results[k]);
  }
}

void Evaluator::choose_rarely(int number, const std::vector<Point>& points) {
  const Step& step = form.steps[number];
  const int usual = step.operands[step.item], rare = step.operands[3 - step.item];
  compute(step.operands[0], points);
  compute(usual, points);
  const auto is_constant = [&](const auto& self, int k) -> bool {
    const Step& each = form.steps[k];
    return each.kind == StepKind::number ||
           (each.kind == StepKind::compute && each.operands.size() == 1 &&
            self(self, each.operands[0]));
  };
  const bool needs_no_branch = is_constant(is_constant, rare);
  if (needs_no_branch) compute(rare, points);
  for (const auto& entry : by_test(step.operands[0], points)) {
    const std::vector<Point>& group = entry.second;
    const Value is_rare = step.item == 1 ? !indices[entry.first] : indices[entry.first];
    std::vector<Value> others(group.size(), cast(0, step.type));
    const auto find_others = [&] {
      const Indices::Block block(indices);
      compute(rare, group);
      for (std::size_t k = 0; k < group.size(); ++k) others[k] = at(rare, group[k]);
    };
    needs_no_branch ? find_others() : void(if_(is_rare, find_others));
    for (std::size_t k = 0; k < group.size(); ++k)
      define(number, group[k], select(is_rare, others[k], at(usual, group[k])));
  }
}

template <class Visit>
void Evaluator::each_certain(std::span<const int> steps, const Visit& visit) const {
  std::set<int> seen;
  const auto walk = [&](const auto& self, int number) -> void {
    const Step& step = form.steps[number];
    if (!seen.insert(number).second || !visit(number)) return;
    for (const int operand : step.certain_operands()) self(self, operand);
  };
  for (const int step : steps) walk(walk, step);
}

void Evaluator::hoist(std::span<const int> steps, Points points, AxisSet varying) {
  for (const Step& step : form.steps)
    varying |= step.kind == StepKind::reduce && step.axis >= 0 ? only(step.axis) : 0;
  each_certain(steps, [&](int number) {
    const bool varies = (form.steps[number].axes & varying) != 0;
    if (!varies) compute(number, points);
    return varies;
  });
}

// A compiler does not move a load above a branch, such as every division has.
void Evaluator::compute_all(std::span<const int> steps, Points points) {
  constexpr std::size_t most_values = 48;
  std::size_t values = 0;
  each_certain(steps, [&](int number) {
    const Step& step = form.steps[number];
    if (form.tiling.is_gpu && step.kind == StepKind::load &&
        (values += points.size()) <= most_values)
      compute(number, points);
    return step.kind != StepKind::reduce || step.axis == Step::listed;
  });
  for (const int step : steps) compute(step, points);
}

void Evaluator::store(std::span<const Store> stores, Points points) {
  std::vector<int> values;
  for (const Store& each : stores) values.push_back(each.value);
  compute_all(values, points);
  store_computed(stores, points);
}

void Evaluator::where_owned(const std::vector<Value>& owns, Points points,
                            const std::function<void(Points)>& store) {
  if (owns.empty()) return store(points);
  const std::size_t together = points.size() / owns.size();
  for (std::size_t k = 0; k < owns.size(); ++k) {
    if_(owns[k], [&] {
      const Indices::Block block(indices);
      store(points.subspan(k * together, together));
    });
  }
}

void Evaluator::store_computed(std::span<const Store> stores, Points points) {
  for (const Store& each : stores) {
    for (const Point& point : points)
      array(each.array)[indices[indices.evaluate(form.places[each.place], point)]] =
          at(each.value, point);
  }
}

}  // namespace lanewise::detail::tensor
