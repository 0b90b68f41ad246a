#include "grid/schedules.hpp"
#include "passes/rewriter.hpp"

namespace lanewise::detail::grid {
namespace {

/// Copies the stencil's code into a kernel.
class Inliner : public passes::Rewriter {
 public:
  Inliner(const Recipe& recipe, const Setting& setting)
      : Rewriter(recipe.program), recipe_(recipe), frame_(restarted(), recipe, setting) {
    ir::Program& kernel = out.program();
    shift_ = kernel.parameter_count - in.parameter_count;
    kernel.rank = setting.rank;
    kernel.sites = in.sites;
    for (ir::Site& site : kernel.sites) site.array = moved(site.array);
    for (int array = in.parameter_count; array < recipe.first_result; ++array) {
      out.add_array(in.arrays[array]);
      kernel.bounds = Bounds::report;  // The user indexes these Local arrays.
    }
    cell_ = frame_.begin;
    for (int axis = 0; axis < setting.rank; ++axis) {
      ir::Expr& position = cell_[inner_axis(axis, setting.rank)];
      position = out.query(Op::index, int32, axis) + position;
    }
  }

 private:
  ir::Builder& restarted() { return out = ir::Builder(frame_interface(recipe_)); }
  int moved(int array) const { return array < in.parameter_count ? array : array + shift_; }

  ir::Value rewrite(ir::Value value, const ir::Instr& instr) override {
    const int axis = inner_axis(instr.axis, in.rank);
    if (instr.op == Op::index) return (cell_[axis] + frame_.origin[axis]).cast(instr.type);
    if (instr.op == Op::lane_count) return frame_.whole[axis].cast(instr.type);
    if (!ir::is_access(instr.op) && instr.op != Op::declare) return copy(value, instr);
    if (instr.array < in.parameter_count)
      return frame_.load(instr.array, cell_ + recipe_.offset_of(instr));
    if (instr.array >= recipe_.first_result) {
      frame_.store(instr.array - recipe_.first_result, cell_, arg(instr, 0));
      return ir::no_value;
    }
    ir::Instr local = translated(instr);
    local.array = moved(local.array);
    return out.emit(std::move(local));
  }

  const Recipe& recipe_;
  Frame frame_;
  Cell cell_;
  int shift_ = 0;
};

class Direct : public Schedule {
 public:
  Direct(const Recipe& recipe, const Setting& setting) : kernel_(Inliner(recipe, setting).run()) {}

  void run(const Pass& pass) override {
    pass.launch(kernel_, {to_shape(pass.box.end - pass.box.begin, pass.grid.rank)});
  }
  std::string describe() const override { return "direct"; }
  std::string source(DeviceState& device) override { return kernel_.source(device); }

 private:
  KernelState kernel_;
};

}  // namespace

std::unique_ptr<Schedule> make_direct(const Recipe& recipe, const Setting& setting) {
  return std::make_unique<Direct>(recipe, setting);
}

}  // namespace lanewise::detail::grid
