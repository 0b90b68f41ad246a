// Runs stages on the contents of slots. A pass stores its results in other arrays, so keeping a
// state costs no copy. Arrays that nobody holds are used again, which a graph needs: it keeps all
// the memory that it has touched.
#pragma once

#include "grid/derivative/stage.hpp"
#include "grid/stepping.hpp"
#include "runtime/variants/arguments.hpp"

namespace lanewise::detail::grid {

/// What is known about a slot without its memory.
struct Slot {
  /// Null for a value.
  std::shared_ptr<const GridLayout> grid = {};
  /// How a wide stage sees the same array.
  std::shared_ptr<const GridLayout> wide = {};
  HostValue value = {};
};

/// The layout of any grid among them.
const GridLayout& geometry_of(std::span<const Slot> slots);

struct Slab {
  ArrayRef array;
  /// It is the caller's, so not even its halo may be written.
  bool is_borrowed = false;
  /// How much of its halo is up to date, and on which axes that wraps.
  Triple filled = {};
  std::array<bool, 3> wraps = {};
  /// The slot whose stored halo it has, or -1.
  int halo_of = -1;
};

/// By slot. Null where there is none.
using Contents = std::vector<std::shared_ptr<Slab>>;

inline std::shared_ptr<Slab> borrow(ArrayRef array) {
  return std::make_shared<Slab>(Slab{std::move(array), true});
}

class Sweep {
 public:
  /// No run takes more than `longest` steps.
  Sweep(std::vector<Slot> its_slots, Contents its_contents, std::int64_t longest);

  /// Takes steps, whose results replace the contents of their slots. Each step takes its feeds from
  /// the end of `history`, or adds its taps there.
  void run(const Stage& stage, std::int64_t steps, std::vector<Contents>* history = nullptr);
  /// The same, with the last results in the interiors of `targets`, which are by slot.
  void run_into(const Stage& stage, std::int64_t steps, const Contents& targets);
  /// The steps in a stage's deepest pass.
  int depth(const Stage& stage);
  /// Passes that are deeper than this take a multiple of it, so that few kernels are needed.
  void set_unit(int steps) { unit_ = steps; }

  /// Memory for a slot, with any contents.
  std::shared_ptr<Slab> fresh(int slot);
  /// The contents of these slots alone.
  Contents state(std::span<const int> chosen) const;
  /// Puts back a state. Its arrays are used again like this sweep's own.
  void restore(const Contents& earlier);

  std::vector<Slot> slots;
  Contents contents;
  /// Whether a derivative further out must see the steps. Then each is an operation of its own.
  const bool is_followed;

 private:
  struct Plan {
    Stepping stepping;
    std::map<int, std::shared_ptr<Schedule>> schedules = {};  // By the steps that were asked for.
  };

  Plan& plan_for(const Stage& stage);
  std::pair<std::shared_ptr<Schedule>, int> next_pass(Plan& plan, std::int64_t left) const;
  void take_passes(const Stage& stage, std::int64_t steps, std::vector<Contents>* history,
                   const Contents* targets);
  void take_followed_step(const Stage& stage, std::vector<Contents>* history);
  /// `series` has the feeds or gets the taps of each step.
  void pass(const Stage& stage, const Plan& plan, Schedule& schedule, std::span<Contents> series,
            int steps, const Contents* targets);
  std::shared_ptr<Slab> copy_of(int slot, const Slab& original);
  std::shared_ptr<Slab> next_state(int slot);

  std::map<const Stage*, Plan> plans_;
  Contents own_;
  std::int64_t longest_;
  int unit_ = 1;
};

/// Whether a derivative is being taken on this thread, and is told of what happens.
bool is_watched();

/// New memory with the same contents, and with their derivative. It is contiguous.
ArrayRef duplicate(const ArrayRef& array);

}  // namespace lanewise::detail::grid
