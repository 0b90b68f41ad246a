// The adjoints of what only moves or sums values: accesses, and operations across lanes.
#pragma once

#include "derive/changes.hpp"
#include "derive/draft.hpp"
#include "derive/slices.hpp"

namespace lanewise::detail::derive {

/// Each `access` is the subject's instruction `value`, with the builder's indices.
class MemoryTransposer {
 public:
  /// Adds the cotangents of the parameters.
  MemoryTransposer(const Slices& slices, Draft& draft, bool has_gaps);

  /// Declares those of a shared or local array.
  void declare(int array);
  /// Adds to the element's cotangent.
  void pull_load(Value value, const Instr& access, Change change);
  /// Gives the element's cotangent. Unless the write is a sum, that of its old value takes its
  /// place.
  Change pull_write(Value value, const Instr& access, Change of_old);

  /// For the end of the kernel.
  void add_private_sums();

  bool gives_gaps() const { return gives_gaps_; }

 private:
  bool is_own(int array, Overlap overlap) const;
  Expr claim(const Instr& access, const Block& indices, int site);

  const Slices& slices_;
  const Program& in_;
  Draft& draft_;
  bool is_given_gaps_;
  bool gives_gaps_ = false;
  std::map<int, int> private_sums_;  // For the cotangents that have one, a `Local` array.
  std::map<int, int> claims_;        // For the parameters that need one, the owner of each tile.
};

/// Of a sum over a group or a subgroup, a subgroup's running sum, or a shuffle.
Change transpose_collective(ir::Builder& out, Instr instr, Change change);

}  // namespace lanewise::detail::derive
