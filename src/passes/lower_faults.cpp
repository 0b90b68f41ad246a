#include <set>

#include "passes/fault_report.hpp"
#include "passes/passes.hpp"

namespace lanewise::detail::passes {
namespace {

namespace record = ir::fault_record;

/// A failed check only sets registers. A branch and an atomic at each access would cost half again.
class FaultLowering : public Rewriter {
 public:
  FaultLowering(const Program& source, const Context& context)
      : Rewriter(source),
        position_type_(context.index_type()),
        is_reordered_(context.facts.lane_order >= 0) {}

 private:
  // A fault's code is its site above these bits, and its parameter's position plus 1 in them.
  static constexpr int parameter_bits = 8;
  static_assert(ir::max_parameters < (1 << parameter_bits) - 1);

  void rewrite_body() override {
    std::size_t operands = 0;
    DType index_type = uint32;
    in.walk(in.body, [&](Value, const Instr& instr) {
      if (instr.op != Op::fault) return;
      operands = std::max(operands, instr.args.size());
      for (const DType type : in.sites[instr.site].types)
        index_type = size_of(type) == 8 ? uint64 : index_type;
    });
    code_ = out.variable(out.constant(uint32, 0));
    for (int k = 0; k + 1 < static_cast<int>(operands); ++k)
      details_.push_back(out.variable(out.constant(k < in.rank ? position_type_ : index_type, 0)));
    rewrite_block(in.body);
    const Expr code = out.get(code_);
    out.if_rarely(code != 0, [&] {
      emit_fault_report(out, record::Kind::site, [&](const PutWords& put) { fill(put, code); });
    });
  }

  Value rewrite(Value value, const Instr& instr) override {
    if (instr.op != Op::fault) return copy(value, instr);
    const int array = in.sites[instr.site].array;
    const int parameter = array >= 0 && array < in.parameter_count ? array : -1;
    if (parameter >= 0) parameters_.insert(parameter);
    // The first fault is kept, because later ones may follow from it.
    out.if_rarely(arg(instr, 0), [&] {
      out.if_(out.get(code_) == 0, [&] {
        out.set(code_, out.constant(uint32, instr.site << parameter_bits | (parameter + 1)));
        for (int k = 0; k + 1 < std::ssize(instr.args); ++k)
          out.set(details_[k], arg(instr, k + 1).cast(details_[k].type()));
      });
    });
    return ir::no_value;
  }

  void fill(const PutWords& put_words, Expr code) {
    const auto put = [&](int start, int axis, Expr value) { put_words(start + 2 * axis, value); };
    put(record::site, 0, code >> parameter_bits);
    for (int axis = 0; axis < in.rank; ++axis) {
      const bool kept = in.widening.lanes[axis] > 1 || is_reordered_;
      put(record::lane, axis,
          kept ? out.get(details_[axis])
               : out.query(in.tiled ? Op::group_index : Op::index, position_type_, axis));
    }
    for (int k = in.rank; k < std::ssize(details_); ++k)
      put(record::index, k - in.rank, out.get(details_[k]));
    for (const int parameter : parameters_) {
      out.if_((code & ((1 << parameter_bits) - 1)) == parameter + 1, [&] {
        for (int axis = 0; axis < in.arrays[parameter].rank; ++axis) {
          put(record::shape, axis, out.query(Op::shape, position_type_, axis, parameter));
        }
      });
    }
  }

  DType position_type_;
  bool is_reordered_;
  Value code_ = ir::no_value;
  std::vector<Expr> details_;  // The lane's index, then the access's.
  std::set<int> parameters_;
};

}  // namespace

Program lower_faults(const Program& program, const Context& context) {
  return program.contains(Op::fault) ? FaultLowering(program, context).run() : program;
}

}  // namespace lanewise::detail::passes
