// One step of a function that is being differentiated: what it does, and how derivatives pass it.
//
// Its *ports* are its operands, which are views of existing memory, and then its results, which are
// new tensors. Each way of moving values has its own kind of `Operation`, and calls `perform`.
//
// `push` and `pull` are themselves followed by the derivatives further out, so they may use only
// what has a derivative: tensors' functions, kernels' launches, stencils, and `perform`.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "lanewise/tensor/tensor.hpp"
#include "tensor/functions/scalars.hpp"

namespace lanewise::detail::gradient {

/// What the exact zeros in a derivative may stand for.
enum class Gaps : std::uint8_t {
  none,    // They are numbers like any other.
  some,    // Such as `max` leaves. One of them times an infinite or NaN slope is 0.
  masked,  // Elements that were not used, and may hold anything. Matrix products care too.
};

/// A tangent or a cotangent, with its port's shape and type. It is not to be written.
struct Change {
  Tensor values;
  Gaps gaps = Gaps::none;
};

struct Operand {
  Tensor view;
  bool is_written = false;
};

enum class Mode : std::uint8_t { forward, reverse };

/// A flag for each port.
using Ports = std::vector<bool>;

struct Flow {
  /// The results that carry a derivative, and the operands in whose views one may be left.
  Ports carries;
  /// What `pull` needs: an operand's value from before the step, and a result's from after it.
  Ports keeps = {};
};

/// What `push` sees. Operands that share memory have tangents that do.
class Forward {
 public:
  virtual std::span<const Operand> operands() const = 0;
  /// An operand's, before the step. It is there if the operand carries a derivative.
  virtual std::optional<Change> tangent(int port) = 0;
  /// Does the step's own work, and gives its results.
  virtual std::vector<Tensor> run() = 0;
  /// Each port that `Flow::carries` needs one of these two. The second is for a written operand:
  /// its tangent from before the step, or zeros, which `push` brings up to date in place.
  virtual void set(int port, const Change& change) = 0;
  virtual Tensor in_place(int port) = 0;

 protected:
  ~Forward() = default;
};

/// What `pull` sees. Operands that share memory have cotangents that do. On entry those are of the
/// state after the step, and `pull` must leave those of the state before it.
class Backward {
 public:
  /// Whether an operand carried a derivative before the step.
  virtual bool is_wanted(int port) const = 0;
  /// Of a port that `Flow::keeps`. It is not to be written.
  virtual Tensor kept(int port) const = 0;
  /// A port's cotangent so far. There is none if all of it is 0.
  virtual std::optional<Change> peek(int port) = 0;
  /// The same, for a result, or for an operand whose whole view was replaced, where it leaves
  /// zeros. It comes before any `add` or `in_place`.
  virtual std::optional<Change> take(int port) = 0;
  /// For an operand that is wanted.
  virtual void add(int port, const Change& change) = 0;
  /// The cotangent so far, or zeros, to be changed in place. The operand is wanted, or written with
  /// a derivative. The view has its strides, so it overlaps itself wherever the operand does.
  virtual Tensor in_place(int port) = 0;

 protected:
  ~Backward() = default;
};

/// It holds no tensor that carries a derivative, and never changes.
class Operation {
 public:
  Operation() = default;
  virtual ~Operation() = default;
  Operation(const Operation&) = delete;
  Operation& operator=(const Operation&) = delete;

  /// Does the work, unobserved, and gives the results. `checkpoint` calls it again, with other
  /// memory of the same shapes.
  virtual std::vector<Tensor> run(std::span<const Operand> operands) const = 0;
  /// `active` has the operands whose memory carries a derivative, of which there is at least one.
  /// It throws `NotDifferentiable` here, before any work, if either of the next two would fail.
  virtual Flow flow(Mode mode, const Ports& active) const = 0;
  /// Does the work, by `Forward::run` or otherwise, with the tangents. It gives the results.
  virtual std::vector<Tensor> push(Forward& step) const = 0;
  /// It is called only if something that the step wrote has a cotangent.
  virtual void pull(Backward& step) const = 0;

  /// Whether `run` is the user's code, which the derivatives further out follow step by step. It
  /// writes no operand, keeps none, and is asked for its flow after it has run.
  virtual bool is_composite() const { return false; }
  /// Whether other ranks take part. Then every derivative asks for its flow, even with no active
  /// operand, and pulls it if it carries, even with no cotangent.
  virtual bool is_collective() const { return false; }
  /// One that a tape runs and pulls in its place, or null. That one may change: as it runs, it can
  /// store what saves work in `pull`, which must also do without.
  virtual std::shared_ptr<const Operation> for_tape(const Ports& /*active*/) const {
    return nullptr;
  }
};

/// Runs an operation, and tells each derivative that is being taken of its operands.
std::vector<Tensor> perform(const std::shared_ptr<const Operation>& operation,
                            std::span<const Operand> operands);

/// With size 1 on the axes that are broadcast.
Layout without_repeats(Layout view);

/// A view for reading the present value of `x`, whatever is written to `x` later. It is copied only
/// if that happens.
class Kept {
 public:
  Kept() = default;
  explicit Kept(const Tensor& x);

  /// Valid until the next write to the original. It is not to be written.
  Tensor get() const;
  /// Whether it is still waiting to be copied from the memory of `x`.
  bool stands_for(const Tensor& x) const;

 private:
  Tensor copy_;  // It does not repeat elements, as a broadcast does.
  Shape shape_;
};

using tensor::as_scalars;
/// The way back, for a tensor whose elements are packed along the last axis, and whose other
/// strides are whole elements.
ArrayRef from_scalars(const Tensor& scalars, const ElementType& element);
/// The type of all the floats in an element. Throws `NotDifferentiable` unless there is just one.
DType float_type_in(const ElementType& element);

}  // namespace lanewise::detail::gradient
