// The part of a tape that `checkpoint` covers. The backward pass runs its operations again, and not
// the user's function, so nothing that the host has changed meanwhile can make them differ.
#pragma once

#include "gradient/tape.hpp"

namespace lanewise::detail::gradient {

class Region final : public Tape::Entry {
 public:
  /// An operation with places for its ports, or else the start or the end of a region inside.
  struct Call {
    struct Place {
      int memory;  // Or -1: then an operand is `constant`, and a result is not used.
      Layout view = {};
      bool is_written = false;
      Kept constant = {};
    };

    std::shared_ptr<const Operation> operation;
    std::vector<Place> operands = {};
    std::vector<int> results = {};
    bool begins = false;
  };

  /// Before the operation runs, and after.
  Call prepare(const std::shared_ptr<const Operation>& operation, std::span<const Operand> operands,
               std::span<const Port> ports);
  void add(Call call, std::span<const Port> results);
  void note_inner(bool begins) { calls_.push_back({.operation = nullptr, .begins = begins}); }

  void pull(Cotangents& cotangents) const override;

 private:
  struct Memory {
    /// Keeps a view as it is before an operation, unless its elements have been kept.
    void keep(const Tensor& view);
    /// Right in all the elements that the region touches.
    Tensor restored() const;

    std::shared_ptr<Variable> variable;  // Null if it never carries a derivative.
    bool is_input = false;               // It carried one at the start.
    std::int64_t size = 0;
    bool is_result = false;
    std::vector<std::pair<Layout, Kept>> parts = {};
    std::int64_t kept_size = 0;
  };

  int add_memory(Memory memory);
  /// On a new tape. It gives the final contents.
  std::vector<Tensor> replay(Tape& tape, std::vector<std::shared_ptr<Variable>>& inputs) const;

  std::vector<Memory> memories_;
  std::unordered_map<const Variable*, int> numbers_;
  std::vector<Call> calls_;
};

}  // namespace lanewise::detail::gradient
