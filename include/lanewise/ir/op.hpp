// The operations of the IR. Internal: it is installed only because the language's templates name
// them. `src/ir/program.hpp` explains the columns, and docs/architecture.md how to add a row.
#pragma once

#include <cstdint>

// clang-format off
//   name             operands domain   result   effect
#define LANEWISE_DETAIL_OPS(X)                                                                     \
  X(constant,          0, any,     given,   none)    /* bits */                                    \
  /* Values that the host supplies at each launch. `bind_uniforms` numbers them. */                \
  X(param,             0, any,     given,   launch)  /* array, field */                            \
  X(shape,             0, any,     given,   launch)  /* array, axis */                             \
  X(stride,            0, any,     given,   launch)  /* array, axis */                             \
  X(lane_count,        0, any,     given,   launch)  /* axis */                                    \
  X(group_count,       0, any,     given,   launch)  /* axis */                                    \
  X(group_size,        0, any,     given,   launch)  /* axis */                                    \
  X(group_shift,       0, any,     given,   launch)  /* axis: log2 of a size the library chose */  \
  X(hardware_groups,   0, any,     given,   launch)  /* axis: x, y or z */                         \
  X(kernel_id,         0, any,     given,   launch)  /* names the site table in reports */         \
  X(report_slot,       0, any,     given,   launch)  /* where in the mailbox its fault goes */     \
  X(uniform,           0, any,     given,   none)    /* bits: the position in `uniforms` */        \
  /* Where a lane is. `fold_grid` rewrites these into the two hardware ones. */                    \
  X(index,             0, any,     given,   none)    /* axis */                                    \
  X(local_index,       0, any,     given,   none)    /* axis */                                    \
  X(group_index,       0, any,     given,   none)    /* axis */                                    \
  X(subgroup_lane,     0, any,     given,   none)                                                  \
  X(subgroup_active,   0, any,     given,   none)    /* its first this many lanes exist */         \
  X(subgroup_size,     0, any,     given,   none)                                                  \
  X(hardware_group,    0, any,     given,   none)    /* axis: x, y or z */                         \
  X(hardware_lane,     0, any,     given,   none)    /* hardware groups have one dimension */      \
  /* Arithmetic. All operands have one type; `evaluate` defines the results. */                    \
  X(add,               2, number,  same,    none)                                                  \
  X(sub,               2, number,  same,    none)                                                  \
  X(mul,               2, number,  same,    none)                                                  \
  X(div,               2, number,  same,    none)                                                  \
  X(rem,               2, integer, same,    none)                                                  \
  X(floor_div,         2, integer, same,    none)                                                  \
  X(floor_mod,         2, integer, same,    none)                                                  \
  X(mul_high,          2, integer, same,    none)                                                  \
  X(min,               2, number,  same,    none)                                                  \
  X(max,               2, number,  same,    none)                                                  \
  X(neg,               1, number,  same,    none)                                                  \
  X(abs,               1, number,  same,    none)                                                  \
  X(fma,               3, real,    same,    none)                                                  \
  X(sqrt,              1, real,    same,    none)                                                  \
  X(floor,             1, real,    same,    none)                                                  \
  X(ceil,              1, real,    same,    none)                                                  \
  X(trunc,             1, real,    same,    none)                                                  \
  X(rint,              1, real,    same,    none)                                                  \
  X(bit_and,           2, bits,    same,    none)                                                  \
  X(bit_or,            2, bits,    same,    none)                                                  \
  X(bit_xor,           2, bits,    same,    none)                                                  \
  X(bit_not,           1, bits,    same,    none)                                                  \
  X(shl,               2, integer, same,    none)                                                  \
  X(shr,               2, integer, same,    none)                                                  \
  X(popcount,          1, integer, same,    none)                                                  \
  X(countl_zero,       1, integer, same,    none)                                                  \
  X(countr_zero,       1, integer, same,    none)                                                  \
  X(reverse_bits,      1, integer, same,    none)                                                  \
  X(eq,                2, any,     boolean, none)                                                  \
  X(ne,                2, any,     boolean, none)                                                  \
  X(lt,                2, number,  boolean, none)                                                  \
  X(le,                2, number,  boolean, none)                                                  \
  X(is_nan,            1, real,    boolean, none)                                                  \
  X(logical_and,       2, boolean, same,    none)    /* lazy until `guard_loads` */                \
  X(logical_or,        2, boolean, same,    none)    /* lazy until `guard_loads` */                \
  X(select,            3, mixed,   given,   none)    /* (test, if true, else); bits: 1 if rare */  \
  X(cast,              1, any,     given,   none)    /* bits: 1 if it narrows int64 unasked */     \
  X(bit_cast,          1, any,     given,   none)                                                  \
  X(index_cast,        1, integer, given,   none)    /* a cast of an index that is in range */     \
  /* Checks on values. `check_indices` replaces the first, and adds the second. */                 \
  X(require,           2, mixed,   given,   reads)   /* (value, condition); bits: 1 if an index */ \
  X(overflows,         2, integer, boolean, none)    /* bits: the Op, or `cast` to int32 */        \
  /* The math layer's functions, from `exp` to `fmod`. `expand_math` replaces them. */             \
  X(exp,               1, real,    same,    none)                                                  \
  X(exp2,              1, real,    same,    none)                                                  \
  X(expm1,             1, real,    same,    none)                                                  \
  X(log,               1, real,    same,    none)                                                  \
  X(log2,              1, real,    same,    none)                                                  \
  X(log10,             1, real,    same,    none)                                                  \
  X(log1p,             1, real,    same,    none)                                                  \
  X(sin,               1, real,    same,    none)                                                  \
  X(cos,               1, real,    same,    none)                                                  \
  X(tan,               1, real,    same,    none)                                                  \
  X(asin,              1, real,    same,    none)                                                  \
  X(acos,              1, real,    same,    none)                                                  \
  X(atan,              1, real,    same,    none)                                                  \
  X(sinh,              1, real,    same,    none)                                                  \
  X(cosh,              1, real,    same,    none)                                                  \
  X(tanh,              1, real,    same,    none)                                                  \
  X(asinh,             1, real,    same,    none)                                                  \
  X(acosh,             1, real,    same,    none)                                                  \
  X(atanh,             1, real,    same,    none)                                                  \
  X(erf,               1, real,    same,    none)                                                  \
  X(round,             1, real,    same,    none)    /* halves away from zero */                   \
  X(pow,               2, real,    same,    none)                                                  \
  X(atan2,             2, real,    same,    none)                                                  \
  X(hypot,             2, real,    same,    none)                                                  \
  X(copysign,          2, real,    same,    none)                                                  \
  X(fmod,              2, real,    same,    none)                                                  \
  /* The hardware's approximations, for float32. */                                                \
  X(fast_exp2,         1, real,    same,    none)                                                  \
  X(fast_log2,         1, real,    same,    none)                                                  \
  X(fast_sin,          1, real,    same,    none)                                                  \
  X(fast_cos,          1, real,    same,    none)                                                  \
  X(fast_sqrt,         1, real,    same,    none)                                                  \
  X(fast_rsqrt,        1, real,    same,    none)                                                  \
  X(fast_div,          2, real,    same,    none)                                                  \
  /* Variables and control flow. */                                                                \
  X(variable,          1, any,     same,    reads)   /* (first value) */                           \
  X(get,               1, any,     same,    reads)   /* (variable) */                              \
  X(set,               2, any,     nothing, acts)    /* (variable, value) */                       \
  X(if_,               1, boolean, nothing, acts)                                                  \
  X(for_,              3, integer, same,    acts)    /* (begin, end, step); bits: 1 if rare */     \
  X(loop,              0, any,     nothing, acts)    /* repeats until a break */                   \
  X(break_,            0, any,     nothing, acts)                                                  \
  X(continue_,         0, any,     nothing, acts)                                                  \
  X(return_,           0, any,     nothing, acts)                                                  \
  X(barrier,           0, any,     nothing, acts)    /* orders shared and global memory */         \
  X(group_scan,        1, number,  same,    acts)    /* bits: the Op; axis: a GroupPart */        \
  X(check,             1, boolean, nothing, acts)    /* bits: 1 if against overflow */             \
  X(print,            -1, mixed,   nothing, acts)                                                  \
  X(fault,            -1, mixed,   nothing, acts)    /* (lane on the last axis, indices...) */     \
  /* Checked accesses, by one index for each axis. All name an array and a field. */               \
  X(declare,           0, any,     nothing, acts)    /* a shared or local array starts here */     \
  X(load,             -1, mixed,   given,   reads)   /* (indices...) */                            \
  X(store,            -1, mixed,   nothing, acts)    /* (indices..., value) */                     \
  X(atomic,           -1, mixed,   given,   acts)    /* (indices..., value, expected); bits */     \
  /* What they become: unchecked, by a signed element offset, and done only if enabled. */         \
  X(read,              2, mixed,   given,   reads)   /* (offset, enabled); else gives 0 */         \
  X(write,             3, mixed,   nothing, acts)    /* (offset, enabled, value) */                \
  X(update,            4, mixed,   given,   acts)    /* (offset, enabled, value, expected); bits */\
  X(read_vector,       1, mixed,   given,   reads)   /* (aligned offset); bits: the width */       \
  X(extract,           1, any,     same,    none)    /* (read_vector); bits: the position */       \
  X(write_vector,     -1, mixed,   nothing, acts)    /* (aligned offset, values...) */             \
  /* Subgroups. `expand_subgroups` leaves only the last two. */                                    \
  X(subgroup_reduce,   1, any,     same,    reads)   /* bits: the Op that combines */              \
  X(subgroup_scan,     1, any,     same,    reads)   /* inclusive; bits: the Op that combines */   \
  X(subgroup_shuffle,  2, mixed,   given,   reads)   /* (value, any int32 lane) */                 \
  X(shuffle,           3, mixed,   given,   reads)   /* (uint32, active lane, subgroup_active) */  \
  X(ballot,            2, mixed,   given,   reads)   /* (bool, subgroup_active); bits: the word */
