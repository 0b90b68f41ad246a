// A derivative that is being taken on this thread. They nest: an operation goes to the innermost
// that follows an operand, whose rules are in turn seen by those further out.
#pragma once

#include <functional>

#include "gradient/marks.hpp"
#include "gradient/operation.hpp"

namespace lanewise::detail::gradient {

/// A port of an operation, as one trace sees it.
struct Port {
  /// Null if the memory carries no derivative, before or after.
  std::shared_ptr<Variable> variable;
  Layout view;
  bool was_active = false;
  bool is_written = false;  // As every result is.
  bool carries = false;

  /// Whether it is written with constants: neither it nor another port with its view carries.
  bool is_cleared(std::span<const Port> all) const;
};

class Trace {
 public:
  /// It is this thread's innermost until `close`.
  explicit Trace(Mode mode);
  virtual ~Trace() { close(); }
  Trace(const Trace&) = delete;
  Trace& operator=(const Trace&) = delete;

  void close();
  /// Makes the memory of `x` an input, and gives its variable.
  std::shared_ptr<Variable> follow(const Tensor& x);
  /// A view of a variable, or of none.
  Port port_of(const Tensor& x) const;

  /// These are this thread's open ones.
  static Trace* innermost();
  Trace* outer() const { return outer_; }
  Mode mode() const { return mode_; }

  std::vector<Tensor> perform(const std::shared_ptr<const Operation>& operation,
                              std::span<const Operand> operands);

  /// Takes a trace, and those inside it, off the thread's list. Their values are constants
  /// meanwhile, but unlike under `Unobserved`, new derivatives can be taken.
  class Hiding {
   public:
    explicit Hiding(Trace& trace);
    ~Hiding();
    Hiding(const Hiding&) = delete;
    Hiding& operator=(const Hiding&) = delete;

    void set(Level::State state) const;

   private:
    Trace* innermost_;
    Trace* outer_;
  };

 protected:
  /// One operation on its way through.
  class Passage {
   public:
    Passage(Trace& trace, const std::shared_ptr<const Operation>& its_operation,
            std::span<const Operand> its_operands);

    /// Has the traces further out do the work.
    std::vector<Tensor> run();
    /// Adds their ports. Then `finish` marks all that was written.
    void add_results(const std::vector<Tensor>& results);
    void finish(const std::vector<Tensor>& results) const;

    /// Whether it leaves a derivative anywhere, or overwrites one.
    bool matters() const;
    const Ports& active() const { return active_; }
    bool keeps(std::size_t port) const { return port < flow_.keeps.size() && flow_.keeps[port]; }

    std::shared_ptr<const Operation> operation;
    const std::span<const Operand> operands;
    std::vector<Port> ports;
    std::function<void(bool)> seal;  // Seals the hidden traces, or hides them again.

   private:
    Trace& trace_;
    Ports active_;
    Flow flow_;
  };

  /// It is hidden meanwhile. It calls `add_results`, and gives them.
  virtual std::vector<Tensor> pass(Passage& passage) = 0;

 private:
  const Mode mode_;
  const std::shared_ptr<Level> level_ = std::make_shared<Level>();
  Trace* const outer_;
  const std::uint64_t recording_;
};

}  // namespace lanewise::detail::gradient
