#include "tensor/scan/scan_kernels.hpp"

#include <algorithm>

#include "tensor/scan/chain.hpp"

namespace lanewise::detail::tensor {
namespace {

using ir::Expr;

/// The total before chunk `chunk`, where there are `carries`.
Expr carry_into(ir::Builder& out, const Scan& scan, const Job::Argument& carries, Expr row,
                Expr chunk, Expr column) {
  const Expr identity =
      out.constant(scan.accumulator, ir::identity_of(scan.combine, scan.accumulator));
  return carries ? out.select(chunk > 0, carries({row, chunk - 1, column}), identity) : identity;
}

/// Walks the places from `begin` up to `end` of one column, and returns their total. `visit` gets
/// each running total. That is kept apart from any carry, beside which small floats would be
/// rounded again and again.
template <class Visit>
Expr walk(const Scan& scan, Job::Argument source, Expr row, Expr column, Expr begin, Expr end,
          const Visit& visit) {
  ir::Builder& out = *row.builder;
  const Expr total =
      out.variable(out.constant(scan.accumulator, ir::identity_of(scan.combine, scan.accumulator)));
  out.for_(begin, min(end, source.shape(1)), [&](Expr k) {
    const Expr next =
        out.apply(scan.combine, {out.get(total), source({row, k, column}).cast(scan.accumulator)});
    out.set(total, next);
    visit(k, next);
  });
  return out.get(total);
}

/// Each thread has `vectors` runs of `width` adjacent elements, so that its accesses are wide and
/// its neighbours' follow on.
class TileKernel {
 public:
  TileKernel(ir::Builder& builder, const Scan& scan, const RowTiles& tiles, Job::Argument source,
             Expr row, Expr tile)
      : out_(builder), scan_(scan), tiles_(tiles), row_(row), length_(source.shape(1)) {
    first_ = tile * tiles.size() + out_.flat_local_index().cast(tile.type()) * tiles.width;
    whole_ = length_ - tile * tiles.size() >= tiles.size();
    const Expr identity =
        out_.constant(scan.accumulator, ir::identity_of(scan.combine, scan.accumulator));
    for (int k = 0; k < tiles.vectors * tiles.width; ++k)
      values_.push_back(out_.variable(identity));
    each_element([&](int k, const Position& at) {
      out_.set(values_[k], source(at).cast(scan.accumulator));
    });

    std::vector<Expr> totals;
    for (int k = 0; k < std::ssize(values_); ++k) {
      values_[k] = out_.get(values_[k]);
      if (k % tiles.width != 0) values_[k] = combine(values_[k - 1], values_[k]);
      if (k % tiles.width == tiles.width - 1) totals.push_back(values_[k]);
    }
    total = identity;
    for (const ir::GroupScan& run :
         ir::scan_group(out_, scan.combine, totals, target_of(scan.source).known_subgroup_size())) {
      before_.push_back(combine(total, run.exclusive));
      total = combine(total, run.total);
    }
  }

  void finish(Job::Argument result, Expr carry) {
    for (int k = 0; k < std::ssize(values_); ++k)
      values_[k] = combine(combine(carry, before_[k / tiles_.width]), values_[k]);
    each_element([&](int k, const Position& at) { result.store(at, values_[k]); });
  }

  Expr total;

