#include <limits>

#include "passes/atomics.hpp"
#include "passes/fault_report.hpp"
#include "passes/group_shape.hpp"
#include "passes/passes.hpp"

namespace lanewise::detail::passes {
namespace {

class GridFolder : public Rewriter {
 public:
  GridFolder(const Program& source, const Context& context)
      : Rewriter(source),
        context_(context),
        type_(context.facts.wide_index ? uint64 : uint32),
        axes_(source.rank) {
    const GroupShape shape = choose_group_shape(source, context);
    out.program().hardware_lanes = shape.threads;
    out.program().row_threads = shape.row_threads;
  }

 private:
  /// All unsigned, so that the last partial group cannot overflow.
  struct Axis {
    Expr lanes, groups, size, local, group, index;
  };

  bool is_stated() const { return in.group.rank() != 0; }
  Expr ask(Op op, int axis) {
    return out
        .query(op, op == Op::hardware_group || op == Op::hardware_groups ? uint32 : type_, axis)
        .cast(type_);
  }

  void rewrite_body() override {
    lane_ = out.query(Op::hardware_lane, uint32);
    split_lane();
    out.program().shares_groups = context_.facts.counts != Counts::host || gathers_in_groups(in);
    if (context_.facts.counts != Counts::host) return read_counts();
    for (int k = 0; k < in.rank; ++k) {
      axes_[k].lanes = ask(Op::lane_count, k);
      axes_[k].groups = ask(Op::group_count, k);
    }
    if (out.program().shares_groups) {
      Expr total = axes_[0].groups;
      for (int k = 1; k < in.rank; ++k) total = total * axes_[k].groups;
      return share_groups(total);
    }
    if (!context_.facts.folded) {
      for (int k = 0; k < in.rank; ++k) axes_[k].group = ask(Op::hardware_group, in.rank - 1 - k);
      return run_group();
    }
    Expr flat = ask(Op::hardware_group, 2);
    for (const int axis : {1, 0}) {
      flat = flat * ask(Op::hardware_groups, axis);
      flat = flat + ask(Op::hardware_group, axis);
    }
    split_group(flat);
    out.if_(axes_[0].group < axes_[0].groups, [&] { run_group(); });
  }

  /// A group that the library chose has a power of two on each axis, given at the launch, so that
  /// one variant serves wide and narrow launches.
  void split_lane() {
    Expr rest = lane_;
    for (int k = in.rank - 1; k >= 0; --k) {
      Expr size = lane_.like(is_stated() ? in.group[k] : out.program().hardware_lanes);
      Expr local = rest;
      if (!is_stated() && in.rank > 1) {
        const Expr shift = out.query(Op::group_shift, uint32, k);
        size = lane_.like(1) << shift;
        if (k > 0) local = rest & (size - 1);
        rest = rest >> shift;
      } else if (k > 0) {
        local = rest % size;
        rest = rest / size;
      }
      axes_[k].size = size.cast(type_);
      axes_[k].local = local.cast(type_);
    }
  }

  void split_group(Expr flat) {
    for (int k = in.rank - 1; k > 0; --k) {
      axes_[k].group = flat % axes_[k].groups;
      flat = flat / axes_[k].groups;
    }
    axes_[0].group = flat;
  }

  /// A fixed number of hardware groups take the groups in turn.
  void share_groups(Expr total) {
    const Expr first = ask(Op::hardware_group, 0);
    const Expr stride = ask(Op::hardware_groups, 0);
    out.for_(first.like(0), (total + stride - 1 - first) / stride, [&](Expr round) {
      split_group(round * stride + first);
      run_group();
      if (in.bytes_of(Role::shared) != 0) out.apply(Op::barrier, {});
    });
  }

