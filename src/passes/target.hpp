// What lowering needs to know about a device.
#pragma once

#include <cstdint>

namespace lanewise::detail {

/// How a backend learns where its lanes are.
enum class Placement : std::uint8_t {
  /// It runs the launch's own axes, and keeps `index`, `local_index`, `group_index`,
  /// `subgroup_lane` and `subgroup_active`. It masks off lanes past the launch's end itself, and
  /// subgroups are runs of consecutive lanes in a group's row-major order.
  native,
  /// It has one-dimensional groups on a three-dimensional grid. Lowering widens lanes, guards the
  /// launch's end, and leaves only `hardware_group` and `hardware_lane`.
  hardware,
};

/// Which floats the hardware adds atomically. Each includes those before it.
enum class FloatAtomics : std::uint8_t {
  none,
  single,  // float32, in an array of the launch's that gets no other kind of atomic.
  all,
  vectors,  // Two or four aligned float32 in global memory, at once.
};

/// The instructions that multiply small matrices.
enum class MatrixUnits : std::uint8_t {
  none,
  ampere,  // `mma.sync` and `ldmatrix`, with casts to bfloat16 and extrema that keep a NaN.
  hopper,  // Those, `wgmma` and the copy engine.
  cdna,    // `v_mfma`, on subgroups of 64.
  rdna3,   // `v_wmma`, on subgroups of 32.
};

/// A fully lowered program holds only:
///  - `constant`, `uniform`, `subgroup_size`, and the position operations of its `Placement`;
///  - arithmetic without `floor_div`, `floor_mod`, `logical_and`, `logical_or` and float `min` or
///    `max`. No integer division is by 0 or overflows, no shift count reaches the width, and no
///    float cast to an integer is NaN or out of range. Integers must wrap, and no product may be
///    fused. `popcount`, `countl_zero`, `countr_zero`, `reverse_bits` and `mul_high` see only 32
///    and 64 bits, and the zero counts give the width for 0;
///  - 16-bit floats only as storage: constants, results, selects, memory and `bit_cast`. Also
///    casts between float16 and float32 if `float16_casts`, and its `add`, `sub` and `mul` if
///    `float16_arithmetic`;
///  - `fast_sqrt`, `fast_rsqrt`, `fast_div`, and the other four if `fast_transcendentals`;
///  - `if_`, `for_` with step 1, `loop`, what passes values to and from them, and `barrier`;
///  - functions if `has_calls`. They touch only global arrays, and hold no barrier and no shuffle;
///  - `read`, `write` and `update`, and the vector forms if `vector_bytes`. An offset is an int32
///    or an int64, counted in whole elements. Shared and local arrays exist for the whole kernel;
///  - integer atomics of every kind, and `add` on the floats that `FloatAtomics` names. Other float
///    atomics are loops of `load` and `compare_exchange` on the float field;
///  - `shuffle` and `ballot`, which all active lanes of a subgroup reach together;
///  - what its `MatrixUnits` stand for.
/// Faults and prints are ordinary writes to the hidden arrays.
struct Target {
  Placement placement = Placement::native;
  /// How many of the passes after recording to run. `reference` runs none, so that it checks them.
  int passes = 1000;
  /// The widest access, or 0 for no widening and no vector accesses.
  int vector_bytes = 0;
  /// The lanes in a group that the library chooses: a power of two.
  int default_group_lanes = 256;
  int large_group_lanes = 512;
  /// Powers of two. They differ if only the running kernel knows its subgroup size.
  int min_subgroup_size = 32;
  int max_subgroup_size = 32;
  std::int64_t max_grid[3] = {0x7fffffff, 65535, 65535};
  /// Enough groups to fill the device. An indirect launch starts these, and they share the work.
  int resident_groups = 1024;
  /// The most that a group can have. The runtime copies them from the device's limits.
  int group_lanes = 1024;
  std::int64_t shared_bytes = 48 << 10;
  MatrixUnits matrix_units = MatrixUnits::none;
  bool float16_casts = false;
  /// It rounds to nearest and keeps subnormals, and so gives the same bits as float32 rounded
  /// again.
  bool float16_arithmetic = false;
  /// Whether its cast of a float32 to a 32-bit integer saturates, and gives 0 for NaN.
  bool saturates_floats = false;
  bool fast_transcendentals = false;
  /// Whether the driver may take subnormal floats for zero.
  bool flushes_subnormals = false;
  FloatAtomics float_atomics = FloatAtomics::none;
  /// Whether its float32 add in global memory takes subnormals for zero, though nothing else does.
  bool atomics_flush = false;
  /// Whether its division of floats takes a long path for a dividend of zero.
  bool divides_zero_slowly = false;
  /// Whether code depends on which arrays share an allocation; see `ir::Array::allocation`.
  bool binds_allocations = false;
  /// Whether the driver may end a long loop early. Code with a loop then reports that as a fault.
  bool cuts_loops = false;
  bool has_subgroups = true;
  /// Whether `shuffle` takes 64 bits as well as 32.
  bool wide_shuffles = false;
  /// Whether a group may wait in a loop for one that has started, which is sure to keep running.
  bool groups_progress = false;
  /// Whether its compiler leaves a call as it is.
  bool has_calls = false;
  /// The operations, over all lanes and launches, after which a kernel gets a hot variant.
  double hot_operations = 2e10;
  /// For tests: passes make the changes that they can, whether or not those pay, and every launch
  /// waits for its hot variant.
  bool is_eager = false;

  bool has_ampere_units() const {
    return matrix_units == MatrixUnits::ampere || matrix_units == MatrixUnits::hopper;
  }
  /// The lanes in a subgroup if code can rely on it, and else 1.
  int known_subgroup_size() const {
    return has_subgroups && min_subgroup_size == max_subgroup_size ? max_subgroup_size : 1;
  }
};

}  // namespace lanewise::detail
