// The IR: a tree of typed instructions with structured control flow.
//
// An instruction's result is named by its position in `Program::instrs`, is set once, and is
// visible to what follows it in its block and in the blocks nested there. Anything that changes is
// a `variable`. Every value is a scalar: vectors and structs are split into fields when recorded.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "ir/limits.hpp"
#include "lanewise/core/element.hpp"
#include "lanewise/core/number.hpp"
#include "lanewise/core/shape.hpp"
#include "lanewise/ir/op.hpp"

namespace lanewise::detail::ir {

/// The types that an operation takes. Except for `mixed`, all its operands have the same one.
enum class Domain : std::uint8_t { any, number, integer, real, bits, boolean, mixed };
/// Its result: the operands' type, bool, a type that the instruction states, or none.
enum class Result : std::uint8_t { same, boolean, given, nothing };
/// Whether it depends on its operands alone (`none`, and `launch` for what the host supplies), on
/// where it stands (`reads`), or must be kept even if unused (`acts`).
enum class Effect : std::uint8_t { none, launch, reads, acts };

struct OpInfo {
  const char* name;
  int operands;  // -1 if the number varies.
  Domain domain;
  Result result;
  Effect effect;
};
const OpInfo& info(Op op);

inline bool is_pure(Op op) { return info(op).effect <= Effect::launch; }
inline bool is_math(Op op) { return op >= Op::exp && op <= Op::fmod; }
inline bool is_fast_math(Op op) { return op >= Op::fast_exp2 && op <= Op::fast_div; }
inline bool is_arithmetic(Op op) { return op >= Op::add && op <= Op::index_cast; }
/// Whether `evaluate` gives its result from its operands.
inline bool is_evaluable(Op op) { return is_arithmetic(op) || is_fast_math(op); }
inline bool is_subgroup(Op op) { return op >= Op::subgroup_reduce; }
inline bool is_loop(Op op) { return op == Op::for_ || op == Op::loop; }
inline bool is_jump(Op op) { return op >= Op::break_ && op <= Op::return_; }
/// Whether it can fault, and so happens only where its result is wanted.
inline bool is_guarded(Op op) { return op == Op::load || op == Op::require; }
inline bool is_checked_access(Op op) { return op >= Op::load && op <= Op::atomic; }
inline bool is_access(Op op) {
  return op >= Op::load && op <= Op::write_vector && op != Op::extract;
}
inline bool is_memory_write(Op op) { return is_access(op) && info(op).effect == Effect::acts; }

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
  Block body = {};       // Of `if_`, `for_` and `loop`.
  Block else_body = {};  // Of `if_`.
};

/// A place in the user's source. Sites stay on the host: generated code holds only their numbers.
struct Site {
  std::string file;
  int line = 0;
  int array = -1;                 // The array that an access touches.
  std::string text = {};          // A `check`'s message, or a `print`'s format.
  std::string fix = {};           // For a fault here, if there is better advice than the usual.
  std::vector<DType> types = {};  // Of an access's indices, or of what a `print` shows.
};

/// The arrays that the runtime adds to a launch, bound in this order after the parameters.
enum class Hidden : std::uint8_t { fault_claim, fault_record, print_log, launch_counts };
inline constexpr int hidden_count = 4;

struct Array {
  std::string name;  // As messages show it. It never enters generated code.
  Role role = Role::in;
  ElementType element;
  int rank = 0;
  Shape shape = {};     // Of a shared or local array.
  bool zeroed = false;  // Whether `declare` clears it.
  /// For an array in device memory, its position among a launch's bindings; else -1. A `value`
  /// parameter has one only in a variant that reads it from the device.
  int binding = -1;
  /// Set by lowering: no other array touches its bytes, or none of them is written.
  bool restricted = false;
  /// Set by lowering: the first array in the same allocation, where `Target::binds_allocations`.
  int allocation = -1;

  bool is_writable() const { return role >= Role::out; }
  bool is_global() const { return role <= Role::inout; }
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

/// How `widen_lanes` spread lanes over GPU threads, along the last axis.
struct Widening {
  int width = 1;  // Lanes in a thread. If above 1, the program guards the last axis itself.
  int phase = 0;  // How many lanes before lane 0 the first thread starts.
};

/// A kernel without its code.
struct Interface {
  std::string name;
  int parameter_count = 0;  // The first arrays are the parameters.
  std::vector<Array> arrays;
  std::vector<Site> sites;  // The first is the kernel's definition.
  std::vector<Uniform> uniforms;
  int rank = 0;  // Of the launch; 0 if the kernel never asks where it is.
  Shape group;   // Empty if the library chooses.
  /// Whether lanes of a stated group work together, so that every group must be whole.
  bool cooperative = false;
  Bounds bounds = Bounds::report;
  /// Whether the rules for users' code are still to be applied: products are fused into sums, and
  /// indices are checked for overflow.
  bool is_users = true;
  /// False if every load is in range, so that none needs a branch around it.
  bool guard_loads = true;
  Widening widening;
  /// Set by `fold_grid`: the threads in a hardware group.
  int hardware_lanes = 0;

  /// The start of a message, such as `kernel "blur" (blur.cpp:14)`.
  std::string describe(int site = 0) const;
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
  /// Whether all the lanes of a group must reach `instr` together.
  bool joins_group(const Instr& instr) const {
    return instr.op == Op::barrier ||
           (instr.op == Op::declare && arrays[instr.array].role == Role::shared);
  }

  /// The instructions in the body, without constants and uniforms.
  int count_operations() const;
  /// How many times each value is an operand.
  std::vector<int> count_uses() const;
};

}  // namespace lanewise::detail::ir
