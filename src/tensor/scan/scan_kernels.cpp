#include "tensor/scan/scan_kernels.hpp"

#include <algorithm>
#include <limits>

#include "tensor/scan/chain.hpp"
#include "tensor/scan/tile.hpp"
#include "tensor/scan/walk.hpp"

namespace lanewise::detail::tensor {
namespace {

using ir::Expr;

/// For chunk `chunk`, where there are `carries`.
Carry carry_into(const Scan& scan, const Job::Argument& carries, Expr row, Expr chunk,
                 Expr column) {
  if (!carries) return {scan.method.identity()};
  ir::Builder& out = *row.builder;
  const Running before(scan.method.identity());
  out.if_(chunk > 0, [&] { before.set(load_state(scan, carries, {row, chunk - 1, column})); });
  if (!scan.is_capped()) return {before.get()};
  const Expr none = out.constant(scan.accumulator(), std::numeric_limits<double>::infinity());
  return {before.get(), out.select(chunk < carries.shape(1), carries({row, chunk, column}), none)};
}

/// Each thread has `vectors` runs of `width` adjacent elements, so that its accesses are wide and
/// its neighbours' follow on.
class TileAccess {
 public:
  TileAccess(const RowTiles& tiles, Expr length, Expr row, Expr tile)
      : out_(*row.builder), tiles_(tiles), row_(row), length_(length) {
    first_ = tile * tiles.size() + out_.flat_local_index().cast(tile.type()) * tiles.width;
    whole_ = length_ - tile * tiles.size() >= tiles.size();
  }

  /// `absent` stands for the elements past the row's end.
  std::vector<Expr> load(const Job::Argument& source, Expr absent) {
    std::vector<Expr> values(static_cast<std::size_t>(tiles_.vectors) * tiles_.width);
    for (Expr& value : values) value = out_.variable(absent);
    each_element(
        [&](int k, const Position& at) { out_.set(values[k], source(at).cast(absent.type())); });
    for (Expr& value : values) value = out_.get(value);
    return values;
  }

  void store(const Job::Argument& result, const std::vector<Expr>& values) {
    each_element([&](int k, const Position& at) { result.store(at, values[k]); });
  }

 private:
  template <class Visit>
  void each_element(const Visit& visit) {
    const auto place = [&](int k) {
      return first_ + (k / tiles_.width * tiles_.lanes * tiles_.width + k % tiles_.width);
    };
    const int count = tiles_.vectors * tiles_.width;
    out_.if_(
        whole_,
        [&] {
          for (int k = 0; k < count; ++k) visit(k, {row_, place(k)});
        },
        [&] {
          for (int k = 0; k < count; ++k)
            out_.if_(place(k) < length_, [&] { visit(k, {row_, place(k)}); });
        });
  }

