// Emits instructions in their simplest form, and each of them once.
#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "ir/builder.hpp"
#include "passes/ranges.hpp"

namespace lanewise::detail::passes {

class Algebra {
 public:
  /// With `facts`, constant terms also move to the outside of sums.
  Algebra(ir::Builder& builder, const Facts* facts)
      : out_(builder), ranges_(builder.program(), facts), lifts_constants_(facts != nullptr) {}

  /// Instructions are equal only if their `version`s are.
  ir::Value make(ir::Instr instr, Bits version = 0);
  ir::Value constant(DType type, Bits bits);
  std::optional<ir::Value> find(const ir::Instr& instr, Bits version) const;
  /// From now on, `instr` gives `value`.
  void equate(const ir::Instr& instr, Bits version, ir::Value value);

  bool is(ir::Value value, Bits bits) const { return out_.program().is_constant(value, bits); }
  Interval range(ir::Value value) { return ranges_[value]; }

  /// What a block has made is forgotten as it ends.
  std::size_t mark() const { return scope_.size(); }
  void forget_since(std::size_t mark);

 private:
  using Key = std::vector<Bits>;
  struct Hash {
    std::size_t operator()(const Key& key) const;
  };

  static Key key_of(const ir::Instr& instr, Bits version);
  const ir::Instr& made(ir::Value value) const { return out_.program()[value]; }
  std::optional<Bits> constant_of(ir::Value value) const;
  ir::Value make(Op op, ir::Value a, ir::Value b);
  ir::Value reduce(const ir::Instr& instr);
  ir::Value apply_ranges(const ir::Instr& instr);
  ir::Value apply_identity(Op op, ir::Value x, ir::Value number);
  std::optional<std::pair<ir::Value, ir::Value>> split_sum(ir::Value value) const;
  ir::Value lift_constant(const ir::Instr& instr);

  ir::Builder& out_;
  Ranges ranges_;
  bool lifts_constants_;
  std::unordered_map<Key, ir::Value, Hash> known_;
  std::vector<const Key*> scope_;
};

}  // namespace lanewise::detail::passes
