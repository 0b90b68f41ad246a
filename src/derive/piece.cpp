// A piece becomes a kernel whose inputs and outputs are arrays without axes. That is differentiated
// like any other, and the result is copied back with values in place of those arrays.
#include <algorithm>

#include "derive/adjoint.hpp"
#include "derive/derive.hpp"
#include "derive/tangent.hpp"
#include "lanewise/core/error.hpp"
#include "passes/passes.hpp"

namespace lanewise::detail::derive {
namespace {

constexpr std::int64_t log_bytes = 8 << 10;

/// Its parameters are the piece's inputs, then its outputs, and then the arrays from outside it.
class Wrapper : public passes::Rewriter {
 public:
  Wrapper(const Piece& piece, const std::vector<DType>& inputs)
      : Rewriter(piece.program), piece_(piece), numbers_(in.arrays.size()) {
    Program& kernel = out.program();
    kernel.arrays.clear();
    kernel.is_users = false;
    for (const DType type : inputs) out.add_array({"an input", Role::in, scalar_element(type)});
    for (const Value output : piece.outputs)
      out.add_array({"a result", Role::out, scalar_element(in[output].type)});
    origins.assign(kernel.arrays.size(), -1);
    std::vector<bool> is_own(in.arrays.size());
    in.walk(in.body, [&](Value, const Instr& instr) {
      if (instr.op == Op::declare) is_own[instr.array] = true;
    });
    for (const bool takes_own : {false, true}) {
      if (takes_own) kernel.parameter_count = static_cast<int>(kernel.arrays.size());
      for (int k = 0; k < std::ssize(in.arrays); ++k) {
        if (is_own[k] != takes_own) continue;
        ir::Array array = in.arrays[k];
        if (!takes_own && array.role != Role::value) array.role = Role::in;
        numbers_[k] = out.add_array(std::move(array));
        origins.push_back(k);
      }
    }
    for (ir::Site& site : kernel.sites) {
      if (site.array >= 0) site.array = numbers_[site.array];
    }
    for (int k = 0; k < std::ssize(inputs); ++k)
      inputs_.push_back(out.emit({.op = Op::load, .type = inputs[k], .array = k}));
  }

  std::vector<int> origins;  // Each array's number in the piece, or -1.

 private:
  void rewrite_body() override {
    rewrite_block(in.body);
    out.set_site(0);  // A refusal about a result names the definition.
    auto array = static_cast<int>(inputs_.size());
    for (const Value output : piece_.outputs)
      out.emit({.op = Op::store, .args = {new_value[output]}, .array = array++});
  }

  Value rewrite(Value value, const Instr& instr) override {
    if (const auto input = piece_.inputs.find(value); input != piece_.inputs.end())
      return inputs_[input->second];
    if (ir::has(instr.op, ir::trait::tiled) || ir::is_tile_access(instr)) {
      throw NotDifferentiable(
          in.describe(instr.site) +
              ": a function whose gradient is taken in a kernel makes, turns, reduces or "
              "multiplies tiles.",
          "take the gradient of the launch, outside the kernel.");
    }
    if (instr.op == Op::print || instr.op == Op::check) return no_value;
    if (!ir::has(instr.op, ir::trait::named)) return copy(value, instr);
    if (instr.op == Op::store && in.arrays[instr.array].is_global()) return no_value;
    Instr moved = translated(instr);
    moved.array = numbers_[instr.array];
    return out.emit(std::move(moved));
  }

  const Piece& piece_;
  std::vector<int> numbers_;
  Block inputs_;
};

class Wrapped {
 public:
  Wrapped(ir::Builder& out, const Piece& piece, const Block& inputs)
      : out_(out), inputs_(inputs), count_(static_cast<int>(inputs.size() + piece.outputs.size())) {
    std::vector<DType> types;
    for (const Value input : inputs) types.push_back(out.at(input).type());
    Wrapper wrapper(piece, types);
    program = passes::remove_dead_code_and_loads(wrapper.run());
    program.rank = std::max(program.rank, 1);
    origins_ = std::move(wrapper.origins);
  }

  /// For each input and output, the last that `derivative` stores there, and to its change.
  struct Stored {
    Block values, changes;
  };

  /// `changes` has one for each input and output.
  Stored splice(const Derivative& derivative, const Block& changes) {
    source_ = &derivative;
    given_ = &changes;
    values_.assign(derivative.program.instrs.size(), no_value);
    arrays_.clear();
    stored_ = {Block(count_, no_value), Block(count_, no_value)};
    out_.program().cooperative = out_.program().cooperative || derivative.program.cooperative;
    copy_block(derivative.program.body);
    return stored_;
  }

  Program program;

