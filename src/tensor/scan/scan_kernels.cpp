#include "tensor/scan/scan_kernels.hpp"

#include <algorithm>
#include <limits>

#include "lanewise/tensor/creation.hpp"
#include "tensor/scan/chain.hpp"
#include "tensor/scan/tile.hpp"
#include "tensor/scan/tree.hpp"
#include "tensor/scan/walk.hpp"

namespace lanewise::detail::tensor {
namespace {

/// For chunk `chunk`, where there are `carries`.
Carry carry_into(const Scanner& scan, const AnyArray& carries, const Value& row, const Value& chunk,
                 const Value& column) {
  if (!carries) return {scan.method().identity()};
  Running before(scan.method().identity());
  if_(chunk > 0, [&] { before.set(load_state(scan, carries, {row, chunk - 1, column})); });
  if (!scan.is_capped()) return {before.get()};
  const Value none = cast(std::numeric_limits<double>::infinity(), scan.accumulator());
  return {before.get(), select(chunk < carries.shape(1), carries(row, chunk, column), none)};
}

struct RowTiles {
  static RowTiles of(const Scan& scan);
  int size() const { return lanes * vectors * width; }

  /// The row and the tile that a group takes.
  std::pair<Value, Value> place_of(const Value& turn, const Value& length) const {
    const Value number = as_unsigned(turn), per_row = as_unsigned(length - 1) / size() + 1;
    return {cast(number / per_row, turn.dtype()), cast(number % per_row, turn.dtype())};
  }

  int lanes, vectors, width;
};

/// Each thread has `vectors` runs of `width` adjacent elements, so that its accesses are wide and
/// its neighbours' follow on.
class TileAccess {
 public:
  TileAccess(const RowTiles& tiles, const Value& length, const Value& row, const Value& tile)
      : tiles_(tiles), row_(row), length_(length) {
    first_ = tile * tiles.size() + cast(flat_local_index(), tile.dtype()) * tiles.width;
    whole_ = length_ - tile * tiles.size() >= tiles.size();
  }

  /// `absent` stands for the elements past the row's end.
  std::vector<Value> load(const AnyArray& source, const Value& absent) {
    std::vector<Value> values(static_cast<std::size_t>(tiles_.vectors) * tiles_.width);
    for (Value& value : values) value = absent;
    each_element([&](int k, const Position& at) { values[k] = cast(source[at], absent.dtype()); });
    // Copies, so that later assignments are not to the variables that the branches set.
    return {values.begin(), values.end()};
  }

  void put(const AnyArray& result, const std::vector<Value>& values) {
    each_element([&](int k, const Position& at) { result[at] = cast(values[k], result.dtype()); });
  }

 private:
  template <class Visit>
  void each_element(const Visit& visit) {
    const auto place = [&](int k) {
      return first_ + (k / tiles_.width * tiles_.lanes * tiles_.width + k % tiles_.width);
    };
    const int count = tiles_.vectors * tiles_.width;
    if_(whole_, [&] {
      for (int k = 0; k < count; ++k) visit(k, {row_, place(k)});
    }).else_([&] {
      for (int k = 0; k < count; ++k) if_(place(k) < length_, [&] { visit(k, {row_, place(k)}); });
    });
  }

