// The IR: a tree of typed instructions with structured control flow.
//
// An instruction's result is named by its position in `Program::instrs`, is set once, and is
// visible to what follows it in its block and in the blocks nested there. Every value is a scalar:
// vectors and structs are split into fields when recorded.
//
// Values leave a block only through the `yield`, `break_` or `continue_` that ends it. A loop has a
// state: its last operands start it, an `argument` at the top of its body reads it, each of those
// three replaces it, and a `result` just after the loop reads what it ended as.
//
//   %0 = for_ 0 10 1 0
//     %1: int32 = argument %0
//     %2: int32 = add %1 %0
//     yield %2
//   %3: int32 = result %0
//
// Functions come first in the body, each before its callers. One sees its arguments, the arrays,
// constants and the launch's values, and nothing else of its caller's.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "ir/limits.hpp"
#include "ir/ops.hpp"
#include "lanewise/core/element.hpp"
#include "lanewise/core/number.hpp"
#include "lanewise/core/shape.hpp"

namespace lanewise::detail::ir {

using Value = std::uint32_t;
using Block = std::vector<Value>;
inline constexpr Value no_value = ~Value{0};

struct Instr {
  Op op = Op::constant;
  DType type = bool_;  // Of the result, if there is one.
  std::vector<Value> args = {};
  int array = 0;  // The table of operations says which of these four each one uses.
  int field = 0;
  int axis = 0;
  Bits bits = 0;
  int site = 0;
  Block body = {};       // Of an operation that `nests`.
  Block else_body = {};  // Of `if_`.

  /// The position of its first operand that is handed to a block: see `Joins`.
  int first_passed() const {
    if (op == Op::loop || has(op, trait::passes)) return 0;
    return op == Op::for_ ? 3 : op == Op::call ? 1 : static_cast<int>(args.size());
  }
  int passed_count() const { return static_cast<int>(args.size()) - first_passed(); }
  /// Of an operation that `nests`.
  int result_count() const { return is_loop(op) ? passed_count() : field; }
  /// Of `if_`, `for_`, `function` and `select`: whether lanes seldom take it.
  bool is_rare() const { return bits == 1; }
};

/// A place in the user's source. Sites stay on the host: generated code holds only their numbers.
struct Site {
  std::string file;
  int line = 0;
  int array = -1;                 // The array that an access touches.
  std::string text = {};          // A `check`'s message, or a `print`'s format.
  std::string fix = {};           // For a fault here, if there is better advice than the usual.
  std::vector<DType> types = {};  // Of an access's indices, or of what a `print` shows.
  Shape tile = {};                // Of a tile's access.
};

/// The arrays that the runtime adds to a launch, bound in this order after the parameters.
enum class Hidden : std::uint8_t { fault_claim, fault_record, print_log, launch_counts };
inline constexpr int hidden_count = 4;

/// A field, some elements further on.
struct FieldPlace {
  int elements, field;
};

struct Array {
  std::string name;  // As messages show it. It never enters generated code.
  Role role = Role::in;
  ElementType element;
  int rank = 0;
  Shape shape = {};  // Of a shared or local array.
  /// An access outside it is a fault, whatever the kernel's bounds.
  bool is_always_checked = false;
  /// A hint: its elements are used once, so a cache should drop them first.
  bool is_streamed = false;
  bool zeroed = false;  // Whether `declare` clears it.
  /// For an array in device memory, its position among a launch's bindings; else -1. A `value`
  /// parameter has one only in a variant that reads it from the device.
  int binding = -1;
  /// Set by lowering: no other array touches its bytes, or none of them is written.
  bool restricted = false;
  /// Set by lowering: the first array in the same allocation, where `Target::binds_allocations`.
  int allocation = -1;
  /// Set by lowering: atomics go to a private copy of this many elements, which is added at the
  /// end.
  int private_elements = 0;

  bool is_writable() const { return role >= Role::out; }
  bool is_global() const { return role <= Role::inout; }
  /// Where a vector that starts at `field` has its member number `count`.
  FieldPlace place_after(int field, int count) const;
  std::int64_t bytes() const { return shape.size() * element.size; }
  /// With the gap before the next array, which starts on a multiple of 16 bytes.
  std::int64_t padded_bytes() const { return (bytes() + 15) / 16 * 16; }
};

/// One launch-time value: what `Op::uniform` stands for.
struct Uniform {
  Op op;
  DType type;
  int array, field, axis;

  bool operator==(const Uniform& other) const = default;
};

/// How `widen_lanes` spread lanes over GPU threads.
struct Widening {
  /// The lanes in a thread, on each axis. Where that is above 1, the program guards the axis
  /// itself.
  std::array<int, max_rank> lanes = {1, 1, 1, 1, 1, 1, 1, 1};
  int phase = 0;  // How many lanes before lane 0 the first thread starts, on the last axis.

