// The arithmetic of a reduction or a scan, apart from the kernels that schedule it.
//
// A method turns elements into a state, merges states, and turns a state into a result. Any order
// of merging gives the same result, but for rounding.
#pragma once

#include <memory>
#include <optional>
#include <span>

#include "tensor/methods/combiner.hpp"
#include "tensor/methods/floats.hpp"

namespace lanewise::detail::tensor {

/// Of the arithmetic on elements of a type: float32 for the narrower floats, float64 for integers.
Floats floats_for(DType elements, const DeviceState& device);

struct Element {
  Value value, position;
  /// Set if it may lie past the end. Its value is then to be ignored, as are the later ones'.
  std::optional<Value> exists = {};

  /// `present` if it exists.
  Value choose(const Value& present, Number absent) const {
    return exists ? select(*exists, present, present.like(absent)) : present;
  }
};

/// The lanes whose states are merged: one alone, or a team, all of whose group must reach it.
class Pool {
 public:
  Pool() = default;
  Pool(int team, int subgroup_size) : team_(team), subgroup_size_(subgroup_size) {}

  int size() const { return team_; }
  /// These give every lane the result of all the lanes' values.
  State reduce(const Combine& combine, std::vector<State> states) const;
  Value reduce(Reduction kind, const std::vector<Value>& values) const;

 private:
  int team_ = 1;
  int subgroup_size_ = 1;
};

/// A `MethodPlan` inside a kernel.
struct MethodSetup {
  MethodTraits traits;
  DType position_type;
  std::vector<Value> settings = {};
};

template <class Derived>
std::unique_ptr<Method> make_method(const MethodSetup& setup) {
  return std::make_unique<Derived>(setup);
}

/// A method inside a kernel.
class Method {
 public:
  explicit Method(const MethodSetup& setup)
      : traits(setup.traits),
        floats{traits.type, traits.flushes},
        position_type_(setup.position_type),
        settings_(setup.settings) {}
  virtual ~Method() = default;
  Method(const Method&) = delete;
  Method& operator=(const Method&) = delete;

  /// The state of no elements.
  virtual State identity() const = 0;
  /// The state of 1 to 64 elements, whose positions ascend.
  virtual State take(std::span<const Element> elements) const = 0;
  /// The states of each lane, in order. It must exchange no more parts than a state has.
  virtual State merge(std::vector<State> states, const Pool& pool) const = 0;
  virtual State combine(const State& a, const State& b) const { return merge({a, b}, {}); }
  virtual Value finish(const State& state) const = 0;

  /// The state whose parts were kept as `words`, by `word_of`.
  State restore(const State& words) const;

  const MethodTraits traits;
  /// Unless it is plain.
  const Floats floats;

 protected:
  DType position_type() const { return position_type_; }
  const Value& setting(int k) const { return settings_[k]; }

 private:
  DType position_type_;
  std::vector<Value> settings_;
};

/// A part of a state, in an unsigned type that is at least as large.
Value word_of(const Value& part, DType word);

/// Sums, extremes and their positions, and products of integers.
class Plain : public Method {
 public:
  /// A sum starts from `zero`, whose sign shows in a sum of negative zeros.
  static MethodPlan plan(Reduction kind, DType type, double zero = 0);
  using Method::Method;

  State identity() const override;
  State take(std::span<const Element> elements) const override;
  State merge(std::vector<State> states, const Pool& pool) const override;
  State combine(const State& a, const State& b) const override;
  Value finish(const State& state) const override;

 private:
  Reduction kind_ = traits.plain.value_or(Reduction::sum);
  double zero_ = traits.variant != 0 ? -0.0 : 0.0;
};

}  // namespace lanewise::detail::tensor
