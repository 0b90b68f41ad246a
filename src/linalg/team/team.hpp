// The lanes that work on one matrix: a single lane, or a group.
//
// A routine is written once, as steps that a team shares out. For a lane they become straight code
// on variables. For a group they become loops over shared memory, with a barrier after each, and
// with sizes that are known only at the launch. What a routine computes between steps, every lane
// computes alike.
#pragma once

#include <memory>
#include <vector>

#include "linalg/failure.hpp"
#include "linalg/team/matrix.hpp"

namespace lanewise::detail::dense {

using Entries = std::vector<Entry>;

/// Past this many rows, `matrix_for_rows` is `matrix`, since shared memory is scarce.
inline constexpr int widest_for_rows = 32;

enum class Fold : std::uint8_t { sum, least, most };

class Team {
 public:
  using Step = std::function<void(const Index&)>;
  using GridStep = std::function<void(const Index& row, const Index& column)>;
  using Across = std::function<void(const Span& columns, const Step& step)>;
  using RowStep = std::function<void(const Index& row, const Across& across)>;
  using Term = std::function<Value(const Index&)>;
  using AddTerms = std::function<void(const Index& item, const Index& k, Entries& totals)>;
  using UseTotals = std::function<void(const Index& item, const Entries& totals)>;

  Team() = default;
  virtual ~Team() = default;
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;

  /// Its entries are not set. It must be made outside the kernel's branches and loops.
  virtual Matrix matrix(const Index& rows, const Index& columns, DType type) = 0;
  /// The same, for one that `by_rows` uses far more than anything else. In shared memory each row
  /// may take up to 31 more entries.
  virtual Matrix matrix_for_rows(const Index& rows, const Index& columns, DType type) {
    return matrix(rows, columns, type);
  }

  /// The calls of one step may not depend on each other.
  virtual void each(const Span& items, const Step& step) = 0;
  void each(const Span& rows, const Span& columns, const GridStep& step);
  /// The same, where `step` first reads what a row needs, and then calls `across` for its columns.
  virtual void by_rows(const Span& rows, const RowStep& step) = 0;
  /// Folds `first` and the terms, and gives every lane the result. `first` of a sum is 0.
  virtual Value fold(Fold kind, const Value& first, const Span& items, const Term& term) = 0;
  /// For each item, adds terms to a copy of `zeros`, which has at most four parts, and then uses
  /// it.
  virtual void sums(const Span& items, const Span& along, const Entries& zeros, const AddTerms& add,
                    const UseTotals& use) = 0;
  /// Goes between what all lanes read, and a step that overwrites it.
  virtual void sync() = 0;

  /// One after another, in each lane that calls it.
  virtual void loop(const Span& items, const Step& step) = 0;
  void once(const std::function<void()>& step) {
    each(Index(1), [&](const Index& /*only*/) { step(); });
  }
  void copy(const Matrix& target, const Matrix& source);

  /// Unless `condition` holds, the launch has a fault.
  void require(const Value& condition, Failure failure) const;

  /// Whether the launch's first axis counts the matrices of a batch.
  bool serves_batch = true;
};

std::unique_ptr<Team> lane_team();
/// For a launch of rank 3, whose group has one lane on the first axis.
std::unique_ptr<Team> group_team(const AnyLanes& lanes, DType type);

}  // namespace lanewise::detail::dense