  ir::Builder& out_;
  const RowTiles& tiles_;
  Expr row_, length_, first_, whole_;
};

}  // namespace

void scan_by_lanes(const Scan& scan, std::int64_t chunk, const std::optional<Tensor>& carries) {
  Job job("scan by lanes");
  const Job::Argument source = job.reads(scan.source);
  const Job::Argument result = job.writes(scan.result);
  const Job::Argument before = carries ? job.reads(*carries) : Job::Argument();
  const Job::Argument length = job.takes(static_cast<int>(chunk));
  const Shape shape = scan.shape();
  // On a processor, a group of one lane is scalar code, which beats a nearly empty vector.
  const Shape group = !is_on_gpu(scan.source) && shape[2] < 4 ? Shape{1, 1, 1} : Shape();
  const Shape lanes{shape[0], divide_up(shape[1], chunk), shape[2]};
  job.launch(lanes, group, scan.method.key(), [&](ir::Builder& out) {
    scan.method.enter(out, job.index_type());
    const auto at = [&](int axis) {
      return group.rank() != 0 ? job.group_index(axis) : job.index(axis);
    };
    const Expr row = at(0);
    const Expr column = at(2);
    const Expr size = length.value().cast(job.index_type());
    const Expr begin = at(1) * size;
    const Expr end = min(begin + size, source.shape(scan.has_states() ? 2 : 1));
    walk(scan, source, result, {row, column, begin, end},
         carry_into(scan, before, row, at(1), column));
  });
}

void scan_by_columns(const Scan& scan) {
  const int columns = usual_group(scan.source.device()) / column_chunks;
  Job job("scan by columns");
  const Job::Argument source = job.reads(scan.source);
  const Job::Argument result = job.writes(scan.result);
  const Shape& shape = scan.source.shape();
  const Shape groups{shape[0], 1, divide_up(shape[2], columns)};
  job.launch(groups, {1, column_chunks, columns}, scan.method.key(), [&](ir::Builder& out) {
    scan.method.enter(out, job.index_type());
    const Expr row = job.group_index(0);
    const Expr chunk = out.query(Op::local_index, int32, 1);
    const Expr own_column = out.query(Op::local_index, int32, 2);
    // Lanes past the last column have empty chunks.
    const Expr column = job.index(2);
    const Expr size = out.select(column < source.shape(2),
                                 (source.shape(1) - 1) / column_chunks + 1, row.like(0));
    const Expr begin = chunk.cast(row.type()) * size;
    const Chunk own{row, column, begin, min(begin + size, source.shape(1))};
    Slots totals(out, scan.method.identity(), std::int64_t{column_chunks} * columns);
    totals.put(chunk * columns + own_column, total_of(scan, source, own));
    out.apply(Op::barrier, {});
    // These are in the order of the walks, and so need no caps.
    const Running carry(scan.method.identity());
    out.for_(chunk.like(0), chunk, [&](Expr earlier) {
      carry.set(scan.method.combine(carry.get(), totals.get(earlier * columns + own_column)));
    });
    walk(scan, source, result, own, {carry.get()});
  });
}

RowTiles::RowTiles(const Scan& scan) : width(size_of(scan.accumulator()) == 8 ? 2 : 4) {
  const std::int64_t runs = divide_up(scan.source.shape()[1], width);
  lanes = std::max(power_to_cover(divide_up(runs, 2), usual_group(scan.source.device())), 32);
  // The product of more significands could leave the range of float32.
  if (scan.product() != nullptr) lanes = std::min(lanes, 128);
  vectors = power_to_cover(divide_up(runs, lanes), 8);
}

bool can_chain(const Scan& scan, const RowTiles& tiles) {
  const Target& target = target_of(scan.source);
  const std::int64_t count = divide_up(scan.source.shape()[1], tiles.size());
  return target.groups_progress && target.known_subgroup_size() >= Chain::radix &&
         Chain::levels_for(count) * target.known_subgroup_size() <= tiles.lanes;
}

void scan_by_groups(const Scan& scan, const RowTiles& tiles, const std::optional<Tensor>& carries) {
  Job job("scan by groups");
  const Job::Argument source = job.reads(scan.source(ellipsis, 0));
  const Job::Argument result = job.writes(scan.result(ellipsis, 0));
  const Job::Argument before = carries ? job.reads(*carries) : Job::Argument();
  const std::int64_t rows = scan.source.shape()[0];
  const std::int64_t count = divide_up(scan.source.shape()[1], tiles.size());
  std::optional<Chain> chain;
  if (count > 1 && !carries) chain.emplace(job, scan, count);
  const std::string key =
      scan.method.key() + key_of(tiles.vectors, chain ? Chain::levels_for(count) : 0);
  job.launch(rows * count, tiles.lanes, key, [&](ir::Builder& out) {
    scan.method.enter(out, job.index_type());
    const Expr turn = as_unsigned(chain ? chain->take_turn(out) : job.group_index(0));
    const Expr per_row = as_unsigned(source.shape(1) - 1) / tiles.size() + 1;
    const Expr row = (turn / per_row).cast(job.index_type());
    const Expr tile = (turn % per_row).cast(job.index_type());
    // First, so that it arrives together with the tile.
    const std::optional<Carry> known =
        chain ? std::nullopt : std::optional(carry_into(scan, before, row, tile, tile.like(0)));
    TileAccess access(tiles, source.shape(1), row, tile);
    const ScannedTile scanned =
        scan_tile(scan, access.load(source, scan.method.identity()[0]), tiles.width);
    access.store(result,
                 scanned.finish(known ? *known : chain->exchange(out, row, tile, scanned.total)));
  });
}

}  // namespace lanewise::detail::tensor
