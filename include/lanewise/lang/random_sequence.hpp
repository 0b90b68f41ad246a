// `random::Sequence`: a lane's random numbers, without counting the draws by hand.
#pragma once

#include "lanewise/lang/function.hpp"
#include "lanewise/lang/random.hpp"

LANEWISE_EXPORT_BEGIN
namespace lanewise {
namespace detail {

/// Variables of 32 bits, with the low words first. Some devices have nothing wider.
struct SequenceState {
  Handle seed[2], position[2], draw[2];
};

SequenceState start_sequence(const Operand& seed, const Operand& position, Location where);
/// Also counts the draw. Only `integers` reads the two bounds.
Handle next_random(const SequenceState& state, Distribution distribution, DType type,
                   const Operand* bounds, Location where);

}  // namespace detail

namespace random {

/// Gives draws 0, 1, 2... of one seed and position, in the order in which the lane asks for them.
/// It is a handle: copies share the count, so none repeats another's numbers.
class Sequence {
  using Distribution = detail::Distribution;
  using Location = detail::Location;

 public:
  template <detail::AnyOperand Seed, detail::AnyOperand Position>
  Sequence(const Seed& seed, const Position& position, Location where = Location::here())
      : state_(detail::start_sequence(detail::TypedOperand(seed).operand,
                                      detail::TypedOperand(position).operand, where)) {}
  Sequence(const Sequence&) = default;
  /// The host would do it once, whatever the kernel's branches and loops.
  Sequence& operator=(const Sequence&) = delete;
  ~Sequence() = default;

  /// From 0 up to 1, which is left out.
  template <detail::Scalar T = float>
  Var<T> uniform(Location where = Location::here()) const {
    return Var<T>(next_random(state_, Distribution::uniform, dtype_of<T>, nullptr, where));
  }

  /// With the mean 0 and the standard deviation 1.
  template <detail::Scalar T = float>
  Var<T> normal(Location where = Location::here()) const {
    return Var<T>(next_random(state_, Distribution::normal, dtype_of<T>, nullptr, where));
  }

  /// From `low` up to `high`, which is left out. If that leaves nothing, it is a fault.
  template <detail::Scalar T = int, detail::AnyScalar Low, detail::AnyScalar High>
  Var<T> integers(const Low& low, const High& high, Location where = Location::here()) const {
    const detail::Operand bounds[] = {detail::operand_as<dtype_of<T>>(low),
                                      detail::operand_as<dtype_of<T>>(high)};
    return Var<T>(next_random(state_, Distribution::integers, dtype_of<T>, bounds, where));
  }

  // Internal.
  const detail::SequenceState& state() const { return state_; }

 private:
  detail::SequenceState state_;
};

}  // namespace random

/// An `lw::function` captures a sequence's variables, and so is recorded once for each sequence.
template <class Parameter>
  requires std::is_same_v<std::remove_cvref_t<Parameter>, random::Sequence>
class detail::Passed<Parameter> {
 public:
  Passed(FunctionCall& call, const random::Sequence& given, Location /*where*/) : own_(given) {
    call.add_key(given.state().draw[0].variable);
  }
  Parameter take(const Handle*& /*parameters*/) { return own_; }

 private:
  random::Sequence own_;
};

}  // namespace lanewise
LANEWISE_EXPORT_END
