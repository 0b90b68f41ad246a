// The threads of a GPU's group while their code is written: hands out shared memory, and places a
// barrier or a wait wherever one access must follow another.
#pragma once

#include <set>

#include "passes/passes.hpp"
#include "passes/tiles/thread_map.hpp"

namespace lanewise::detail::passes {

/// A part of a shared array.
struct Room {
  int array = -1;  // Without one, it stands for all of them.
  int first = 0, count = 0;

  bool overlaps(const Room& other) const {
    return array < 0 || other.array < 0 ||
           (array == other.array && first < other.first + other.count &&
            other.first < first + count);
  }
  bool operator==(const Room& other) const = default;
};

class Group {
 public:
  enum class Use : std::uint8_t { reads, writes, adds };
  /// Of parameters, since the last barrier.
  using Accesses = std::set<std::pair<int, Use>>;

  /// With `has_engines`, shared memory is also read or written by units that run on their own.
  Group(ir::Builder& builder, const Context& its_context, Expr its_thread, bool has_engines);

  /// The unsigned type in which shared memory holds a type.
  DType word_for(DType type) const;
  Room allocate(DType type, int count);
  void release(const Room& room) { std::erase(taken_, room); }

  void before_write(const Room& room);
  /// For the copy engine's writes. Every thread has then seen the end of the earlier ones too.
  void before_copy();
  /// No barrier may come between this and the reads.
  void before_read(const std::vector<Room>& rooms);
  /// For an access to a parameter, which follows the group's earlier ones as one lane's would.
  void before_access(const Instr& access);
  void barrier();

  /// Notes a `group_product`.
  void start_product();
  /// Waits for the products, and gives the results of one.
  Registers awaited(const Registers& pending, bool ends_loop = false);
  void await_products();
  /// Waits for the products of earlier iterations, and lets those of this one run on.
  void await_earlier_products();

  /// Where control flow divides or meets, every write has been shown to all threads.
  void before_jump();
  /// Any of shared memory may have been read there. So may these accesses have been made, and those
  /// of `statement`, unless that is `no_value`.
  void after_jump(const Program& program, Value statement, const Accesses& earlier,
                  bool has_running_products = false);
  const Accesses& accessed() const { return accessed_; }

  ir::Builder& out;
  const Context& context;
  const Expr thread;
  const int threads = static_cast<int>(out.program().group.size());

 private:
  bool has_engines_;
  std::map<DType, int> arrays_;
  std::vector<Room> taken_, read_, written_;  // The last two since the last barrier.
  Accesses accessed_;
  bool is_running_ = false;
  int started_ = 0;  // The products since the last wait.
};

}  // namespace lanewise::detail::passes
