// Which values carry a derivative: those that change with an active array, and reach a result.
#pragma once

#include <span>
#include <string_view>

#include "derive/subject.hpp"
#include "passes/tiles/sides.hpp"

namespace lanewise::detail::derive {

/// The text of a site whose atomic hands a cotangent to one of the lanes that stored the same
/// value. It does not matter to which, so that atomic has a derivative.
inline constexpr std::string_view any_winner = "any lane may win";

/// The positions of the operands that a derivative passes through.
std::vector<int> sloped_operands(const Program& program, const Instr& instr);

class Activity {
 public:
  /// Each has a flag for each parameter: whether it starts with a derivative; whether the
  /// derivative of what is written to it matters; and whether its loads are known to see no store
  /// of the launch. The last two may be empty, for all and for none. It throws `NotDifferentiable`.
  Activity(const Subject& subject, const std::vector<bool>& active, const std::vector<bool>& seeded,
           const std::vector<bool>& reads_first);

  /// Of an instruction or a join.
  bool is_active(Value node) const { return varied_[node] && useful_[node]; }
  /// Whether an array needs one for its derivative.
  bool carries(int array) const { return carries_[subject.homes[array]]; }
  /// Whether an access has a counterpart in that array.
  bool is_mirrored(Value access) const;
  /// Whether it is a load or an atomic that may see what the launch has written.
  bool sees_writes(Value value) const { return sees_writes_[value]; }
  bool is_written(int array) const { return is_written_[subject.homes[array]]; }
  bool has_any_winner(const Instr& instr) const;
  /// Whether the zeros in a given derivative may stand for nothing: for elements beyond an array.
  bool pads() const { return program.bounds == Bounds::quiet || program.tiled; }
  /// A number for the memory of an access's field, after those of the instructions and the joins.
  Value cell_of(const Instr& access) const;

  const Subject& subject;
  const Program& program = subject.program;
  const passes::TileSides sides{program};
  const ir::Joins& joins = sides.joins;

 private:
  using Edges = std::vector<std::pair<Value, Value>>;

  void find_written(const Block& block, std::vector<bool>& written,
                    const std::vector<bool>& reads_first);
  Edges edges(bool of_bits) const;
  std::vector<bool> follow(const Edges& edges, Block pending, bool forwards) const;
  void refuse_atomics() const;
  void refuse_bits() const;

  std::vector<Value> first_cell_;  // For each array, and then the end.
  std::vector<bool> sees_writes_, is_written_, carries_;
  std::vector<bool> varied_, useful_;
};

}  // namespace lanewise::detail::derive
