#include "passes/passes.hpp"

namespace lanewise::detail::passes {
namespace {

class AccessLowering {
 public:
  AccessLowering(ir::Builder& builder, const Context& context) : out_(builder), context_(context) {}

  Value access(const Instr& instr) {
    const ir::Array array = out_.program().arrays[instr.array];
    const DType type = array.is_global() ? context_.index_type() : int32;
    const std::vector<Value> indices(instr.args.begin(), instr.args.begin() + array.rank);
    const Bounds bounds = out_.program().sites[instr.site].array == known_in_range
                              ? Bounds::unchecked
                          : array.is_always_checked ? Bounds::report
                                                    : out_.program().bounds;
    const bool checks = bounds != Bounds::unchecked;
    Expr in_range = out_.boolean(true);
    Expr offset = out_.constant(type, 0);
    for (int axis = 0; axis < array.rank; ++axis) {
      const Expr index = out_.at(indices[axis]);
      if (checks && (context_.facts.proved[instr.site] >> axis & 1) == 0) {
        const Expr size = array.is_global() ? out_.query(Op::shape, type, axis, instr.array)
                                            : out_.constant(type, array.shape[axis]);
        in_range = in_range & is_below(index, size);
      }
      const Expr step = stride(instr.array, array, axis, type);
      offset = offset + to_offset(index, type) * step;
    }
    Instr lowered = instr;
    lowered.op = instr.op == Op::load ? Op::read : instr.op == Op::store ? Op::write : Op::update;
    lowered.args = {offset, in_range};
    lowered.args.insert(lowered.args.end(), instr.args.begin() + array.rank, instr.args.end());
    const Value result = out_.emit(std::move(lowered));
    if (bounds == Bounds::report) fault_unless(in_range, indices);
    return result;
  }

  Value fault_unless(Expr condition, const std::vector<Value>& indices) {
    std::vector<Value> operands{~condition};
    for (int axis = 0; axis < out_.program().rank; ++axis)
      operands.push_back(out_.query(out_.program().tiled ? Op::group_index : Op::index,
                                    context_.index_type(), axis));
    operands.insert(operands.end(), indices.begin(), indices.end());
    return out_.apply(Op::fault, std::move(operands));
  }

 private:
  /// One unsigned comparison tests both ends.
  static Expr is_below(Expr index, Expr size) {
    const DType common = size_of(index.type()) == 8 || size.type() == int64 ? uint64 : uint32;
    const Expr limit = size.cast(common);
    return index.cast(common) < limit;
  }

  Expr to_offset(Expr index, DType type) {
    if (index.type() != int32 || type != int64) return index.cast(type);
    return out_.emit({.op = Op::index_cast, .type = type, .args = {index}});
  }

  Expr stride(int position, const ir::Array& array, int axis, DType type) {
    if (!array.is_global()) {
      std::int64_t product = 1;
      for (int later = axis + 1; later < array.rank; ++later) product *= array.shape[later];
      return out_.constant(type, product);
    }
    const ParameterFacts& facts = context_.facts.parameters[position];
    if (axis == array.rank - 1 && facts.contiguous) return out_.constant(type, 1);
    const Expr given = out_.query(Op::stride, type, axis, position);
    // The mask changes nothing, and tells `known_alignment` what the launch has checked.
    return facts.aligned ? given & -(16 / array.element.alignment()) : given;
  }

  ir::Builder& out_;
  const Context& context_;
};

}  // namespace

Program lower_accesses(const Program& program, const Context& context) {
  return expand_each(program, [&](ir::Builder& out, const Instr& instr) -> Value {
    AccessLowering lowering(out, context);
    if (instr.op == Op::check) return lowering.fault_unless(out.at(instr.args[0]), {});
    return ir::is_checked_access(instr.op) ? lowering.access(instr) : ir::no_value;
  });
}

}  // namespace lanewise::detail::passes
