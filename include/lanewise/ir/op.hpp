// The operations of the IR. Internal: it is installed only because the language's templates name
// them. `src/ir/program.hpp` explains the columns, and docs/architecture.md how to add a row.
#pragma once

#include <cstdint>

#include "lanewise/core/export.hpp"

// clang-format off
//   name      operands domain   result   traits
#define LANEWISE_DETAIL_OPS(X)                                                                            \
  X(constant,         0, any,     given,   pure)         /* bits */                                       \
  /* Values that the host supplies at each launch. `bind_uniforms` numbers them. */                       \
  X(param,            0, any,     given,   launch | named) /* array, field */                             \
  X(shape,            0, any,     given,   launch | named | counts) /* array, axis */                     \
  X(stride,           0, any,     given,   launch | named) /* array, axis */                              \
  X(lane_count,       0, any,     given,   launch | counts) /* axis */                                    \
  X(group_count,      0, any,     given,   launch | counts | grouped) /* axis */                          \
  X(group_size,       0, any,     given,   launch | counts | grouped) /* axis */                          \
  X(group_shift,      0, any,     given,   launch)       /* axis: log2 of a chosen size */                \
  X(hardware_groups,  0, any,     given,   launch)       /* axis: x, y or z */                            \
  X(kernel_id,        0, any,     given,   launch)       /* names the sites in reports */                 \
  X(report_slot,      0, any,     given,   launch)       /* where its fault goes */                       \
  X(computed,         0, any,     given,   launch)       /* field: its place in `prelude` */              \
  X(uniform,          0, any,     given,   pure)         /* bits: its place in `uniforms` */              \
  /* Where a lane is. `fold_grid` rewrites these into the two hardware ones. */                           \
  X(index,            0, any,     given,   position | counts) /* axis */                                  \
  X(local_index,      0, any,     given,   position | counts | grouped) /* axis */                        \
  X(group_index,      0, any,     given,   position | counts | grouped) /* axis */                        \
  X(subgroup_lane,    0, any,     given,   position | counts | subgrouped)                                \
  X(subgroup_active,  0, any,     given,   position | subgrouped) /* how many lanes exist */              \
  X(subgroup_size,    0, any,     given,   pure | subgrouped)                                             \
  X(hardware_group,   0, any,     given,   position)     /* axis: x, y or z */                            \
  X(hardware_lane,    0, any,     given,   position)     /* its groups have one axis */                   \
  /* Arithmetic. All operands have one type; `evaluate` defines the results. */                           \
  X(add,              2, number,  same,    arithmetic | commutes)                                         \
  X(sub,              2, number,  same,    arithmetic)                                                    \
  X(mul,              2, number,  same,    arithmetic | commutes)                                         \
  X(div,              2, number,  same,    arithmetic | divides)                                          \
  X(rem,              2, integer, same,    arithmetic | divides)                                          \
  X(floor_div,        2, integer, same,    arithmetic | divides)                                          \
  X(floor_mod,        2, integer, same,    arithmetic | divides)                                          \
  X(mul_high,         2, integer, same,    arithmetic)                                                    \
  X(min,              2, number,  same,    arithmetic)   /* bits: 1 if either zero will do */             \
  X(max,              2, number,  same,    arithmetic)   /* the same */                                   \
  X(neg,              1, number,  same,    arithmetic)                                                    \
  X(abs,              1, number,  same,    arithmetic)                                                    \
  X(fma,              3, real,    same,    arithmetic)                                                    \
  X(sqrt,             1, real,    same,    arithmetic)   /* bits: 1 if far from 0 and infinity */         \
  X(floor,            1, real,    same,    arithmetic | rounds)                                           \
  X(ceil,             1, real,    same,    arithmetic | rounds)                                           \
  X(trunc,            1, real,    same,    arithmetic | rounds)                                           \
  X(rint,             1, real,    same,    arithmetic | rounds)                                           \
  X(bit_and,          2, bits,    same,    arithmetic | commutes)                                         \
  X(bit_or,           2, bits,    same,    arithmetic | commutes)                                         \
  X(bit_xor,          2, bits,    same,    arithmetic | commutes)                                         \
  X(bit_not,          1, bits,    same,    arithmetic)                                                    \
  X(shl,              2, integer, same,    arithmetic)                                                    \
  X(shr,              2, integer, same,    arithmetic)                                                    \
  X(popcount,         1, integer, same,    arithmetic)                                                    \
  X(countl_zero,      1, integer, same,    arithmetic)                                                    \
  X(countr_zero,      1, integer, same,    arithmetic)                                                    \
  X(reverse_bits,     1, integer, same,    arithmetic)                                                    \
  X(eq,               2, any,     boolean, arithmetic | compares | commutes)                              \
  X(ne,               2, any,     boolean, arithmetic | compares | commutes)                              \
  X(lt,               2, number,  boolean, arithmetic | compares)                                         \
  X(le,               2, number,  boolean, arithmetic | compares)                                         \
  X(is_nan,           1, real,    boolean, arithmetic)                                                    \
  X(logical_and,      2, boolean, same,    arithmetic | lazy)                                             \
  X(logical_or,       2, boolean, same,    arithmetic | lazy)                                             \
  X(select,           3, mixed,   given,   arithmetic | lazy) /* (test, a, b); bits: 1 if rare */         \
  X(cast,             1, any,     given,   arithmetic)   /* bits: 1 if it narrows int64 unasked */        \
  X(bit_cast,         1, any,     given,   arithmetic)                                                    \
  X(index_cast,       1, integer, given,   arithmetic)   /* a cast of an index that is in range */        \
  /* Checks on values. `check_indices` replaces the first, and adds the second. */                        \
  X(require,          2, mixed,   given,   guarded)      /* (value, condition); bits: 1 if an index */    \
  X(overflows,        2, integer, boolean, pure | by_op) /* `cast` stands for one to int32 */             \
  /* The math layer's functions. `expand_math` replaces them. */                                          \
  X(exp,              1, real,    same,    math)                                                          \
  X(exp2,             1, real,    same,    math)                                                          \
  X(expm1,            1, real,    same,    math)                                                          \
  X(log,              1, real,    same,    math)                                                          \
  X(log2,             1, real,    same,    math)                                                          \
  X(log10,            1, real,    same,    math)                                                          \
  X(log1p,            1, real,    same,    math)                                                          \
  X(sin,              1, real,    same,    math)                                                          \
  X(cos,              1, real,    same,    math)                                                          \
  X(tan,              1, real,    same,    math)                                                          \
  X(asin,             1, real,    same,    math)                                                          \
  X(acos,             1, real,    same,    math)                                                          \
  X(atan,             1, real,    same,    math)                                                          \
  X(sinh,             1, real,    same,    math)                                                          \
  X(cosh,             1, real,    same,    math)                                                          \
  X(tanh,             1, real,    same,    math)                                                          \
  X(asinh,            1, real,    same,    math)                                                          \
  X(acosh,            1, real,    same,    math)                                                          \
  X(atanh,            1, real,    same,    math)                                                          \
  X(erf,              1, real,    same,    math)                                                          \
  X(round,            1, real,    same,    math)         /* halves away from zero */                      \
  X(pow,              2, real,    same,    math)                                                          \
  X(atan2,            2, real,    same,    math)                                                          \
  X(hypot,            2, real,    same,    math)                                                          \
  X(copysign,         2, real,    same,    math)                                                          \
  X(fmod,             2, real,    same,    math)                                                          \
  /* The hardware's approximations, for float32. */                                                       \
  X(fast_exp2,        1, real,    same,    fast)                                                          \
  X(fast_log2,        1, real,    same,    fast)                                                          \
  X(fast_sin,         1, real,    same,    fast)                                                          \
  X(fast_cos,         1, real,    same,    fast)                                                          \
  X(fast_sqrt,        1, real,    same,    fast)                                                          \
  X(fast_rsqrt,       1, real,    same,    fast)                                                          \
  X(fast_div,         2, real,    same,    fast)                                                          \
  /* Only while a program is being built. `remove_returns` and `promote_variables` replace them. */       \
  X(variable,         1, any,     same,    none)         /* (first value) */                              \
  X(get,              1, any,     same,    none)         /* (variable) */                                 \
  X(set,              2, any,     nothing, acts)         /* (variable, value) */                          \
  X(return_,          0, any,     nothing, jump)                                                          \
  /* Control flow, and the values that pass into and out of blocks. */                                    \
  X(if_,              1, boolean, nothing, nests)        /* field: its results; bits: 1 if rare */        \
  X(for_,            -1, mixed,   same,    repeats | counts) /* (begin, end, step, state...); bits too */ \
  X(loop,            -1, mixed,   nothing, repeats)      /* (state...); it runs until a break */          \
  X(function,         0, any,     nothing, nests)        /* axis: its arguments; field: its results */    \
  X(call,            -1, mixed,   nothing, acts)         /* (function, arguments...) */                   \
  X(argument,         1, mixed,   given,   none)         /* (loop or function); bits: which */            \
  X(result,           1, mixed,   given,   none)         /* (if_, loop or call); bits: which */           \
  X(yield,           -1, mixed,   nothing, passes)       /* (results or state...) */                      \
  X(break_,          -1, mixed,   nothing, passes | jump) /* (state...) */                                \
  X(continue_,       -1, mixed,   nothing, passes | jump) /* (state...) */                                \
  X(barrier,          0, any,     nothing, acts)         /* bits: 1 if shared alone; axis: see Signal */  \
  X(group_scan,       1, number,  same,    acts | by_op) /* axis: a GroupPart */                          \
  X(check,            1, boolean, nothing, acts)         /* bits: 1 if against overflow */                \
  X(print,           -1, mixed,   nothing, acts)                                                          \
  X(fault,           -1, mixed,   nothing, acts)         /* (whether, the lane's index..., indices...) */ \
  /* Checked accesses, by one index for each axis. Those of a tile have its Sides as their axis. */       \
  X(declare,          0, any,     nothing, acts | named) /* a shared or local array starts here */        \
  X(load,            -1, mixed,   given,   checked | guarded) /* (indices...) */                          \
  X(store,           -1, mixed,   nothing, checked | acts) /* (indices..., value) */                      \
  X(atomic,          -1, mixed,   given,   checked | atomic) /* (indices..., value, expected) */          \
  /* What they become: unchecked, by a signed element offset, and done only if enabled. */                \
  X(read,             2, mixed,   given,   switched)     /* (offset, enabled); else gives 0 */            \
  X(write,            3, mixed,   nothing, switched | acts) /* (offset, enabled, value) */                \
  X(update,           4, mixed,   given,   switched | atomic) /* (offset, enabled, value, expected) */    \
  X(read_vector,     -1, mixed,   given,   access)       /* (aligned offset, enabled?); bits: width */    \
  X(extract,          1, any,     same,    pure)         /* (several values); bits: the position */       \
  X(write_vector,    -1, mixed,   nothing, access | acts) /* (aligned offset, values...) */               \
  X(update_vector,   -1, mixed,   nothing, switched | atomic) /* (aligned offset, enabled, values...) */  \
  /* Tiles, which `src/ir/tiles.hpp` explains. `expand_tiles` replaces them. */                           \
  X(tile_column,      0, any,     given,   tiled)        /* axis: the Sides of a row */                   \
  X(tile_inside,     -1, mixed,   boolean, tiled | named) /* (indices...); axis: Sides */                 \
  X(tile_turn,        1, any,     same,    tiled)        /* rows become columns */                        \
  X(tile_spread,      1, any,     same,    tiled)        /* axis: the Sides that it is given */           \
  X(tile_reduce,      1, any,     same,    tiled | by_op) /* axis: the operand's; field: 0 or 1 */        \
  X(tile_product,     3, mixed,   given,   tiled)        /* axis: Sides; field: k; bits: 1 if tf32 */     \
  /* What they become on matrix units: see `src/ir/matrix_units.hpp`. `extract` reads the results. */     \
  X(signal,           2, mixed,   nothing, acts | named) /* (which, number); bits: a Signal */            \
  X(copy_tile,       -1, mixed,   nothing, acts | named) /* (offset, signal, indices...) */               \
  X(read_matrices,    1, mixed,   given,   named)        /* (offset); bits: 1 if turned */                \
  X(subgroup_product,-1, mixed,   given,   none)         /* (a..., b..., c...); bits: a Fragments */      \
  X(group_product,   -1, mixed,   given,   acts | named) /* (b, a..., c...); bits: a GroupProduct */      \
  X(await_products,  -1, any,     given,   acts)         /* (results...); bits: how many run on */        \
  /* Subgroups. `expand_subgroups` leaves only the last two. */                                           \
  X(subgroup_reduce,  1, any,     same,    collective | by_op)                                            \
  X(subgroup_scan,    1, any,     same,    collective | by_op) /* inclusive */                            \
  X(subgroup_shuffle, 2, mixed,   given,   collective)   /* (value, any int32 lane) */                    \
  X(shuffle,          3, mixed,   given,   collective)   /* (uint32, active lane, subgroup_active) */     \
  X(ballot,           2, mixed,   given,   collective)   /* (bool, subgroup_active); bits: the word */
// clang-format on

LANEWISE_EXPORT_BEGIN
namespace lanewise {
namespace detail {

enum class Op : std::uint8_t {
#define LANEWISE_OP_NAME(name, operands, domain, result, traits) name,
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

}  // namespace detail

/// What a kernel does about an access that is out of range.
enum class Bounds : std::uint8_t {
  report,     ///< A load gives 0, a store is dropped, and the launch has a `KernelFault`.
  quiet,      ///< The same without the exception.
  unchecked,  ///< Undefined behaviour, except on `reference`, which reports it.
};

}  // namespace lanewise
LANEWISE_EXPORT_END