 private:
  Expr combine(Expr a, Expr b) { return out_.apply(scan_.combine, {a, b}); }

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
  const Scan& scan_;
  const RowTiles& tiles_;
  Expr row_, length_, first_, whole_;
  std::vector<Expr> values_, before_;
};

}  // namespace

void scan_by_lanes(const Scan& scan, std::int64_t chunk, const std::optional<Tensor>& carries) {
  Job job("scan by lanes");
  const Job::Argument source = job.reads(scan.source);
  const Job::Argument result = job.writes(scan.result);
  const Job::Argument before = carries ? job.reads(*carries) : Job::Argument();
  const Job::Argument length = job.takes(static_cast<int>(chunk));
  const Shape& shape = scan.source.shape();
  // On a processor, a group of one lane is scalar code, which beats a nearly empty vector.
  const Shape group = !is_on_gpu(scan.source) && shape[2] < 4 ? Shape{1, 1, 1} : Shape();
  const Shape lanes{shape[0], divide_up(shape[1], chunk), shape[2]};
  job.launch(lanes, group, key_of(scan.combine, scan.accumulator), [&](ir::Builder& out) {
    const auto at = [&](int axis) {
      return group.rank() != 0 ? job.group_index(axis) : job.index(axis);
    };
    const Expr row = at(0);
    const Expr column = at(2);
    const Expr size = length.value().cast(job.index_type());
    const Expr begin = at(1) * size;
    const Expr carry = carry_into(out, scan, before, row, at(1), column);
    walk(scan, source, row, column, begin, begin + size, [&](Expr k, Expr total) {
      result.store({row, k, column}, out.apply(scan.combine, {carry, total}));
    });
  });
}

void scan_by_columns(const Scan& scan) {
  const int columns = usual_group(scan.source.device()) / column_chunks;
  Job job("scan by columns");
  const Job::Argument source = job.reads(scan.source);
  const Job::Argument result = job.writes(scan.result);
  const Shape& shape = scan.source.shape();
  const Shape groups{shape[0], 1, divide_up(shape[2], columns)};
  job.launch(
      groups, {1, column_chunks, columns}, key_of(scan.combine, scan.accumulator),
      [&](ir::Builder& out) {
        const Expr row = job.group_index(0);
        const Expr chunk = out.query(Op::local_index, int32, 1);
        const Expr own_column = out.query(Op::local_index, int32, 2);
        // Lanes past the last column have empty chunks.
        const Expr column = job.index(2);
        const Expr size = out.select(column < source.shape(2),
                                     (source.shape(1) - 1) / column_chunks + 1, row.like(0));
        const Expr begin = chunk.cast(row.type()) * size;
        const int totals = add_shared(out, scan.accumulator, std::int64_t{column_chunks} * columns);
        emit_store(out, totals, {chunk * columns + own_column},
                   walk(scan, source, row, column, begin, begin + size, [](Expr, Expr) {}));
        out.apply(Op::barrier, {});
        const Expr carry = out.variable(
            out.constant(scan.accumulator, ir::identity_of(scan.combine, scan.accumulator)));
        out.for_(chunk.like(0), chunk, [&](Expr earlier) {
          out.set(carry, out.apply(scan.combine,
                                   {out.get(carry),
                                    emit_load(out, totals, {earlier * columns + own_column})}));
        });
        walk(scan, source, row, column, begin, begin + size, [&](Expr k, Expr total) {
          result.store({row, k, column}, out.apply(scan.combine, {out.get(carry), total}));
        });
      });
}

RowTiles::RowTiles(const Scan& scan) : width(size_of(scan.accumulator) == 8 ? 2 : 4) {
  const std::int64_t runs = divide_up(scan.source.shape()[1], width);
  lanes = std::max(power_to_cover(divide_up(runs, 2), usual_group(scan.source.device())), 32);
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
      key_of(scan.combine, scan.accumulator, tiles.vectors, chain ? Chain::levels_for(count) : 0);
  job.launch(rows * count, tiles.lanes, key, [&](ir::Builder& out) {
    const Expr turn = as_unsigned(chain ? chain->take_turn(out) : job.group_index(0));
    const Expr per_row = as_unsigned(source.shape(1) - 1) / tiles.size() + 1;
    const Expr row = (turn / per_row).cast(job.index_type());
    const Expr tile = (turn % per_row).cast(job.index_type());
    TileKernel kernel(out, scan, tiles, source, row, tile);
    kernel.finish(result, chain ? chain->exchange(out, row, tile, kernel.total)
                                : carry_into(out, scan, before, row, tile, tile.like(0)));
  });
}

}  // namespace lanewise::detail::tensor