 private:
  void copy_block(const Block& block) {
    for (const Value value : block) {
      const Instr& instr = source_->program[value];
      Instr copy{instr.op,    instr.type, instr.args, instr.array,
                 instr.field, instr.axis, instr.bits};
      for (Value& operand : copy.args) operand = values_[operand];
      values_[value] = ir::has(instr.op, ir::trait::named) ? emit_named(std::move(copy), instr.site)
                                                           : out_.emit(std::move(copy)).value;
      // Its products were fused when it was recorded, and each copy must give the same bits.
      if (instr.op == Op::mul && is_float(instr.type) && out_.program().is_users)
        values_[value] = out_.emit({.op = Op::cast, .type = instr.type, .args = {values_[value]}});
      if (!ir::has(instr.op, ir::trait::nests)) continue;
      out_.inside(values_[value], false, [&] { copy_block(instr.body); });
      out_.inside(values_[value], true, [&] { copy_block(instr.else_body); });
    }
  }

  Value emit_named(Instr instr, int site) {
    const Program& from = source_->program;
    if (instr.array >= from.parameter_count) {
      if (!arrays_.contains(instr.array))
        arrays_[instr.array] = out_.add_array(from.arrays[instr.array]);
      instr.array = arrays_[instr.array];
    } else if (const Slot slot = source_->slots[instr.array]; slot.item >= count_) {
      instr.array = origins_[slot.item];
      if (slot.kind == Slot::Kind::size)
        return out_.query(Op::shape, instr.type, slot.axis, instr.array);
    } else if (instr.op == Op::load) {
      return slot.kind == Slot::Kind::change ? (*given_)[slot.item] : inputs_[slot.item];
    } else {
      (slot.kind == Slot::Kind::change ? stored_.changes : stored_.values)[slot.item] =
          instr.args[0];
      return no_value;
    }
    if (ir::is_access(instr.op)) {
      ir::Site moved = from.sites[site];
      moved.array = instr.array;
      instr.site = out_.add_site(std::move(moved));
    }
    return out_.emit(std::move(instr));
  }

  ir::Builder& out_;
  const Block& inputs_;
  int count_;
  std::vector<int> origins_;
  const Derivative* source_ = nullptr;
  const Block* given_ = nullptr;
  Block values_;
  std::map<int, int> arrays_;
  Stored stored_;
};

Block part_of(const Block& all, std::size_t first, std::size_t count) {
  const auto part = std::span(all).subspan(first, count);
  return {part.begin(), part.end()};
}

}  // namespace

Derived emit_tangents(ir::Builder& out, const Piece& piece, const Block& inputs,
                      const Block& tangents, bool has_gaps) {
  Wrapped wrapped(out, piece, inputs);
  const Subject subject(wrapped.program, {});
  std::vector<bool> active(subject.program.parameter_count);
  for (std::size_t k = 0; k < inputs.size(); ++k) active[k] = tangents[k] != no_value;
  const Tangent tangent = derive_tangent(Activity(subject, active, {}, {}), has_gaps);
  const Wrapped::Stored stored = wrapped.splice(tangent.kernel, tangents);
  return {part_of(stored.values, inputs.size(), piece.outputs.size()),
          part_of(stored.changes, inputs.size(), piece.outputs.size()), tangent.has_gaps};
}

Derived emit_pullback(ir::Builder& out, const Piece& piece, const Block& inputs,
                      const std::vector<bool>& wanted, const Block& cotangents, bool has_gaps) {
  Wrapped wrapped(out, piece, inputs);
  Subject subject(wrapped.program, {});
  const int count = subject.program.parameter_count;
  std::vector<bool> active = wanted, seeded(count);
  active.resize(count);
  Block outputs;
  if (piece.wants_outputs) {
    const Tangent plain =
        derive_tangent(Activity(subject, std::vector<bool>(count), {}, {}), false);
    outputs = part_of(wrapped.splice(plain.kernel, {}).values, inputs.size(), piece.outputs.size());
  }

  subject.program = remove_jumps(subject.program);
  Block changes(inputs.size(), no_value);
  for (const Value cotangent : cotangents) {
    seeded[changes.size()] = cotangent != no_value;
    changes.push_back(cotangent);
  }
  std::vector<Usage> usages(subject.program.arrays.size());
  std::fill_n(usages.begin(), changes.size(), Usage{Overlap::once, Overlap::once, true, true});
  const Activity activity(subject, active, seeded, {});
  const Slices slices(activity, {std::move(usages)});
  const LogPlan plan(slices, log_bytes);
  if (plan.is_global) {
    subject.refuse(
        subject.program[plan.loops[0]].site,
        "the gradient needs the history of an array that this loop writes, and here that "
        "must have a constant size of at most 8 KiB.",
        "give the loop a short, constant range, or hold the values in variables or a Vec.");
  }
  const Adjoint adjoint = derive_adjoint(slices, plan, has_gaps);
  const Wrapped::Stored stored = wrapped.splice(finish(adjoint.program, adjoint.slots), changes);
  return {outputs, part_of(stored.changes, 0, inputs.size()), adjoint.has_gaps};
}

}  // namespace lanewise::detail::derive