  int count() const;
  bool operator==(const Widening& other) const = default;
};

/// How a GPU's copy engine sees a parameter: as boxes that span two of its axes.
struct TileMap {
  int array;
  int slow_axis, fast_axis;  // Memory runs along the second.
  int slow, fast;            // The sides of a box.

  bool operator==(const TileMap& other) const = default;
};

/// A kernel without its code.
struct Interface {
  std::string name;
  int parameter_count = 0;  // The first arrays are the parameters.
  std::vector<Array> arrays;
  std::vector<Site> sites;  // The first is the kernel's definition.
  std::vector<Uniform> uniforms;
  /// Arithmetic on the launch's values that the host does, once for all lanes. It has no blocks.
  std::vector<Instr> prelude;
  int rank = 0;  // Of the launch; 0 if the kernel never asks where it is.
  Shape group;   // Empty if the library chooses.
  /// Whether lanes of a stated group work together, so that every group must be whole.
  bool cooperative = false;
  /// Whether it has tiles. A group is then one lane, until `expand_tiles` gives it its threads.
  bool tiled = false;
  std::vector<TileMap> tile_maps;
  Bounds bounds = Bounds::report;
  /// Whether the rules for users' code are still to be applied: products are fused into sums, and
  /// indices are checked for overflow.
  bool is_users = true;
  /// Whether its author has arranged its loops and atomics for the device, so that the passes which
  /// would do so leave it alone.
  bool is_tuned = false;
  /// False if every load is in range, so that none needs a branch around it.
  bool guard_loads = true;
  Widening widening;
  /// Set by `fold_grid`: the threads in a hardware group.
  int hardware_lanes = 0;
  /// The most threads along the last axis of a group that the library chooses. It spans a few rows,
  /// so that those meet in one cache.
  int row_threads = 64;
  /// Set by `fold_grid`: whether a fixed number of hardware groups take the groups in turn.
  bool shares_groups = false;

  /// The start of a message, such as `kernel "blur" (blur.cpp:14)`.
  LANEWISE_EXPORT std::string describe(int site = 0) const;
  /// The total size of the arrays with this role, each padded.
  std::int64_t bytes_of(Role role) const;
  int binding_of(Hidden hidden) const { return parameter_count + static_cast<int>(hidden); }
};

struct Program : Interface {
  std::vector<Instr> instrs;
  Block body;

  const Instr& operator[](Value value) const { return instrs[value]; }

  /// Calls `visit(value, instr)` for everything in `block`, in order, nested blocks included.
  template <class Visit>
  void walk(const Block& block, const Visit& visit) const {
    for (const Value value : block) walk(value, visit);
  }
  template <class Visit>
  void walk(Value value, const Visit& visit) const {
    visit(value, instrs[value]);
    walk(instrs[value].body, visit);
    walk(instrs[value].else_body, visit);
  }

  /// Whether `test(instr)` holds anywhere in a block, or in an instruction and its blocks.
  template <class Where, class Test>
  bool any_of(const Where& where, const Test& test) const {
    bool found = false;
    walk(where, [&](Value, const Instr& instr) { found = found || test(instr); });
    return found;
  }
  bool contains(Op op) const {
    return any_of(body, [op](const Instr& instr) { return instr.op == op; });
  }

  /// For each function: whether `test(instr)` holds anywhere in it, or in one that it calls.
  template <class Test>
  std::vector<bool> functions_with(const Test& test) const {
    std::vector<bool> found(instrs.size());
    for (const Value function : functions()) {
      found[function] = any_of(instrs[function].body, [&](const Instr& instr) {
        return instr.op == Op::call ? found[instr.args[0]] : test(instr);
      });
    }
    return found;
  }
  std::span<const Value> functions() const;

  /// Whether an access to one array can touch the bytes of another.
  bool may_alias(int a, int b) const {
    return a == b || (!arrays[a].restricted && !arrays[b].restricted);
  }
  bool is_constant(Value value, Bits bits) const {
    return instrs[value].op == Op::constant && instrs[value].bits == bits;
  }
  bool ends_in_jump(const Block& block) const {
    return !block.empty() && is_jump(instrs[block.back()].op);
  }
  /// The operands of the `yield` that ends a block, if one does.
  std::span<const Value> yielded(const Block& block) const;
  /// Of an `if_`, a loop, a function or a call. It is empty if no path gives any.
  std::vector<DType> result_types(Value owner) const;
  /// Whether all the lanes of a group must reach `instr` together.
  bool joins_group(const Instr& instr) const {
    return instr.op == Op::barrier ||
           (instr.op == Op::declare && arrays[instr.array].role == Role::shared);
  }

  /// The instructions in a block, without those that only name a value or pass it on.
  int count_operations(const Block& block) const;
  int count_operations() const { return count_operations(body); }
  /// How many times each value is an operand.
  std::vector<int> count_uses() const;
};

}  // namespace lanewise::detail::ir