// clang-format on

namespace lanewise::detail {

enum class Op : std::uint8_t {
#define LANEWISE_OP_NAME(name, operands, domain, result, effect) name,
  LANEWISE_DETAIL_OPS(LANEWISE_OP_NAME)
#undef LANEWISE_OP_NAME
};

/// What an `atomic` or `update` does. All are relaxed, and give the old value. `compare_exchange`
/// compares bit patterns, never fails spuriously, and is the only one that uses `expected`.
enum class Atomic : std::uint8_t {
  load,
  exchange,
  compare_exchange,
  add,
  min,
  max,
  bit_and,
  bit_or,
  bit_xor
};

/// Which result an `Op::group_scan` gives. A barrier always comes just before one.
enum class GroupPart : std::uint8_t { inclusive, exclusive, total };

/// Where an array lives, and what a kernel may do with it.
enum class Role : std::uint8_t {
  value,  // A parameter that is one value, from the host or from a one-element array.
  in,
  out,
  inout,
  shared,
  local,
};

}  // namespace lanewise::detail

namespace lanewise {

/// What a kernel does about an access that is out of range.
enum class Bounds : std::uint8_t {
  report,     ///< A load gives 0, a store is dropped, and the launch has a `KernelFault`.
  quiet,      ///< The same without the exception.
  unchecked,  ///< Undefined behaviour, except on `reference`, which reports it.
};

}  // namespace lanewise
