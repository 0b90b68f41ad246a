// The arithmetic of a reduction or a scan, apart from the kernels that schedule it.
//
// A method turns elements into a state, merges states, and turns a state into a result. Any order
// of merging gives the same result, but for rounding.
#pragma once

#include <optional>
#include <span>

#include "tensor/combiner.hpp"
#include "tensor/methods/floats.hpp"

namespace lanewise::detail::tensor {

/// Of the arithmetic on elements of a type: float32 for the narrower floats, float64 for integers.
Floats floats_for(DType elements, const DeviceState& device);

struct Element {
  ir::Expr value, position;
  /// Set if it may lie past the end. Its value is then to be ignored, as are the later ones'.
  std::optional<ir::Expr> exists = {};

  /// `present` if it exists.
  ir::Expr choose(ir::Expr present, Number absent) const {
    return exists ? present.builder->select(*exists, present, present.like(absent)) : present;
  }
};

/// The lanes whose states are merged: one alone, or a team, all of whose group must reach it.
class Pool {
 public:
  Pool() = default;
  Pool(Team team, int subgroup_size) : team_(team), subgroup_size_(subgroup_size) {}

  int size() const { return team_.count; }
  /// These give every lane the result of all the lanes' values.
  State reduce(const Combine& combine, std::vector<State> states) const;
  ir::Expr reduce(Reduction kind, const std::vector<ir::Expr>& values) const;

 private:
  Team team_{1, 1};
  int subgroup_size_ = 1;
};

class Method {
 public:
  /// What the host needs to know.
  struct Traits {
    /// With `variant` and `type`, it determines all the code.
    const char* name;
    int variant;
    /// Of the arithmetic. No part of a state is larger, except a position.
    DType type;
    int parts;
    /// Set if it is one operation on the elements as they are.
    std::optional<Reduction> plain = {};
    /// Arguments of the kernel, so that new values compile nothing.
    std::vector<Number> settings = {};
  };

  explicit Method(Traits its_traits) : traits(std::move(its_traits)) {}
  virtual ~Method() = default;
  Method(const Method&) = delete;
  Method& operator=(const Method&) = delete;

  std::string key() const;
  /// Directs the code into a kernel, whose parameters from `first_setting` are the settings.
  void enter(ir::Builder& out, DType position_type, int first_setting = 0);

  /// The state of no elements.
  virtual State identity() const = 0;
  /// The state of 1 to 64 elements, whose positions ascend.
  virtual State take(std::span<const Element> elements) const = 0;
  /// The states of each lane, in order. It must exchange no more parts than a state has.
  virtual State merge(std::vector<State> states, const Pool& pool) const = 0;
  virtual State combine(const State& a, const State& b) const { return merge({a, b}, {}); }
  virtual ir::Expr finish(const State& state) const = 0;

  /// Between kernels, each part of a state that is not plain is kept in a word of this type.
  DType word() const { return unsigned_of_size(size_of(traits.type)); }
  /// The state that was kept as `words`.
  State restore(State words) const;

  const Traits traits;

 protected:
  ir::Builder& out() const { return *out_; }
  DType position_type() const { return position_type_; }
  ir::Expr setting(int k) const;

 private:
  ir::Builder* out_ = nullptr;
  DType position_type_ = int32;
  int first_setting_ = 0;
};

/// Sums, extremes and their positions, and products of integers.
class Plain : public Method {
 public:
  /// A sum starts from `zero`, whose sign shows in a sum of negative zeros.
  Plain(Reduction kind, DType type, double zero = 0);

  State identity() const override;
  State take(std::span<const Element> elements) const override;
  State merge(std::vector<State> states, const Pool& pool) const override;
  State combine(const State& a, const State& b) const override;
  ir::Expr finish(const State& state) const override { return state.back(); }

 private:
  Reduction kind_;
  double zero_;
};

}  // namespace lanewise::detail::tensor
