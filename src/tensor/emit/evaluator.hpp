// Computes a kernel's steps at points. A step is computed once for all the points that agree on the
// axes that it depends on.
#pragma once

#include "tensor/emit/indices.hpp"
#include "tensor/methods/method.hpp"

namespace lanewise::detail::tensor {

struct KernelArrays {
  const std::vector<AnyArray>& read;
  const std::vector<AnyArray>& written;
  const std::vector<AnyArray>& sources;
};

class Evaluator {
 public:
  using Points = std::span<const Point>;
  /// Gives a reduction's state at each point, and uses the evaluator in turn: `Sweep::alone`.
  using Reduce = std::vector<State> (*)(Evaluator&, int reduction, const std::vector<Point>&);

  Evaluator(const Form& its_form, const KernelArrays& arrays, const std::vector<Value>& sizes,
            const std::vector<Value>& numbers, Reduce reduce);

  void compute(int step, Points points);
  /// The same for several, which start with their loads.
  void compute_all(std::span<const int> steps, Points points);
  /// Computes the parts of a step that are sure to be needed and do not depend on some axes,
  /// because a loop over those follows.
  void hoist(std::span<const int> steps, Points points, AxisSet varying);
  /// Of a step that has been computed there.
  const Value& at(int step, const Point& point) const { return indices[number_at(step, point)]; }
  /// Gives a step a value that was found in another way.
  void define(int step, const Point& point, const Value& value);
  void define_state(int step, const Point& point, const State& state);

  /// The method of a reduction. It was made at the start of the kernel.
  const Method& method(int step) const { return *methods_.at(step); }
  /// The state of a reduction's elements, each given as its operands. `exists` is empty if all do.
  State take(int step, std::vector<State> elements, const std::vector<Value>& exists);

  /// Computes all the values, and then stores them.
  void store(std::span<const Store> stores, Points points);
  /// Of values that have been computed.
  void store_computed(std::span<const Store> stores, Points points);
  /// Calls `store` for equal runs of the points, each under its test. Without tests, once for all.
  void where_owned(const std::vector<Value>& owns, Points points,
                   const std::function<void(Points)>& store);

  const Form& form;
  Indices indices;

 private:
  Indices::Key key_of(int step, const Point& point) const;
  int number_at(int step, const Point& point) const { return indices.find(key_of(step, point)); }
  const AnyArray& array(int number) const;
  /// Visits the steps that are computed whatever the tests say, and their operands if it returns
  /// true.
  template <class Visit>
  void each_certain(std::span<const int> steps, const Visit& visit) const;
  int compute_at(const Step& step, const Point& point);
  int locate(const Step& step, const std::vector<int>& given);
  void choose(int number, const std::vector<Point>& points);
  void choose_rarely(int number, const std::vector<Point>& points);
  /// The points by their value of a test.
  std::map<int, std::vector<Point>> by_test(int test, const std::vector<Point>& points) const;

  KernelArrays arrays_;
  const std::vector<Value>& numbers_;
  Reduce reduce_;
  std::map<int, std::unique_ptr<Method>> methods_;
};

}  // namespace lanewise::detail::tensor
