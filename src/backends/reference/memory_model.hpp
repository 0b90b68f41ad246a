// The interpreter's accesses, with their checks for range, races and unwritten memory.
#pragma once

#include <set>
#include <vector>

#include "backends/reference/group_state.hpp"
#include "backends/reference/race_detector.hpp"
#include "ir/report_format.hpp"

namespace lanewise::detail {

class MemoryModel {
 public:
  explicit MemoryModel(GroupState& state);

  /// Makes shared and local memory unwritten again.
  void start_group();
  void declare(const ir::Instr& instr, const Lanes& lanes);
  /// Runs an operation for which `ir::is_access` holds, or an `extract`.
  void access(ir::Value value, const ir::Instr& instr, const Lanes& lanes);
  /// Fills the fault record, unless it is taken. `indices` are among the operands of `instr`.
  void report(ir::fault_record::Kind kind, const ir::Instr& instr, int lane,
              const RaceDetector::Access& other = {});

  /// Room for an instruction's results, which `extract` reads: `width` for each lane in turn.
  std::span<Bits> vector_of(ir::Value value, std::size_t width);

  // For the units that work beside a group's lanes. A race with them is a fault of the passes.

  Bits element_or_zero(int array, const Shape& index) const;
  Bits read_shared(int array, std::int64_t position, int lane);
  /// An element of shared memory is unwritten from the first of these until the second.
  void withhold(int array, std::int64_t position, int lane);
  void deliver(int array, std::int64_t position, Bits bits);
  /// Shows those units what the lanes have written.
  void publish() { unpublished_.clear(); }
  bool is_published(int array, std::int64_t position) const {
    return !unpublished_.contains({array, position});
  }

 private:
  struct Storage {
    std::byte* data = nullptr;
    std::byte* written = nullptr;
    Layout layout;                // With offset 0.
    std::int64_t lane_bytes = 0;  // From one lane's copy of a local array to the next.
    std::vector<std::byte> owned;
  };

  void find_copies();
  void require_no_race(int array, std::int64_t byte, int lane, bool writes);
  Bits checked_access(ir::Value value, const ir::Instr& instr, int lane);
  Bits lowered_access(const ir::Instr& instr, int lane, int member);
  void require_aligned(const ir::Instr& instr, int lane, std::size_t width) const;
  /// Does a load, store or atomic `position` elements into the array, with operands from `first`.
  Bits perform(const ir::Instr& instr, int lane, std::int64_t position, int field, int first);
  std::int64_t byte_of(const ir::Instr& instr, int lane, std::int64_t position) const;

  GroupState& state_;
  std::vector<Storage> arrays_;
  RaceDetector races_;
  std::set<std::pair<int, std::int64_t>> unpublished_;
  /// The loads of the library's kernels that are only stored, and the lanes in which they have
  /// found nothing written. That is no fault, and the copy counts as unwritten too: a gradient
  /// keeps copies of arrays that are not full yet.
  std::unordered_map<ir::Value, std::vector<bool>> copies_;
  std::unordered_map<ir::Value, std::vector<Bits>> vectors_;
};

}  // namespace lanewise::detail