  const RowTiles& tiles_;
  Value row_, length_, first_, whole_;
};

void lanes_kernel(const AnyLanes& launch, const ScanForm& form, const AnyArray& source,
                  const AnyArray& result, const AnyArray& carries, const Value& length) {
  const Scanner scan(launch, form);
  const auto at = [&](int axis) {
    return stated_group().rank() != 0 ? launch.group_index(axis) : launch.index(axis);
  };
  const Value row = at(0);
  const Value column = at(2);
  const Value size = cast(length, launch.index_type());
  const Value begin = at(1) * size;
  const Value end = min(begin + size, source.shape(scan.has_states ? 2 : 1));
  walk(scan, source, result, {row, column, begin, end},
       carry_into(scan, carries, row, at(1), column));
}

void columns_kernel(const AnyLanes& launch, const ScanForm& form, const AnyArray& source,
                    const AnyArray& result) {
  const Scanner scan(launch, form);
  const auto columns = static_cast<int>(stated_group()[2]);
  const Value row = launch.group_index(0);
  const Value chunk = launch.local_index(1);
  const Value own_column = launch.local_index(2);
  // Lanes past the last column have empty chunks.
  const Value column = launch.index(2);
  const Value size = select(column < source.shape(2), (source.shape(1) - 1) / column_chunks + 1, 0);
  const Value begin = cast(chunk, row.dtype()) * size;
  const Chunk own{row, column, begin, min(begin + size, source.shape(1))};
  Slots totals(scan.method().identity(), std::int64_t{column_chunks} * columns);
  totals.put(chunk * columns + own_column, total_of(scan, source, own));
  barrier();
  // These are in the order of the walks, and so need no caps.
  Running carry(scan.method().identity());
  for (const Value& earlier : range(chunk))
    carry.set(scan.method().combine(carry.get(), totals.get(earlier * columns + own_column)));
  walk(scan, source, result, own, {carry.get()});
}

void totals_kernel(const AnyLanes& launch, const ScanForm& form, const RowTiles& tiles,
                   const AnyArray& source, const AnyArray& totals) {
  const Scanner scan(launch, form);
  const auto [row, tile] = tiles.place_of(launch.group_index(0), source.shape(1));
  TileAccess access(tiles, source.shape(1), row, tile);
  const State total =
      scan_tile(scan, access.load(source, scan.method().identity()[0]), tiles.width).total;
  const Position place{row, tile, tile.like(0)};
  if_(flat_local_index() == 0, [&] { store_state(scan, totals, place, total); });
}

/// The groups form a chain if there is a `counter`.
void groups_kernel(const AnyLanes& launch, const ScanForm& form, const RowTiles& tiles, int levels,
                   const AnyArray& source, const AnyArray& result, const AnyArray& carries,
                   const AnyArray& counter, const AnyArray& entries) {
  const Scanner scan(launch, form);
  const Chain chain(scan, levels, counter, entries);
  const auto [row, tile] = tiles.place_of(
      counter ? chain.take_turn(launch.index_type()) : launch.group_index(0), source.shape(1));
  // First, so that it arrives together with the tile.
  const std::optional<Carry> known =
      counter ? std::nullopt : std::optional(carry_into(scan, carries, row, tile, tile.like(0)));
  TileAccess access(tiles, source.shape(1), row, tile);
  const ScannedTile scanned =
      scan_tile(scan, access.load(source, scan.method().identity()[0]), tiles.width);
  access.put(result, scanned.finish(known ? *known : chain.exchange(row, tile, scanned.total)));
}

RowTiles RowTiles::of(const Scan& scan) {
  const int width = size_of(scan.method.traits.type) == 8 ? 2 : 4;
  const std::int64_t runs = divide_up(scan.source.shape()[1], width);
  int lanes = std::max(power_to_cover(divide_up(runs, 2), usual_group(scan.source.device())), 32);
  // The product of more significands could leave the range of float32.
  if (!scan.method.traits.plain) lanes = std::min(lanes, 128);
  return {lanes, power_to_cover(divide_up(runs, lanes), 8), width};
}

/// Whether groups can pass their totals on themselves.
bool can_chain(const Scan& scan, const RowTiles& tiles) {
  const Target& target = target_of(scan.source);
  const std::int64_t count = divide_up(scan.source.shape()[1], tiles.size());
  return target.groups_progress && target.known_subgroup_size() >= Chain::radix &&
         Chain::levels_for(count) * target.known_subgroup_size() <= tiles.lanes;
}

}  // namespace

void scan_by_lanes(const Scan& scan, std::int64_t chunk, const std::optional<Tensor>& carries) {
  const Shape shape = scan.shape();
  // On a processor, a group of one lane is scalar code, which beats a nearly empty vector.
  const Shape group = !is_on_gpu(scan.source) && shape[2] < 4 ? Shape{1, 1, 1} : Shape();
  run_kernel({"scan by lanes", group}, {shape[0], divide_up(shape[1], chunk), shape[2]},
             lanes_kernel, fixed(scan.form()), as_in(scan.source), as_inout(scan.result),
             as_in(carries), static_cast<int>(chunk));
}

void scan_by_columns(const Scan& scan) {
  const int columns = usual_group(scan.source.device()) / column_chunks;
  const Shape& shape = scan.source.shape();
  run_kernel({"scan by columns", {1, column_chunks, columns}},
             {shape[0], 1, divide_up(shape[2], columns)}, columns_kernel, fixed(scan.form()),
             as_in(scan.source), as_inout(scan.result));
}

void scan_by_groups(const Scan& scan) {
  const RowTiles tiles = RowTiles::of(scan);
  const std::int64_t rows = scan.source.shape()[0];
  const std::int64_t count = divide_up(scan.source.shape()[1], tiles.size());
  const Tensor source = scan.source(ellipsis, 0);
  Chain::Memory chain;
  std::optional<Tensor> carries;
  if (count > 1 && can_chain(scan, tiles)) {
    chain = Chain::allocate(scan, count);
  } else if (count > 1) {
    const MethodTraits& method = scan.method.traits;
    const Tensor totals =
        method.plain ? empty({rows, count, 1}, method.type, source.device())
                     : empty({method.parts, rows, count, 1}, method.word(), source.device());
    run_kernel({"scan's totals", tiles.lanes}, rows * count, totals_kernel, fixed(scan.form()),
               fixed(tiles), as_in(source), as_inout(totals));
    carries = carries_by_tree(scan.form(), totals);
  }
  run_kernel({"scan by groups", tiles.lanes}, rows * count, groups_kernel, fixed(scan.form()),
             fixed(tiles), fixed(chain.levels), as_in(source), as_inout(scan.result(ellipsis, 0)),
             as_in(carries), as_inout(chain.counter), as_inout(chain.entries));
}

}  // namespace lanewise::detail::tensor