  void read_counts() {
    constexpr int most = std::numeric_limits<std::int32_t>::max();
    const int counts = out.hidden_array(ir::Hidden::launch_counts);
    std::vector<Expr> given;
    Expr valid = out.boolean(true);
    Expr empty = out.boolean(false);
    Expr fits = valid;
    Expr total = out.constant(type_, 1);
    for (int k = 0; k < in.rank; ++k) {
      Axis& axis = axes_[k];
      given.push_back(out.read(counts, out.constant(int32, k)));
      const Expr count = as_unsigned(given[k]).cast(type_);
      if (context_.facts.counts == Counts::device_groups) {
        valid = valid & (count <= most / in.group[k]);
        axis.groups = count;
        axis.lanes = count * axis.size;
      } else {
        valid = valid & (count <= most);
        if (in.cooperative) valid = valid & (count % axis.size == 0);
        axis.lanes = count;
        axis.groups = (count + axis.size - 1) / axis.size;
      }
      empty = empty | (count == 0);
      fits = fits & (out.apply(Op::mul_high, {total, axis.groups}) == 0);
      total = total * axis.groups;
      fits = fits & (total <= most);
    }
    const auto work = [&] { share_groups(total); };
    out.if_((fits | empty) & valid, work, [&] {
      emit_fault_report(out, ir::fault_record::Kind::launch_counts, [&](const PutWords& put) {
        for (int k = 0; k < in.rank; ++k) put(ir::fault_record::index + 2 * k, given[k]);
      });
    });
  }

  /// Groups that run together then make a patch, and find each other's tiles in the cache.
  void take_rows_in_bands() {
    constexpr int band = 8;
    Axis& rows = axes_[in.rank - 2];
    Axis& columns = axes_[in.rank - 1];
    const Expr top = rows.group & -band;
    const Expr height = min(rows.groups - top, top.like(band));
    const Expr within = (rows.group - top) * columns.groups + columns.group;
    rows.group = top + within % height;
    columns.group = within / height;
  }

  void run_group() {
    if (in.tiled && in.rank > 1 && in.bytes_of(Role::shared) != 0 && in.contains(Op::for_))
      take_rows_in_bands();
    Expr inside = out.boolean(true);
    for (int k = 0; k < in.rank; ++k) {
      Axis& axis = axes_[k];
      axis.index = axis.group * axis.size + axis.local;
      if (!in.cooperative && in.widening.lanes[k] == 1) inside = inside & (axis.index < axis.lanes);
    }
    out.if_(inside, [&] { rewrite_block(in.body); });
  }

  Value rewrite(Value value, const Instr& instr) override {
    switch (instr.op) {
      case Op::index: return axes_[instr.axis].index.cast(instr.type);
      case Op::local_index: return axes_[instr.axis].local.cast(instr.type);
      case Op::group_index: return axes_[instr.axis].group.cast(instr.type);
      case Op::lane_count: return axes_[instr.axis].lanes.cast(instr.type);
      case Op::group_count: return axes_[instr.axis].groups.cast(instr.type);
      case Op::group_size: return axes_[instr.axis].size.cast(instr.type);
      case Op::subgroup_lane: return subgroup_lane().cast(int32);
      case Op::subgroup_active: return subgroup_active().cast(int32);
      default: return copy(value, instr);
    }
  }

  Expr subgroup_size() {
    const Target& target = context_.target;
    if (target.min_subgroup_size == target.max_subgroup_size)
      return lane_.like(target.max_subgroup_size);
    return out.query(Op::subgroup_size, int32).cast(uint32);
  }

  Expr subgroup_lane() { return lane_ & (subgroup_size() - 1); }

  /// A stated group is whole. One that the library chose has whole subgroups along the last axis.
  Expr subgroup_active() {
    const Expr after = is_stated() ? (lane_.like(in.group.size()) - lane_).cast(type_)
                                   : axes_.back().lanes - axes_.back().index;
    const Expr left = after + subgroup_lane().cast(type_);
    return min(left, subgroup_size().cast(type_));
  }

  const Context& context_;
  DType type_;
  std::vector<Axis> axes_;
  Expr lane_;
};

}  // namespace

Program fold_grid(const Program& program, const Context& context) {
  return context.target.placement == Placement::hardware ? GridFolder(program, context).run()
                                                         : program;
}

}  // namespace lanewise::detail::passes
