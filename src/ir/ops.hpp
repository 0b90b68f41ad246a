// What the table of operations in `lanewise/ir/op.hpp` says about each one.
#pragma once

#include <cstdint>

#include "lanewise/ir/op.hpp"

namespace lanewise::detail::ir {

/// The types that an operation takes. Except for `mixed`, all its operands have the same one.
enum class Domain : std::uint8_t { any, number, integer, real, bits, boolean, mixed };
/// Its result: the operands' type, bool, a type that the instruction states, or none.
enum class Result : std::uint8_t { same, boolean, given, nothing };

/// A trait may include others. What is neither `pure` nor `acts` depends on where it stands.
using Traits = std::uint32_t;
namespace trait {

inline constexpr Traits none = 0;
inline constexpr Traits pure = 1 << 0;  // It depends on its operands alone.
inline constexpr Traits acts = 1 << 1;  // It does more than give a result.
inline constexpr Traits launch = 1 << 2 | pure;
inline constexpr Traits position = 1 << 3 | pure;
inline constexpr Traits counts = 1 << 4;      // A position, a size or a loop's counter.
inline constexpr Traits grouped = 1 << 5;     // It shows how lanes form groups.
inline constexpr Traits subgrouped = 1 << 6;  // It shows how lanes form subgroups.
inline constexpr Traits collective = 1 << 7 | subgrouped;  // A subgroup reaches it together.
inline constexpr Traits evaluable = 1 << 8 | pure;         // `evaluate` gives its result.
inline constexpr Traits arithmetic = 1 << 9 | evaluable;   // Every device gives that result.
inline constexpr Traits fast = 1 << 10 | evaluable;
inline constexpr Traits math = 1 << 11 | pure;
inline constexpr Traits commutes = 1 << 12;
inline constexpr Traits compares = 1 << 13;
inline constexpr Traits divides = 1 << 14;
inline constexpr Traits rounds = 1 << 15;   // To a whole number.
inline constexpr Traits lazy = 1 << 16;     // Until `guard_loads`, an operand may go unevaluated.
inline constexpr Traits guarded = 1 << 17;  // It can fault, and happens only where it is wanted.
inline constexpr Traits by_op = 1 << 18;    // `bits` is an Op.
inline constexpr Traits nests = 1 << 19 | acts;     // It has blocks.
inline constexpr Traits repeats = 1 << 20 | nests;  // It is a loop.
inline constexpr Traits passes = 1 << 21 | acts;    // It ends a block, and hands values on.
inline constexpr Traits jump = 1 << 22 | acts;      // Nothing after it in its block is reached.
inline constexpr Traits named = 1 << 23;            // It names an array, and perhaps a field.
inline constexpr Traits access = 1 << 24 | named;
inline constexpr Traits checked = 1 << 25 | access;
inline constexpr Traits switched = 1 << 26 | access;  // Its second operand enables it.
inline constexpr Traits atomic = 1 << 27 | acts;      // `bits` is an Atomic.
inline constexpr Traits tiled = 1 << 28 | pure;       // It makes or rearranges a tile.

}  // namespace trait

struct OpInfo {
  const char* name;
  int operands;  // -1 if the number varies.
  Domain domain;
  Result result;
  Traits traits;
};

namespace trait {
inline constexpr OpInfo table[] = {
#define LANEWISE_OP_ROW(name, operands, domain, result, traits) \
  {#name, operands, Domain::domain, Result::result, traits},
    LANEWISE_DETAIL_OPS(LANEWISE_OP_ROW)
#undef LANEWISE_OP_ROW
};
}  // namespace trait

inline constexpr int op_count = sizeof(trait::table) / sizeof(OpInfo);
constexpr const OpInfo& info(Op op) { return trait::table[static_cast<int>(op)]; }
constexpr bool has(Op op, Traits traits) { return (info(op).traits & traits) == traits; }

constexpr bool is_pure(Op op) { return has(op, trait::pure); }
constexpr bool acts(Op op) { return has(op, trait::acts); }
constexpr bool is_math(Op op) { return has(op, trait::math); }
constexpr bool is_fast_math(Op op) { return has(op, trait::fast); }
constexpr bool is_arithmetic(Op op) { return has(op, trait::arithmetic); }
constexpr bool is_evaluable(Op op) { return has(op, trait::evaluable); }
constexpr bool is_subgroup(Op op) { return has(op, trait::collective); }
constexpr bool is_loop(Op op) { return has(op, trait::repeats); }
constexpr bool is_jump(Op op) { return has(op, trait::jump); }
constexpr bool is_guarded(Op op) { return has(op, trait::guarded); }
constexpr bool is_checked_access(Op op) { return has(op, trait::checked); }
constexpr bool is_access(Op op) { return has(op, trait::access); }
constexpr bool is_memory_write(Op op) { return has(op, trait::access | trait::acts); }
/// Whether it can tell which other lanes are in its group or its subgroup.
constexpr bool sees_grouping(Op op) {
  return has(op, trait::grouped) || has(op, trait::subgrouped);
}

}  // namespace lanewise::detail::ir
